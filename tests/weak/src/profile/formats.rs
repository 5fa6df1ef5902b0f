//! The feature bits that each format is left with.

use std::{collections::BTreeMap, sync::LazyLock};

use ash::vk::{self, Format as F, FormatFeatureFlags2 as Bits};

/// The three masks of `VkFormatProperties`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Kind {
    Linear,
    #[default]
    Optimal,
    Buffer,
}

impl From<vk::ImageTiling> for Kind {
    fn from(tiling: vk::ImageTiling) -> Self {
        if tiling == vk::ImageTiling::LINEAR { Self::Linear } else { Self::Optimal }
    }
}

/// A format that is not here stays as the driver has it.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Formats(BTreeMap<vk::Format, [Bits; 3]>);

const ALL: Bits = Bits::from_raw(!0);
const FOUR_BITS: [F; 2] = [F::A4R4G4B4_UNORM_PACK16, F::A4B4G4R4_UNORM_PACK16];
const OF_MAINTENANCE_5: [F; 2] = [F::A1B5G5R5_UNORM_PACK16_KHR, F::A8_UNORM_KHR];

/// The formats of Vulkan 1.0.
pub(super) fn core() -> impl Iterator<Item = vk::Format> {
    (1..=F::ASTC_12X12_SRGB_BLOCK.as_raw()).map(F::from_raw)
}

static NAMES: LazyLock<Vec<(String, vk::Format)>> = LazyLock::new(|| {
    core().chain(FOUR_BITS).chain(OF_MAINTENANCE_5).map(|it| (format!("{it:?}"), it)).collect()
});

/// In `pattern`, a `*` stands for any text.
fn fits(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == name,
        Some((start, rest)) => name
            .strip_prefix(start)
            .is_some_and(|name| (0..=name.len()).any(|at| fits(rest, &name[at..]))),
    }
}

pub(super) fn matching(pattern: &str) -> Result<Vec<vk::Format>, String> {
    let found: Vec<_> = NAMES.iter().filter(|it| fits(pattern, &it.0)).map(|it| it.1).collect();
    match found.is_empty() {
        true => Err(format!("Vulkan has no extension, feature, property or format {pattern:?}")),
        false => Ok(found),
    }
}

fn bit(name: &str) -> Result<Bits, String> {
    let mut bits = (0..64).map(|shift| Bits::from_raw(1 << shift));
    bits.find(|bit| format!("{bit:?}") == name)
        .ok_or_else(|| format!("formats have no feature {name:?}"))
}

/// Reports hold the bits of `VkFormatFeatureFlags`. The later ones go with those that they refine.
fn widened(mask: u32) -> Bits {
    let mut bits = Bits::from_raw(mask.into());
    if bits.intersects(Bits::STORAGE_IMAGE | Bits::STORAGE_TEXEL_BUFFER) {
        bits |= Bits::STORAGE_READ_WITHOUT_FORMAT | Bits::STORAGE_WRITE_WITHOUT_FORMAT;
    }
    if bits.contains(Bits::SAMPLED_IMAGE) {
        bits |= Bits::SAMPLED_IMAGE_DEPTH_COMPARISON | Bits::HOST_IMAGE_TRANSFER_EXT;
    }
    bits
}

impl Formats {
    pub fn allowed(&self, format: vk::Format, kind: Kind) -> Bits {
        self.0.get(&format).map_or(ALL, |masks| masks[kind as usize])
    }

    pub(super) fn set(&mut self, format: vk::Format, masks: [u32; 3]) {
        self.0.insert(format, masks.map(widened));
    }

    /// Gives or hides `FORMATS` or `FORMATS:BIT`.
    pub(super) fn change(&mut self, item: &str, give: bool) -> Result<(), String> {
        let item = if item == "scaled-vertex-formats" { "*SCALED*:VERTEX_BUFFER" } else { item };
        let (pattern, bits) = match item.split_once(':') {
            Some((pattern, name)) => (pattern, bit(name)?),
            None => (item, ALL),
        };
        for format in matching(pattern)? {
            for mask in self.0.entry(format).or_insert([ALL; 3]) {
                *mask = if give { *mask | bits } else { *mask & !bits };
            }
        }
        Ok(())
    }

    /// Gives or hides the formats of a feature, if it has any.
    pub(super) fn follow(&mut self, feature: &str, give: bool) {
        let patterns: &[&str] = match feature {
            "textureCompressionBC" => &["BC*"],
            "textureCompressionETC2" => &["ETC2_*", "EAC_*"],
            "textureCompressionASTC_LDR" => &["ASTC_*"],
            _ => &[],
        };
        patterns.iter().for_each(|pattern| self.change(pattern, give).expect("core formats"));
    }

    /// Hides the formats that came after Vulkan 1.1, unless what brings them is left.
    pub(super) fn hide_later(&mut self, four_bits: bool, maintenance_5: bool) {
        for (formats, left) in [(FOUR_BITS, four_bits), (OF_MAINTENANCE_5, maintenance_5)] {
            formats.into_iter().filter(|_| !left).for_each(|format| self.set(format, [0; 3]));
        }
    }
}
