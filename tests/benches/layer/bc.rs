//! Decoding BC, beside lavapipe's own blit from the BC image to the same plain format.

use vk::Format as F;
use vkmend_tests::bc::random_blocks;
use vkmend_tests::*;

use crate::instructions::count;
use crate::measure::{Clock, compare};
use crate::scaling::scale;
use crate::{bare, idle};

const SIDE: u32 = 1024;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

fn decoding() -> Setup {
    idle().set("bc", "true")
}

pub fn run() {
    let gpus = [decoding(), bare()].map(|setup| Gpu::new(&setup));
    for (name, format, decoded, aim) in [
        ("BC1", F::BC1_RGBA_UNORM_BLOCK, F::R8G8B8A8_UNORM, 2.),
        ("BC2", F::BC2_UNORM_BLOCK, F::R8G8B8A8_UNORM, 2.),
        ("BC3", F::BC3_UNORM_BLOCK, F::R8G8B8A8_UNORM, 2.),
        ("BC4", F::BC4_UNORM_BLOCK, F::R16_UNORM, 2.),
        ("BC5", F::BC5_UNORM_BLOCK, F::R16G16_UNORM, 2.),
        ("BC6H", F::BC6H_UFLOAT_BLOCK, F::R16G16B16A16_SFLOAT, 3.),
        ("BC7", F::BC7_UNORM_BLOCK, F::R8G8B8A8_UNORM, 3.),
    ] {
        let [ours, theirs] = gpus.each_ref().map(|gpu| Upload::new(gpu, format, SIDE, SIDE));
        let upload = gpus[0].record(|cmd| ours.record(cmd)).unwrap();
        gpus[1].run(|cmd| theirs.record(cmd));
        let (from, to) = (theirs.image, gpus[1].image(texture_2d(decoded, SIDE, SIDE)).handle);
        let corners = [vk::Offset3D::default(), vk::Offset3D { x: SIDE as _, y: SIDE as _, z: 1 }];
        let region = vk::ImageBlit::default().src_offsets(corners).dst_offsets(corners);
        let layers = theirs.region.image_subresource;
        let regions = [region.src_subresource(layers).dst_subresource(layers)];
        let blit = gpus[1].record(|cmd| {
            record!(cmd, cmd_blit_image(from, GENERAL, to, GENERAL, &regions, vk::Filter::NEAREST));
        });
        let buffers = [upload, blit.unwrap()];
        compare(12, |side| Clock::Process.seconds(|| gpus[side].submit(&[buffers[side]]))).report(
            &format!("uploading {SIDE}x{SIDE} of {name}, beside a blit from it"),
            Some(aim),
        );
    }
}

pub fn scaling() {
    scale("rows of 1,024 BC7 texels, in one copy", 64, &decoding(), one_copy);
    scale("copies of 16x16 BC7 texels", 200, &decoding(), many_copies);
}

struct Upload {
    blocks: vk::Buffer,
    image: vk::Image,
    region: vk::BufferImageCopy,
}

impl Upload {
    fn new(gpu: &Gpu, format: vk::Format, width: u32, height: u32) -> Self {
        let image = gpu.image(texture_2d(format, width, height));
        let blocks = gpu.buffer(&random_blocks(format, (width * height / 16) as usize, 1));
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(aspects(format));
        let region = vk::BufferImageCopy::default().image_subresource(layers.layer_count(1));
        let region = region.image_extent(image.info.extent);
        Self { blocks: blocks.handle, image: image.handle, region }
    }

    fn record(&self, cmd: Cmd) {
        record!(cmd, cmd_copy_buffer_to_image(self.blocks, self.image, GENERAL, &[self.region]));
    }

    /// Those of recording, once the shader is compiled.
    fn instructions(&self, gpu: &Gpu, copies: u32) -> f64 {
        gpu.record(|cmd| self.record(cmd)).unwrap();
        let copy = |cmd: Cmd| {
            self.record(cmd);
            cmd.barrier();
        };
        count(|| _ = gpu.record(|cmd| (0..copies).for_each(|_| copy(cmd))).unwrap())
    }
}

fn one_copy(gpu: &Gpu, rows: u32) -> f64 {
    Upload::new(gpu, F::BC7_UNORM_BLOCK, SIDE, rows).instructions(gpu, 1)
}

fn many_copies(gpu: &Gpu, copies: u32) -> f64 {
    Upload::new(gpu, F::BC7_UNORM_BLOCK, 16, 16).instructions(gpu, copies)
}
