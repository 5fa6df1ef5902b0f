//! Limits and other properties, by name.

use std::collections::{BTreeMap, HashMap};

use vkmend_policy::{
    Driver, Limit, Property,
    names::Name,
    registry::{LIMITS, Member, Number, PROPERTIES},
};

use crate::members::{numbers_in, read, write};

/// A feature, the limits that need it, and their value without it. A `*` ends a prefix.
const WITHOUT: &[(&str, &str, &[f64])] = &[
    ("dualSrcBlend", "maxFragmentDualSrcAttachments", &[0.0]),
    ("fullDrawIndexUint32", "maxDrawIndexedIndexValue", &[16_777_215.0]),
    ("geometryShader", "maxGeometry*", &[0.0]),
    ("geometryStreams", "maxTransformFeedbackStreams", &[1.0]),
    ("largePoints", "pointSizeRange", &[1.0, 1.0]),
    ("multiDrawIndirect", "maxDrawIndirectCount", &[1.0]),
    ("multiViewport", "maxViewports", &[1.0]),
    ("samplerAnisotropy", "maxSamplerAnisotropy", &[1.0]),
    ("shaderClipDistance", "maxClipDistances", &[0.0]),
    ("shaderCullDistance", "maxCullDistances", &[0.0]),
    ("shaderImageGatherExtended", "maxTexelGatherOffset", &[7.0]),
    ("shaderImageGatherExtended", "minTexelGatherOffset", &[-8.0]),
    ("tessellationShader", "maxTessellation*", &[0.0]),
    ("wideLines", "lineWidthRange", &[1.0, 1.0]),
];
const DISTANCES: [&str; 2] = ["shaderClipDistance", "shaderCullDistance"];
const COMBINED_DISTANCES: &str = "maxCombinedClipAndCullDistances";

/// The values that the driver's own are held to. Any that is not here stays the driver's.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Limits(BTreeMap<&'static str, Vec<f64>>);

fn known(name: &str) -> Option<&'static str> {
    Limit::named(name).map(Limit::name).or(Property::named(name).map(Property::name))
}

pub(super) fn is_limit(name: &str) -> bool {
    known(name).is_some()
}

fn matching(pattern: &'static str) -> Vec<&'static str> {
    match pattern.strip_suffix('*') {
        Some(prefix) => {
            LIMITS.iter().map(|it| it.name()).filter(|name| name.starts_with(prefix)).collect()
        }
        None => vec![pattern],
    }
}

/// The stricter of two values of element `index` of a property. Vulkan's names tell which it is.
fn stricter(name: &str, index: usize, driver: f64, weak: f64) -> f64 {
    let ends = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    let holds = |words: &[&str]| words.iter().any(|word| name.contains(word));
    if holds(&["SubgroupSize", "Granularity", "Behavior", "Independence", "defaultRobustness"]) {
        driver
    } else if name == "driverID" {
        weak
    } else if name.starts_with("max") {
        driver.min(weak)
    } else if ends(&["Range"]) {
        if index == 0 { driver.max(weak) } else { driver.min(weak) }
    } else if ends(&["Offset", "OffsetAlignment", "OffsetAlignmentBytes", "AtomSize"]) {
        driver.max(weak)
    } else if ends(&["SampleCounts", "Stages", "Operations", "Modes"]) {
        (driver as u64 & weak as u64) as f64
    } else if driver == 1.0 && weak == 0.0 && !holds(&["Size", "Bits"]) {
        // A boolean.
        weak
    } else {
        driver
    }
}

impl Limits {
    /// All of `driver`'s limits, and those of its other properties that are unsigned.
    pub(super) fn of(driver: &Driver) -> Self {
        // SAFETY: `LIMITS` are the members of `VkPhysicalDeviceLimits`.
        let limits = unsafe { numbers_in((&raw const driver.limits).cast(), LIMITS) };
        let members = PROPERTIES.iter().flat_map(|block| block.members);
        let unsigned = members.filter(|it| !matches!(it.number, Number::I32 | Number::F32));
        let others = unsigned
            .filter_map(|it| Some((it.name(), vec![*driver.properties.get(&it.id)? as f64])));
        Self(others.chain(limits).collect())
    }

    pub fn get(&self, name: &str) -> Option<f64> {
        self.all(name).first().copied()
    }

    pub fn all(&self, name: &str) -> &[f64] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn set(&mut self, name: &str, values: Vec<f64>) -> Result<(), String> {
        let name = known(name).ok_or_else(|| format!("Vulkan has no limit {name:?}"))?;
        self.0.insert(name, values);
        Ok(())
    }

    pub(super) fn lift(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Lifts the limits of a feature that is given back.
    pub(super) fn lift_for(&mut self, feature: &str) {
        for (_, pattern, _) in WITHOUT.iter().filter(|row| row.0 == feature) {
            matching(pattern).into_iter().for_each(|name| self.lift(name));
        }
        if DISTANCES.contains(&feature) {
            self.lift(COMBINED_DISTANCES);
        }
    }

    /// Lowers the limits of the features that are gone.
    pub(super) fn follow(&mut self, features: &HashMap<&str, bool>) {
        for (_, pattern, values) in WITHOUT.iter().filter(|row| !features[row.0]) {
            self.0.extend(matching(pattern).into_iter().map(|name| (name, values.to_vec())));
        }
        if DISTANCES.iter().all(|name| !features[name]) {
            self.0.insert(COMBINED_DISTANCES, vec![0.0]);
        }
    }

    /// Holds what the driver wrote to these limits.
    ///
    /// # Safety
    /// `structure` points to a structure that has `members`.
    pub unsafe fn apply(&self, structure: *mut u8, members: &[Member<impl Name>]) {
        for member in members {
            for (index, &weak) in self.all(member.name()).iter().take(member.count).enumerate() {
                // SAFETY: as the caller promises.
                unsafe {
                    let driver = read(structure, member, index);
                    let value = stricter(member.name(), index, driver, weak);
                    // A large number does not come back from a float as it was.
                    if value != driver {
                        write(structure, member, index, value);
                    }
                }
            }
        }
    }
}
