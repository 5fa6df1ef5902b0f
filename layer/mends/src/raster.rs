//! What the mends share that do the rasterizer's work in shaders.

use vkmend::module::Locations;
use vkmend::raster::{Fragments, Shader, empty_fragment_shader};
use vkmend::{Entry, Options, Stage};
use vkmend_policy::Driver;
use vkmend_runtime::attachments::Place;
use vkmend_runtime::vk::{self, DynamicState, ShaderStageFlags as Stages};
use vkmend_runtime::{Editor, Failure, Request, State};

/// In the order in which they run.
pub const STAGES: [(Stages, Stage); 5] = [
    (Stages::VERTEX, Stage::Vertex),
    (Stages::TESSELLATION_CONTROL, Stage::TessellationControl),
    (Stages::TESSELLATION_EVALUATION, Stage::TessellationEvaluation),
    (Stages::GEOMETRY, Stage::Geometry),
    (Stages::FRAGMENT, Stage::Fragment),
];

const SAMPLE_SHADING: &str = "sampleRateShading";

/// Hides the ways of drawing whose stages cannot be rewritten together.
pub fn hide_other_stages(shown: &mut Driver) {
    for name in ["VK_EXT_shader_object", "VK_EXT_mesh_shader", "VK_NV_mesh_shader"] {
        shown.hide_extension(name);
    }
}

/// Hides what would change how a position becomes a depth, or leave no room for per-draw data.
pub fn hide_other_depths(shown: &mut Driver) {
    for name in [
        "VK_EXT_depth_clamp_control",
        "VK_EXT_depth_clip_control",
        "VK_EXT_depth_range_unrestricted",
        "VK_EXT_descriptor_buffer",
    ] {
        shown.hide_extension(name);
    }
    shown.features.remove("extendedDynamicState3DepthClampEnable");
    shown.features.remove("extendedDynamicState3DepthClipEnable");
    shown.features.remove("extendedDynamicState3DepthClipNegativeOneToOne");
}

/// What a driver leaves to shaders.
#[derive(Clone, Copy)]
pub struct Rasterizer {
    limits: vk::PhysicalDeviceLimits,
    shades_samples: bool,
}

impl Rasterizer {
    pub fn new(driver: &Driver) -> Self {
        Self { limits: driver.limits, shades_samples: driver.has_feature(SAMPLE_SHADING) }
    }

    pub fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.limits
    }

    /// Enables what the rewritten shaders need.
    pub fn enable(&self, request: &mut Request) {
        request.features.extend(self.shades_samples.then_some(SAMPLE_SHADING));
    }

    /// The first of `count` locations that are free between a stage and the next, if it has one.
    pub fn free_locations(
        &self,
        pipeline: &Editor,
        (from, to): (Stages, Option<Stages>),
        count: u32,
    ) -> Result<u32, Failure> {
        let it = &self.limits;
        let outputs = match from {
            Stages::VERTEX => it.max_vertex_output_components,
            Stages::TESSELLATION_CONTROL => {
                it.max_tessellation_control_per_vertex_output_components
            }
            Stages::TESSELLATION_EVALUATION => it.max_tessellation_evaluation_output_components,
            _ => it.max_geometry_output_components,
        };
        let inputs = to.map_or(outputs, |to| match to {
            Stages::TESSELLATION_CONTROL => it.max_tessellation_control_per_vertex_input_components,
            Stages::TESSELLATION_EVALUATION => it.max_tessellation_evaluation_input_components,
            Stages::GEOMETRY => it.max_geometry_input_components,
            _ => it.max_fragment_input_components,
        });
        let read = to.map_or(Ok(Locations(0)), |to| ask(pipeline, to, |it| it.inputs()))?;
        let limit = outputs.min(inputs) / 4;
        (ask(pipeline, from, |it| it.outputs())? | read).first_free(count, limit).ok_or_else(|| {
            Failure::Refused(format!(
                "the layer needs {count} locations in a row for its own varyings, and its shaders leave fewer of the {limit} free"
            ))
        })
    }

    /// Rewrites a stage, unless it is a geometry shader that would then emit too much.
    pub fn rewrite(
        &self,
        pipeline: &mut Editor,
        kind: Stages,
        passes: &Options,
    ) -> Result<(), Failure> {
        pipeline.rewrite(kind, passes)?;
        let most = self.limits.max_geometry_total_output_components;
        if kind == Stages::GEOMETRY && ask(pipeline, kind, |it| it.emitted_components())? > most {
            return Err(Failure::Refused(format!(
                "with the layer's varyings, its geometry shader is past maxGeometryTotalOutputComponents, {most}"
            )));
        }
        Ok(())
    }

    /// What a pipeline does with its fragments. One without a fragment shader gets an empty one.
    pub fn fragments(&self, pipeline: &mut Editor) -> Result<Fragments, Failure> {
        if pipeline.stage(Stages::FRAGMENT).is_none() {
            pipeline.add_stage(Stages::FRAGMENT, empty_fragment_shader());
            for attachment in &mut pipeline.state_mut().blend_attachments {
                attachment.color_write_mask = vk::ColorComponentFlags::empty();
            }
        }
        let (state, it) = (pipeline.state(), &self.limits);
        let samples = match state.is_dynamic(DynamicState::RASTERIZATION_SAMPLES_EXT) {
            false => state.multisample.rasterization_samples,
            true => {
                it.framebuffer_color_sample_counts
                    | it.framebuffer_depth_sample_counts
                    | it.framebuffer_no_attachments_sample_counts
            }
        };
        let samples = 1 << samples.as_raw().max(1).ilog2();
        if samples > 1 && !self.shades_samples {
            return Err(
                "its shaders must tell samples apart, and the driver lacks sampleRateShading"
                    .into(),
            );
        }
        let may = |dynamic, fixed| state.is_dynamic(dynamic) || fixed != vk::FALSE;
        let (tests, has) = (&state.depth_stencil, |place| pipeline.formats().has(place));
        Ok(Fragments {
            samples,
            depth_test: tests_depth(pipeline),
            other_tests: has(Place::Stencil)
                && may(DynamicState::STENCIL_TEST_ENABLE, tests.stencil_test_enable)
                || has(Place::Depth)
                    && may(DynamicState::DEPTH_BOUNDS_TEST_ENABLE, tests.depth_bounds_test_enable),
            alpha_to_coverage: may(
                DynamicState::ALPHA_TO_COVERAGE_ENABLE_EXT,
                state.multisample.alpha_to_coverage_enable,
            ),
        })
    }
}

