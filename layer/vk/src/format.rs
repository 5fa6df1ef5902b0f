//! What the registry says of each format.

use ash::vk;

use self::Numeric::*;

include!("format.in");

/// How a format's components encode their values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Ufloat,
    Sfloat,
    Srgb,
    Sfixed5,
    Bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct FormatFacts {
    format: vk::Format,
    /// The size of a texel, or of a compressed format's block.
    pub block_bytes: u32,
    /// A block's width and height in texels.
    pub block_extent: [u8; 2],
    /// That of red or of depth, if the format has either.
    pub numeric: Numeric,
    /// The widths of red, green, blue and alpha. They are zero in a compressed format, and in one
    /// with several planes or with chroma that texels share.
    pub bits: [u8; 4],
    /// The lowest bit of each of those four, in a texel that is read as one little-endian number.
    pub starts: [u8; 4],
    pub depth_bits: u8,
    pub stencil_bits: u8,
}

impl FormatFacts {
    /// `VK_FORMAT_UNDEFINED`, or a format that is newer than the registry, has one byte and no
    /// components.
    pub fn of(format: vk::Format) -> &'static Self {
        static UNKNOWN: FormatFacts = c(0, 1, Unorm, [0; 4], [0; 4]);
        // Vulkan 1.0's formats are numbered from 1, without gaps.
        let direct = FORMATS.get((format.as_raw() as usize).wrapping_sub(1));
        direct.filter(|it| it.format == format).unwrap_or_else(|| {
            FORMATS
                .binary_search_by_key(&format, |it| it.format)
                .map_or(&UNKNOWN, |at| &FORMATS[at])
        })
    }

    /// The aspects of a format that can be an attachment.
    pub fn aspects(&self) -> vk::ImageAspectFlags {
        use vk::ImageAspectFlags as Aspects;
        match (self.depth_bits != 0, self.stencil_bits != 0) {
            (true, true) => Aspects::DEPTH | Aspects::STENCIL,
            (true, false) => Aspects::DEPTH,
            (false, true) => Aspects::STENCIL,
            (false, false) => Aspects::COLOR,
        }
    }

    pub fn has_alpha(&self) -> bool {
        self.bits[3] != 0
    }

    /// The bits that a block takes for each of its texels, rounded down.
    pub fn texel_bits(&self) -> u32 {
        self.block_bytes * 8 / self.block_extent.map(u32::from).iter().product::<u32>()
    }
}

/// A plain colour format.
const fn c(raw: i32, bytes: u32, numeric: Numeric, bits: [u8; 4], starts: [u8; 4]) -> FormatFacts {
    FormatFacts { bits, starts, ..b(raw, bytes, numeric, [1, 1]) }
}

/// A format with depth or stencil.
const fn d(
    raw: i32,
    bytes: u32,
    numeric: Numeric,
    depth_bits: u8,
    stencil_bits: u8,
) -> FormatFacts {
    FormatFacts { depth_bits, stencil_bits, ..b(raw, bytes, numeric, [1, 1]) }
}

/// A format of blocks or planes.
const fn b(raw: i32, block_bytes: u32, numeric: Numeric, block_extent: [u8; 2]) -> FormatFacts {
    let (format, bits, starts) = (vk::Format::from_raw(raw), [0; 4], [0; 4]);
    FormatFacts {
        format,
        block_bytes,
        block_extent,
        numeric,
        bits,
        starts,
        depth_bits: 0,
        stencil_bits: 0,
    }
}

#[test]
fn each_plain_format_is_what_its_name_says() {
    let named = FORMATS.iter().map(|it| (it.format, format!("{:?}", it.format)));
    // ash has no name for the newest.
    let plain = named.filter(|it| FormatFacts::of(it.0).bits != [0; 4] && it.1.contains('_'));
    let mut count = 0;
    for (format, name) in plain {
        let (facts, layout) = (FormatFacts::of(format), name.split('_').next().unwrap());
        let width =
            |letter| layout.split_once(letter)?.1.split(char::is_alphabetic).next()?.parse().ok();
        assert_eq!(['R', 'G', 'B', 'A'].map(|it| width(it).unwrap_or(0)), facts.bits, "{name}");
        let widths = layout.split(char::is_alphabetic).filter_map(|it| it.parse::<u32>().ok());
        assert_eq!(widths.sum::<u32>(), facts.texel_bits(), "{name}");
        let numeric = format!("_{:?}", facts.numeric).to_uppercase();
        assert!(name.contains(&numeric) || facts.numeric == Sfixed5, "{name}");
        count += 1;
    }
    assert!(count > 130);
}

#[test]
fn packed_formats_count_from_the_top_of_each_word() {
    let starts = |format| FormatFacts::of(format).starts;
    assert_eq!(starts(vk::Format::B8G8R8A8_UNORM), [16, 8, 0, 24]);
    assert_eq!(starts(vk::Format::R5G6B5_UNORM_PACK16), [11, 5, 0, 0]);
    assert_eq!(starts(vk::Format::E5B9G9R9_UFLOAT_PACK32), [0, 9, 18, 0]);
    assert_eq!(starts(vk::Format::R10X6G10X6_UNORM_2PACK16), [6, 22, 0, 0]);
    assert_eq!(FormatFacts::of(vk::Format::BC1_RGB_UNORM_BLOCK).texel_bits(), 4);
    assert_eq!(FormatFacts::of(vk::Format::from_raw(-1)).bits, [0; 4]);
}
