//! What the weak driver has, worked out once from a [`Config`].

mod formats;
mod limits;
mod phone;

use std::collections::{HashMap, HashSet};

use ash::vk;
use vkmend_policy::registry::{self, Block, CORE_FEATURES, FEATURES, PROPERTIES};
use vkmend_policy::{Extension, Feature};
use vkmend_report::{Ids, QueueFamily};

pub(crate) use self::formats::{Formats, Kind};
pub use self::phone::PHONES;
use self::{limits::Limits, phone::Phone};
use crate::Config;

pub(crate) const TILE_IMAGE: &str = "VK_EXT_shader_tile_image";

/// Features that go when the second name does.
const DEPENDENT: &[(&str, &str)] = &[
    ("extendedDynamicState3DepthClipEnable", "depthClipEnable"),
    ("geometryStreams", "transformFeedback"),
    ("pushDescriptor", "VK_KHR_push_descriptor"),
    ("robustBufferAccess2", "robustBufferAccess"),
    ("vertexAttributeInstanceRateZeroDivisor", "vertexAttributeInstanceRateDivisor"),
];

/// A ceiling on the driver beneath: the weak driver has what both have.
#[derive(Debug, Default, PartialEq)]
pub struct Profile {
    pub(crate) device_name: Option<String>,
    pub(crate) version: Option<u32>,
    pub(crate) ids: Ids,
    /// Empty leaves the driver's.
    pub(crate) queue_families: Vec<QueueFamily>,
    /// `None` allows all that are not hidden.
    extensions: Option<HashSet<String>>,
    hidden_extensions: HashSet<String>,
    /// Each feature, and whether it is left.
    features: HashMap<&'static str, bool>,
    pub(crate) limits: Limits,
    pub(crate) formats: Formats,
}

fn blocks_with(feature: &str) -> impl Iterator<Item = &'static Block<Feature>> {
    FEATURES.iter().filter(move |block| block.members.iter().any(|it| it.name() == feature))
}

fn is_feature(name: &str) -> bool {
    Feature::named(name).is_some()
}

impl Profile {
    pub fn new(config: &Config) -> Result<Self, String> {
        let phone = match (&config.phone, &config.report) {
            (Some(_), Some(_)) => return Err("give a phone or a report, not both".into()),
            (Some(name), None) => Phone::named(name)?,
            (None, Some(path)) => Phone::reported(path)?,
            (None, None) => Phone::default(),
        };
        let mut profile = Self {
            device_name: phone.name,
            version: phone.version,
            ids: phone.ids,
            queue_families: phone.queue_families,
            extensions: phone.extensions,
            hidden_extensions: HashSet::new(),
            features: CORE_FEATURES.iter().map(|it| (it.name(), true)).collect(),
            limits: phone.limits,
            formats: phone.formats,
        };
        if config.vulkan_1_1 {
            profile.version =
                Some(vk::make_api_version(0, 1, 1, 0xfff).min(profile.version.unwrap_or(!0)));
        }
        if config.no_extensions {
            profile.extensions = Some(["VK_KHR_swapchain".to_owned()].into());
        }
        let hidden = config.hidden();
        profile
            .hidden_extensions
            .extend(hidden.iter().filter(|it| it.starts_with("VK_")).map(|&it| it.to_owned()));
        profile.hidden_extensions.insert(TILE_IMAGE.to_owned());
        profile.find_features(&phone.lacks);
        // A given extension brings its features, of which any can then be hidden or given by name.
        let (extensions, others): (Vec<_>, Vec<_>) =
            config.given().partition(|name| name.starts_with("VK_"));
        extensions.iter().try_for_each(|name| profile.give(name))?;
        hidden.iter().try_for_each(|name| profile.hide(name))?;
        for (feature, needed) in DEPENDENT {
            if !profile.has(needed) {
                profile.features.insert(feature, false);
            }
        }
        others.iter().try_for_each(|name| profile.give(name))?;
        profile.find_queues(config);
        profile.limits.follow(&profile.features);
        for (name, value) in config.lowered() {
            profile.limits.set(name, vec![value])?;
        }
        profile.formats.hide_later(
            profile.has("VK_VERSION_1_3|VK_EXT_4444_formats"),
            profile.has("maintenance5"),
        );
        Ok(profile)
    }

    /// Whether the driver is left with any of `names`, which `|` divides. Each is a version such as
    /// `VK_VERSION_1_3`, an extension, a feature or a boolean property.
    pub fn has(&self, names: &str) -> bool {
        names.split('|').any(|name| match name.strip_prefix("VK_VERSION_1_") {
            Some(minor) => minor.parse::<u32>().expect("a version") <= self.minor(),
            None if name.starts_with("VK_") => {
                let listed = self.extensions.as_ref().is_none_or(|all| all.contains(name));
                listed && !self.hidden_extensions.contains(name)
            }
            None => self
                .features
                .get(name)
                .copied()
                .unwrap_or_else(|| self.limits.get(name) != Some(0.0)),
        })
    }

