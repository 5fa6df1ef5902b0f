//! What the tests and the benchmark of `bc_memory=small` share: making BC blocks of a picture,
//! running one of the layer's shaders on them, decoding the result, and comparing pictures.

use std::fs;
use std::process::Command;

use block_compression::half::f16;
use block_compression::{BC6HSettings, BC7Settings, CompressionVariant, encode};
use vk::Format as F;

use crate::bc::{block_bytes, family};
use crate::*;

pub type Texel = [f32; 4];

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// A square picture in a BC format, by outside encoders. BC6H gets its light, with white at 16.
pub fn compress(format: vk::Format, picture: &[[u8; 4]]) -> Vec<u8> {
    use texpresso::Format::{Bc1, Bc2, Bc3, Bc4, Bc5};

    let is_opaque = matches!(format, F::BC1_RGB_UNORM_BLOCK | F::BC1_RGB_SRGB_BLOCK);
    let kept = |&[r, g, b, a]: &[u8; 4]| [r, g, b, if is_opaque { u8::MAX } else { a }];
    let picture: Vec<_> = picture.iter().map(kept).collect();
    let (side, bytes) = (picture.len().isqrt() as u32, picture.as_flattened());
    let mut blocks = vec![0; picture.len() / 16 * block_bytes(format)];
    match family(format) {
        6 => {
            let light = |&byte| f16::from_f32(16. * (f32::from(byte) / 255.).powf(2.2));
            let halves: Vec<_> = bytes.iter().map(light).collect();
            let variant = CompressionVariant::BC6H(BC6HSettings::basic());
            encode::compress_rgba16(variant, &halves, &mut blocks, side, side, 4 * side);
        }
        7 => {
            let variant = CompressionVariant::BC7(BC7Settings::alpha_basic());
            encode::compress_rgba8(variant, bytes, &mut blocks, side, side, 4 * side);
        }
        family => {
            let (encoder, side) = ([Bc1, Bc2, Bc3, Bc4, Bc5][usize::from(family) - 1], side as _);
            encoder.compress(bytes, side, side, Default::default(), &mut blocks);
        }
    }
    if is_signed(format) && family(format) != 6 {
        let ends = blocks.chunks_mut(8).flat_map(|channel| &mut channel[..2]);
        ends.for_each(|end| *end = (*end).max(1) ^ 0x80);
    }
    blocks
}

/// The byte, over 255, that [`compress`] took for this light.
pub fn tone_mapped(light: Texel) -> Texel {
    light.map(|it| (it / 16.).powf(1. / 2.2))
}

pub fn is_signed(format: vk::Format) -> bool {
    matches!(format, F::BC4_SNORM_BLOCK | F::BC5_SNORM_BLOCK | F::BC6H_SFLOAT_BLOCK)
}

/// One of the layer's BC shaders, dispatched as the layer does it.
pub struct Kernel<'a> {
    gpu: &'a Gpu,
    format: vk::Format,
    pipeline: Pipeline,
    /// What it writes for each block.
    bytes: usize,
}

impl<'a> Kernel<'a> {
    /// `name` is that of a file among the shaders, such as `small/bc7`.
    pub fn new(gpu: &'a Gpu, name: &str, format: vk::Format, bytes: usize) -> Self {
        let path = paths::root().join(format!("layer/mends/src/bc/shaders/{name}.spv"));
        let words = ash::util::read_spv(&mut fs::File::open(path).unwrap()).unwrap();
        let any = Binding::storage(&gpu.buffer(&[0u32]));
        let declared = [any.declaration(0), any.declaration(1)];
        let set = gpu.set_layout(vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared));
        Self { gpu, format, pipeline: gpu.compute(words, gpu.layout(&[set]), &[]), bytes }
    }

    /// The transcoder from a format to ASTC, or for BC4 and BC5 to EAC.
    pub fn transcoder(gpu: &'a Gpu, format: vk::Format) -> Self {
        let name = format!("{format:?}").to_lowercase();
        let words = if family(format) == 1 { 2 } else { 1 };
        let name: Vec<_> = name.split('_').take(words).collect();
        let bytes = if family(format) == 4 { 8 } else { 16 };
        Self::new(gpu, &format!("small/{}", name.join("_")), format, bytes)
    }

    /// Records the dispatch for a square of blocks, and gives the buffer that it fills.
    pub fn record(&self, cmd: Cmd, blocks: &Buffer) -> Buffer {
        let count = blocks.size as usize / block_bytes(self.format);
        let output = self.gpu.buffer(&vec![0u8; count * self.bytes]);
        let set = self.gpu.set(&[Binding::storage(blocks), Binding::storage(&output)]);
        let has_alpha = matches!(self.format, F::BC1_RGBA_UNORM_BLOCK | F::BC1_RGBA_SRGB_BLOCK);
        let flags = u32::from(is_signed(self.format)) | u32::from(has_alpha) << 2;
        let (count, side) = (count as u32, count.isqrt() as u32);
        cmd.bind(self.pipeline);
        cmd.bind_sets(self.pipeline, 0, &[set], &[]);
        cmd.push(self.pipeline, &[0, side, count, side, side, count, flags]);
        cmd.dispatch(count.div_ceil(64), 1, 1);
        output
    }

    pub fn run(&self, blocks: &[u8]) -> Vec<u8> {
        let (blocks, mut output) = (self.gpu.buffer(blocks), None);
        self.gpu.run(|cmd| output = Some(self.record(cmd, &blocks)));
        self.gpu.read_buffer(&output.unwrap())
    }
}

