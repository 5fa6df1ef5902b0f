//! Scenes that read images and buffers.

use ash::vk::{self, Format as F};
use vkmend_policy::{Feature::*, Limit::maxPushConstantsSize};
use vkmend_runtime::FormatFacts;

use super::{CLEAR, Scene, everywhere, noise, only_if};
use crate::check::gpu::{Descriptor, Draw, Gpu, Picture, Problem, Result, Rgba, SIDE, Shader};
use crate::requirement::Requirement::Limit;

pub const ALL: &[Scene] = &[
    scene!("1d-image", "lower_1d", image_1d, []),
    scene!("gather-offsets", "gather", gather_offsets, [shaderImageGatherExtended]),
    scene!("bc-textures", "bc", bc_textures, [textureCompressionBC]),
    scene!(
        "null-and-bounds",
        "robustness",
        null_and_bounds,
        [robustBufferAccess, robustBufferAccess2, nullDescriptor]
    ),
    scene!("image-bounds", "robustness", image_bounds, [robustImageAccess]),
    scene!("push-constants", "push_constants", push_constants, [Limit(maxPushConstantsSize, 256)]),
];

/// Runs a fragment shader on every pixel.
fn shade(
    gpu: &Gpu,
    shader: Shader,
    descriptors: &[Descriptor],
    constants: &[u32],
) -> Result<Picture> {
    gpu.draw(&Draw {
        descriptors,
        constants,
        ..Draw::new([shader!("plain.vert"), shader], everywhere(CLEAR))
    })
}

fn texture(gpu: &Gpu, format: F, size: [u32; 2], texels: &[u32]) -> Result<[Descriptor; 1]> {
    Ok([Descriptor::Texture(gpu.texture(format, size, texels)?)])
}

fn image_1d(gpu: &Gpu) -> Result {
    let texels = noise(SIDE);
    let ramp = texture(gpu, F::R8G8B8A8_UNORM, [SIDE, 1], &texels)?;
    shade(gpu, shader!("image_1d.frag"), &ramp, &[])?.is(|x, _| texels[x as usize].to_le_bytes())
}

fn gather_offsets(gpu: &Gpu) -> Result {
    // No power of two, so that an offset that loses its high bits finds other texels.
    const SIZE: i32 = 48;
    let (texels, limits) = (noise((SIZE * SIZE) as u32), &gpu.shown.limits);
    let (least, most) =
        (limits.min_texel_gather_offset.max(-32), limits.max_texel_gather_offset.min(31));
    let map = texture(gpu, F::R8G8B8A8_UNORM, [SIZE as u32; 2], &texels)?;
    shade(gpu, shader!("gather.frag"), &map, &[least as u32, most])?.is(|x, y| {
        let (u, v) = if x % 2 == 0 { (least, most as i32) } else { (most as i32, least) };
        let offsets = match y < SIDE / 2 {
            true => [(u, v + 1), (u + 1, v + 1), (u + 1, v), (u, v)],
            false => [(-8, 7), (7, -8), (3, 0), (0, -5)],
        };
        let wrapped = |pixel: u32, offset: i32| (pixel as i32 + offset).rem_euclid(SIZE);
        offsets.map(|(u, v)| texels[(wrapped(y, v) * SIZE + wrapped(x, u)) as usize] as u8)
    })
}

