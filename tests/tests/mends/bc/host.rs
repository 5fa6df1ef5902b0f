//! Host copies, which `hostImageCopy` promises of every format that can be sampled.

use vk::ImageUsageFlags as Usage;
use vkmend_tests::bc::formats;

use super::*;

type Host = ash::ext::host_image_copy::Device;

fn with_host_copies(weak: &str) -> (Gpu, Host) {
    let gpu = Gpu::new(&mended(weak).extensions(&[vk::EXT_HOST_IMAGE_COPY_NAME]));
    let host = Host::new(&gpu.instance, &gpu.device);
    (gpu, host)
}

/// An image that only the host has touched.
fn host_image(gpu: &Gpu, host: &Host, info: vk::ImageCreateInfo<'static>) -> Image {
    let info = info.usage(info.usage | Usage::HOST_TRANSFER_EXT);
    assert!(gpu.supports(&info));
    let (handle, needs) = unbound(gpu, &info);
    let image = Image { handle, view: Default::default(), info };
    let transition = vk::HostImageLayoutTransitionInfoEXT::default().image(handle);
    // SAFETY: the image is new, and the memory is made for it.
    unsafe {
        gpu.device.bind_image_memory(handle, gpu.allocate(needs, false), 0).unwrap();
        let transition = transition.new_layout(GENERAL).subresource_range(image.range());
        host.transition_image_layout(&[transition]).unwrap();
    }
    image
}

fn write(host: &Host, image: &Image, blocks: &[u8], regions: &[vk::BufferImageCopy]) {
    let regions = Vec::from_iter(regions.iter().map(|it| {
        vk::MemoryToImageCopyEXT::default()
            .host_pointer(blocks[it.buffer_offset as usize..].as_ptr().cast())
            .memory_row_length(it.buffer_row_length)
            .memory_image_height(it.buffer_image_height)
            .image_subresource(it.image_subresource)
            .image_offset(it.image_offset)
            .image_extent(it.image_extent)
    }));
    let info = vk::CopyMemoryToImageInfoEXT::default().dst_image(image.handle);
    // SAFETY: `blocks` holds every region.
    unsafe { host.copy_memory_to_image(&info.dst_image_layout(GENERAL).regions(&regions)) }
        .unwrap();
}

/// The host's decoder and the shaders may round a tie differently.
fn assert_alike(gpu: &Gpu, reader: &Reader, [ours, uploaded]: [&Image; 2]) {
    assert_same(&read_back(gpu, ours), &read_back(gpu, uploaded));
    for format in [ours.info.format, twin(ours.info.format)] {
        let [ours, theirs] =
            [ours, uploaded].map(|it| reader.read_view(it, it.view_info().format(format)));
        let tolerance = match family(format) {
            1..=3 => tolerance(format) / 2.,
            4 | 5 => 1.01 / 127.,
            _ => 0.,
        };
        assert_floats(&ours, &theirs, tolerance);
    }
}

