//! Every way that blocks move. The same random copies run on a phone and on lavapipe's own BC.

use fastrand::Rng;
use vkmend_weak::Command;

use super::*;

/// Images with blocks of one size, which can all be copied to each other.
fn images(formats: [vk::Format; 2], plain: vk::Format) -> Vec<vk::ImageCreateInfo<'static>> {
    let volume = |format, width, height, depth| {
        let extent = vk::Extent3D { width, height, depth };
        texture_2d(format, 1, 1).image_type(vk::ImageType::TYPE_3D).extent(extent)
    };
    let cube = texture_2d(formats[1], 16, 16).flags(vk::ImageCreateFlags::CUBE_COMPATIBLE);
    vec![
        texture_2d(formats[0], 37, 22).mip_levels(6).array_layers(3),
        cube.mip_levels(5).array_layers(6),
        volume(formats[0], 18, 13, 5).mip_levels(5),
        volume(formats[1], 20, 9, 3).mip_levels(2),
        texture_2d(plain, 7, 5).array_layers(4),
        volume(plain, 6, 6, 4).mip_levels(2),
    ]
}

/// A corner in one level of an image, and the blocks and slices from there to its far corner.
struct Corner {
    image: Image,
    level: u32,
    start: [u32; 3],
    room: [u32; 3],
}

impl Corner {
    fn random(rng: &mut Rng, image: Image) -> Self {
        let level = rng.u32(..image.info.mip_levels).min(rng.u32(..image.info.mip_levels));
        let (extent, side) = (level_extent(&image.info, level), block_of(image.info.format).0);
        let [width, height] = [extent.width, extent.height].map(|it| it.div_ceil(side));
        let all = [width, height, extent.depth * image.info.array_layers];
        let start = all.map(|it| if rng.bool() { 0 } else { rng.u32(..it) });
        Self { image, level, start, room: [0, 1, 2].map(|axis| all[axis] - start[axis]) }
    }

    fn is_3d(&self) -> bool {
        self.image.info.image_type == vk::ImageType::TYPE_3D
    }

    /// A box of this many blocks, as a copy names it.
    fn region(&self, size: [u32; 3]) -> (vk::ImageSubresourceLayers, vk::Offset3D, vk::Extent3D) {
        let (info, [column, row, slice]) = (&self.image.info, self.start);
        let (level, side) = (level_extent(info, self.level), block_of(info.format).0);
        let (x, y) = (column * side, row * side);
        let (z, depth, layers) = match self.is_3d() {
            true => (slice, size[2], layers(self.level, 0, 1)),
            false => (0, 1, layers(self.level, slice, size[2])),
        };
        let width = (size[0] * side).min(level.width - x);
        let height = (size[1] * side).min(level.height - y);
        let [x, y, z] = [x, y, z].map(|it| it as i32);
        (layers, vk::Offset3D { x, y, z }, vk::Extent3D { width, height, depth })
    }
}

fn random_size(rng: &mut Rng, room: [u32; 3]) -> [u32; 3] {
    room.map(|it| if rng.bool() { it } else { rng.u32(1..=it) })
}

const BUFFER_BYTES: usize = 16 << 10;

fn copy_with_buffer(cmd: Cmd, rng: &mut Rng, image: Image, buffer: vk::Buffer, newer: bool) {
    let corner = Corner::random(rng, image);
    let (size, side) = (random_size(rng, corner.room), block_of(image.info.format).0);
    let (image_subresource, image_offset, image_extent) = corner.region(size);
    let [buffer_row_length, buffer_image_height] =
        [size[0], size[1]].map(|it| if rng.bool() { 0 } else { (it + rng.u32(..3)) * side });
    let buffer_offset = 16 * rng.u64(..256);
    macro_rules! region {
        ($type:ident $($rest:tt)*) => {
            [vk::$type { buffer_offset, buffer_row_length, buffer_image_height, image_subresource,
                image_offset, image_extent, $($rest)* }]
        };
    }
    let (old, new) = (region!(BufferImageCopy), region!(BufferImageCopy2..Default::default()));
    let up = vk::CopyBufferToImageInfo2::default().src_buffer(buffer).dst_image(image.handle);
    let down = vk::CopyImageToBufferInfo2::default().src_image(image.handle).dst_buffer(buffer);
    let (up, down) = (up.dst_image_layout(GENERAL), down.src_image_layout(GENERAL));
    match (rng.bool(), newer) {
        (true, false) => {
            record!(cmd, cmd_copy_buffer_to_image(buffer, image.handle, GENERAL, &old))
        }
        (true, true) => record!(cmd, cmd_copy_buffer_to_image2(&up.regions(&new))),
        (_, false) => record!(cmd, cmd_copy_image_to_buffer(image.handle, GENERAL, buffer, &old)),
        (_, true) => record!(cmd, cmd_copy_image_to_buffer2(&down.regions(&new))),
    }
}

