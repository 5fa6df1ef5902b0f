//! How a mend is declared. Queries, device creation, the log and `vkmend doctor` all work from this.

use std::sync::Arc;

use vkmend_policy::settings::{GENERAL, Setting};
use vkmend_policy::{Driver, Extension, Feature, Settings};
use vkmend_promote::{Promotion, Request};
use vkmend_vk::VkResult;

use super::draw_trial::{BiasTrial, DrawTrial, Verdict};
use crate::command::transfers::TransferRules;
use crate::gpu::Services;
use crate::objects::images::ImageDescription;
use crate::objects::resolves::ResolveRules;
use crate::objects::{ImageRules, PassRules};
use crate::pipeline::{Owner, PipelineRules};
use crate::vk;

pub struct Mend {
    pub name: &'static str,
    pub settings: &'static [Setting],
    /// What its draw rules count, for the log.
    pub totals: &'static [&'static str],
    pub plan: fn(&Settings, &Driver) -> Plan,
}

impl Mend {
    /// Those of `mends`, then those of the promote stage, then the general ones.
    pub fn settings_of(mends: &[Self]) -> Vec<&'static Setting> {
        let mut all: Vec<_> = mends.iter().flat_map(|mend| mend.settings).collect();
        for setting in vkmend_promote::ALL.iter().filter_map(|part| part.setting).chain(GENERAL) {
            if !all.contains(&setting) {
                all.push(setting);
            }
        }
        all
    }
}

/// One mend on one driver.
#[derive(Default)]
pub struct Plan {
    /// What the driver lacks, in words.
    pub lack: Option<String>,
    /// `None` if the mend is off.
    pub offer: Option<Box<dyn Offer>>,
    pub trial: Option<Trial>,
}

/// A module that Vulkan requires every driver to take. Only a device can tell whether this one
/// does, so the mends are planned again once a device has refused it.
pub struct Trial {
    pub module: &'static [u32],
    pub if_refused: fn(&mut Driver),
}

/// The rest of the mends and the driver, asked about an image.
pub type ImageQuery<'a> =
    &'a mut dyn FnMut(ImageDescription) -> VkResult<vk::ImageFormatProperties>;

pub trait Offer: Send + Sync {
    /// How it serves the driver, in words.
    fn how(&self) -> String;

    /// The most that a device can need.
    fn services(&self) -> Services;

    /// Those of [`Self::services`] that one device needs.
    fn services_for(&self, _request: &Request) -> Services {
        self.services()
    }

    /// Whether it can do with an extension that bypasses one of its services, such as
    /// `VK_EXT_shader_object`. Otherwise that is hidden.
    fn can_show(&self, _extension: Extension) -> bool {
        false
    }

    /// Edits what the application is shown. Whatever is added here and the driver lacks is taken
    /// out of the device's create info, and whatever is taken away cannot be enabled.
    fn show(&self, _shown: &mut Driver) {}

    fn image_format(
        &self,
        image: ImageDescription,
        query: ImageQuery,
    ) -> VkResult<vk::ImageFormatProperties> {
        query(image)
    }

    /// The format that the driver gets in place of one that it is not to see.
    fn substitute_format(&self, _format: vk::Format) -> Option<vk::Format> {
        None
    }

    /// Adds its rules to a new device, and may change what the driver is asked for. False if this
    /// device has no use for it.
    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool;
}

/// What the mends of one device have decided, in their order.
#[derive(Default)]
pub struct Rules {
    /// Those that run on every module, as it comes in.
    pub module_passes: vkmend::Options,
    pub images: Vec<Arc<dyn ImageRules>>,
    pub transfers: Option<Arc<dyn TransferRules>>,
    pub resolves: Option<&'static ResolveRules>,
    pub pipelines: Vec<Arc<dyn PipelineRules>>,
    pub passes: Option<Arc<dyn PassRules>>,
    /// Jobs may read buffers with any of these usages.
    pub job_inputs: vk::BufferUsageFlags,
    /// The layer's shaders may read buffers with any of these usages as storage buffers.
    pub storage_inputs: vk::BufferUsageFlags,
    /// A draw may need a job in any pass, not only in those that `passes` can make readable.
    pub jobs_in_any_pass: bool,
    /// They run as the device is made, with the features that the mends have asked for.
    pub draw_trials: Vec<(&'static DrawTrial, Verdict)>,
    /// They run after the `draw_trials`.
    pub bias_trials: Vec<(BiasTrial, Verdict)>,
    /// Features that a mend's output uses and the application may not have enabled. A later mend
    /// that offers one serves it.
    pub needed_features: Vec<Feature>,
    /// Whose each of the `pipelines` is.
    pub(super) owners: Vec<Owner>,
}

/// What the layer does for one physical device.
pub struct Plans {
    /// The driver as it is.
    pub driver: Driver,
    /// The stage beneath the runtime. The mends have planned against its promoted driver.
    pub promotion: Promotion,
    /// What the application sees.
    pub shown: Driver,
    pub of_mends: Vec<(&'static Mend, Plan)>,
}

impl Plans {
    pub fn new(mends: &'static [Mend], settings: &Settings, driver: Driver) -> Self {
        let promotion = Promotion::new(settings, &driver);
        let mut shown = promotion.promoted.clone();
        let of_mends = mends.iter().map(|mend| (mend, (mend.plan)(settings, &shown))).collect();
        let mut plans = Self { driver, promotion, shown: Driver::default(), of_mends };
        super::hidden::show(&plans.offers().map(|it| it.1).collect::<Vec<_>>(), &mut shown);
        plans.promotion.withdraw(&mut shown);
        settings.hidden_extensions().for_each(|name| shown.hide_extension_named(name));
        vkmend_promote::version::raise(settings, &mut shown);
        plans.shown = shown;
        plans
    }

    pub fn offers(&self) -> impl Iterator<Item = (&'static Mend, &dyn Offer)> {
        self.of_mends.iter().filter_map(|(mend, plan)| Some((*mend, plan.offer.as_deref()?)))
    }
}
