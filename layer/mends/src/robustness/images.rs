//! `robustImageAccess`. It needs neither tables nor pipelines, so it is an offer of its own under the
//! same name and setting.

use vkmend_policy::{Driver, Extension, Feature, Settings};
use vkmend_runtime::{Mend, Offer, Plan, Request, Rules, Services, vk};

use super::ROBUSTNESS;

const FEATURE: Feature = Feature::robustImageAccess;

pub const MEND: Mend = Mend { name: "robustness", settings: &[], totals: &[], plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lack = (!driver.has(FEATURE)).then(|| FEATURE.name().to_owned());
    let offer = settings.is_on(&ROBUSTNESS, lack.is_some()).then(|| Box::new(ImageBounds) as _);
    Plan { lack, offer, ..Plan::default() }
}

struct ImageBounds;

impl Offer for ImageBounds {
    fn how(&self) -> String {
        "shaders check each texel's coordinates".into()
    }

    fn services(&self) -> Services {
        Services::SHADERS
    }

    fn show(&self, shown: &mut Driver) {
        shown.offer_extension(
            Extension::VK_EXT_image_robustness,
            vk::EXT_IMAGE_ROBUSTNESS_SPEC_VERSION,
        );
        shown.features.insert(FEATURE);
        // With it, a pipeline could ask for this robustness on a device that has not enabled it.
        shown.hide_extension(Extension::VK_EXT_pipeline_robustness);
        shown.features.remove(&Feature::pipelineRobustness);
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        rules.module_passes.image_bounds = request.features.remove(&FEATURE);
        rules.module_passes.image_bounds
    }
}