fn copy_between(cmd: Cmd, rng: &mut Rng, images: [Image; 2], newer: bool) {
    let [from, to] = images.map(|image| Corner::random(rng, image));
    let size = random_size(rng, [0, 1, 2].map(|axis| from.room[axis].min(to.room[axis])));
    let (src_subresource, src_offset, mut extent) = from.region(size);
    let (dst_subresource, dst_offset, written) = to.region(size);
    extent.depth = extent.depth.max(written.depth);
    let both_compressed = images.iter().all(|it| block_of(it.info.format).0 == 4);
    let overlaps = images[0].handle == images[1].handle && from.level == to.level;
    // A partial block of one compressed image can go only to one like it.
    if overlaps
        || both_compressed && (extent.width, extent.height) != (written.width, written.height)
    {
        return;
    }
    let [from, to] = images.map(|image| image.handle);
    let old = [vk::ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent }];
    let new = vk::ImageCopy2::default().src_subresource(src_subresource).src_offset(src_offset);
    let new = [new.dst_subresource(dst_subresource).dst_offset(dst_offset).extent(extent)];
    let info = vk::CopyImageInfo2::default().src_image(from).dst_image(to).regions(&new);
    match newer {
        true => {
            record!(cmd, cmd_copy_image2(&info.src_image_layout(GENERAL).dst_image_layout(GENERAL)))
        }
        false => record!(cmd, cmd_copy_image(from, GENERAL, to, GENERAL, &old)),
    }
}

/// Orders transfers of these images and this buffer, and of no other memory.
fn narrow_barrier(cmd: Cmd, images: &[Image], buffer: vk::Buffer) {
    let (stage, write) = (vk::PipelineStageFlags::TRANSFER, vk::AccessFlags::TRANSFER_WRITE);
    let both = write | vk::AccessFlags::TRANSFER_READ;
    let image = vk::ImageMemoryBarrier::default().src_access_mask(write).dst_access_mask(both);
    let image = image.old_layout(GENERAL).new_layout(GENERAL);
    let images: Vec<_> =
        images.iter().map(|it| image.image(it.handle).subresource_range(it.range())).collect();
    let buffer = vk::BufferMemoryBarrier::default().buffer(buffer).size(vk::WHOLE_SIZE);
    let buffers = [buffer.src_access_mask(write).dst_access_mask(both)];
    record!(cmd, cmd_pipeline_barrier(stage, stage, Default::default(), &[], &buffers, &images));
}

/// After each round of copies: all bytes, and the texels of each BC image.
fn shuffle(gpu: &Gpu, infos: &[vk::ImageCreateInfo], spellings: u8) -> Vec<(Vec<u8>, Vec<Texels>)> {
    let volumes = Reader::new(gpu, "sampler3D", "texelFetch(image, at, level)", Default::default());
    let (flat, mut rng) = (Reader::fetching(gpu), Rng::with_seed(7));
    let images: Vec<_> = (1..).zip(infos).map(|(seed, &info)| filled(gpu, info, seed)).collect();
    let buffer = gpu.buffer(&random_blocks(F::BC2_UNORM_BLOCK, BUFFER_BYTES / 16, 0));
    let round = |_| {
        gpu.run(|cmd| {
            for _ in 0..40 {
                let pair = [0; 2].map(|_| images[rng.usize(..images.len())]);
                let newer = rng.u8(..spellings) == 1;
                match rng.u8(..3) {
                    0 => copy_with_buffer(cmd, &mut rng, pair[0], buffer.handle, newer),
                    _ => copy_between(cmd, &mut rng, pair, newer),
                }
                narrow_barrier(cmd, &images, buffer.handle);
            }
        });
        let bytes = images.iter().flat_map(|it| read_back(gpu, it)).chain(gpu.read_buffer(&buffer));
        let texels = images[..4].iter().map(|image| match image.info.image_type {
            vk::ImageType::TYPE_3D => volumes.read(image),
            _ => flat.read(image),
        });
        (bytes.collect(), texels.collect())
    };
    (0..4).map(round).collect()
}

fn matches_lavapipe(weak: &str, formats: [vk::Format; 2], plain: vk::Format) {
    matches_lavapipe_with(weak, images(formats, plain));
}

