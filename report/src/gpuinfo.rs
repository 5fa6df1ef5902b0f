//! The format of vulkan.gpuinfo.org, and of its Vulkan Hardware Capability Viewer.

use crate::builder::Builder;
use crate::json::Node;
use crate::{Report, Result};

pub fn read(root: &Node) -> Result<Report> {
    let mut builder = Builder::default();
    let properties = root.get("properties")?;
    builder.device(&properties)?;
    if let Some(subgroup) = properties.optional("subgroupProperties") {
        builder.properties(&subgroup)?;
    }
    if let Some(queues) = root.optional("queues") {
        builder.queue_families(&queues);
    }
    builder.features(&root.get("features")?)?;
    for extension in root.get("extensions")?.items()? {
        builder
            .extension(extension.get("extensionName")?.text()?, &extension.get("specVersion")?)?;
    }
    for pair in root.get("formats")?.items()? {
        let pair = pair.tuple(2)?;
        builder.format(pair[0].integer()?, &pair[1])?;
    }

    for (_, version) in root.members()?.filter(|(key, _)| key.starts_with("core1")) {
        version.optional("features").map_or(Ok(()), |it| builder.features(&it))?;
        version.optional("properties").map_or(Ok(()), |it| builder.properties(&it))?;
    }
    let extended = |key| root.optional("extended")?.optional(key);
    if let Some(features) = extended("devicefeatures2") {
        for feature in features.items()? {
            builder.feature(feature.get("name")?.text()?, &feature.get("supported")?)?;
        }
    }
    if let Some(properties) = extended("deviceproperties2") {
        for property in properties.items()? {
            if let Some(value) = property.optional("value") {
                builder.property(property.get("name")?.text()?, &value);
            }
        }
    }
    builder.finish()
}
