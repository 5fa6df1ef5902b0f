//! A Khronos profile of one device, as `vulkaninfo --json` and gpuinfo.org's export write it.

use crate::builder::Builder;
use crate::json::Node;
use crate::{Error, Report, Result, constants};

pub fn read(root: &Node) -> Result<Report> {
    let profiles = root.get("profiles")?;
    let [(name, profile)] = &profiles.members()?.take(2).collect::<Vec<_>>()[..] else {
        return Err(Error::OtherKind("this file does not hold exactly one profile"));
    };
    let mut builder = Builder::default();
    // gpuinfo.org's export has no `deviceName`.
    builder.driver.name = profile.optional("label").map_or(Ok(*name), |it| it.text())?.into();
    // A set, so that a name given many times is read once.
    let mut listed = std::collections::BTreeSet::new();
    for name in profile.get("capabilities")?.items()? {
        if name.value.is_array() {
            return Err(Error::OtherKind(
                "this profile has alternatives, and so is no one device's",
            ));
        }
        if listed.insert(name.text()?) {
            capabilities(&mut builder, &root.get("capabilities")?.get(name.text()?)?)?;
        }
    }
    if builder.driver.api_version == 0 {
        return Err(Error::Missing("VkPhysicalDeviceProperties".into()));
    }
    builder.finish()
}

fn capabilities(builder: &mut Builder, block: &Node) -> Result {
    if let Some(families) = block.optional("queueFamiliesProperties") {
        builder.queue_families(&families);
    }
    for (section, entries) in block.members()? {
        if !["extensions", "features", "properties", "formats"].contains(&section) {
            continue;
        }
        for (name, entry) in entries.members()? {
            match (section, name) {
                ("extensions", _) => builder.extension(name, &entry)?,
                ("features", _) => builder.features(&entry)?,
                ("properties", "VkPhysicalDeviceProperties") => builder.device(&entry)?,
                ("properties", _) => builder.properties(&entry)?,
                _ => format(builder, name, &entry)?,
            }
        }
    }
    Ok(())
}

fn format(builder: &mut Builder, name: &str, structures: &Node) -> Result {
    let spellings = ["VkFormatProperties", "VkFormatProperties3", "VkFormatProperties3KHR"];
    match (constants::number(name), spellings.iter().find_map(|it| structures.optional(it))) {
        (Some(format), Some(properties)) => builder.format(format.into(), &properties),
        _ => Ok(()),
    }
}
