//! `fillModeNonSolid`, served by a geometry shader.
//!
//! [`pipelines`] adds that shader or rewrites the pipeline's own, and [`draws`] tells it the state
//! that the rasterizer would have applied to the triangle.

mod draws;
mod pipelines;

use std::sync::Arc;

use vkmend::polygon_mode::Limits;
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Settings};
use vkmend_runtime::{Mend, Offer, Plan, Request, Rules, Services};

const POLYGON_MODE: Setting = Setting::switch("polygon_mode");
const FEATURE: &str = "fillModeNonSolid";
const FEEDBACK: &str = "VK_EXT_transform_feedback";
const MULTIVIEW: &str = "multiviewGeometryShader";
const POINT_SIZE: &str = "shaderTessellationAndGeometryPointSize";

/// These draw without a pipeline that can take a geometry shader and per-draw data, or change the
/// arithmetic that it does.
const HIDDEN: [&str; 6] = [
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
    limits: Limits,
    /// How many locations can enter a geometry shader, and how many can go on from it.
    input_locations: u32,
    output_locations: u32,
    multiview: bool,
    point_size: bool,
    /// The driver has transform feedback.
    captures: bool,
}

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let (lacks, limits) = (!driver.has_feature(FEATURE), &driver.limits);
    let mend = PolygonMode {
        limits: Limits {
            vertices: limits.max_geometry_output_vertices,
            components: limits.max_geometry_total_output_components,
            invocations: limits.max_geometry_shader_invocations,
        },
        input_locations: limits.max_geometry_input_components / 4,
        output_locations: limits
            .max_geometry_output_components
            .min(limits.max_fragment_input_components)
            / 4,
        multiview: driver.has_feature(MULTIVIEW),
        point_size: false,
        captures: driver.has_extension(FEEDBACK),
    };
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
        if self.captures { Services::CAPTURES } else { Services::DESCRIPTORS }
    }

    fn services_for(&self, request: &Request) -> Services {
        if request.extensions.contains(FEEDBACK) { self.services() } else { Services::DESCRIPTORS }
    }

    fn show(&self, shown: &mut Driver) {
        shown.features.insert(FEATURE);
        shown.features.remove("extendedDynamicState3PolygonMode");
        HIDDEN.into_iter().for_each(|name| shown.hide_extension(name));
        for name in ["polygonModePointSize", "dynamicPrimitiveTopologyUnrestricted"] {
            shown.properties.entry(name).and_modify(|value| *value = 0);
        }
    }

    fn enable(&self, Request { features, .. }: &mut Request, rules: &mut Rules) -> bool {
        if !features.remove(FEATURE) {
            return false;
        }
        let multiview = self.multiview && features.contains("multiview");
        features.insert("geometryShader");
        features.extend(multiview.then_some(MULTIVIEW));
        let point_size = features.contains(POINT_SIZE);
        rules.pipelines.push(Arc::new(PolygonMode { multiview, point_size, ..*self }));
        true
    }
}