/// The stages before rasterization that a pipeline has, in their order.
pub fn vertex_stages(pipeline: &Editor) -> Vec<Stages> {
    let kinds = STAGES.into_iter().map(|(kind, _)| kind);
    kinds.filter(|&kind| kind != Stages::FRAGMENT && pipeline.stage(kind).is_some()).collect()
}

pub fn entry(pipeline: &Editor, kind: Stages) -> Option<Entry> {
    let (_, stage) = STAGES.into_iter().find(|it| it.0 == kind)?;
    Some(Entry::new(stage, &pipeline.stage(kind)?.entry_point))
}

/// Asks about a stage as the pipeline specializes it. One that is missing gives the default.
pub fn ask<T: Default>(
    pipeline: &Editor,
    kind: Stages,
    question: impl FnOnce(&Shader) -> vkmend::Result<T>,
) -> Result<T, Failure> {
    let (Some(stage), Some(entry)) = (pipeline.stage(kind), entry(pipeline, kind)) else {
        return Ok(T::default());
    };
    let constants = stage.constants();
    let value_of = |id| Some(constants.iter().find(|it| it[0] == id)?[1]);
    let answer = Shader::new(stage.words(), &entry, value_of).and_then(|it| question(&it));
    answer.map_err(|error| Failure::Refused(format!("in its {:?} shader, {error}", entry.stage)))
}

/// [`ask`], if a quick look at the stage finds it `needed`.
pub fn ask_if<T: Default>(
    pipeline: &Editor,
    kind: Stages,
    needed: fn(&[u32]) -> bool,
    question: impl FnOnce(&Shader) -> vkmend::Result<T>,
) -> Result<T, Failure> {
    match pipeline.stage(kind).is_some_and(|stage| needed(stage.words())) {
        true => ask(pipeline, kind, question),
        false => Ok(T::default()),
    }
}

pub fn rasterizes(state: &State) -> bool {
    state.rasterization.rasterizer_discard_enable == vk::FALSE
        || state.is_dynamic(DynamicState::RASTERIZER_DISCARD_ENABLE)
}

/// Whether a fragment's depth may matter.
pub fn tests_depth(pipeline: &Editor) -> bool {
    let state = pipeline.state();
    pipeline.formats().has(Place::Depth)
        && (state.is_dynamic(DynamicState::DEPTH_TEST_ENABLE)
            || state.depth_stencil.depth_test_enable != vk::FALSE)
}

/// Whether depth is clipped, and whether it is clamped.
pub fn clips_and_clamps(state: &State) -> (bool, bool) {
    let clamps = state.rasterization.depth_clamp_enable != vk::FALSE;
    (state.depth_clip.unwrap_or(!clamps), clamps)
}

/// Whether some draw with this state may have a depth bias.
pub fn may_bias(state: &State) -> bool {
    let it = &state.rasterization;
    (state.is_dynamic(DynamicState::DEPTH_BIAS_ENABLE) || it.depth_bias_enable != vk::FALSE)
        && (state.is_dynamic(DynamicState::DEPTH_BIAS)
            || it.depth_bias_constant_factor != 0.0
            || it.depth_bias_slope_factor != 0.0)
}

/// The least and the greatest depth of a viewport.
pub fn depths(viewport: &vk::Viewport) -> [f32; 2] {
    [viewport.min_depth.min(viewport.max_depth), viewport.min_depth.max(viewport.max_depth)]
}
