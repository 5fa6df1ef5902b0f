//! `shaderTessellationAndGeometryPointSize`.
//!
//! [`sizes`] carries `PointSize` between the stages, and [`squares`] draws the points that may be
//! larger than a pixel.

mod sizes;
mod squares;

use std::sync::Arc;

use vkmend::{Options, point_size as pass};
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Feature, Property, Settings};
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Request, Rules, Services, vk,
};

use self::sizes::Sizes;
use crate::polygon_mode;
use crate::raster::{Rasterizer, clipper};

const POINT_SIZE: Setting = Setting::switch("point_size");
const FEATURE: Feature = Feature::shaderTessellationAndGeometryPointSize;

pub const MEND: Mend = Mend { name: "point-size", settings: &[POINT_SIZE], totals: &[], plan };

/// Whether the mend serves this driver.
pub fn is_on(settings: &Settings, driver: &Driver) -> bool {
    settings.is_on(&POINT_SIZE, !driver.has(FEATURE)) && driver.has(Feature::geometryShader)
}

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let all_planes = vk::PointClippingBehavior::ALL_CLIP_PLANES.as_raw() as u64;
    let offer = || PointSizeOffer {
        points: PointSize {
            rasterizer: Rasterizer::new(driver),
            clips_centers: driver.property(Property::pointClippingBehavior) == all_planes,
        },
        point_fill: Arc::new(PointFill(polygon_mode::rules(settings, driver))),
    };
    Plan {
        lack: (!driver.has(FEATURE)).then(|| FEATURE.into()),
        offer: is_on(settings, driver).then(|| Box::new(offer()) as _),
        ..Plan::default()
    }
}

struct PointSizeOffer {
    points: PointSize,
    point_fill: Arc<PointFill>,
}

impl Offer for PointSizeOffer {
    fn how(&self) -> String {
        "sizes travel as varyings, and a geometry shader draws large points as squares".into()
    }

    fn services(&self) -> Services {
        self.points.rasterizer.services_to_replace_primitives(None)
    }

    fn services_for(&self, request: &Request) -> Services {
        self.points.rasterizer.services_to_replace_primitives(Some(request))
    }

    fn show(&self, shown: &mut Driver) {
        shown.features.insert(FEATURE);
        // Squares must be filled, and point fill must be known when the shaders are compiled.
        shown.features.remove(&Feature::extendedDynamicState3PolygonMode);
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        if !request.features.remove(&FEATURE) {
            return false;
        }
        self.points.rasterizer.enable_geometry(request);
        // The polygon mode's mend has taken this out, if it is on.
        if request.features.contains(&Feature::fillModeNonSolid) {
            rules.pipelines.push(self.point_fill.clone());
        }
        rules.pipelines.push(Arc::new(self.points));
        true
    }
}

/// The driver's own point fill knows only a vertex shader's size. After any other stage, a
/// geometry shader has to emit the points.
struct PointFill(Arc<dyn PipelineRules>);

impl PipelineRules for PointFill {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let is_needed = pipeline.state().rasterization.polygon_mode == vk::PolygonMode::POINT
            && pipeline.formats().view_mask == 0
            && Sizes::of(pipeline)?.is_some_and(|sizes| sizes.may_be_large());
        if is_needed { self.0.edit(pipeline, key) } else { Ok(None) }
    }
}

#[derive(Clone, Copy)]
struct PointSize {
    rasterizer: Rasterizer,
    /// The driver drops a point whose centre is outside the viewport.
    clips_centers: bool,
}

impl PipelineRules for PointSize {
    fn edit(
        &self,
        pipeline: &mut Editor,
        _: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let Some(mut sizes) = Sizes::of(pipeline)? else { return Ok(None) };
        let mut draws = None;
        if sizes.may_be_large() && !pipeline.state().discards() && clipper::corners(pipeline)? == 1
        {
            draws = self.draw_squares(pipeline)?;
            sizes = Sizes::of(pipeline)?.unwrap_or(sizes);
        }
        sizes.carry(pipeline, &self.rasterizer)?;
        Ok(draws)
    }

    fn placeholder_passes(&self, words: &[u32], passes: &mut Options) {
        passes.point_size = pass::needed(words).then(pass::Options::default);
    }
}
