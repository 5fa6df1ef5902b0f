//! BC formats, and blocks to fill them with.

use ash::vk::{self, Format as F};

pub fn formats() -> impl Iterator<Item = vk::Format> {
    (F::BC1_RGB_UNORM_BLOCK.as_raw()..=F::BC7_SRGB_BLOCK.as_raw()).map(F::from_raw)
}

/// 1 to 7.
pub fn family(format: vk::Format) -> u8 {
    format!("{format:?}").as_bytes()[2] - b'0'
}

pub fn block_bytes(format: vk::Format) -> usize {
    if matches!(family(format), 1 | 4) { 8 } else { 16 }
}

/// Random blocks, the same for one seed. Those of BC7 take turns at its modes and the reserved one.
pub fn random_blocks(format: vk::Format, count: usize, seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; count * block_bytes(format)];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    if family(format) == 7 {
        for (mode, block) in (0..=8).cycle().zip(bytes.chunks_mut(16)) {
            block[0] = ((u32::from(block[0]) << 1 | 1) << mode) as u8;
        }
    }
    bytes
}
