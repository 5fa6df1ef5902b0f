//! What a physical device has, under Vulkan's own names.

use std::collections::{BTreeMap, BTreeSet};

use ash::vk;

use crate::names::{Extension, Feature, Property};
use crate::registry::{self, Block};

/// A driver as it is, or as the application is shown it.
#[derive(Clone, Debug, Default)]
pub struct Driver {
    pub name: String,
    pub api_version: u32,
    /// The `pEngineName` of the instance that asks.
    pub engine: String,
    /// With their revisions.
    pub extensions: BTreeMap<String, u32>,
    /// Those that are true, from whichever structure.
    pub features: BTreeSet<Feature>,
    /// Those that a device was asked about, and that some structure has as false.
    pub denied_features: BTreeSet<Feature>,
    /// Those of `features` that the promote stage serves.
    pub promoted_features: BTreeSet<Feature>,
    pub limits: vk::PhysicalDeviceLimits,
    /// The plain numbers in the structures that extend `VkPhysicalDeviceProperties2`.
    pub properties: BTreeMap<Property, u64>,
    /// Vulkan 1.0's formats, as far as they have any feature.
    pub formats: BTreeMap<vk::Format, FormatFeatures>,
    /// Plain formats that it grants as 2D images and refuses as 1D. A report cannot tell.
    pub refused_1d_formats: Option<Vec<vk::Format>>,
    /// Only a device can tell.
    pub refuses_1d_shaders: bool,
    /// The application's instance is of Vulkan 1.0, whatever the driver's own version.
    pub has_1_0_instance: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatFeatures {
    pub linear: vk::FormatFeatureFlags2,
    pub optimal: vk::FormatFeatureFlags2,
    pub buffer: vk::FormatFeatureFlags2,
}

impl From<vk::FormatProperties> for FormatFeatures {
    fn from(it: vk::FormatProperties) -> Self {
        let [linear, optimal, buffer] =
            [it.linear_tiling_features, it.optimal_tiling_features, it.buffer_features]
                .map(|flags| vk::FormatFeatureFlags2::from_raw(flags.as_raw().into()));
        Self { linear, optimal, buffer }
    }
}

/// What a driver either has or lacks: a [`Feature`] or an [`Extension`].
pub trait Optional: Copy {
    fn is_in(self, driver: &Driver) -> bool;
}

impl Optional for Feature {
    fn is_in(self, driver: &Driver) -> bool {
        driver.features.contains(&self)
    }
}

impl Optional for Extension {
    fn is_in(self, driver: &Driver) -> bool {
        driver.extensions.contains_key(self.name())
    }
}

impl<T: Optional> Optional for &T {
    fn is_in(self, driver: &Driver) -> bool {
        T::is_in(*self, driver)
    }
}

impl Driver {
    /// Text does not compile here, since it could be misspelt.
    ///
    /// ```
    /// vkmend_policy::Driver::default().has(vkmend_policy::Feature::geometryShader);
    /// ```
    ///
    /// ```compile_fail,E0277
    /// vkmend_policy::Driver::default().has("geometryShader");
    /// ```
    pub fn has(&self, name: impl Optional) -> bool {
        name.is_in(self)
    }

    /// Whether it has one of `names`, which stand between `|`, as in the table of SPIR-V's
    /// capabilities. Each is Vulkan's name of a version
    /// such as `VK_VERSION_1_3`, an extension, a feature, a boolean property or a subgroup
    /// feature's bit.
    pub fn has_any(&self, names: &str) -> bool {
        names.split('|').any(|name| self.has_named(name))
    }

    fn has_named(&self, name: &str) -> bool {
        if let Some(minor) = name.strip_prefix("VK_VERSION_1_") {
            return minor
                .parse()
                .is_ok_and(|it: u32| it <= vk::api_version_minor(self.api_version));
        }
        if let Some(operation) = name.strip_prefix("VK_SUBGROUP_FEATURE_") {
            let all = format!("{:?}", self.subgroup_operations());
            // A promoted bit has a suffix in one spelling and none in the other.
            let stem = operation.split("_BIT").next();
            return all
                .split(" | ")
                .any(|it| Some(it.trim_end_matches("_KHR").trim_end_matches("_NV")) == stem);
        }
        self.extensions.contains_key(name)
            || Feature::named(name).is_some_and(|it| self.has(it))
            || Property::named(name).is_some_and(|it| self.property(it) != 0)
    }

