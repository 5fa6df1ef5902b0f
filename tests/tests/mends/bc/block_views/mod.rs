//! Block-texel views: read here, drawn into in [`attachments`], and stored through in [`stores`]
//! and [`unseen`]. [`events`] change their layouts.

mod attachments;
mod events;
mod stores;
mod unseen;

use vk::{ImageCreateFlags as Flags, ImageUsageFlags as Usage, PipelineStageFlags as Stages};

use super::*;

/// The level and the layer that each test writes, and the blocks along its sides.
const LEVEL: u32 = 1;
const LAYER: u32 = 1;
const BLOCKS: [u32; 2] = [5, 3];
const READ_ONLY: vk::ImageLayout = vk::ImageLayout::SHADER_READ_ONLY_OPTIMAL;

/// GLSL for the block that every test writes at `at`. In BC7 it has mode 6.
const BLOCK_AT: &str = "uvec4 block_at(ivec2 at) {
    return uvec4(64, 1, 2, 3) + uvec4(0x9e377900, 0x85ebca6b, 0xc2b2ae35, 0x27d4eb2f) * (1 + at.x + 8 * at.y);
}";

fn block_at(x: u32, y: u32) -> [u32; 4] {
    let terms = [(64, 0x9e37_7900), (1, 0x85eb_ca6b), (2, 0xc2b2_ae35), (3, 0x27d4_eb2f_u32)];
    terms.map(|(first, step)| step.wrapping_mul(1 + x + 8 * y).wrapping_add(first))
}

/// An image with memory and no view, since none can have all of its usage.
fn bound(gpu: &Gpu, info: &vk::ImageCreateInfo) -> Image {
    let (handle, needs) = unbound(gpu, info);
    // SAFETY: the image is new, and the memory is made for it.
    unsafe { gpu.device.bind_image_memory(handle, gpu.allocate(needs, false), 0) }.unwrap();
    gpu.adopt(handle, &info.usage(Usage::TRANSFER_DST))
}

/// A BC image with random blocks, whose levels are not those of a chain of blocks.
struct Texture<'a> {
    gpu: &'a Gpu,
    image: Image,
    usage: Usage,
    block_format: vk::Format,
}

impl<'a> Texture<'a> {
    fn new(gpu: &'a Gpu, format: vk::Format, for_blocks: Usage) -> Self {
        let block_format =
            if block_bytes(format) == 8 { F::R32G32_UINT } else { F::R32G32B32A32_UINT };
        let plain = texture_2d(format, 36, 20).mip_levels(4).array_layers(3);
        let (usage, formats) = (plain.usage | for_blocks, Self::formats(format, block_format));
        let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
        let mut info = plain.usage(usage).flags(BLOCK_VIEWS | Flags::EXTENDED_USAGE);
        assert!(gpu.supports(&info));
        if gpu.api_version >= vk::API_VERSION_1_2 {
            info = info.push_next(&mut list);
        }
        let image = bound(gpu, &info);
        fill(gpu, &image, &blocks_for(&plain, 1));
        Self { gpu, image, usage, block_format }
    }

    fn formats(format: vk::Format, block_format: vk::Format) -> [vk::Format; 3] {
        [format, twin(format), block_format]
    }

    /// One layer of one level, as an image of blocks with a view of them.
    fn blocks(&self, level: u32, layer: u32) -> Image {
        let range = self.image.range().base_mip_level(level).level_count(1);
        let range = range.base_array_layer(layer).layer_count(1);
        let view = self.image.view_info().view_type(vk::ImageViewType::TYPE_2D);
        let view = self.gpu.view(view.format(self.block_format).subresource_range(range));
        let vk::Extent3D { width, height, .. } = level_extent(&self.image.info, level);
        let info = texture_2d(self.block_format, width.div_ceil(4), height.div_ceil(4));
        Image { view, info: info.flags(self.image.info.flags).usage(self.usage), ..self.image }
    }

