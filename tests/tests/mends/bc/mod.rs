//! BC textures on phones that lack them, beside lavapipe's own.

mod block_views;
mod copies;
mod decoding;
mod host;
mod memory;
mod offer;
mod small;
mod state;
mod transcoders;
mod views;

use decoding::{assert_floats, avoid_undefined_blocks};
use vk::Format as F;
use vkmend_tests::bc::{block_bytes, family, random_blocks};
use vkmend_tests::*;

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
const BLOCK_VIEWS: vk::ImageCreateFlags = vk::ImageCreateFlags::from_raw(
    vk::ImageCreateFlags::MUTABLE_FORMAT.as_raw()
        | vk::ImageCreateFlags::BLOCK_TEXEL_VIEW_COMPATIBLE.as_raw(),
);

type Texels = Vec<[f32; 4]>;

fn mended(weak: &str) -> Setup {
    let setup = Setup::lavapipe().validation(Validation::Synchronization);
    setup.weak(weak.parse().unwrap()).mend()
}

/// Lavapipe with its own BC.
fn reference() -> Gpu {
    Gpu::new(&Setup::lavapipe())
}

/// How far from lavapipe's own a texel may be. Lavapipe truncates to eight bits, and widens
/// colours before it mixes them. It approximates the sRGB curve for plain formats only.
fn tolerance(format: vk::Format) -> f64 {
    let slope = if is_srgb(format) { 2.4 } else { 1. };
    match family(format) {
        1..=3 => slope * 2.01 / 255.,
        4 | 5 => 2.01 / 127.,
        _ if is_srgb(format) => 0.002,
        _ => 0.,
    }
}

fn is_srgb(format: vk::Format) -> bool {
    format!("{format:?}").contains("SRGB")
}

/// The sRGB or signed format for a plain one, and the other way round.
fn twin(format: vk::Format) -> vk::Format {
    F::from_raw(format.as_raw() + if format.as_raw() % 2 == 1 { 1 } else { -1 })
}

fn level_extent(info: &vk::ImageCreateInfo, level: u32) -> vk::Extent3D {
    let vk::Extent3D { width, height, depth } = info.extent;
    let [width, height, depth] = [width, height, depth].map(|size| (size >> level).max(1));
    vk::Extent3D { width, height, depth }
}

fn layers(level: u32, first: u32, count: u32) -> vk::ImageSubresourceLayers {
    let layers = vk::ImageSubresourceLayers::default().aspect_mask(COLOR).mip_level(level);
    layers.base_array_layer(first).layer_count(count)
}

/// The side of a block, and its bytes, for BC and the two plain formats that it is copied with.
fn block_of(format: vk::Format) -> (u32, usize) {
    match format {
        F::R32G32_UINT => (1, 8),
        F::R32G32B32A32_UINT => (1, 16),
        _ => (4, block_bytes(format)),
    }
}

/// Every level as a tightly packed region, and the bytes of them all.
fn whole(info: &vk::ImageCreateInfo) -> (Vec<vk::BufferImageCopy>, usize) {
    let ((side, block), mut bytes) = (block_of(info.format), 0);
    let region = |level| {
        let extent = level_extent(info, level);
        let region = vk::BufferImageCopy::default().buffer_offset(bytes as u64);
        let blocks = extent.width.div_ceil(side) * extent.height.div_ceil(side) * extent.depth;
        bytes += (blocks * info.array_layers) as usize * block;
        region.image_subresource(layers(level, 0, info.array_layers)).image_extent(extent)
    };
    ((0..info.mip_levels).map(region).collect(), bytes)
}

/// Blocks for every level.
fn blocks_for(info: &vk::ImageCreateInfo, seed: u64) -> Vec<u8> {
    let format = match info.format {
        F::R32G32_UINT | F::R32G32B32A32_UINT => F::BC1_RGB_UNORM_BLOCK,
        format => format,
    };
    random_blocks(format, whole(info).1 / block_bytes(format), seed)
}

fn unbound(gpu: &Gpu, info: &vk::ImageCreateInfo) -> (vk::Image, vk::MemoryRequirements) {
    // SAFETY: the validation layer stops an invalid call.
    unsafe {
        let image =
            gpu.own(gpu.device.create_image(info, None).unwrap(), ash::Device::destroy_image);
        (image, gpu.device.get_image_memory_requirements(image))
    }
}

