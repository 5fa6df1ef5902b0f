//! `fillModeNonSolid`, served by a geometry shader.
//!
//! [`pipelines`] adds that shader or rewrites the pipeline's own, and [`draws`] tells it the state
//! that the rasterizer would have applied to the triangle.

mod draws;
mod pipelines;

use std::sync::Arc;

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Settings};
use vkmend_runtime::{Mend, Offer, PipelineRules, Plan, Request, Rules, Services};

use crate::raster::Rasterizer;

const POLYGON_MODE: Setting = Setting::switch("polygon_mode");
const FEATURE: &str = "fillModeNonSolid";
const MULTIVIEW: &str = "multiviewGeometryShader";
const POINT_SIZE: &str = "shaderTessellationAndGeometryPointSize";

/// A vertex shader needs these to keep its 16-bit varyings in private variables, and pack them.
const NARROW: [&str; 2] = ["shaderFloat16", "shaderInt16"];
/// A polygon mode is compiled into a shader, and a quad cannot be stippled.
const HIDDEN_FEATURES: [&str; 4] = [
    "extendedDynamicState3PolygonMode",
    "stippledRectangularLines",
    "stippledBresenhamLines",
    "stippledSmoothLines",
];

/// These draw without a pipeline that can take a geometry shader and per-draw data, change the
/// arithmetic that it does, or show a fragment shader the triangle.
const HIDDEN: [&str; 9] = [
    "VK_AMD_shader_explicit_vertex_parameter",
    "VK_KHR_fragment_shader_barycentric",
    "VK_NV_fragment_shader_barycentric",
    "VK_EXT_shader_object",
    "VK_EXT_mesh_shader",
    "VK_NV_mesh_shader",
    "VK_EXT_descriptor_buffer",
    "VK_EXT_depth_bias_control",
    "VK_EXT_depth_clip_control",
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
            multiview: driver.has_feature(MULTIVIEW),
            point_size: mends_point_size || driver.has_feature(POINT_SIZE),
            mends_point_size,
            narrow: NARROW.map(|it| driver.has_feature(it)),
        }
    }
}

/// The mend's rules, for another mend that needs a geometry shader to emit a polygon's points.
pub fn rules(settings: &Settings, driver: &Driver) -> Arc<dyn PipelineRules> {
    Arc::new(PolygonMode { multiview: false, ..PolygonMode::new(settings, driver) })
}

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let (lacks, mend) = (!driver.has_feature(FEATURE), PolygonMode::new(settings, driver));
    let is_on = settings.is_on(&POLYGON_MODE, lacks) && driver.has_feature("geometryShader");
    Plan {
        lack: lacks.then(|| FEATURE.into()),
        offer: is_on.then(|| Box::new(mend) as _),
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
            ("polygonModePointSize", self.point_size),
            ("dynamicPrimitiveTopologyUnrestricted", false),
        ] {
            shown.properties.entry(name).and_modify(|value| *value = is_so.into());
        }
    }

    fn enable(&self, Request { features, extensions }: &mut Request, rules: &mut Rules) -> bool {
        if !features.remove(FEATURE) {
            return false;
        }
        let multiview = self.multiview && features.contains("multiview");
        features.insert("geometryShader");
        features.extend(multiview.then_some(MULTIVIEW));
        // Before maintenance5, the driver's own feature obliges every shader to write a size.
        if self.mends_point_size || self.point_size && features.contains("maintenance5") {
            features.insert(POINT_SIZE);
        }
        if features.contains("storageInputOutput16") {
            features.extend(NARROW.into_iter().zip(self.narrow).filter(|it| it.1).map(|it| it.0));
            extensions.extend(self.narrow[0].then(|| "VK_KHR_shader_float16_int8".into()));
        }
        let point_size = features.contains(POINT_SIZE);
        rules.pipelines.push(Arc::new(PolygonMode { multiview, point_size, ..*self }));
        true
    }
}