fn matches_lavapipe_with(weak: &str, infos: Vec<vk::ImageCreateInfo>) {
    let gpu = Gpu::new(&mended(weak));
    let spellings = if gpu.api_version >= vk::API_VERSION_1_3 { 2 } else { 1 };
    let [ours, theirs] = [gpu, reference()].map(|gpu| shuffle(&gpu, &infos, spellings));
    for ((bytes, texels), (their_bytes, their_texels)) in ours.iter().zip(&theirs) {
        assert_same(bytes, their_bytes);
        for ((ours, theirs), info) in texels.iter().zip(their_texels).zip(&infos) {
            assert_close(ours, theirs, tolerance(info.format));
        }
    }
}

#[test]
fn random_copies_of_small_blocks_on_vulkan_1_1() {
    matches_lavapipe("mali-g52", [F::BC1_RGBA_UNORM_BLOCK, F::BC4_UNORM_BLOCK], F::R32G32_UINT);
}

#[test]
fn random_copies_of_large_blocks_in_both_spellings() {
    let formats = [F::BC6H_UFLOAT_BLOCK, F::BC7_SRGB_BLOCK];
    matches_lavapipe("mali-g720", formats, F::R32G32B32A32_UINT);
}

#[test]
fn random_copies_with_a_format_that_the_driver_has() {
    let formats = [F::BC3_UNORM_BLOCK, F::BC7_UNORM_BLOCK];
    matches_lavapipe("xclipse-940", formats, F::R32G32B32A32_UINT);
}

#[test]
fn random_copies_where_some_images_keep_their_blocks_in_images() {
    let mut infos = images([F::BC7_UNORM_BLOCK, F::BC5_UNORM_BLOCK], F::R32G32B32A32_UINT);
    [0, 3].into_iter().for_each(|index| infos[index].flags |= BLOCK_VIEWS);
    matches_lavapipe_with("mali-g720", infos);
}

#[test]
fn images_larger_than_the_staging_memory_are_decoded_in_pieces() {
    let gpus = [Gpu::new(&mended("mali-g52")), reference()];
    let (tall, many) = (texture_2d(F::BC6H_UFLOAT_BLOCK, 510, 610), 70);
    for info in
        [tall, texture_2d(F::BC6H_UFLOAT_BLOCK, 64, 62).array_layers(many).flags(BLOCK_VIEWS)]
    {
        let [ours, theirs] =
            gpus.each_ref().map(|it| Reader::fetching(it).read(&filled(it, info, 3)));
        assert_same(&ours, &theirs);
    }
}

#[test]
fn an_upload_needs_only_the_barriers_that_vulkan_asks_for() {
    use vk::{AccessFlags as Access, ImageLayout as Layout, PipelineStageFlags as Stages};

    let gpus = [Gpu::new(&mended("mali-g52")), reference()];
    for (format, flags) in [
        (F::BC1_RGB_SRGB_BLOCK, Default::default()),
        (F::BC5_UNORM_BLOCK, BLOCK_VIEWS),
        (F::BC7_UNORM_BLOCK, Default::default()),
    ] {
        let [ours, theirs] = gpus.each_ref().map(|gpu| {
            let image = gpu.image(texture_2d(format, 10, 6).flags(flags));
            let target = gpu.image(texture_2d(F::R32G32B32A32_SFLOAT, 20, 6));
            let blocks = gpu.buffer(&blocks_for(&image.info, 4));
            let corners = |x| [vk::Offset3D::default(), vk::Offset3D { x, y: 6, z: 1 }];
            let blit = vk::ImageBlit::default().src_offsets(corners(10)).dst_offsets(corners(20));
            let blit = [blit.src_subresource(layers(0, 0, 1)).dst_subresource(layers(0, 0, 1))];
            let (written, read) = (Layout::TRANSFER_DST_OPTIMAL, Layout::TRANSFER_SRC_OPTIMAL);
            gpu.run(|cmd| {
                let change = |(old, from), (new, to)| {
                    let it = vk::ImageMemoryBarrier::default().old_layout(old).new_layout(new);
                    let it = it.src_access_mask(from).dst_access_mask(to).image(image.handle);
                    let (it, stage) = ([it.subresource_range(image.range())], Stages::TRANSFER);
                    record!(
                        cmd,
                        cmd_pipeline_barrier(stage, stage, Default::default(), &[], &[], &it)
                    );
                };
                change((Layout::UNDEFINED, Access::NONE), (written, Access::TRANSFER_WRITE));
                let (from, regions) = (image.handle, whole(&image.info).0);
                record!(cmd, cmd_copy_buffer_to_image(blocks.handle, from, written, &regions));
                change((written, Access::TRANSFER_WRITE), (read, Access::TRANSFER_READ));
                let nearest = vk::Filter::NEAREST;
                record!(cmd, cmd_blit_image(from, read, target.handle, GENERAL, &blit, nearest));
            });
            gpu.read::<[f32; 4]>(&target)
        });
        assert_close(&ours, &theirs, tolerance(format));
    }
}

