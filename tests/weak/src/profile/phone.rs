//! Real phones, from the tables in `phones/`, whose README gives the format.

use std::collections::HashSet;

use ash::vk;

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

    fn add(&mut self, key: &str, value: &str) -> Result<(), String> {
        let mut words = value.split(' ');
        match (key, key.strip_prefix("formats ")) {
            ("name", _) => self.name = Some(value.to_owned()),
            ("vulkan", _) => match numbers(value, '.', |it| it.parse().ok())?[..] {
                [1, minor, patch] => self.version = Some(vk::make_api_version(0, 1, minor, patch)),
                _ => return Err(format!("{value:?} is no version")),
            },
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
                let masks = numbers(masks, ' ', |it| u32::from_str_radix(it, 16).ok())?;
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