fn upload(cmd: Cmd, image: &Image, blocks: &Buffer) {
    let regions = whole(&image.info).0;
    record!(cmd, cmd_copy_buffer_to_image(blocks.handle, image.handle, GENERAL, &regions));
}

fn fill(gpu: &Gpu, image: &Image, blocks: &[u8]) {
    let blocks = gpu.buffer(blocks);
    gpu.run(|cmd| upload(cmd, image, &blocks));
}

fn filled(gpu: &Gpu, info: vk::ImageCreateInfo, seed: u64) -> Image {
    let image = gpu.image(info);
    fill(gpu, &image, &blocks_for(&info, seed));
    image
}

fn read_back(gpu: &Gpu, image: &Image) -> Vec<u8> {
    let (regions, bytes) = whole(&image.info);
    let to = gpu.buffer(&vec![0u8; bytes]);
    gpu.run(|cmd| {
        record!(cmd, cmd_copy_image_to_buffer(image.handle, GENERAL, to.handle, &regions));
    });
    gpu.read_buffer(&to)
}

/// A shader that reads an image: `lookup` is given `image`, `at` and `level`.
struct Reader<'a> {
    gpu: &'a Gpu,
    pipeline: Pipeline,
    sampler: vk::Sampler,
}

impl<'a> Reader<'a> {
    fn new(gpu: &'a Gpu, kind: &str, lookup: &str, sampler: vk::SamplerCreateInfo) -> Self {
        let source = format!(
            "layout(binding = 0) uniform {kind} image;
            layout(binding = 1) writeonly buffer Out {{ vec4 texels[]; }};
            layout(push_constant) uniform Push {{ ivec3 size; int level; int first; }};
            layout(local_size_x = 64) in;
            void main() {{
                int n = int(gl_GlobalInvocationID.x);
                ivec3 at = ivec3(n % size.x, n / size.x % size.y, n / size.x / size.y);
                if (at.z < size.z) texels[first + n] = {lookup};
            }}"
        );
        let sampler = gpu.sampler(sampler);
        let bindings = [Binding::combined(Default::default(), sampler), Self::output(gpu, 1).1];
        let declared = [bindings[0].declaration(0), bindings[1].declaration(1)];
        let set = gpu.set_layout(vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared));
        Self { gpu, pipeline: gpu.compute(source.as_str(), gpu.layout(&[set]), &[]), sampler }
    }

    /// Of 2D images and arrays, texel by texel.
    fn fetching(gpu: &'a Gpu) -> Self {
        Self::new(gpu, "sampler2DArray", "texelFetch(image, at, level)", Default::default())
    }

    fn output(gpu: &Gpu, texels: u32) -> (Buffer, Binding) {
        let buffer = gpu.buffer(&vec![0u8; 16 * texels as usize]);
        (buffer, Binding::storage(&buffer))
    }

    /// One lookup for each texel of every level.
    fn read(&self, image: &Image) -> Texels {
        let view = match image.view_info() {
            flat if flat.view_type == vk::ImageViewType::TYPE_2D => {
                flat.view_type(vk::ImageViewType::TYPE_2D_ARRAY)
            }
            other => other,
        };
        self.read_view(image, view)
    }

    fn read_view(&self, image: &Image, view: vk::ImageViewCreateInfo) -> Texels {
        let (gpu, mut texels) = (self.gpu, 0);
        let levels = (0..image.info.mip_levels).map(|level| {
            let vk::Extent3D { width, height, depth } = level_extent(&image.info, level);
            let (slices, first) = (depth * image.info.array_layers, texels);
            texels += width * height * slices;
            [width, height, slices, level, first]
        });
        let levels: Vec<_> = levels.collect();
        let (output, binding) = Self::output(gpu, texels);
        let set = gpu.set(&[Binding::combined(gpu.view(view), self.sampler), binding]);
        gpu.run(|cmd| {
            cmd.bind(self.pipeline);
            cmd.bind_sets(self.pipeline, 0, &[set], &[]);
            for level in &levels {
                cmd.push(self.pipeline, level);
                cmd.dispatch((level[0] * level[1] * level[2]).div_ceil(64), 1, 1);
                cmd.barrier();
            }
        });
        gpu.read_buffer(&output)
    }
}
