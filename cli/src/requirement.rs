//! One thing that a client or a shader asks of a driver.

use std::fmt;

use ash::vk;
use vkmend_policy::Driver;

#[derive(Clone, Copy)]
pub enum Requirement {
    /// As [`Driver::has_any`] takes it.
    Named(&'static str),
    /// A limit's name, the least that will do, and where it is.
    Limit(&'static str, u32, fn(&vk::PhysicalDeviceLimits) -> u32),
    /// With optimal tiling or in a buffer, whichever the bit is about.
    Format(vk::Format, vk::FormatFeatureFlags2),
}

impl Requirement {
    pub fn is_met(&self, driver: &Driver) -> bool {
        match *self {
            Self::Named(names) => driver.has_any(names),
            Self::Limit(_, least, limit) => limit(&driver.limits) >= least,
            Self::Format(format, bit) => {
                let features = driver.format(format);
                (features.optimal | features.buffer).contains(bit)
            }
        }
    }

    /// Whether it could be met by one of these features.
    pub fn is_among(&self, features: &std::collections::BTreeSet<vkmend_policy::Feature>) -> bool {
        matches!(self, Self::Named(names) if names.split('|').any(|name| features.iter().any(|it| it.name() == name)))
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