    /// A barrier for all of it, between any two accesses.
    fn barrier(&self, [old, new]: [vk::ImageLayout; 2]) -> vk::ImageMemoryBarrier<'static> {
        vk::ImageMemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .old_layout(old)
            .new_layout(new)
            .image(self.image.handle)
            .subresource_range(self.image.range())
    }

    /// Checks that it holds `blocks`, and that views in both of its BC formats show them.
    #[track_caller]
    fn assert_holds(&self, blocks: &[u8]) {
        let (gpu, reader, info) = (self.gpu, Reader::fetching(self.gpu), self.image.info);
        assert_same(&read_back(gpu, &self.image), blocks);
        for format in [info.format, twin(info.format)] {
            let mut usage = vk::ImageViewUsageCreateInfo::default().usage(Usage::SAMPLED);
            let view = self.image.view_info().format(format).push_next(&mut usage);
            let plain = texture_2d(format, 1, 1).extent(info.extent).mip_levels(info.mip_levels);
            let uploaded = gpu.image(plain.array_layers(info.array_layers));
            fill(gpu, &uploaded, blocks);
            // Without a list of formats, BC4 and BC5 are decoded to eight bits.
            let is_narrow =
                gpu.api_version < vk::API_VERSION_1_2 && matches!(family(format), 4 | 5);
            let (ours, theirs) = (reader.read_view(&self.image, view), reader.read(&uploaded));
            assert_floats(&ours, &theirs, if is_narrow { 0.6 / 127. } else { 0. });
        }
    }

    #[track_caller]
    fn assert_is_written(&self) {
        let (info, bytes) = (&self.image.info, block_bytes(self.image.info.format));
        let (mut blocks, [width, height]) = (blocks_for(info, 1), BLOCKS);
        let first = whole(info).0[LEVEL as usize].buffer_offset as usize;
        let layer = blocks[first..].chunks_mut(bytes).skip((LAYER * width * height) as usize);
        for (at, block) in (0..width * height).zip(layer) {
            let written = block_at(at % width, at / width).map(u32::to_le_bytes).concat();
            block.copy_from_slice(&written[..bytes]);
        }
        self.assert_holds(&blocks);
    }
}

#[test]
fn a_view_of_each_level_shows_its_blocks_and_has_their_size() {
    let gpu = Gpu::new(&mended("mali-g52"));
    for (declaration, load, size) in [
        (") uniform usampler2D", "texelFetch(view, at, 0)", "textureSize(view, 0)"),
        (", rgba32ui) readonly uniform uimage2D", "imageLoad(view, at)", "imageSize(view)"),
    ] {
        let source = format!(
            "layout(binding = 0{declaration} view;
            layout(binding = 1) buffer Out {{ uvec4 blocks[]; }};
            void main() {{
                ivec2 at = ivec2(gl_WorkGroupID);
                blocks[at.y * {size}.x + at.x] = {load};
            }}"
        );
        let texture = Texture::new(&gpu, F::BC7_SRGB_BLOCK, Usage::STORAGE);
        let (all, sampler) = (blocks_for(&texture.image.info, 1), gpu.sampler(Default::default()));
        for (level, region) in (0..).zip(whole(&texture.image.info).0) {
            let Image { view, info, .. } = texture.blocks(level, 2);
            let bytes = (16 * info.extent.width * info.extent.height) as usize;
            let out = gpu.buffer(&vec![0u8; bytes]);
            let image = match load.starts_with("texel") {
                true => Binding::combined(view, sampler),
                false => Binding::storage_image(view),
            };
            let set = gpu.set(&[image, Binding::storage(&out)]);
            let pipeline = gpu.compute(source.as_str(), gpu.layout(&[set.layout]), &[]);
            gpu.run(|cmd| {
                cmd.bind(pipeline);
                cmd.bind_sets(pipeline, 0, &[set], &[]);
                cmd.dispatch(info.extent.width, info.extent.height, 1);
            });
            let expected = &all[region.buffer_offset as usize + 2 * bytes..][..bytes];
            assert_same(&gpu.read_buffer(&out), expected);
        }
    }
}

#[test]
fn the_flag_alone_takes_no_more_memory() {
    let gpu = Gpu::new(&mended("mali-g52"));
    let info = texture_2d(F::BC7_UNORM_BLOCK, 1024, 1024).mip_levels(11);
    let [without, with] = [info, info.flags(BLOCK_VIEWS)].map(|it| unbound(&gpu, &it).1.size);
    assert!(with <= without + without / 100, "{with} against {without}");
}