#[test]
fn a_batch_of_uploads_shares_its_barriers() {
    use vk::{AccessFlags as Access, ImageLayout as Layout, PipelineStageFlags as Stages};

    let (gpu, written) = (Gpu::new(&mended("mali-g720")), Layout::TRANSFER_DST_OPTIMAL);
    // Block images take three more: two to change their layouts, and one to stage their blocks.
    for (flags, added) in [(Default::default(), 3), (BLOCK_VIEWS, 6)] {
        let formats = [F::BC1_RGBA_UNORM_BLOCK, F::BC4_UNORM_BLOCK, F::BC6H_UFLOAT_BLOCK];
        let infos =
            formats.map(|it| texture_2d(it, 20, 12).mip_levels(3).array_layers(2).flags(flags));
        let images = infos.map(|it| gpu.image(it));
        let blocks = infos.map(|it| gpu.buffer(&blocks_for(&it, 5)));
        gpu.probe().clear();
        gpu.run(|cmd| {
            let change = |old, new| {
                let it = vk::ImageMemoryBarrier::default().old_layout(old).new_layout(new);
                let it = it
                    .src_access_mask(Access::TRANSFER_WRITE)
                    .dst_access_mask(Access::TRANSFER_WRITE);
                let all =
                    images.map(|image| it.image(image.handle).subresource_range(image.range()));
                let stage = Stages::TRANSFER;
                record!(
                    cmd,
                    cmd_pipeline_barrier(stage, stage, Default::default(), &[], &[], &all)
                );
            };
            change(GENERAL, written);
            for (image, blocks) in images.iter().zip(&blocks) {
                for region in whole(&image.info).0 {
                    record!(
                        cmd,
                        cmd_copy_buffer_to_image(blocks.handle, image.handle, written, &[region])
                    );
                }
            }
            change(written, GENERAL);
        });
        let is_inner = |it: &&Command| matches!(it, Command::Barrier { src_stages, .. } if !src_stages.contains(vk::PipelineStageFlags2::ALL_COMMANDS));
        assert_eq!(gpu.probe().submitted().iter().filter(is_inner).count(), 2 + added);
        let reader = Reader::fetching(&gpu);
        images
            .iter()
            .for_each(|it| assert_same(&reader.read(it), &reader.read(&filled(&gpu, it.info, 5))));
    }
}

#[test]
fn a_copy_can_name_the_remaining_layers() {
    let setup = mended("hide=textureCompressionBC").extensions(&[vk::KHR_MAINTENANCE5_NAME]);
    let (gpu, info) = (Gpu::new(&setup), texture_2d(F::BC7_UNORM_BLOCK, 8, 8).array_layers(3));
    let [from, to] = [1, 2].map(|seed| filled(&gpu, info, seed));
    let rest = layers(0, 1, vk::REMAINING_ARRAY_LAYERS);
    let region = vk::ImageCopy::default().src_subresource(rest).dst_subresource(rest);
    let regions = [region.extent(info.extent)];
    gpu.run(|cmd| record!(cmd, cmd_copy_image(from.handle, GENERAL, to.handle, GENERAL, &regions)));
    let expected = [&blocks_for(&info, 2)[..64], &blocks_for(&info, 1)[64..]].concat();
    assert_same(&read_back(&gpu, &to), &expected);
    let reader = Reader::fetching(&gpu);
    assert_same(&reader.read(&to)[64..], &reader.read(&from)[64..]);
}

/// A descriptor set for each would be more than a command buffer may have on lavapipe.
#[test]
fn one_command_buffer_writes_any_number_of_images() {
    const IMAGES: u64 = 33_000;

    let gpu = Gpu::new(&Setup {
        trace: false,
        ..mended("mali-g52,give=driverID").validation(Validation::Off)
    });
    let info = texture_2d(F::BC1_RGB_UNORM_BLOCK, 4, 4);
    let needs = unbound(&gpu, &info).1;
    let step = needs.size.next_multiple_of(needs.alignment);
    let memory = gpu.allocate(needs.size(IMAGES * step), false);
    let images = Vec::from_iter((0..IMAGES).map(|index| {
        let handle = unbound(&gpu, &info).0;
        // SAFETY: the memory has room for the image at this offset.
        unsafe { gpu.device.bind_image_memory(handle, memory, index * step) }.unwrap();
        Image { handle, view: Default::default(), info }
    }));
    let blocks = gpu.buffer(&blocks_for(&info, 1));
    gpu.run(|cmd| {
        for image in &images {
            cmd.transition(image, vk::ImageLayout::UNDEFINED, GENERAL);
            upload(cmd, image, &blocks);
        }
    });
    let reader = Reader::fetching(&gpu);
    let expected = reader.read(&filled(&gpu, info, 1));
    assert_same(&reader.read(&images[0]), &expected);
    assert_same(&reader.read(&images[images.len() - 1]), &expected);
}

