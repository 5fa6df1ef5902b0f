//! The numbers of the constants that a profile writes by name.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::LazyLock;

use ash::vk;

/// The formats that a [`vkmend_policy::Driver`] holds: those of Vulkan 1.0.
pub const FORMATS: std::ops::RangeInclusive<i32> = 1..=vk::Format::ASTC_12X12_SRGB_BLOCK.as_raw();

/// One spelling for all of a constant's: ash's has no `BIT`, and a promoted one has two.
fn key(name: &str) -> String {
    let name = name.to_ascii_uppercase().replace("_FEATURE_2_", "_FEATURE_");
    let words = name.split('_').filter(|word| !["BIT", "KHR", "EXT", "TYPE"].contains(word));
    words.collect::<Vec<_>>().join("_")
}

static NUMBERS: LazyLock<HashMap<String, u32>> = LazyLock::new(|| {
    let mut numbers = HashMap::new();
    let mut add = |prefix: &str, name: &dyn Debug, number: u32| {
        numbers.insert(key(&format!("VK_{prefix}_{name:?}")), number);
    };
    for bit in (0..31).map(|shift| 1 << shift) {
        add("FORMAT_FEATURE", &vk::FormatFeatureFlags::from_raw(bit), bit);
        add("QUEUE", &vk::QueueFlags::from_raw(bit), bit);
        add("RESOLVE_MODE", &vk::ResolveModeFlags::from_raw(bit), bit);
        add("SAMPLE_COUNT", &vk::SampleCountFlags::from_raw(bit), bit);
        add("SHADER_STAGE", &vk::ShaderStageFlags::from_raw(bit), bit);
        add("SUBGROUP_FEATURE", &vk::SubgroupFeatureFlags::from_raw(bit), bit);
    }
    for raw in 0..=*FORMATS.end() {
        let number = raw.unsigned_abs();
        add("DRIVER_ID", &vk::DriverId::from_raw(raw), number);
        add("FORMAT", &vk::Format::from_raw(raw), number);
        add("POINT_CLIPPING_BEHAVIOR", &vk::PointClippingBehavior::from_raw(raw), number);
    }
    numbers
});

pub fn number(name: &str) -> Option<u32> {
    NUMBERS.get(&key(name)).copied()
}
