//! The bits of a vertex format, as its name spells them out.

use vkmend::vertex_pull::{Layout, Numeric};
use vkmend_runtime::vk;

/// A name lists components from the first byte on, or within each word of a packed format from the
/// highest bit down. `X` is padding. `None` for a format whose name says something else.
pub fn of(format: vk::Format) -> Option<Layout> {
    let name = format!("{format:?}");
    let (components, suffix) = name.split_once('_')?;
    let numeric = match suffix.split('_').next()? {
        _ if components.starts_with('E') => Numeric::SharedExponent,
        "UNORM" => Numeric::Unorm,
        "SNORM" => Numeric::Snorm,
        "USCALED" => Numeric::Uscaled,
        "SSCALED" => Numeric::Sscaled,
        "UINT" => Numeric::Uint,
        "SINT" => Numeric::Sint,
        "SFLOAT" | "UFLOAT" => Numeric::Float,
        "SRGB" => Numeric::Srgb,
        _ => return None,
    };
    let word = suffix.split_once("PACK").and_then(|it| it.1.split('_').next()?.parse::<u32>().ok());
    let letters = components.chars().filter(char::is_ascii_alphabetic);
    let widths = components.split(char::is_alphabetic).skip(1);
    let (mut layout, mut before) = (Layout { numeric, bits: [0; 4], starts: [0; 4] }, 0);
    for (letter, width) in letters.zip(widths) {
        let width: u32 = width.parse().ok()?;
        let start = word.map_or(before, |word| before + word - before % word * 2 - width);
        before += width;
        let at = match letter {
            'X' => continue,
            'E' => 3,
            _ => "RGBA".find(letter)?,
        };
        (layout.bits[at], layout.starts[at]) = (width.try_into().ok()?, start.try_into().ok()?);
    }
    Some(layout)
}

#[test]
fn packed_formats_count_from_the_top_of_each_word() {
    let starts = |format| of(format).map(|it| it.starts);
    assert_eq!(starts(vk::Format::B8G8R8A8_UNORM), Some([16, 8, 0, 24]));
    assert_eq!(starts(vk::Format::R5G6B5_UNORM_PACK16), Some([11, 5, 0, 0]));
    assert_eq!(starts(vk::Format::R10X6G10X6_UNORM_2PACK16), Some([6, 22, 0, 0]));
    assert_eq!(starts(vk::Format::BC1_RGB_UNORM_BLOCK), None);
}
