//! `shaderImageGatherExtended`, with desktop GL's offsets.

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Settings};
use vkmend_runtime::{Mend, Offer, Plan, Request, Rules, Services};

const GATHER: Setting = Setting::switch("gather");
const FEATURE: Feature = Feature::shaderImageGatherExtended;
const MIN_OFFSET: i32 = -32;
const MAX_OFFSET: u32 = 31;

pub const MEND: Mend = Mend { name: "gather", settings: &[GATHER], totals: &[], plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let (min, max) = (driver.limits.min_texel_gather_offset, driver.limits.max_texel_gather_offset);
    let extended = driver.has(FEATURE);
    let lack = match extended {
        false => Some(format!("{FEATURE} (its gather offsets are {min} to {max})")),
        true => (min > MIN_OFFSET || max < MAX_OFFSET)
            .then(|| format!("gather offsets beyond {min} to {max}")),
    };
    // Forced, no gather keeps an offset. Other lookups may, where the driver has the feature.
    let (min_offset, max_offset) = if settings.is(&GATHER, "true") {
        (0, 0)
    } else {
        (min, max.try_into().unwrap_or(i32::MAX))
    };
    let gather = Gather(vkmend::gather::Driver { extended, min_offset, max_offset });
    Plan {
        offer: settings.is_on(&GATHER, lack.is_some()).then(|| Box::new(gather) as _),
        lack,
        ..Plan::default()
    }
}

/// What the pass may ask of the driver.
struct Gather(vkmend::gather::Driver);

impl Offer for Gather {
    fn how(&self) -> String {
        format!("offsets of {MIN_OFFSET} to {MAX_OFFSET} move into the coordinate")
    }

    fn services(&self) -> Services {
        Services::SHADERS
    }

    fn show(&self, shown: &mut Driver) {
        // With these, an offset may be in texels of a level that only the sampler knows, or move a
        // footprint that is not 2x2.
        shown.hide_extension(Extension::VK_AMD_texture_gather_bias_lod);
        shown.hide_extension_named("VK_QCOM_image_processing3");
        if !self.0.extended {
            shown.hide_extension(Extension::VK_KHR_maintenance8);
        }
        let Driver { features, limits, .. } = shown;
        features.insert(FEATURE);
        limits.min_texel_gather_offset = limits.min_texel_gather_offset.min(MIN_OFFSET);
        limits.max_texel_gather_offset = limits.max_texel_gather_offset.max(MAX_OFFSET);
    }

    fn enable(&self, _: &mut Request, rules: &mut Rules) -> bool {
        rules.module_passes.gather = Some(self.0);
        true
    }
}