#[test]
fn every_format_takes_blocks_from_the_host_and_gives_them_back() {
    let (gpu, host) = with_host_copies("mali-g715");
    let reader = Reader::fetching(&gpu);
    for format in formats().step_by(2) {
        let mut wide = vk::FormatProperties3::default();
        let mut all = vk::FormatProperties2::default().push_next(&mut wide);
        // SAFETY: the physical device is the instance's.
        unsafe {
            gpu.instance.get_physical_device_format_properties2(gpu.physical, format, &mut all)
        };
        assert!(
            wide.optimal_tiling_features.contains(vk::FormatFeatureFlags2::HOST_IMAGE_TRANSFER_EXT)
        );

        let info = texture_2d(format, 10, 134).mip_levels(3).array_layers(2);
        let info = info.flags(vk::ImageCreateFlags::MUTABLE_FORMAT);
        let (image, mut blocks) = (host_image(&gpu, &host, info), blocks_for(&info, 1));
        avoid_undefined_blocks(twin(format), &mut blocks);
        write(&host, &image, &blocks, &whole(&info).0);
        let uploaded = gpu.image(info);
        fill(&gpu, &uploaded, &blocks);
        gpu.case(format, || assert_alike(&gpu, &reader, [&image, &uploaded]));

        let mut size = vk::SubresourceHostMemcpySizeEXT::default();
        let level = vk::ImageSubresource::default().aspect_mask(COLOR).mip_level(1);
        let level = vk::ImageSubresource2KHR::default().image_subresource(level);
        let mut layout = vk::SubresourceLayout2KHR::default().push_next(&mut size);
        // SAFETY: the image has that level.
        unsafe { host.get_image_subresource_layout2(image.handle, &level, &mut layout) };
        let mut read = vec![0u8; size.size as usize];
        let regions = [vk::ImageToMemoryCopyEXT::default()
            .host_pointer(read.as_mut_ptr().cast())
            .image_subresource(layers(1, 1, 1))
            .image_extent(level_extent(&info, 1))];
        let copy = vk::CopyImageToMemoryInfoEXT::default().flags(vk::HostImageCopyFlagsEXT::MEMCPY);
        let copy = copy.src_image(image.handle).src_image_layout(GENERAL).regions(&regions);
        // SAFETY: `read` has the size that the query gave.
        unsafe { host.copy_image_to_memory(&copy) }.unwrap();
        let [start, end] = [1, 2].map(|level| whole(&info).0[level].buffer_offset as usize);
        assert_same(&read, &blocks[start.midpoint(end)..end]);
    }
}

#[test]
fn channels_of_sixteen_bits_are_as_near_as_the_shaders_make_them() {
    for weak in ["hide=textureCompressionBC", "mali-g715,hide=R16*NORM:SAMPLED_IMAGE_FILTER_LINEAR"]
    {
        let (gpu, host) = with_host_copies(weak);
        for format in [F::BC4_UNORM_BLOCK, F::BC5_SNORM_BLOCK] {
            let (info, reader) = (texture_2d(format, 32, 32), Reader::fetching(&gpu));
            let image = host_image(&gpu, &host, info);
            write(&host, &image, &blocks_for(&info, 1), &whole(&info).0);
            assert_close(&reader.read(&image), &reader.read(&filled(&gpu, info, 1)), 1. / 2000.);
        }
    }
}

#[test]
fn parts_of_a_volume_are_written_with_pitches_and_copied_between_images() {
    let (gpu, host) = with_host_copies("mali-g715");
    let info = texture_2d(F::BC6H_UFLOAT_BLOCK, 1, 1).image_type(vk::ImageType::TYPE_3D);
    let info = info.extent(vk::Extent3D { width: 18, height: 14, depth: 4 });
    let info = info.flags(vk::ImageCreateFlags::MUTABLE_FORMAT);
    let (offset, extent) =
        (vk::Offset3D { x: 8, y: 4, z: 1 }, vk::Extent3D { width: 10, height: 8, depth: 2 });
    let part = vk::BufferImageCopy::default().buffer_row_length(16).buffer_image_height(12);
    let part = [part.image_subresource(layers(0, 0, 1)).image_offset(offset).image_extent(extent)];
    let ([source, target], blocks) =
        ([0; 2].map(|_| host_image(&gpu, &host, info)), blocks_for(&info, 2));
    fill(&gpu, &target, &blocks_for(&info, 1));
    write(&host, &source, &blocks, &part);
    let region = vk::ImageCopy2::default().src_offset(offset).dst_offset(offset).extent(extent);
    let regions = [region.src_subresource(layers(0, 0, 1)).dst_subresource(layers(0, 0, 1))];
    let copy =
        vk::CopyImageToImageInfoEXT::default().src_image(source.handle).dst_image(target.handle);
    let copy = copy.src_image_layout(GENERAL).dst_image_layout(GENERAL).regions(&regions);
    // SAFETY: both images were made alike, and have the region.
    unsafe { host.copy_image_to_image(&copy) }.unwrap();

    let (uploaded, blocks) = (filled(&gpu, info, 1), gpu.buffer(&blocks).handle);
    gpu.run(|cmd| record!(cmd, cmd_copy_buffer_to_image(blocks, uploaded.handle, GENERAL, &part)));
    let reader = Reader::new(&gpu, "sampler3D", "texelFetch(image, at, level)", Default::default());
    assert_alike(&gpu, &reader, [&target, &uploaded]);
}
