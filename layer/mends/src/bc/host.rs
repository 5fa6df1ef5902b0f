//! Decoding on the CPU, for host copies, which have no command buffer to run a shader in.

use vkmend_runtime::vk::Format as F;

use super::formats::Decoder;

const TEXELS: usize = 16;
/// 1.0 as a half float.
const HALF_ONE: u16 = 0x3c00;

/// Appends the four rows of texels that a row of `blocks` in `format` decodes to.
pub fn decode_row(format: F, decoder: &Decoder, blocks: &[u8], texels: &mut Vec<u8>) {
    let (start, width) = (texels.len(), 4 * decoder.texel_bits() as usize / 8);
    let blocks = blocks.chunks(decoder.block_bytes as usize);
    let (pitch, mut decoded) = (blocks.len() * width, Vec::new());
    texels.resize(start + 4 * pitch, 0);
    for (column, block) in blocks.enumerate() {
        decoded.clear();
        decode_block(format, decoder, block, &mut decoded);
        for (y, row) in decoded.chunks(width).enumerate() {
            texels[start + y * pitch + column * width..][..width].copy_from_slice(row);
        }
    }
}

fn decode_block(format: F, decoder: &Decoder, block: &[u8], out: &mut Vec<u8>) {
    let (is_signed, mut bytes, mut floats) =
        (decoder.is_signed(), [0; 4 * TEXELS], [0.; 2 * TEXELS]);
    let mut push_floats =
        |floats: &[f32]| floats.iter().for_each(|&it| push_channel(decoder.substitute, it, out));
    match format {
        F::BC4_UNORM_BLOCK | F::BC4_SNORM_BLOCK => {
            bcdec_rs::bc4_float(block, &mut floats, 4, is_signed);
            return push_floats(&floats[..TEXELS]);
        }
        F::BC5_UNORM_BLOCK | F::BC5_SNORM_BLOCK => {
            bcdec_rs::bc5_float(block, &mut floats, 8, is_signed);
            return push_floats(&floats);
        }
        F::BC6H_UFLOAT_BLOCK | F::BC6H_SFLOAT_BLOCK => {
            let mut halves = [0; 3 * TEXELS];
            bcdec_rs::bc6h_half(block, &mut halves, 12, is_signed);
            let opaque = halves.as_chunks().0.iter().flat_map(|&[r, g, b]| [r, g, b, HALF_ONE]);
            return out.extend(opaque.flat_map(u16::to_le_bytes));
        }
        F::BC2_UNORM_BLOCK | F::BC2_SRGB_BLOCK => bcdec_rs::bc2(block, &mut bytes, 16),
        F::BC3_UNORM_BLOCK | F::BC3_SRGB_BLOCK => bcdec_rs::bc3(block, &mut bytes, 16),
        F::BC7_UNORM_BLOCK | F::BC7_SRGB_BLOCK => bcdec_rs::bc7(block, &mut bytes, 16),
        _ => bcdec_rs::bc1(block, &mut bytes, 16),
    }
    if decoder.substitute_adds_alpha {
        bytes.iter_mut().skip(3).step_by(4).for_each(|alpha| *alpha = u8::MAX);
    }
    out.extend(bytes);
}

/// Appends one channel of BC4 or BC5, as `substitute` holds it.
fn push_channel(substitute: F, value: f32, out: &mut Vec<u8>) {
    let scaled = |most: f32| (value * most).round_ties_even() as i32;
    match substitute {
        F::R8_UNORM | F::R8G8_UNORM => out.push(scaled(255.) as u8),
        F::R8_SNORM | F::R8G8_SNORM => out.push(scaled(127.) as u8),
        F::R16_UNORM | F::R16G16_UNORM => out.extend((scaled(65_535.) as u16).to_le_bytes()),
        F::R16_SNORM | F::R16G16_SNORM => out.extend((scaled(32_767.) as u16).to_le_bytes()),
        _ => out.extend(half(value).to_le_bytes()),
    }
}

/// The half float nearest to a `value` from -1 to 1.
fn half(value: f32) -> u16 {
    // Scaling by 2^-112 leaves a half's exponent and mantissa in bits 13 to 27.
    let bits = (value.abs() * f32::from_bits(15 << 23)).to_bits();
    ((bits + (1 << 12)) >> 13) as u16 | u16::from(value < 0.) << 15
}
