//! One thing that a client or a shader asks of a driver.

use std::fmt;

use ash::vk;
use vkmend_policy::{Driver, Extension, Feature, Limit, Property};
use vkmend_report::Unknown;

#[derive(Clone)]
pub enum Requirement {
    /// The minor version of Vulkan 1, or a later one.
    Version(u32),
    Extension(Extension),
    Feature(Feature),
    /// With the least that will do.
    Limit(Limit, u32),
    /// With the least that will do, which is 1 for a boolean.
    Property(Property, u64),
    /// With the only value that will do.
    Exactly(Property, u64),
    Subgroup(vk::SubgroupFeatureFlags),
    /// With optimal tiling or in a buffer, whichever the bit is about.
    Format(vk::Format, vk::FormatFeatureFlags2),
    /// What allows one of SPIR-V's capabilities, as [`Driver::has_any`] takes it.
    Capability(&'static str),
    Any(Vec<Self>),
    All(Vec<Self>),
}

/// A list of requirements, from anything that converts to one.
macro_rules! needs {
    ($($need:expr),* $(,)?) => { vec![$($crate::requirement::Requirement::from($need)),*] };
}
pub(crate) use needs;

impl From<Extension> for Requirement {
    fn from(extension: Extension) -> Self {
        Self::Extension(extension)
    }
}

impl From<Feature> for Requirement {
    fn from(feature: Feature) -> Self {
        Self::Feature(feature)
    }
}

impl Requirement {
    pub fn either(first: impl Into<Self>, second: impl Into<Self>) -> Self {
        Self::Any(vec![first.into(), second.into()])
    }

    pub fn both(first: impl Into<Self>, second: impl Into<Self>) -> Self {
        Self::All(vec![first.into(), second.into()])
    }

    pub fn is_met(&self, driver: &Driver) -> bool {
        self.could_be_met(driver, &Unknown::default())
    }

    /// Whether it is met if all that is `unknown` turns out well.
    pub fn could_be_met(&self, driver: &Driver, unknown: &Unknown) -> bool {
        match *self {
            Self::Version(minor) => vk::api_version_minor(driver.api_version) >= minor,
            Self::Extension(extension) => driver.has(extension),
            Self::Feature(feature) => driver.has(feature) || unknown.features.contains(&feature),
            Self::Limit(limit, least) => {
                limit.read(&driver.limits) >= least.into() || unknown.limits.contains(&limit)
            }
            Self::Property(property, least) => {
                driver.property(property) >= least || unknown.properties.contains(&property)
            }
            Self::Exactly(property, value) => {
                driver.property(property) == value || unknown.properties.contains(&property)
            }
            Self::Subgroup(operation) => {
                driver.subgroup_operations().contains(operation)
                    || unknown.properties.contains(&Property::supportedOperations)
            }
            Self::Format(format, bit) => {
                let features = driver.format(format);
                (features.optimal | features.buffer).contains(bit)
            }
            Self::Capability(names) => {
                let mut features = names.split('|').filter_map(Feature::named);
                driver.has_any(names) || features.any(|it| unknown.features.contains(&it))
            }
            Self::Any(ref all) => all.iter().any(|it| it.could_be_met(driver, unknown)),
            Self::All(ref all) => all.iter().all(|it| it.could_be_met(driver, unknown)),
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let joined =
            |all: &[Self], word| Vec::from_iter(all.iter().map(Self::to_string)).join(word);
        match self {
            Self::Version(minor) => write!(f, "VK_VERSION_1_{minor}"),
            Self::Extension(extension) => extension.fmt(f),
            Self::Feature(feature) => feature.fmt(f),
            Self::Limit(limit, least) => write!(f, "{limit}>={least}"),
            Self::Property(property, 1) => property.fmt(f),
            Self::Property(property, least) => write!(f, "{property}>={least}"),
            Self::Exactly(property, value) => write!(f, "{property}={value}"),
            Self::Subgroup(operation) => write!(f, "VK_SUBGROUP_FEATURE_{operation:?}_BIT"),
            Self::Format(format, bit) => write!(f, "{format:?}:{bit:?}"),
            Self::Capability(names) => f.write_str(&names.replace('|', " or ")),
            Self::Any(all) => f.write_str(&joined(all, " or ")),
            Self::All(all) => f.write_str(&joined(all, " with ")),
        }
    }
}
