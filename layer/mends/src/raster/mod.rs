//! What the mends share that do the rasterizer's work in shaders.

pub mod clipper;
pub mod pass_through;
mod room;

use vkmend::clipper::Limits;
use vkmend::raster::{Fragments, Shader, empty_fragment_shader};
use vkmend::{Entry, Stage};
use vkmend_policy::{Driver, Extension, Feature, Property};
use vkmend_runtime::attachments::Place;
use vkmend_runtime::vk::{self, DynamicState, ShaderStageFlags as Stages};
use vkmend_runtime::{Editor, Failure, Request, Services, State};

/// In the order in which they run.
pub const STAGES: [(Stages, Stage); 5] = [
    (Stages::VERTEX, Stage::Vertex),
    (Stages::TESSELLATION_CONTROL, Stage::TessellationControl),
    (Stages::TESSELLATION_EVALUATION, Stage::TessellationEvaluation),
    (Stages::GEOMETRY, Stage::Geometry),
    (Stages::FRAGMENT, Stage::Fragment),
];

const SAMPLE_SHADING: Feature = Feature::sampleRateShading;
const FEEDBACK: Extension = Extension::VK_EXT_transform_feedback;
const GEOMETRY: Feature = Feature::geometryShader;
const MULTIVIEW_GEOMETRY: Feature = Feature::multiviewGeometryShader;

/// Hides the ways of drawing whose stages cannot be rewritten together.
pub fn hide_other_stages(shown: &mut Driver) {
    for name in [Extension::VK_EXT_mesh_shader, Extension::VK_NV_mesh_shader] {
        shown.hide_extension(name);
    }
}

/// Hides the dynamic state that a geometry shader of the layer's would have to be compiled for.
pub fn hide_other_primitives(shown: &mut Driver) {
    shown.features.remove(&Feature::extendedDynamicState3ProvokingVertexMode);
    shown
        .properties
        .entry(Property::dynamicPrimitiveTopologyUnrestricted)
        .and_modify(|value| *value = 0);
}

/// Whether shaders can tell samples apart, without which they cannot stand in for the rasterizer.
pub fn can_serve(driver: &Driver) -> bool {
    driver.has(SAMPLE_SHADING)
}

/// Hides what would change how a position becomes a depth.
pub fn hide_other_depths(shown: &mut Driver) {
    for name in [
        Extension::VK_EXT_depth_clamp_control,
        Extension::VK_EXT_depth_clip_control,
        Extension::VK_EXT_depth_range_unrestricted,
    ] {
        shown.hide_extension(name);
    }
    shown.features.remove(&Feature::extendedDynamicState3DepthClampEnable);
    shown.features.remove(&Feature::extendedDynamicState3DepthClipEnable);
    shown.features.remove(&Feature::extendedDynamicState3DepthClipNegativeOneToOne);
}

/// What a driver leaves to shaders.
#[derive(Clone, Copy)]
pub struct Rasterizer {
    limits: vk::PhysicalDeviceLimits,
    has_feedback: bool,
    has_geometry: bool,
    has_multiview_geometry: bool,
}

impl Rasterizer {
    pub fn new(driver: &Driver) -> Self {
        Self {
            limits: driver.limits,
            has_feedback: driver.has(FEEDBACK),
            has_geometry: driver.has(GEOMETRY),
            has_multiview_geometry: driver.has(MULTIVIEW_GEOMETRY),
        }
    }

    pub fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.limits
    }

    /// What a mend needs whose geometry shader emits other primitives than the application's: on
    /// one device, or with no `request` on any.
    pub fn services_to_replace_primitives(&self, request: Option<&Request>) -> Services {
        let captures = request.map_or(self.has_feedback, |it| it.extensions.contains(&FEEDBACK));
        if captures { Services::CAPTURES } else { Services::DESCRIPTORS }
    }

    pub fn geometry_limits(&self) -> Limits {
        Limits {
            vertices: self.limits.max_geometry_output_vertices,
            components: self.limits.max_geometry_total_output_components,
            invocations: self.limits.max_geometry_shader_invocations,
        }
    }

    /// Enables what the rewritten shaders need.
    pub fn enable(&self, request: &mut Request) {
        request.features.insert(SAMPLE_SHADING);
        self.enable_geometry(request);
    }

    /// Enables what a geometry shader of the layer's needs.
    pub fn enable_geometry(&self, Request { features, .. }: &mut Request) {
        features.extend(self.has_geometry.then_some(GEOMETRY));
        if self.has_multiview_geometry && features.contains(&Feature::multiview) {
            features.insert(MULTIVIEW_GEOMETRY);
        }
    }

    pub fn can_add_geometry_shader(&self, pipeline: &Editor) -> bool {
        self.has_geometry && (pipeline.formats().view_mask == 0 || self.has_multiview_geometry)
    }

    /// The most samples that a fragment may have.
    fn samples(&self, state: &State) -> u32 {
        let it = &self.limits;
        let samples = match state.is_dynamic(DynamicState::RASTERIZATION_SAMPLES_EXT) {
            false => state.multisample.rasterization_samples(),
            true => {
                it.framebuffer_color_sample_counts
                    | it.framebuffer_depth_sample_counts
                    | it.framebuffer_no_attachments_sample_counts
            }
        };
        1 << samples.as_raw().max(1).ilog2()
    }

    /// Whether the fragment shader asks for early tests, and late ones would give another result.
    pub fn needs_early_tests(&self, pipeline: &Editor) -> Result<bool, Failure> {
        let needs = |it: &Shader| it.needs_early_tests(self.fragments(pipeline));
        ask_if(pipeline, Stages::FRAGMENT, vkmend::raster::may_test_early, needs)
    }

    /// Each sample has a depth of its own, and one invocation can write only one.
    pub fn shade_each_sample(&self, pipeline: &mut Editor) {
        if self.samples(pipeline.state()) > 1 {
            let state = &mut pipeline.state_mut().multisample;
            (state.sample_shading_enable, state.min_sample_shading) = (true, 1.0);
        }
    }

    /// What a pipeline does with its fragments.
    pub fn fragments(&self, pipeline: &Editor) -> Fragments {
        let state = pipeline.state();
        let may = |dynamic, fixed| state.is_dynamic(dynamic) || fixed;
        let (tests, has) = (&state.depth_stencil, |place| pipeline.formats().has(place));
        Fragments {
            samples: self.samples(state),
            depth_test: tests_depth(pipeline),
            other_tests: has(Place::Stencil)
                && may(DynamicState::STENCIL_TEST_ENABLE, tests.stencil_test_enable)
                || has(Place::Depth)
                    && may(DynamicState::DEPTH_BOUNDS_TEST_ENABLE, tests.depth_bounds_test_enable),
            alpha_to_coverage: may(
                DynamicState::ALPHA_TO_COVERAGE_ENABLE_EXT,
                state.multisample.alpha_to_coverage_enable,
            ),
        }
    }
}