    /// From whichever structure told of them.
    pub fn subgroup_operations(&self) -> vk::SubgroupFeatureFlags {
        let all = self.property(Property::supportedOperations)
            | self.property(Property::subgroupSupportedOperations);
        vk::SubgroupFeatureFlags::from_raw(all as u32)
    }

    /// Zero for a property that it does not have.
    pub fn property(&self, name: Property) -> u64 {
        self.properties.get(&name).copied().unwrap_or(0)
    }

    pub fn format(&self, format: vk::Format) -> FormatFeatures {
        self.formats.get(&format).copied().unwrap_or_default()
    }

    /// Whether its version or one of its extensions brings this structure.
    pub fn has_block<M>(&self, block: &Block<M>) -> bool {
        block.core_minor <= vk::api_version_minor(self.api_version)
            || block.extensions.iter().any(|&it| self.has(it))
    }

    /// Adds an extension that it does not have.
    pub fn offer_extension(&mut self, extension: Extension, revision: u32) {
        self.extensions.entry(extension.name().into()).or_insert(revision);
    }

    /// Takes an extension away, with its features and the extensions that cannot do without it.
    pub fn hide_extension(&mut self, extension: Extension) {
        if !self.has(extension) {
            return;
        }
        let mut dependents: Vec<_> =
            self.extensions.keys().filter_map(|name| Extension::named(name)).collect();
        dependents.retain(|&it| self.meets_needs_of(it));
        self.extensions.remove(extension.name());
        dependents.retain(|&it| !self.meets_needs_of(it));

        let blocks = || registry::FEATURES.iter();
        let brought = blocks().filter(|block| block.extensions.contains(&extension));
        for feature in brought.flat_map(|block| block.members) {
            let mut others = blocks().filter(|block| block.members.contains(feature));
            if !others.any(|block| block.extensions.iter().any(|&it| self.has(it))) {
                self.features.remove(feature);
            }
        }
        dependents.into_iter().for_each(|it| self.hide_extension(it));
    }

    /// As [`Self::hide_extension`], for a name from a setting or one newer than the registry.
    pub fn hide_extension_named(&mut self, name: &str) {
        match Extension::named(name) {
            Some(extension) => self.hide_extension(extension),
            None => _ = self.extensions.remove(name),
        }
    }

    /// Whether it has the version and the other extensions that this one depends on.
    pub fn meets_needs_of(&self, extension: Extension) -> bool {
        let needs = extension.facts().needs;
        needs.is_empty()
            || needs.iter().any(|&(minor, others)| {
                minor <= vk::api_version_minor(self.api_version)
                    && others.iter().all(|&it| self.has(it))
            })
    }
}

#[test]
fn a_hidden_extension_takes_its_features_and_dependents_along() {
    let extensions = [
        Extension::VK_EXT_graphics_pipeline_library,
        Extension::VK_KHR_pipeline_library,
        Extension::VK_EXT_mesh_shader,
        Extension::VK_NV_mesh_shader,
    ];
    let mut driver = Driver {
        api_version: vk::API_VERSION_1_3,
        extensions: extensions.map(|name| (name.to_string(), 1)).into(),
        features: [Feature::graphicsPipelineLibrary, Feature::meshShader].into(),
        ..Driver::default()
    };
    driver.hide_extension(Extension::VK_KHR_pipeline_library);
    driver.hide_extension(Extension::VK_NV_mesh_shader);
    assert_eq!(
        driver.extensions.into_keys().collect::<Vec<_>>(),
        [Extension::VK_EXT_mesh_shader.name()]
    );
    assert_eq!(driver.features, [Feature::meshShader].into());
}

#[test]
fn a_subgroup_operation_is_told_from_one_whose_name_it_begins() {
    let relative =
        vk::SubgroupFeatureFlags::SHUFFLE_RELATIVE | vk::SubgroupFeatureFlags::ROTATE_KHR;
    let properties = [(Property::supportedOperations, relative.as_raw().into())].into();
    let driver = Driver { properties, ..Driver::default() };
    let has = |name| driver.has_named(&format!("VK_SUBGROUP_FEATURE_{name}_BIT"));
    assert_eq!(["SHUFFLE", "SHUFFLE_RELATIVE", "ROTATE"].map(has), [false, true, true]);
}
