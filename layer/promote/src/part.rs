//! How a part is declared.

use std::sync::Arc;

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature};
use vkmend_vk::guard::{Outcome, Service};
use vkmend_vk::hooks::{Command, Hook, Lookup};
use vkmend_vk::log::Log;
use vkmend_vk::protocol::Key;
use vkmend_vk::{LOST, REFUSED, VkResult, vk};

use crate::Request;

type Test = fn(&Driver) -> bool;

/// One extension that the stage serves. Begin with [`Part::new`] or [`Part::with_state`].
pub struct Part {
    /// In the log and in `vkmend doctor`. Parts with one setting share the name that it has.
    pub name: &'static str,
    /// A switch. A part with none is on wherever it is missing, so the runtime can rely on it.
    pub setting: Option<&'static Setting>,
    /// The runtime relies on it, so a setting of false only hides it from the application.
    pub is_for_runtime: bool,
    /// Its `vkCreateShaderModule` may fail with [`LOST`], which the runtime must keep from the
    /// application.
    pub can_lose_shaders: bool,
    /// How it serves the driver, in words.
    pub how: &'static str,
    /// The extension that it offers, with its revision.
    pub extension: Option<(Extension, u32)>,
    /// The minor version of Vulkan from which its commands have names with no suffix.
    pub core_minor: u32,
    /// The feature that it offers. The parts and the driver beneath never get it.
    pub feature: Option<Feature>,
    /// Whether a driver, as the parts beneath leave it, lacks what this one serves.
    pub is_missing: fn(&Self, &Driver) -> bool,
    /// Whether such a driver has what this part builds on.
    pub can_serve: fn(&Driver) -> bool,
    /// Adds what it offers beyond `extension` and `feature`. Whatever is added here, and is not
    /// there beneath, is taken out of a device's request.
    pub show: fn(&mut Driver),
    /// Whether a device needs its hooks, given the minor version that the application may use.
    pub is_used: fn(&Self, &Request, u32) -> bool,
    /// Amends the request of a device that uses it, given the driver beneath.
    pub enable: fn(&mut Request, &Driver),
    /// Whether what that has enabled beneath does all the work, so that no hook is needed.
    pub is_native: fn(&Driver) -> bool,
    /// The commands that it has even where nothing beneath does. One with no hook is an alias: it
    /// goes to whichever of its spellings is there beneath.
    pub brings: &'static [Command],
    /// A hook of a command that it does not bring is handed out only where that is there beneath.
    pub hooks: &'static [&'static [Hook]],
    /// More hooks, for a device that passes this test of what it has enabled beneath.
    pub hooks_if: Option<(Test, &'static [Hook])>,
    pub(crate) start: unsafe fn(Key, &Beneath) -> VkResult<()>,
    pub(crate) stop: fn(Key),
}

/// A new device as one part sees it.
pub struct Beneath<'a> {
    pub device: vk::Device,
    /// Finds the commands of the parts beneath, and the driver's.
    pub lookup: Lookup<'a>,
    /// What those have, with only the features and extensions that were enabled in them. Its
    /// version is the lower of the driver's and the instance's.
    pub driver: &'a Driver,
    /// What this part was asked for.
    pub request: &'a Request,
    pub queue_families: &'a [vk::QueueFamilyProperties],
    pub memory: &'a vk::PhysicalDeviceMemoryProperties,
    /// How many physical devices it was made from.
    pub group_size: u32,
    pub log: &'a Arc<Log>,
}

/// What a part keeps for each device that uses it. It is dropped just before the device is
/// destroyed, while the parts beneath still work.
pub trait State: Service {
    /// # Safety
    ///
    /// The device must be new, and outlive the result.
    unsafe fn new(beneath: &Beneath) -> VkResult<Self>;
}

/// What a hook returns that may fail with [`LOST`]: the runtime above then leaves out the draws that need
/// the shader.
pub(crate) struct Made(pub VkResult<()>);

impl Outcome for Made {
    type Raw = vk::Result;
    const FAILED: vk::Result = REFUSED;

    fn raw(self, log: &Log, hook: &str) -> vk::Result {
        if self.0 == Err(LOST) { LOST } else { self.0.raw(log, hook) }
    }
}

impl Part {
    /// A part with no hooks, which offers nothing yet.
    pub const fn new(name: &'static str, how: &'static str) -> Self {
        Self {
            name,
            setting: None,
            is_for_runtime: false,
            can_lose_shaders: false,
            how,
            extension: None,
            core_minor: u32::MAX,
            feature: None,
            is_missing: Self::lacks_feature_or_extension,
            can_serve: |_| true,
            show: |_| {},
            is_used: Self::is_requested,
            enable: |_, _| {},
            is_native: |_| false,
            brings: &[],
            hooks: &[],
            hooks_if: None,
            start: |_, _| Ok(()),
            stop: |_| {},
        }
    }

    /// The same, with hooks that belong to an `S`.
    pub const fn with_state<S: State>(
        name: &'static str,
        how: &'static str,
        hooks: &'static [&'static [Hook]],
    ) -> Self {
        unsafe fn start<S: State>(key: Key, beneath: &Beneath) -> VkResult<()> {
            // SAFETY: the device of `beneath` is new, and its stage stops before it is destroyed.
            unsafe { S::new(beneath) }.map(|state| drop(S::all().insert(key, state)))
        }
        let stop = |key| drop(S::all().remove(key));
        Self { hooks, start: start::<S>, stop, ..Self::new(name, how) }
    }

    /// What a driver that needs it lacks, in words.
    pub fn lack(&self) -> &'static str {
        self.extension
            .map(|it| it.0.name())
            .or(self.feature.map(Feature::name))
            .unwrap_or(self.name)
    }

    /// Adds to `driver` all that it offers.
    pub fn promote(&self, driver: &mut Driver) {
        if let Some((name, revision)) = self.extension {
            driver.offer_extension(name, revision);
        }
        driver.features.extend(self.feature);
        driver.promoted_features.extend(self.feature);
        (self.show)(driver);
    }

    /// Those for a device that has enabled `beneath`, or for any device.
    pub(crate) fn each_hook(
        &self,
        beneath: Option<&Driver>,
    ) -> impl Iterator<Item = &'static Hook> + use<> {
        let more = self.hooks_if.filter(|(test, _)| beneath.is_none_or(test)).map(|it| it.1);
        self.hooks.iter().copied().chain(more).flatten()
    }

    fn lacks_feature_or_extension(&self, driver: &Driver) -> bool {
        let is_core = self.core_minor <= vk::api_version_minor(driver.api_version);
        let has_extension = self.extension.is_some_and(|it| driver.has(it.0));
        !self.feature.map_or(is_core || has_extension, |it| driver.has(it))
    }

    fn is_requested(&self, request: &Request, minor: u32) -> bool {
        self.extension.is_some_and(|it| request.extensions.contains(&it.0))
            || self.feature.map_or(self.core_minor <= minor, |it| request.features.contains(&it))
    }
}