fn bc_textures(gpu: &Gpu) -> Result {
    // Vulkan lets a decoder of BC1 to BC5 blend its end points coarsely.
    const COARSE: u8 = 12;
    for (format, tolerance) in [
        (F::BC1_RGBA_UNORM_BLOCK, COARSE),
        (F::BC2_UNORM_BLOCK, COARSE),
        (F::BC3_UNORM_BLOCK, COARSE),
        (F::BC4_UNORM_BLOCK, COARSE),
        (F::BC5_UNORM_BLOCK, COARSE),
        (F::BC6H_UFLOAT_BLOCK, 2),
        (F::BC7_UNORM_BLOCK, 1),
    ] {
        let (block_bytes, is_hdr) =
            (FormatFacts::of(format).block_bytes, format == F::BC6H_UFLOAT_BLOCK);
        let mut words = noise(block_bytes);
        if is_hdr {
            // Some modes are reserved, so each block gets one of the first two.
            words.iter_mut().step_by(4).for_each(|first| *first &= !2);
        }
        let bytes = Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()));
        let blocks = Vec::from_iter(bytes.chunks(block_bytes as usize));
        let picture = shade(
            gpu,
            shader!("bc.frag"),
            &texture(gpu, format, [SIDE; 2], &words)?,
            &[is_hdr.into()],
        )?;
        let texel = |x, y| {
            Some(decode(format, blocks[(y / 4 * 2 + x / 4) as usize], (y % 4 * 4 + x % 4) as usize))
        };
        picture.is_near(tolerance, texel).map_err(|problem| match problem {
            Problem::Wrong(detail) => Problem::Wrong(format!("in {format:?}, {detail}")),
            other => other,
        })?;
    }
    Ok(())
}

/// One texel of a block, as `bc.frag` draws it.
fn decode(format: F, block: &[u8], texel: usize) -> Rgba {
    let (mut bytes, mut floats) = ([0; 64], [0.0; 48]);
    match format {
        F::BC1_RGBA_UNORM_BLOCK => bcdec_rs::bc1(block, &mut bytes, 16),
        F::BC2_UNORM_BLOCK => bcdec_rs::bc2(block, &mut bytes, 16),
        F::BC3_UNORM_BLOCK => bcdec_rs::bc3(block, &mut bytes, 16),
        F::BC4_UNORM_BLOCK => {
            bcdec_rs::bc4(block, &mut bytes, 4, false);
            return [bytes[texel], 0, 0, 255];
        }
        F::BC5_UNORM_BLOCK => {
            bcdec_rs::bc5(block, &mut bytes, 8, false);
            return [bytes[2 * texel], bytes[2 * texel + 1], 0, 255];
        }
        F::BC6H_UFLOAT_BLOCK => {
            bcdec_rs::bc6h_float(block, &mut floats, 12, false);
            let shown = |channel: usize| {
                ((floats[3 * texel + channel] + 1.0).log2() / 16.0 * 255.0).round() as u8
            };
            return [shown(0), shown(1), shown(2), 255];
        }
        _ => bcdec_rs::bc7(block, &mut bytes, 16),
    }
    bytes.as_chunks().0[texel]
}

/// Half of a buffer is bound. The rest of it, and two null descriptors, must read as zero.
fn null_and_bounds(gpu: &Gpu) -> Result {
    let words = noise(SIDE * SIDE);
    let half = Descriptor::Storage(gpu.buffer(&words)?, size_of_val(&*words) as u64 / 2);
    let descriptors =
        [half, Descriptor::NullUniformBuffer, Descriptor::Texture(vk::ImageView::null())];
    shade(gpu, shader!("bounds.frag"), &descriptors, &[])?
        .is(|x, y| only_if(y < SIDE / 2, words[(y * SIDE + x) as usize].to_le_bytes()))
}

fn image_bounds(gpu: &Gpu) -> Result {
    let texels = noise(16);
    let map = texture(gpu, F::R8G8B8A8_UNORM, [4; 2], &texels)?;
    shade(gpu, shader!("image_bounds.frag"), &map, &[])?.is(|x, y| {
        let is_inside = (2..6).contains(&x) && (2..6).contains(&y);
        let texel = if is_inside { texels[((y - 2) * 4 + x - 2) as usize] } else { 0 };
        (texel | 0xff << 24).to_le_bytes()
    })
}

fn push_constants(gpu: &Gpu) -> Result {
    let words = noise(SIDE * SIDE);
    shade(gpu, shader!("push_constants.frag"), &[], &words)?
        .is(|x, y| words[(y * SIDE + x) as usize].to_le_bytes())
}
