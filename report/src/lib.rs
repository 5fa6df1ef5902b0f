//! A device's report as a [`Driver`]: the JSON of vulkan.gpuinfo.org, or a Khronos profile such as
//! `vulkaninfo --json` writes.
//!
//! One module for each format knows where things stand in it. What they mean is decided once, in
//! `builder`. Names that are newer than the registry's tables are passed over.

mod builder;
mod constants;
mod gpuinfo;
mod json;
mod profile;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use ash::vk;
use serde_json::Value;
use vkmend_policy::registry::{LIMITS, Number};
use vkmend_policy::{Driver, Feature, Limit, Property};

/// The largest file that is read. A desktop driver's profile has a few hundred kilobytes.
pub const MAX_BYTES: usize = 8 << 20;

#[derive(Clone, Debug)]
pub struct Report {
    pub driver: Driver,
    pub ids: Ids,
    /// Empty if the report has none that can be read.
    pub queue_families: Vec<QueueFamily>,
    pub unknown: Unknown,
}

/// What the driver has a value for, and the report does not tell. Each is false or zero in the
/// report's [`Driver`].
#[derive(Clone, Debug, Default)]
pub struct Unknown {
    pub features: BTreeSet<Feature>,
    pub limits: BTreeSet<Limit>,
    pub properties: BTreeSet<Property>,
}

impl Unknown {
    /// Gives each unknown upper limit a value that is enough for any use.
    pub fn raise_limits(&self, driver: &mut Driver) {
        let unknown = LIMITS.iter().filter(|it| self.limits.contains(&it.id));
        for member in unknown.filter(|it| it.name().starts_with("max")) {
            let bits = if member.number == Number::F32 { f32::MAX.to_bits() } else { 1 << 24 };
            (0..member.count)
                .for_each(|index| member.write(&mut driver.limits, index, bits.into()));
        }
    }
}

/// Those of `VkPhysicalDeviceProperties`, as far as the report has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ids {
    pub vendor: Option<u32>,
    pub device: Option<u32>,
    pub driver_version: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueFamily {
    pub flags: vk::QueueFlags,
    pub count: u32,
}

/// No message holds a control character, whatever the file does.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("larger than the limit of {} MiB for a report", MAX_BYTES >> 20)]
    TooLarge,
    #[error(
        "{0}; give the JSON of a gpuinfo.org report, or the file that vulkaninfo --json writes"
    )]
    OtherKind(&'static str),
    #[error("broken JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("not the whole report of a device: it has no {0}")]
    Missing(String),
    #[error("{place} is {found}, not {expected}")]
    Value { place: String, found: String, expected: &'static str },
}

type Result<T = ()> = std::result::Result<T, Error>;

pub fn read(path: &Path) -> Result<Report> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    parse(&bytes)
}

/// `bytes` are UTF-8, or what their byte order mark says.
pub fn parse(bytes: &[u8]) -> Result<Report> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if !text.trim_start().starts_with('{') {
        return Err(Error::OtherKind(what_else(text.trim_start())));
    }
    let value: Value = serde_json::from_str(&text)?;
    let root = json::Node::root(&value);
    if root.optional("capabilities").is_some() {
        profile::read(&root)
    } else if root.optional("properties").is_some() && root.optional("features").is_some() {
        gpuinfo::read(&root)
    } else if root.optional("VkPhysicalDeviceProperties").is_some() {
        Err(Error::OtherKind("this is the DevSim format, from a vulkaninfo older than Vulkan 1.3"))
    } else {
        Err(Error::OtherKind("this JSON describes no Vulkan device"))
    }
}

fn what_else(text: &str) -> &'static str {
    match text.chars().next() {
        None => "the file is empty",
        Some('<') => "this is a web page or XML",
        Some('[') => "this is a list, not one device",
        Some('`') => "the file begins with a Markdown fence, which is no JSON",
        Some('/' | '#') => "the file begins with a comment, which is no JSON",
        _ if text.contains('\0') => "this is a binary file",
        _ if text.contains("VULKANINFO") => "this is vulkaninfo's text",
        _ => "this is not a JSON object",
    }
}
