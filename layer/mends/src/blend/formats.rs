//! How colour attachments store their components.

use vkmend::blend::Encoding::{self, Float, Sint, Snorm, Srgb, Uint, Unorm};
use vkmend_runtime::vk::Format;

/// The encodings of formats with consecutive numbers. Scaled formats are no attachments.
type Run = &'static [Option<Encoding>];
const UNORM: Run = &[Some(Unorm)];
const FLOAT: Run = &[Some(Float)];
const BYTES: Run = &[Some(Unorm), Some(Snorm), None, None, Some(Uint), Some(Sint), Some(Srgb)];
const PACKED: Run = &[Some(Unorm), Some(Snorm), None, None, Some(Uint), Some(Sint)];
const SHORTS: Run = &[Some(Unorm), Some(Snorm), None, None, Some(Uint), Some(Sint), Some(Float)];
const WORDS: Run = &[Some(Uint), Some(Sint), Some(Float)];

/// The first format of each run, and the bits of red, green, blue and alpha.
const RUNS: &[(Format, Run, [u8; 4])] = &[
    (Format::R4G4_UNORM_PACK8, UNORM, [4, 4, 0, 0]),
    (Format::R4G4B4A4_UNORM_PACK16, UNORM, [4; 4]),
    (Format::B4G4R4A4_UNORM_PACK16, UNORM, [4; 4]),
    (Format::A4R4G4B4_UNORM_PACK16, UNORM, [4; 4]),
    (Format::A4B4G4R4_UNORM_PACK16, UNORM, [4; 4]),
    (Format::R5G6B5_UNORM_PACK16, UNORM, [5, 6, 5, 0]),
    (Format::B5G6R5_UNORM_PACK16, UNORM, [5, 6, 5, 0]),
    (Format::R5G5B5A1_UNORM_PACK16, UNORM, [5, 5, 5, 1]),
    (Format::B5G5R5A1_UNORM_PACK16, UNORM, [5, 5, 5, 1]),
    (Format::A1R5G5B5_UNORM_PACK16, UNORM, [5, 5, 5, 1]),
    (Format::A1B5G5R5_UNORM_PACK16_KHR, UNORM, [5, 5, 5, 1]),
    (Format::A8_UNORM_KHR, UNORM, [0, 0, 0, 8]),
    (Format::R8_UNORM, BYTES, [8, 0, 0, 0]),
    (Format::R8G8_UNORM, BYTES, [8, 8, 0, 0]),
    (Format::R8G8B8_UNORM, BYTES, [8, 8, 8, 0]),
    (Format::B8G8R8_UNORM, BYTES, [8, 8, 8, 0]),
    (Format::R8G8B8A8_UNORM, BYTES, [8; 4]),
    (Format::B8G8R8A8_UNORM, BYTES, [8; 4]),
    (Format::A8B8G8R8_UNORM_PACK32, BYTES, [8; 4]),
    (Format::A2R10G10B10_UNORM_PACK32, PACKED, [10, 10, 10, 2]),
    (Format::A2B10G10R10_UNORM_PACK32, PACKED, [10, 10, 10, 2]),
    (Format::R10X6_UNORM_PACK16, UNORM, [10, 0, 0, 0]),
    (Format::R10X6G10X6_UNORM_2PACK16, UNORM, [10, 10, 0, 0]),
    (Format::R10X6G10X6B10X6A10X6_UNORM_4PACK16, UNORM, [10; 4]),
    (Format::R12X4_UNORM_PACK16, UNORM, [12, 0, 0, 0]),
    (Format::R12X4G12X4_UNORM_2PACK16, UNORM, [12, 12, 0, 0]),
    (Format::R12X4G12X4B12X4A12X4_UNORM_4PACK16, UNORM, [12; 4]),
    (Format::R16_UNORM, SHORTS, [16, 0, 0, 0]),
    (Format::R16G16_UNORM, SHORTS, [16, 16, 0, 0]),
    (Format::R16G16B16_UNORM, SHORTS, [16, 16, 16, 0]),
    (Format::R16G16B16A16_UNORM, SHORTS, [16; 4]),
    (Format::R32_UINT, WORDS, [32, 0, 0, 0]),
    (Format::R32G32_UINT, WORDS, [32, 32, 0, 0]),
    (Format::R32G32B32_UINT, WORDS, [32, 32, 32, 0]),
    (Format::R32G32B32A32_UINT, WORDS, [32; 4]),
    (Format::B10G11R11_UFLOAT_PACK32, FLOAT, [11, 11, 10, 0]),
    (Format::E5B9G9R9_UFLOAT_PACK32, FLOAT, [9, 9, 9, 0]),
];

/// A format's encoding, and the bits of red, green, blue and alpha.
pub fn describe(format: Format) -> Option<(Encoding, [u8; 4])> {
    RUNS.iter().find_map(|&(first, run, bits)| {
        let index = usize::try_from(format.as_raw().checked_sub(first.as_raw())?).ok()?;
        Some(((*run.get(index)?)?, bits))
    })
}

#[test]
fn each_format_is_what_its_name_says() {
    let all = RUNS.iter().flat_map(|(first, run, _)| (first.as_raw()..).take(run.len()));
    for format in all.map(Format::from_raw) {
        let name = format!("{format:?}");
        let Some((encoding, bits)) = describe(format) else {
            assert!(name.contains("SCALED"), "{name}");
            continue;
        };
        let (layout, rest) = name.split_once('_').unwrap();
        assert!(rest.contains(&format!("{encoding:?}").to_uppercase()), "{name}");
        let size = |letter| {
            let digits = layout.split_once(letter)?.1.split(char::is_alphabetic).next()?;
            digits.parse().ok()
        };
        assert_eq!(['R', 'G', 'B', 'A'].map(|it| size(it).unwrap_or(0)), bits, "{name}");
    }
}
