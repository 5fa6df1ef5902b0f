//! One thing that a client or a shader asks of a driver.

use std::fmt;

use ash::vk;
use vkmend_policy::Driver;

#[derive(Clone, Copy)]
pub enum Requirement {
    /// By Vulkan's name: a version such as `VK_VERSION_1_3`, an extension, a feature, a boolean
    /// property or a subgroup feature's bit. Of several between `|`, any will do.
    Named(&'static str),
    /// A limit's name, the least that will do, and where it is.
    Limit(&'static str, u32, fn(&vk::PhysicalDeviceLimits) -> u32),
    /// With optimal tiling or in a buffer, whichever the bit is about.
    Format(vk::Format, vk::FormatFeatureFlags2),
}

fn has(driver: &Driver, name: &str) -> bool {
    if let Some(minor) = name.strip_prefix("VK_VERSION_1_") {
        return minor.parse().is_ok_and(|it: u32| it <= vk::api_version_minor(driver.api_version));
    }
    if let Some(operation) = name.strip_prefix("VK_SUBGROUP_FEATURE_") {
        let all =
            driver.property("supportedOperations") | driver.property("subgroupSupportedOperations");
        let all = format!("{:?}", vk::SubgroupFeatureFlags::from_raw(all as u32));
        // A promoted bit has a suffix in one spelling and none in the other.
        let stem = operation.split("_BIT").next();
        return all
            .split(" | ")
            .any(|it| Some(it.trim_end_matches("_KHR").trim_end_matches("_NV")) == stem);
    }
    driver.has_extension(name) || driver.has_feature(name) || driver.property(name) != 0
}

impl Requirement {
    pub fn is_met(&self, driver: &Driver) -> bool {
        match *self {
            Self::Named(names) => names.split('|').any(|name| has(driver, name)),
            Self::Limit(_, least, limit) => limit(&driver.limits) >= least,
            Self::Format(format, bit) => {
                let features = driver.format(format);
                (features.optimal | features.buffer).contains(bit)
            }
        }
    }

    /// Whether it could be met by one of these features.
    pub fn is_among(&self, features: &std::collections::BTreeSet<&str>) -> bool {
        matches!(self, Self::Named(names) if names.split('|').any(|name| features.contains(name)))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Named(names) => f.write_str(&names.replace('|', " or ")),
            Self::Limit(name, least, _) => write!(f, "{name}>={least}"),
            Self::Format(format, bit) => write!(f, "{format:?}:{bit:?}"),
        }
    }
}

#[test]
fn a_subgroup_operation_is_told_from_one_whose_name_it_begins() {
    let relative =
        vk::SubgroupFeatureFlags::SHUFFLE_RELATIVE | vk::SubgroupFeatureFlags::ROTATE_KHR;
    let properties = [("supportedOperations", relative.as_raw().into())].into();
    let driver = Driver { properties, ..Driver::default() };
    let has = |name| has(&driver, &format!("VK_SUBGROUP_FEATURE_{name}_BIT"));
    assert_eq!(["SHUFFLE", "SHUFFLE_RELATIVE", "ROTATE"].map(has), [false, true, true]);
}