/// Gives a pipeline without a fragment shader an empty one.
pub fn ensure_fragment_shader(pipeline: &mut Editor) {
    if pipeline.stage(Stages::FRAGMENT).is_none() {
        pipeline.add_stage(Stages::FRAGMENT, empty_fragment_shader());
        for attachment in &mut pipeline.state_mut().blend_attachments {
            attachment.color_write_mask = vk::ColorComponentFlags::empty();
        }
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

pub fn constants(pipeline: &Editor, kind: Stages) -> Vec<[u32; 2]> {
    pipeline.stage(kind).map(|stage| stage.constants()).unwrap_or_default()
}

/// A stage as the pipeline specializes it.
fn read<'p>(pipeline: &'p Editor, kind: Stages) -> Result<Option<Shader<'p>>, Failure> {
    let read = |(stage, entry): (&'p vkmend_runtime::Stage, Entry)| {
        Shader::specialized(stage.words(), &entry, &stage.constants())
            .map_err(|error| Failure::in_stage(entry.stage, error))
    };
    pipeline.stage(kind).zip(entry(pipeline, kind)).map(read).transpose()
}

/// Asks about a stage as the pipeline specializes it. One that is missing gives the default.
pub fn ask<T: Default>(
    pipeline: &Editor,
    kind: Stages,
    question: impl FnOnce(&Shader) -> vkmend::Result<T>,
) -> Result<T, Failure> {
    match read(pipeline, kind)?.zip(entry(pipeline, kind)) {
        Some((shader, entry)) => {
            question(&shader).map_err(|error| Failure::in_stage(entry.stage, error))
        }
        None => Ok(T::default()),
    }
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

/// Whether the fragment shader writes a depth that replaces the rasterizer's.
pub fn replaces_depth(pipeline: &Editor) -> Result<bool, Failure> {
    ask_if(pipeline, Stages::FRAGMENT, vkmend::raster::may_replace_depth, |it| it.replaces_depth())
}

/// How many viewports a shader must be told of, given whether it `chooses` among them.
pub fn viewports(pipeline: &Editor, chooses: bool) -> u32 {
    /// The most that any driver or mend offers.
    const MOST: u32 = 16;
    match (chooses, pipeline.state()) {
        (false, _) => 1,
        (true, state) if state.is_dynamic(DynamicState::VIEWPORT_WITH_COUNT) => MOST,
        (true, state) => state.viewport.viewport_count.max(1),
    }
}

/// Whether a fragment's depth may matter.
pub fn tests_depth(pipeline: &Editor) -> bool {
    let state = pipeline.state();
    pipeline.formats().has(Place::Depth)
        && (state.is_dynamic(DynamicState::DEPTH_TEST_ENABLE)
            || state.depth_stencil.depth_test_enable)
}

/// Whether depth is clipped, and whether it is clamped.
pub fn clips_and_clamps(state: &State) -> (bool, bool) {
    let clamps = state.rasterization.depth_clamp_enable;
    (state.depth_clip.unwrap_or(!clamps), clamps)
}

/// Whether some draw with this state may have a depth bias.
pub fn may_bias(state: &State) -> bool {
    let it = &state.rasterization;
    (state.is_dynamic(DynamicState::DEPTH_BIAS_ENABLE) || it.depth_bias_enable)
        && (state.is_dynamic(DynamicState::DEPTH_BIAS)
            || it.depth_bias_constant_factor != 0.0
            || it.depth_bias_slope_factor != 0.0)
}

/// The least and the greatest depth of a viewport.
pub fn depths(viewport: &vk::Viewport) -> [f32; 2] {
    [viewport.min_depth.min(viewport.max_depth), viewport.min_depth.max(viewport.max_depth)]
}
