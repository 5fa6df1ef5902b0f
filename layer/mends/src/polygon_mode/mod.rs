//! `fillModeNonSolid`, served by a geometry shader.
//!
//! [`pipelines`] adds that shader or rewrites the pipeline's own, and [`draws`] tells it the state
//! that the rasterizer would have applied to the triangle.

mod draws;
mod filled;
mod pipelines;

use std::sync::Arc;

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Property, Settings};
use vkmend_runtime::{Mend, Offer, PipelineRules, Plan, Request, Rules, Services};

use crate::raster::Rasterizer;

const POLYGON_MODE: Setting = Setting::switch("polygon_mode");
const FEATURE: Feature = Feature::fillModeNonSolid;
const MULTIVIEW: Feature = Feature::multiviewGeometryShader;
const POINT_SIZE: Feature = Feature::shaderTessellationAndGeometryPointSize;

/// A vertex shader needs these to keep its 16-bit varyings in private variables, and pack them.
const NARROW: [Feature; 2] = [Feature::shaderFloat16, Feature::shaderInt16];
/// A polygon mode is compiled into a shader, and a quad cannot be stippled.
const HIDDEN_FEATURES: [Feature; 4] = [
    Feature::extendedDynamicState3PolygonMode,
    Feature::stippledRectangularLines,
    Feature::stippledBresenhamLines,
    Feature::stippledSmoothLines,
];

/// These draw without a pipeline that can take a geometry shader, change the
/// arithmetic that it does, or show a fragment shader the triangle.
const HIDDEN: [Extension; 7] = [
    Extension::VK_AMD_shader_explicit_vertex_parameter,
    Extension::VK_KHR_fragment_shader_barycentric,
    Extension::VK_NV_fragment_shader_barycentric,
    Extension::VK_EXT_mesh_shader,
    Extension::VK_NV_mesh_shader,
    Extension::VK_EXT_depth_bias_control,
    Extension::VK_EXT_depth_clip_control,
];

pub const MEND: Mend = Mend { name: "polygon-mode", settings: &[POLYGON_MODE], totals: &[], plan };

#[derive(Clone, Copy)]
struct PolygonMode {
    rasterizer: Rasterizer,
    multiview: bool,
    /// Geometry shaders have `PointSize`, from the driver or from its mend.
    point_size: bool,
    /// That is the mend's, and so can be enabled without the application.
    mends_point_size: bool,
    /// It has `shaderFloat16` and `shaderInt16`.
    narrow: [bool; 2],
}

impl PolygonMode {
    fn new(settings: &Settings, driver: &Driver) -> Self {
        let mends_point_size = crate::point_size::is_on(settings, driver);
        Self {
            rasterizer: Rasterizer::new(driver),
            multiview: driver.has(MULTIVIEW),
            point_size: mends_point_size || driver.has(POINT_SIZE),
            mends_point_size,
            narrow: NARROW.map(|it| driver.has(it)),
        }
    }
}

/// The mend's rules, for another mend that needs a geometry shader to emit a polygon's points.
pub fn rules(settings: &Settings, driver: &Driver) -> Arc<dyn PipelineRules> {
    Arc::new(PolygonMode { multiview: false, ..PolygonMode::new(settings, driver) })
}

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let (lacks, mend) = (!driver.has(FEATURE), PolygonMode::new(settings, driver));
    let (is_on, has_geometry) =
        (settings.is_on(&POLYGON_MODE, lacks), driver.has(Feature::geometryShader));
    if is_on && lacks && !has_geometry {
        // It names no lack, since it serves none.
        return Plan { offer: Some(Box::new(filled::Filled)), ..Plan::default() };
    }
    Plan {
        lack: lacks.then(|| FEATURE.into()),
        offer: (is_on && has_geometry).then(|| Box::new(mend) as _),
        ..Plan::default()
    }
}

impl Offer for PolygonMode {
    fn how(&self) -> String {
        "a geometry shader emits each triangle's edges or corners".into()
    }

    fn services(&self) -> Services {
        self.rasterizer.services_to_replace_primitives(None)
    }

    fn services_for(&self, request: &Request) -> Services {
        self.rasterizer.services_to_replace_primitives(Some(request))
    }

    fn show(&self, shown: &mut Driver) {
        shown.features.insert(FEATURE);
        shown.features.retain(|it| !HIDDEN_FEATURES.contains(it));
        HIDDEN.into_iter().for_each(|name| shown.hide_extension(name));
        for (name, is_so) in [
            (Property::polygonModePointSize, self.point_size),
            (Property::dynamicPrimitiveTopologyUnrestricted, false),
        ] {
            shown.properties.entry(name).and_modify(|value| *value = is_so.into());
        }
    }

    fn enable(&self, Request { features, extensions }: &mut Request, rules: &mut Rules) -> bool {
        if !features.remove(&FEATURE) {
            return false;
        }
        let multiview = self.multiview && features.contains(&Feature::multiview);
        features.insert(Feature::geometryShader);
        features.extend(multiview.then_some(MULTIVIEW));
        // Before maintenance5, the driver's own feature obliges every shader to write a size.
        if self.mends_point_size || self.point_size && features.contains(&Feature::maintenance5) {
            features.insert(POINT_SIZE);
        }
        if features.contains(&Feature::storageInputOutput16) {
            features.extend(NARROW.into_iter().zip(self.narrow).filter(|it| it.1).map(|it| it.0));
            extensions.extend(self.narrow[0].then_some(Extension::VK_KHR_shader_float16_int8));
        }
        let point_size = features.contains(&POINT_SIZE);
        rules.pipelines.push(Arc::new(PolygonMode { multiview, point_size, ..*self }));
        true
    }
}