/// Records, submits and waits in Xclipse's family that can only compute and copy.
fn run_in_second_family(gpu: &Gpu, commands: impl FnOnce(Cmd)) {
    let (device, pool) = (&gpu.device, vk::CommandPoolCreateInfo::default().queue_family_index(1));
    // SAFETY: the device was made with every queue, and the pool is its own.
    unsafe {
        let pool = gpu.own(
            device.create_command_pool(&pool, None).unwrap(),
            ash::Device::destroy_command_pool,
        );
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool);
        let buffers = device.allocate_command_buffers(&info.command_buffer_count(1)).unwrap();
        gpu.record_into(buffers[0], &Default::default(), commands).unwrap();
        let (queue, batch) = (device.get_device_queue(1, 0), vk::SubmitInfo::default());
        device.queue_submit(queue, &[batch.command_buffers(&buffers)], vk::Fence::null()).unwrap();
        device.queue_wait_idle(queue).unwrap();
    }
}

#[test]
fn an_image_is_filled_in_one_queue_family_and_sampled_in_another() {
    let gpu = Gpu::new(&Setup { every_queue: true, ..mended("xclipse-940") });
    let (written, reader) = (vk::ImageLayout::TRANSFER_DST_OPTIMAL, Reader::fetching(&gpu));
    for flags in [Default::default(), BLOCK_VIEWS] {
        let info = texture_2d(F::BC6H_UFLOAT_BLOCK, 12, 8).mip_levels(2).flags(flags);
        let (image, blocks) = (gpu.image(info), gpu.buffer(&blocks_for(&info, 1)).handle);
        let barrier = |cmd: Cmd, [from, to]: [u32; 2], old, new| {
            let (all, write) =
                (vk::PipelineStageFlags::ALL_COMMANDS, vk::AccessFlags::MEMORY_WRITE);
            let it =
                vk::ImageMemoryBarrier::default().src_access_mask(write).dst_access_mask(write);
            let it = it.src_queue_family_index(from).dst_queue_family_index(to).image(image.handle);
            let it = [it.old_layout(old).new_layout(new).subresource_range(image.range())];
            record!(cmd, cmd_pipeline_barrier(all, all, Default::default(), &[], &[], &it));
        };
        run_in_second_family(&gpu, |cmd| {
            barrier(cmd, [1, 1], vk::ImageLayout::UNDEFINED, written);
            record!(cmd, cmd_copy_buffer_to_image(blocks, image.handle, written, &whole(&info).0));
            barrier(cmd, [1, 0], written, GENERAL);
        });
        gpu.run(|cmd| barrier(cmd, [1, 0], written, GENERAL));
        assert_same(&read_back(&gpu, &image), &blocks_for(&info, 1));
        assert_same(&reader.read(&image), &reader.read(&filled(&gpu, info, 1)));
    }
}

#[test]
fn the_remaining_layers_are_copied_from_block_images_to_a_block_buffer() {
    let setup = mended("hide=textureCompressionBC").extensions(&[vk::KHR_MAINTENANCE5_NAME]);
    let (gpu, info) = (Gpu::new(&setup), texture_2d(F::BC7_UNORM_BLOCK, 8, 8).array_layers(3));
    let (from, to) = (filled(&gpu, info.flags(BLOCK_VIEWS), 1), gpu.image(info.array_layers(2)));
    let [read, written] = [1, 0].map(|first| layers(0, first, vk::REMAINING_ARRAY_LAYERS));
    let region = vk::ImageCopy::default().src_subresource(read).dst_subresource(written);
    let regions = [region.extent(info.extent)];
    gpu.run(|cmd| record!(cmd, cmd_copy_image(from.handle, GENERAL, to.handle, GENERAL, &regions)));
    assert_same(&read_back(&gpu, &to), &blocks_for(&info, 1)[whole(&info).1 / 3..]);
}