/// A square of ASTC blocks as Arm's own decoder has them, with `-dl`, `-ds` for sRGB or `-dh` for
/// HDR. An invalid block is magenta, or with `-dh` not a number.
pub fn astcenc(profile: &str, blocks: &[u8]) -> Vec<Texel> {
    let (folder, texels) = (tempfile::tempdir().unwrap(), blocks.len());
    let side = &(texels.isqrt() as u32).to_le_bytes()[..3];
    let file = [&[0x13, 0xab, 0xa1, 0x5c, 4, 4, 1], side, side, &[1, 0, 0], blocks].concat();
    fs::write(folder.path().join("in.astc"), file).unwrap();
    let mut command = Command::new(paths::installed("/usr/bin/astcenc".into()));
    process::ran(command.args([profile, "in.astc", "out.ktx"]).current_dir(&folder)).exits(0);

    // The file has a header of 68 bytes, and no alpha if every texel is opaque.
    let file = fs::read(folder.path().join("out.ktx")).unwrap();
    let values: Vec<_> = match profile {
        "-dh" => file[68..].as_chunks().0.iter().map(|&it| f16::from_le_bytes(it).into()).collect(),
        _ => file[68..].iter().map(|&it| f32::from(it) / 255.).collect(),
    };
    let texel = |it: &[f32]| match *it {
        [grey] => [grey, grey, grey, 1.],
        [grey, a] => [grey, grey, grey, a],
        [r, g, b] => [r, g, b, 1.],
        _ => it.try_into().unwrap(),
    };
    values.chunks(values.len() / texels).map(texel).collect()
}

/// The texels of a square of blocks, by a blit from an image that holds them.
pub fn blitted(gpu: &Gpu, format: vk::Format, side: u32, blocks: &[u8]) -> Vec<Texel> {
    gpu.case(format, || {
        let from = gpu.image_with(texture_2d(format, side, side), blocks);
        let to = gpu.image(texture_2d(F::R32G32B32A32_SFLOAT, side, side));
        let corners = [vk::Offset3D::default(), vk::Offset3D { x: side as _, y: side as _, z: 1 }];
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(aspects(format));
        let region = vk::ImageBlit::default().src_offsets(corners).dst_offsets(corners);
        let layers = layers.layer_count(1);
        let regions = [region.src_subresource(layers).dst_subresource(layers)];
        let (source, target, nearest) = (from.handle, to.handle, vk::Filter::NEAREST);
        gpu.run(|cmd| {
            record!(cmd, cmd_blit_image(source, GENERAL, target, GENERAL, &regions, nearest));
        });
        gpu.read(&to)
    })
}

/// The mean squared error over a format's channels, as a share of their range. Alpha counts where
/// the picture has any, and a transparent texel of BC1 does not count.
pub fn mean_squared_error(format: vk::Format, texels: &[Texel], exact: &[Texel]) -> f64 {
    let has_alpha = exact.iter().any(|it| it[3] < 0.99);
    let channels = match family(format) {
        4 => 1,
        5 => 2,
        2 | 3 | 7 if has_alpha => 4,
        _ => 3,
    };
    let range = if is_signed(format) { 2. } else { 1. };
    let counted =
        texels.iter().zip(exact).filter(|(_, exact)| family(format) != 1 || exact[3] > 0.);
    let errors =
        counted.flat_map(|(a, b)| (0..channels).map(|at| f64::from(a[at] - b[at]) / range));
    let (sum, count) = errors.fold((0., 0), |(sum, count), it| (sum + it * it, count + 1));
    sum / f64::from(count.max(1))
}

/// The peak signal-to-noise ratio of such an error.
pub fn decibels(mean_squared_error: f64) -> f64 {
    -10. * mean_squared_error.log10()
}