    /// The first number of a limit, where it is lowered.
    pub fn limit(&self, name: &str) -> Option<u32> {
        self.limits.get(name).map(|value| value as u32)
    }

    pub(crate) fn has_many_queues(&self) -> bool {
        !matches!(self.queue_families[..], [] | [QueueFamily { count: 1, .. }])
    }

    /// Whether the driver knows the features or properties structure of this type.
    pub(crate) fn knows<M>(&self, blocks: &[Block<M>], tag: vk::StructureType) -> bool {
        registry::block_of(blocks, tag).map_or(self.extensions.is_none(), |block| self.shows(block))
    }

    fn minor(&self) -> u32 {
        vk::api_version_minor(self.version.unwrap_or(registry::VERSION))
    }

    fn shows<M>(&self, block: &Block<M>) -> bool {
        block.core_minor <= self.minor() || block.extensions.iter().any(|it| self.has(it.name()))
    }

    fn find_features(&mut self, lacks: &HashSet<String>) {
        for block in FEATURES {
            let shown = self.shows(block);
            block
                .members
                .iter()
                .for_each(|it| *self.features.entry(it.name()).or_default() |= shown);
        }
        // No phone has Vulkan 1.4 yet, so what it took in goes with its extensions.
        for block in
            FEATURES.iter().filter(|block| block.core_minor == 4 && !block.extensions.is_empty())
        {
            if !block.extensions.iter().any(|it| self.has(it.name())) {
                self.features.extend(block.members.iter().map(|it| (it.name(), false)));
            }
        }
        self.features.iter_mut().for_each(|(name, left)| *left &= !lacks.contains(*name));
    }

    fn find_queues(&mut self, config: &Config) {
        if config.transfer_only {
            self.queue_families = vec![QueueFamily { flags: vk::QueueFlags::TRANSFER, count: 1 }];
        }
        // A feature that is given back needs a queue.
        let sparse = vk::QueueFlags::SPARSE_BINDING;
        if config.given().any(|name| name == "sparseBinding") {
            self.queue_families.iter_mut().take(1).for_each(|first| first.flags |= sparse);
        }
    }

    fn set_feature(&mut self, name: &str, left: bool) {
        *self.features.get_mut(name).expect("a feature") = left;
        if left {
            self.limits.lift_for(name);
        }
        self.formats.follow(name, left);
    }

    fn show_extension(&mut self, name: &str) {
        self.hidden_extensions.remove(name);
        self.extensions.iter_mut().for_each(|all| _ = all.insert(name.to_owned()));
    }

    fn hide(&mut self, name: &str) -> Result<(), String> {
        if is_feature(name) {
            self.set_feature(name, false);
        } else if limits::is_limit(name) {
            self.limits.set(name, vec![0.0])?;
        } else if Extension::named(name).is_none() {
            self.formats.change(name, false)?;
        }
        Ok(())
    }

    /// Raises an older version, with the features that vkmend would show and no optional ones.
    fn give_vulkan_1_3(&mut self) {
        if self.minor() >= 3 {
            return;
        }
        self.version = Some(vk::make_api_version(0, 1, 3, 0xfff));
        let of_1_3 =
            registry::block_of(FEATURES, vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
        let of_1_3 = of_1_3.iter().flat_map(|block| block.members).map(|it| it.name());
        let of_1_2 = [
            "imagelessFramebuffer",
            "samplerMirrorClampToEdge",
            "subgroupBroadcastDynamicId",
            "timelineSemaphore",
        ];
        of_1_3.chain(of_1_2).for_each(|name| self.set_feature(name, true));
    }

    fn give(&mut self, name: &str) -> Result<(), String> {
        if name == "VK_VERSION_1_3" {
            self.give_vulkan_1_3();
        } else if let Some(extension) = Extension::named(name) {
            self.show_extension(name);
            for block in FEATURES.iter().filter(|block| block.extensions.contains(&extension)) {
                block.members.iter().for_each(|feature| self.set_feature(feature.name(), true));
            }
            for block in PROPERTIES.iter().filter(|block| block.extensions.contains(&extension)) {
                block.members.iter().for_each(|member| self.limits.lift(member.name()));
            }
        } else if is_feature(name) {
            if !blocks_with(name).any(|block| self.shows(block)) {
                blocks_with(name)
                    .flat_map(|block| block.extensions)
                    .for_each(|it| self.show_extension(it.name()));
            }
            self.set_feature(name, true);
        } else if limits::is_limit(name) {
            self.limits.lift(name);
        } else {
            self.formats.change(name, true)?;
        }
        Ok(())
    }
}
