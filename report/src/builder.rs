//! Puts named values where a probe of the device itself would have put them.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use ash::vk;
use serde_json::Value;
use vkmend_policy::driver::FormatFeatures;
use vkmend_policy::registry::{CORE_FEATURES, FEATURES, LIMITS, Member, Number, PROPERTIES};
use vkmend_policy::{Driver, Feature, Limit};

use crate::json::Node;
use crate::{Error, Ids, QueueFamily, Report, Result, Unknown, constants};

static PROPERTY_MEMBERS: LazyLock<HashMap<&str, &Member>> = LazyLock::new(|| {
    PROPERTIES.iter().flat_map(|block| block.members).map(|it| (it.name(), it)).collect()
});

#[derive(Default)]
pub struct Builder {
    pub driver: Driver,
    ids: Ids,
    queue_families: Vec<QueueFamily>,
    /// The features that the report says something about.
    told: BTreeSet<Feature>,
    told_limits: BTreeSet<Limit>,
}

/// A number, the name of a constant, or a list of the names of flags.
fn integer(node: &Node) -> Result<i128> {
    match node.value {
        Value::Array(_) => node.items()?.try_fold(0, |flags, name| {
            Ok(flags | i128::from(constants::number(name.text()?).unwrap_or(0)))
        }),
        Value::String(name) => {
            constants::number(name).map_or_else(|| node.integer(), |it| Ok(it.into()))
        }
        _ => node.integer(),
    }
}

/// The value's bits. Some reports write a large unsigned number as a negative one.
fn bits(node: &Node, number: Number) -> Result<u64> {
    if number == Number::F32 {
        return Ok(node.float()?.to_bits().into());
    }
    let (value, width) = (integer(node)?, number.bytes() * 8);
    let end = 1 << if number == Number::I32 { width - 1 } else { width };
    match (-(1 << (width - 1))..end).contains(&value) {
        true => Ok(value as u64 & u64::MAX >> (64 - width)),
        false => Err(node.is_not("within its type's range")),
    }
}

impl Builder {
    /// `VkPhysicalDeviceProperties`.
    pub fn device(&mut self, properties: &Node) -> Result {
        self.driver.api_version = properties.get("apiVersion")?.integer_as()?;
        if vk::api_version_major(self.driver.api_version) != 1 {
            return Err(properties.get("apiVersion")?.is_not("a packed version of Vulkan 1"));
        }
        if let Some(name) = properties.optional("deviceName") {
            self.driver.name = name.text()?.into();
        }
        let id = |key| Some(bits(&properties.optional(key)?, Number::U32).ok()? as u32);
        self.ids = Ids {
            vendor: id("vendorID"),
            device: id("deviceID"),
            driver_version: id("driverVersion"),
        };
        let limits = properties.get("limits")?;
        for member in LIMITS {
            let Some(node) = limits.optional(member.name()) else { continue };
            self.told_limits.insert(member.id);
            let elements = if member.count > 1 { node.tuple(member.count)? } else { vec![node] };
            for (index, element) in elements.iter().enumerate() {
                member.write(&mut self.driver.limits, index, bits(element, member.number)?);
            }
        }
        Ok(())
    }

    /// A list of `VkQueueFamilyProperties`, each of which a profile puts under that name. No verdict
    /// rests on it, so one that cannot be read is left out.
    pub fn queue_families(&mut self, list: &Node) {
        let family = |item: Node| -> Result<_> {
            let item = item.optional("VkQueueFamilyProperties").unwrap_or(item);
            let flags =
                vk::QueueFlags::from_raw(bits(&item.get("queueFlags")?, Number::U32)? as u32);
            Ok(QueueFamily { flags, count: item.get("queueCount")?.integer_as()? })
        };
        self.queue_families =
            list.items().and_then(|all| all.map(family).collect()).unwrap_or_default();
    }

    pub fn extension(&mut self, name: &str, revision: &Node) -> Result {
        self.driver.extensions.insert(name.into(), revision.integer_as()?);
        Ok(())
    }

    pub fn feature(&mut self, name: &str, value: &Node) -> Result {
        if let Some(name) = Feature::named(name) {
            self.told.insert(name);
            self.driver.features.extend(value.boolean()?.then_some(name));
        }
        Ok(())
    }

    pub fn features(&mut self, structure: &Node) -> Result {
        structure.members()?.try_for_each(|(name, value)| self.feature(name, &value))
    }

    /// One that is no number is left out: tools write enumerations in many ways.
    pub fn property(&mut self, name: &str, value: &Node) {
        if let Some(member) = PROPERTY_MEMBERS.get(name)
            && let Ok(bits) = bits(value, member.number)
        {
            self.driver.properties.insert(member.id, bits);
        }
    }

    pub fn properties(&mut self, structure: &Node) -> Result {
        structure.members()?.for_each(|(name, value)| self.property(name, &value));
        Ok(())
    }

    /// `VkFormatProperties`, or the same members of `VkFormatProperties3`.
    pub fn format(&mut self, format: i128, properties: &Node) -> Result {
        let Some(format) = format.try_into().ok().filter(|it| constants::FORMATS.contains(it))
        else {
            return Ok(());
        };
        let flags = |key| -> Result<_> {
            let bits = properties.optional(key).map_or(Ok(0), |it| bits(&it, Number::U64))?;
            Ok(vk::FormatFeatureFlags2::from_raw(bits & 0x7fff_ffff))
        };
        let features = FormatFeatures {
            linear: flags("linearTilingFeatures")?,
            optimal: flags("optimalTilingFeatures")?,
            buffer: flags("bufferFeatures")?,
        };
        if features != FormatFeatures::default() {
            self.driver.formats.insert(vk::Format::from_raw(format), features);
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Report> {
        let Self { mut driver, ids, queue_families, mut told, told_limits } = self;
        let parts = [
            ("features", CORE_FEATURES.iter().any(|it| told.contains(it))),
            ("limits", !told_limits.is_empty()),
            ("formats", !driver.formats.is_empty()),
        ];
        if let Some((name, _)) = parts.into_iter().find(|(_, is_there)| !is_there) {
            return Err(Error::Missing(name.into()));
        }
        // An extension's only feature must be there with it, whether or not the tool knew of it.
        for block in FEATURES {
            if let &[name] = block.members
                && block.extensions.iter().any(|name| driver.has(name))
                && told.insert(name)
            {
                driver.features.insert(name);
            }
        }
        let blocks = FEATURES.iter().filter(|block| driver.has_block(block));
        let features = blocks.flat_map(|block| block.members).chain(CORE_FEATURES).copied();
        let blocks = PROPERTIES.iter().filter(|block| driver.has_block(block));
        let properties = blocks.flat_map(|block| block.members).map(|it| it.id);
        let unknown = Unknown {
            features: features.filter(|it| !told.contains(it)).collect(),
            limits: Limit::ALL.iter().copied().filter(|it| !told_limits.contains(it)).collect(),
            properties: properties.filter(|it| !driver.properties.contains_key(it)).collect(),
        };
        if driver.name.is_empty() {
            driver.name = "a device with no name".into();
        }
        Ok(Report { driver, ids, queue_families, unknown })
    }
}
