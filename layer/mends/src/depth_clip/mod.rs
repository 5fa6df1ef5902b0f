//! `VK_EXT_depth_clip_enable`, and `depthClamp` where that is missing too.

mod draws;
mod pipelines;
mod saturation;

use std::sync::Arc;

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Settings};
use vkmend_runtime::{Mend, Offer, Plan, Request, Rules, Services, vk};

use self::saturation::Saturation;
use crate::clip_distance;
use crate::raster::{self, Rasterizer};

const DEPTH_CLIP: Setting = Setting::switch("depth_clip");
const EXTENSION: Extension = Extension::VK_EXT_depth_clip_enable;
const CLIP: Feature = Feature::depthClipEnable;
const CLAMP: Feature = Feature::depthClamp;

pub const MEND: Mend = Mend { name: "depth-clip", settings: &[DEPTH_CLIP], totals: &[], plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacking = [(CLIP, EXTENSION.name()), (CLAMP, CLAMP.name())].into_iter();
    let lacking: Vec<_> = lacking.filter(|it| !driver.has(it.0)).map(|it| it.1).collect();
    let lack = (!lacking.is_empty()).then(|| lacking.join(" and "));
    let driver_clamps = driver.has(CLAMP) && !settings.is(&DEPTH_CLIP, "true");
    let has_distances = driver_clamps && clip_distance::are_the_drivers(settings, driver);
    let (rasterizer, saturation) = (Rasterizer::new(driver), Saturation::new(driver));
    let offer = DepthClip { driver_clamps, has_distances, rasterizer, saturation };
    let is_on = settings.is_on(&DEPTH_CLIP, lack.is_some()) && raster::can_serve(driver);
    Plan { offer: is_on.then(|| Box::new(offer) as _), lack, ..Plan::default() }
}

struct DepthClip {
    driver_clamps: bool,
    /// The driver clamps, and its clip distances can stand for the near and far planes.
    has_distances: bool,
    rasterizer: Rasterizer,
    saturation: Saturation,
}

impl Offer for DepthClip {
    fn how(&self) -> String {
        match self.driver_clamps {
            true => "the driver clips or clamps, and shaders do the rest".into(),
            false => "geometry and fragment shaders clamp depth".into(),
        }
    }

    fn services(&self) -> Services {
        Services::DESCRIPTORS
    }

    fn show(&self, shown: &mut Driver) {
        shown.offer_extension(EXTENSION, vk::EXT_DEPTH_CLIP_ENABLE_SPEC_VERSION);
        shown.features.extend([CLIP, CLAMP]);
        raster::hide_other_stages(shown);
        raster::hide_other_depths(shown);
        raster::hide_other_primitives(shown);
        if !self.driver_clamps {
            shown.hide_extension(Extension::VK_EXT_depth_bias_control);
        }
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        request.features.remove(&CLIP);
        let clips = request.extensions.remove(&EXTENSION);
        let clamps = !self.driver_clamps && request.features.remove(&CLAMP);
        if clips || clamps {
            request.features.extend(self.driver_clamps.then_some(CLAMP));
            request.features.extend(self.has_distances.then_some(Feature::shaderClipDistance));
            self.rasterizer.enable(request);
            // Only the extension lets a pipeline both clip and clamp.
            let saturation =
                if clips { self.saturation.ask(rules) } else { self.saturation.clone() };
            rules.pipelines.push(Arc::new(Self { saturation, ..*self }));
        }
        clips || clamps
    }
}
