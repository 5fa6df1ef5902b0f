//! `fillModeNonSolid`, served by a geometry shader, or where there can be none by the vertex shader.
//!
//! [`pipelines`] adds that shader or rewrites the pipeline's own, and [`draws`] tells it the state
//! that the rasterizer would have applied to the triangle. A vertex shader also needs an
//! [`assembler`].

mod assembler;
mod draws;
mod pipelines;

use std::sync::Arc;

use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Property, Settings};
use vkmend_runtime::vk::BufferUsageFlags as Usage;
use vkmend_runtime::{
    ASSEMBLY_BUFFERS, Mend, Offer, PipelineRules, Plan, Request, Rules, Services, reserve_storage,
};

use crate::attributes::{ShaderFeatures, dynamic_input, pulling};
use crate::raster::Rasterizer;
use crate::transform_feedback;

const POLYGON_MODE: Setting = Setting::switch("polygon_mode");
const FEATURE: Feature = Feature::fillModeNonSolid;
const MULTIVIEW: Feature = Feature::multiviewGeometryShader;
const POINT_SIZE: Feature = Feature::shaderTessellationAndGeometryPointSize;

/// A vertex shader keeps such varyings in private variables, and they may be packed.
const STORAGE_16: &[Feature] = &[Feature::storageInputOutput16];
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
    shaders: ShaderFeatures,
    geometry: bool,
    /// Geometry shaders have multiview.
    multiview: bool,
    /// The vertex shader serves the pipelines that can have no geometry shader.
    assembles: bool,
    /// The shader that makes the points has `PointSize`, from the driver or from its mend.
    point_size: bool,
    /// That is the mend's, and so can be enabled without the application.
    mends_point_size: bool,
}

impl PolygonMode {
    fn new(settings: &Settings, driver: &Driver) -> Self {
        let mends_point_size = crate::point_size::is_on(settings, driver);
        let (shaders, geometry) =
            (ShaderFeatures::new(driver), driver.has(Feature::geometryShader));
        let multiview = geometry && driver.has(MULTIVIEW);
        Self {
            rasterizer: Rasterizer::new(driver),
            shaders,
            geometry,
            multiview,
            assembles: shaders.base_instance && !multiview,
            point_size: mends_point_size || driver.has(POINT_SIZE) || !geometry,
            mends_point_size,
        }
    }

    /// Whether a device may have pipelines that the vertex shader serves.
    fn assembles_for(&self, request: &Request) -> bool {
        self.assembles && (!self.geometry || request.features.contains(&Feature::multiview))
    }

    fn services_with(&self, assembles: bool, request: Option<&Request>) -> Services {
        let jobs = if assembles { Services::JOBS } else { Services::empty() };
        self.rasterizer.services_to_replace_primitives(request) | jobs
    }

    /// Enables what a geometry shader needs. True if that has `PointSize`.
    fn enable_geometry(&self, Request { features, .. }: &mut Request) -> bool {
        features.insert(Feature::geometryShader);
        if self.multiview && features.contains(&Feature::multiview) {
            features.insert(MULTIVIEW);
        }
        // Before maintenance5, the driver's own feature obliges every shader to write a size.
        if self.mends_point_size || self.point_size && features.contains(&Feature::maintenance5) {
            features.insert(POINT_SIZE);
        }
        features.contains(&POINT_SIZE)
    }
}

/// The mend's rules, for another mend that needs a geometry shader to emit a polygon's points.
pub fn rules(settings: &Settings, driver: &Driver) -> Arc<dyn PipelineRules> {
    Arc::new(PolygonMode::new(settings, driver))
}

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let (lacks, mend) = (!driver.has(FEATURE), PolygonMode::new(settings, driver));
    // A vertex shader sees no triangle of tessellation. Its draws are worked out before their pass,
    // which is too early for a counter of the driver's own transform feedback.
    let can_serve = mend.geometry
        || mend.assembles
            && !driver.has(Feature::tessellationShader)
            && (!driver.has(Feature::transformFeedback)
                || transform_feedback::is_on(settings, driver));
    Plan {
        lack: lacks.then(|| FEATURE.into()),
        offer: (can_serve && settings.is_on(&POLYGON_MODE, lacks)).then(|| Box::new(mend) as _),
        ..Plan::default()
    }
}

impl Offer for PolygonMode {
    fn how(&self) -> String {
        match self.geometry {
            true => "a geometry shader emits each triangle's edges or corners".into(),
            false => "the vertex shader makes each triangle's edges or corners".into(),
        }
    }

    fn services(&self) -> Services {
        self.services_with(self.assembles, None)
    }

    fn services_for(&self, request: &Request) -> Services {
        self.services_with(self.assembles_for(request), Some(request))
    }

    fn show(&self, shown: &mut Driver) {
        shown.features.insert(FEATURE);
        shown.features.retain(|it| !HIDDEN_FEATURES.contains(it));
        HIDDEN.into_iter().for_each(|name| shown.hide_extension(name));
        if self.assembles {
            self.shaders.show_16_bit(shown, STORAGE_16);
            // A protected command buffer cannot run the jobs of indirect and restarted draws.
            shown.features.remove(&Feature::protectedMemory);
        }
        if !self.geometry {
            reserve_storage(shown, shown.limits.max_vertex_input_bindings + ASSEMBLY_BUFFERS);
        }
        for (name, is_so) in [
            (Property::polygonModePointSize, self.point_size),
            (Property::dynamicPrimitiveTopologyUnrestricted, false),
        ] {
            shown.properties.entry(name).and_modify(|value| *value = is_so.into());
        }
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        if !request.features.remove(&FEATURE) {
            return false;
        }
        let point_size = !self.geometry || self.enable_geometry(request);
        let mend = Self { assembles: self.assembles_for(request), point_size, ..*self };
        if mend.assembles {
            self.shaders.enable_base_instance(request);
            pulling::enable(rules);
            rules.storage_inputs |= Usage::INDEX_BUFFER;
            rules.job_inputs |= Usage::INDEX_BUFFER | Usage::INDIRECT_BUFFER;
            dynamic_input::enable_for(request, rules, move |it| mend.needs_assembler(it));
        }
        self.shaders.enable_16_bit(request, STORAGE_16);
        rules.pipelines.push(Arc::new(mend));
        true
    }
}
