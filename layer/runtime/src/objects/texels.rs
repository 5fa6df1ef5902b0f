//! The texels of the formats that a buffer can hold.

use crate::vk::Format as F;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texel {
    pub bytes: u32,
    pub has_alpha: bool,
}

/// The last format of each run of consecutive numbers, their bytes, and whether they have alpha.
const RUNS: [(F, u32, bool); 26] = [
    (F::R4G4_UNORM_PACK8, 1, false),
    (F::B4G4R4A4_UNORM_PACK16, 2, true),
    (F::B5G6R5_UNORM_PACK16, 2, false),
    (F::A1R5G5B5_UNORM_PACK16, 2, true),
    (F::R8_SRGB, 1, false),
    (F::R8G8_SRGB, 2, false),
    (F::B8G8R8_SRGB, 3, false),
    (F::A2B10G10R10_SINT_PACK32, 4, true),
    (F::R16_SFLOAT, 2, false),
    (F::R16G16_SFLOAT, 4, false),
    (F::R16G16B16_SFLOAT, 6, false),
    (F::R16G16B16A16_SFLOAT, 8, true),
    (F::R32_SFLOAT, 4, false),
    (F::R32G32_SFLOAT, 8, false),
    (F::R32G32B32_SFLOAT, 12, false),
    (F::R32G32B32A32_SFLOAT, 16, true),
    (F::R64_SFLOAT, 8, false),
    (F::R64G64_SFLOAT, 16, false),
    (F::R64G64B64_SFLOAT, 24, false),
    (F::R64G64B64A64_SFLOAT, 32, true),
    (F::E5B9G9R9_UFLOAT_PACK32, 4, false),
    (F::R10X6_UNORM_PACK16, 2, false),
    (F::R10X6G10X6_UNORM_2PACK16, 4, false),
    (F::R10X6G10X6B10X6A10X6_UNORM_4PACK16, 8, true),
    (F::A1B5G5R5_UNORM_PACK16_KHR, 2, true),
    (F::A8_UNORM_KHR, 1, true),
];

impl Texel {
    pub fn of(format: F) -> Self {
        let format = match format {
            F::R12X4_UNORM_PACK16 => F::R16_UNORM,
            F::R12X4G12X4_UNORM_2PACK16 | F::R16G16_S10_5_NV => F::R16G16_UNORM,
            F::R12X4G12X4B12X4A12X4_UNORM_4PACK16 => F::R16G16B16A16_UNORM,
            other => other,
        };
        let run = RUNS.into_iter().find(|run| format <= run.0);
        let (_, bytes, has_alpha) = run.unwrap_or(RUNS[RUNS.len() - 1]);
        Self { bytes, has_alpha }
    }
}

#[test]
fn each_format_is_what_its_name_says() {
    let core = (1..=F::E5B9G9R9_UFLOAT_PACK32.as_raw()).map(F::from_raw);
    let later = [F::A4R4G4B4_UNORM_PACK16, F::A8_UNORM_KHR, F::R12X4G12X4_UNORM_2PACK16];
    for format in core.chain(later) {
        let name = format!("{format:?}");
        let layout = name.split('_').next().unwrap();
        let bits = layout.split(char::is_alphabetic).filter_map(|it| it.parse::<u32>().ok());
        let expected = Texel { bytes: bits.sum::<u32>() / 8, has_alpha: layout.contains('A') };
        assert_eq!(Texel::of(format), expected, "{name}");
    }
}
