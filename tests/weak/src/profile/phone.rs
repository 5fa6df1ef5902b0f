//! Real phones, from the tables in `phones/`, whose README gives the format, or from a report.

use std::{collections::HashSet, path::Path};

use ash::vk;
use vkmend_policy::Feature;
use vkmend_report::{Ids, QueueFamily, Report};

use super::{
    Formats,
    formats::{core, matching},
    is_feature,
    limits::Limits,
};

macro_rules! phones {
    ($($name:literal),*) => {
        /// The phones that a [`crate::Config`] can name.
        pub const PHONES: &[&str] = &[$($name),*];
        const TABLES: &[&str] = &[$(include_str!(concat!("../../phones/", $name, ".txt"))),*];
    };
}

phones!(
    "mali-g52",
    "mali-g78",
    "mali-g720",
    "mali-g715",
    "adreno-610",
    "adreno-650",
    "adreno-740",
    "powervr-ge8320",
    "xclipse-940"
);

/// The default lacks nothing.
#[derive(Default)]
pub(super) struct Phone {
    pub name: Option<String>,
    pub version: Option<u32>,
    pub ids: Ids,
    pub queue_families: Vec<QueueFamily>,
    pub extensions: Option<HashSet<String>>,
    /// Features. Those of extensions that it lacks need no mention.
    pub lacks: HashSet<String>,
    pub limits: Limits,
    pub formats: Formats,
}

fn numbers<T>(
    text: &str,
    divider: char,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Vec<T>, String> {
    text.split(divider)
        .map(parse)
        .collect::<Option<_>>()
        .ok_or_else(|| format!("{text:?} are no numbers"))
}

fn hexadecimal(text: &str) -> Option<u32> {
    u32::from_str_radix(text, 16).ok()
}

impl Phone {
    pub fn named(name: &str) -> Result<Self, String> {
        let at = PHONES.iter().position(|it| *it == name);
        let at = at.ok_or_else(|| format!("no phone {name:?}: there are {}", PHONES.join(", ")))?;
        let mut phone = Self::default();
        core().for_each(|format| phone.formats.set(format, [0; 3]));
        for entry in TABLES[at].replace("\n  ", " ").lines().filter(|line| !line.starts_with('#')) {
            let (key, value) =
                entry.split_once(": ").ok_or_else(|| format!("{name}: {entry:?}"))?;
            phone.add(key, value).map_err(|error| format!("{name}: {error}"))?;
        }
        Ok(phone)
    }

    pub fn reported(path: &Path) -> Result<Self, String> {
        let Report { driver, ids, queue_families, unknown } =
            vkmend_report::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
        let lacks = |it: &&Feature| !driver.has(it) && !unknown.features.contains(it);
        let mut limits = Limits::of(&driver);
        unknown.limits.iter().for_each(|it| limits.lift(it.name()));
        let mut formats = Formats::default();
        for format in core() {
            let bits = driver.format(format);
            formats
                .set(format, [bits.linear, bits.optimal, bits.buffer].map(|it| it.as_raw() as u32));
        }
        Ok(Self {
            version: Some(driver.api_version),
            ids,
            queue_families,
            lacks: Feature::ALL.iter().filter(lacks).map(|&it| it.into()).collect(),
            limits,
            formats,
            extensions: Some(driver.extensions.into_keys().collect()),
            name: Some(driver.name),
        })
    }

    fn add(&mut self, key: &str, value: &str) -> Result<(), String> {
        let mut words = value.split(' ');
        match (key, key.strip_prefix("formats ")) {
            ("name", _) => self.name = Some(value.to_owned()),
            ("vulkan", _) => match numbers(value, '.', |it| it.parse().ok())?[..] {
                [1, minor, patch] => self.version = Some(vk::make_api_version(0, 1, minor, patch)),
                _ => return Err(format!("{value:?} is no version")),
            },
            ("ids", _) => {
                let [vendor, device, version, driver] = numbers(value, ' ', hexadecimal)?[..]
                else {
                    return Err(format!("{value:?} are not four IDs"));
                };
                self.ids = Ids {
                    vendor: Some(vendor),
                    device: Some(device),
                    driver_version: Some(version),
                };
                self.limits.set("driverID", vec![driver.into()])?;
            }
            ("queues", _) => {
                self.queue_families = numbers(value, ' ', |family| {
                    let (count, flags) = family.split_once('*')?;
                    let flags = vk::QueueFlags::from_raw(hexadecimal(flags)?);
                    Some(QueueFamily { flags, count: count.parse().ok()? })
                })?;
            }
            ("extensions", _) => {
                self.extensions = Some(words.map(|it| format!("VK_{it}")).collect())
            }
            ("lacks", _) => {
                self.lacks = words.clone().map(str::to_owned).collect();
                if let Some(unknown) = words.find(|name| !is_feature(name)) {
                    return Err(format!("Vulkan has no feature {unknown:?}"));
                }
            }
            ("limits", _) => {
                for (name, values) in words.map(|word| word.split_once('=').unwrap_or((word, ""))) {
                    self.limits.set(name, numbers(values, ',', |it| it.parse().ok())?)?;
                }
            }
            (_, Some(masks)) => {
                let masks = numbers(masks, ' ', hexadecimal)?;
                let masks = masks.try_into().map_err(|_| format!("{key:?} needs three masks"))?;
                for pattern in words {
                    matching(pattern)?
                        .into_iter()
                        .for_each(|format| self.formats.set(format, masks));
                }
            }
            _ => return Err(format!("a table has no {key:?}")),
        }
        Ok(())
    }
}
