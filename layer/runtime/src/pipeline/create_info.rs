//! A graphics pipeline's create info, copied so that it can be built later, and merged with those
//! of its libraries.
//!
//! Vulkan lets every pointer to unused state dangle, so the work is in knowing which to follow.

use std::fmt::Display;
use std::ptr::null;
use std::sync::Arc;

use super::Pipelines;
use super::editor::Stage;

use super::stages::{self, Parts};
use crate::ffi::deep_copy::{Copier, Sealed, Unlinked};
use crate::ffi::{Arena, VkResult, chain, raw};
use crate::gpu::Gpu;
use crate::objects::attachments::Formats;
use crate::objects::caches::Cache;
use crate::objects::layouts::Layout;
use crate::objects::render_passes::RenderPass;
use crate::vk::{
    self, DynamicState as State, PipelineCreateFlags2KHR as Flags, StructureType as Tag,
};

/// The pointers in it lead into its arenas.
#[derive(Clone, Default)]
pub struct CreateInfo {
    arenas: Vec<Arc<Sealed<()>>>,
    pub flags: Flags,
    /// The flags came in a structure of their own.
    pub has_flags2: bool,
    /// Its own, then its libraries'.
    pub stages: Vec<(Stage, vk::PipelineShaderStageCreateInfo<'static>)>,
    pub vertex_input: Option<vk::PipelineVertexInputStateCreateInfo<'static>>,
    pub input_assembly: Option<vk::PipelineInputAssemblyStateCreateInfo<'static>>,
    pub tessellation: Option<vk::PipelineTessellationStateCreateInfo<'static>>,
    pub viewport: Option<vk::PipelineViewportStateCreateInfo<'static>>,
    pub rasterization: Option<vk::PipelineRasterizationStateCreateInfo<'static>>,
    pub multisample: Option<vk::PipelineMultisampleStateCreateInfo<'static>>,
    pub depth_stencil: Option<vk::PipelineDepthStencilStateCreateInfo<'static>>,
    pub color_blend: Option<vk::PipelineColorBlendStateCreateInfo<'static>>,
    pub dynamic: Vec<State>,
    pub chain: Vec<Unlinked>,
    pub layout: Option<Arc<Layout>>,
    /// That of the call that made it.
    pub cache: Option<Arc<Cache>>,
    /// With the subpass's number; `None` for dynamic rendering.
    pub render_pass: Option<(Arc<RenderPass>, u32)>,
    pub formats: Formats,
    /// A structure that could not be copied whole.
    pub unknown: Option<Tag>,
}

// SAFETY: `chain` and the states point into `arenas`, which are never written again.
unsafe impl Send for CreateInfo {}
// SAFETY: nothing writes through those pointers.
unsafe impl Sync for CreateInfo {}

/// What `CreateInfo` has fields for, or what concerns one call only.
const NOT_CHAINED: &[Tag] = &[
    Tag::GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT,
    Tag::PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR,
    Tag::PIPELINE_CREATION_FEEDBACK_CREATE_INFO,
    Tag::PIPELINE_LIBRARY_CREATE_INFO_KHR,
    Tag::PIPELINE_RENDERING_CREATE_INFO,
];

impl CreateInfo {
    pub unsafe fn new(
        pipelines: &Pipelines,
        info: &vk::GraphicsPipelineCreateInfo<'static>,
        libraries: &[&Self],
    ) -> VkResult<Self> {
        let arena = Arena::default();
        // SAFETY: `info` is a valid create info, whose `pDynamicState` counts only if it gives state.
        unsafe {
            let parts = stages::parts(info);
            let dynamic = if parts.is_empty() { None } else { info.p_dynamic_state.as_ref() };
            let dynamic = dynamic
                .map_or(&[][..], |it| raw::slice(it.p_dynamic_states, it.dynamic_state_count));
            let mut merged = Self {
                flags: stages::flags(info),
                has_flags2: chain::find::<vk::PipelineCreateFlags2CreateInfoKHR>(info.p_next)
                    .is_some(),
                dynamic: dynamic
                    .iter()
                    .copied()
                    .filter(|&state| parts.intersects(parts_of(state)))
                    .collect(),
                layout: pipelines.objects.layouts.get(info.layout),
                ..Self::default()
            };
            let mut copier = Copier { arena: &arena, dynamic, unknown: None };
            merged.chain = copier.unlinked(info.p_next, NOT_CHAINED)?;
            for stage in stages::graphics_stages(info) {
                merged.stages.push(copy_stage(pipelines, &mut copier, stage)?);
            }
            merged.copy_state(pipelines, &mut copier, info, parts, libraries)?;
            merged.unknown = copier.unknown;
            merged.arenas.push(Arc::new(Sealed::new((), arena)));
            libraries.iter().for_each(|library| merged.add(library));
            if let Some((pass, index)) = &merged.render_pass {
                merged.formats = pass.formats.get(*index as usize).cloned().unwrap_or_default();
            } else {
                let fixed = !merged.dynamic.contains(&State::RASTERIZATION_SAMPLES_EXT);
                let samples =
                    merged.multisample.filter(|_| fixed).map(|it| it.rasterization_samples);
                merged.formats = merged.formats.with_samples(samples.unwrap_or_default());
            }
            Ok(merged)
        }
    }

    unsafe fn copy_state(
        &mut self,
        pipelines: &Pipelines,
        copier: &mut Copier,
        info: &vk::GraphicsPipelineCreateInfo<'static>,
        parts: Parts,
        libraries: &[&Self],
    ) -> VkResult<()> {
        /// Copies one structure of state and its chain, if it is used.
        macro_rules! copy {
            ($field:ident = $pointer:ident if $used:expr) => {{
                self.$field = if $used { info.$pointer.as_ref().copied() } else { None };
                if let Some(state) = &mut self.$field {
                    state.p_next = copier.chain(state.p_next, &[])?;
                }
                self.$field.as_mut()
            }};
        }
        let (arena, dynamic) = (copier.arena, copier.dynamic);
        let is_static = |states: &[State]| !states.iter().any(|state| dynamic.contains(state));
        let pre_rasterization = parts.contains(Parts::PRE_RASTERIZATION_SHADERS);

        // SAFETY: each pointer is followed only where the specification says that it is used.
        unsafe {
            copy!(rasterization = p_rasterization_state if pre_rasterization);
            let all = || libraries.iter().copied().chain([&*self]);
            let rasterizes = !all().any(Self::discards);
            let vertices = parts.contains(Parts::VERTEX_INPUT_INTERFACE)
                && !all().any(|it| it.has_stage(vk::ShaderStageFlags::MESH_EXT));
            let tessellates = self.has_stage(vk::ShaderStageFlags::TESSELLATION_CONTROL);
            let shades = rasterizes && parts.contains(Parts::FRAGMENT_SHADER);
            let outputs = rasterizes && parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE);

            if pre_rasterization || shades || outputs {
                self.render_pass = pipelines
                    .objects
                    .render_passes
                    .get(info.render_pass)
                    .map(|it| (it, info.subpass));
                let rendering = chain::find::<vk::PipelineRenderingCreateInfo>(info.p_next);
                if let Some(rendering) = rendering.filter(|_| self.render_pass.is_none()) {
                    self.formats.view_mask =
                        if pre_rasterization || shades { rendering.view_mask } else { 0 };
                    if outputs {
                        let colors = raw::slice(
                            rendering.p_color_attachment_formats,
                            rendering.color_attachment_count,
                        );
                        self.formats.colors = colors.to_vec();
                        self.formats.depth = rendering.depth_attachment_format;
                        self.formats.stencil = rendering.stencil_attachment_format;
                    }
                }
            }
            let defined = |&format: &vk::Format| format != vk::Format::UNDEFINED;
            let subpass =
                self.render_pass.as_ref().and_then(|(pass, at)| pass.formats.get(*at as usize));
            let formats = subpass.unwrap_or(&self.formats);
            let has_color = formats.colors.iter().any(defined);
            // A library with no output state cannot know, and must give depth and stencil state.
            let has_depth_stencil = (subpass.is_none() && !outputs)
                || [formats.depth, formats.stencil].iter().any(defined);

            copy!(input_assembly = p_input_assembly_state if vertices);
            copy!(tessellation = p_tessellation_state if tessellates);
            copy!(depth_stencil = p_depth_stencil_state if shades && has_depth_stencil);
            let fixed_input = vertices && is_static(&[State::VERTEX_INPUT_EXT]);
            if let Some(it) = copy!(vertex_input = p_vertex_input_state if fixed_input) {
                it.p_vertex_binding_descriptions = arena
                    .copy(it.p_vertex_binding_descriptions, it.vertex_binding_description_count);
                it.p_vertex_attribute_descriptions = arena.copy(
                    it.p_vertex_attribute_descriptions,
                    it.vertex_attribute_description_count,
                );
            }
            if let Some(it) = copy!(viewport = p_viewport_state if pre_rasterization && rasterizes)
            {
                let count =
                    |count: u32, states: [State; 2]| if is_static(&states) { count } else { 0 };
                it.p_viewports = arena.copy(
                    it.p_viewports,
                    count(it.viewport_count, [State::VIEWPORT, State::VIEWPORT_WITH_COUNT]),
                );
                it.p_scissors = arena.copy(
                    it.p_scissors,
                    count(it.scissor_count, [State::SCISSOR, State::SCISSOR_WITH_COUNT]),
                );
            }
            if let Some(it) = copy!(multisample = p_multisample_state if shades || outputs) {
                let words = it.rasterization_samples.as_raw().div_ceil(32).max(1);
                it.p_sample_mask = if is_static(&[State::SAMPLE_MASK_EXT]) {
                    arena.copy(it.p_sample_mask, words)
                } else {
                    null()
                };
            }
            if let Some(it) = copy!(color_blend = p_color_blend_state if outputs && has_color) {
                let each = [
                    State::COLOR_BLEND_ENABLE_EXT,
                    State::COLOR_BLEND_EQUATION_EXT,
                    State::COLOR_WRITE_MASK_EXT,
                ];
                if !each.iter().any(|&state| is_static(&[state])) {
                    it.attachment_count = 0;
                }
                it.p_attachments = arena.copy(it.p_attachments, it.attachment_count);
            }
        }
        Ok(())
    }

    /// Each subset of state comes from one library, so there is nothing to choose between.
    fn add(&mut self, library: &Self) {
        macro_rules! fill {
            ($($field:ident)*)
                => { $(self.$field = self.$field.take().or_else(|| library.$field.clone());)* };
        }
        fill!(vertex_input input_assembly tessellation viewport rasterization multisample);
        fill!(depth_stencil color_blend layout render_pass unknown);
        self.arenas.extend_from_slice(&library.arenas);
        self.stages.extend_from_slice(&library.stages);
        let of_one_call =
            Flags::LIBRARY | Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED | Flags::DISABLE_OPTIMIZATION;
        self.flags |= library.flags & !of_one_call;
        self.has_flags2 |= library.has_flags2;
        for state in &library.dynamic {
            if !self.dynamic.contains(state) {
                self.dynamic.push(*state);
            }
        }
        for &structure in &library.chain {
            if self.chain.iter().all(|&own| own.tag != structure.tag) {
                self.chain.push(structure);
            }
        }
        let view_mask = self.formats.view_mask | library.formats.view_mask;
        let Formats { colors, depth, stencil, .. } = &library.formats;
        if !colors.is_empty() || [*depth, *stencil] != [vk::Format::UNDEFINED; 2] {
            self.formats = library.formats.clone();
        }
        self.formats.view_mask = view_mask;
    }

    pub fn discards(&self) -> bool {
        self.rasterization.is_some_and(|state| state.rasterizer_discard_enable != 0)
            && !self.dynamic.contains(&State::RASTERIZER_DISCARD_ENABLE)
    }

    fn has_stage(&self, kind: vk::ShaderStageFlags) -> bool {
        self.stages.iter().any(|(stage, _)| stage.kind == kind)
    }

    /// Fails rather than build from a copy that may point at memory that the application has freed.
    pub fn check_whole(&self, gpu: &Gpu, pipeline: &dyn Display) -> VkResult<()> {
        let Some(tag) = self.unknown.map(Tag::as_raw) else { return Ok(()) };
        Err(gpu.lose(
            pipeline,
            &format!("it must be built again, but has a structure of the unknown type {tag}"),
        ))
    }
}

unsafe fn copy_stage(
    pipelines: &Pipelines,
    copier: &mut Copier,
    info: &vk::PipelineShaderStageCreateInfo<'static>,
) -> VkResult<(Stage, vk::PipelineShaderStageCreateInfo<'static>)> {
    const OF_THE_MODULE: &[Tag] = &[
        Tag::DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
        Tag::SHADER_MODULE_CREATE_INFO,
        Tag::SHADER_MODULE_VALIDATION_CACHE_CREATE_INFO_EXT,
    ];
    let (arena, mut copy) = (copier.arena, *info);
    // SAFETY: `info` has a valid chain and a terminated name, and its specialization has the map
    // entries and the bytes that it counts.
    unsafe {
        // A mend cannot see the code behind an identifier. Whoever uses one is ready for this.
        let stage = pipelines.read_stage(info).ok_or(vk::Result::PIPELINE_COMPILE_REQUIRED)?;
        copy.p_name = arena.string(info.p_name);
        copy.p_next = copier.chain(info.p_next, OF_THE_MODULE)?;
        if let Some(&given) = info.p_specialization_info.as_ref() {
            let constants = arena.keep(given);
            constants.p_map_entries = arena.copy(given.p_map_entries, given.map_entry_count);
            constants.p_data = arena.bytes(given.p_data, given.data_size);
            copy.p_specialization_info = constants;
        }
        Ok((stage, copy))
    }
}

/// The subsets of a pipeline that a dynamic state belongs to. A library's list may name others'
/// states, and those are ignored.
fn parts_of(state: State) -> Parts {
    match state {
        State::PRIMITIVE_TOPOLOGY
        | State::PRIMITIVE_RESTART_ENABLE
        | State::VERTEX_INPUT_BINDING_STRIDE
        | State::VERTEX_INPUT_EXT => Parts::VERTEX_INPUT_INTERFACE,
        State::DEPTH_BOUNDS
        | State::DEPTH_BOUNDS_TEST_ENABLE
        | State::DEPTH_COMPARE_OP
        | State::DEPTH_TEST_ENABLE
        | State::DEPTH_WRITE_ENABLE
        | State::STENCIL_COMPARE_MASK
        | State::STENCIL_OP
        | State::STENCIL_REFERENCE
        | State::STENCIL_TEST_ENABLE
        | State::STENCIL_WRITE_MASK
        | State::REPRESENTATIVE_FRAGMENT_TEST_ENABLE_NV => Parts::FRAGMENT_SHADER,
        State::BLEND_CONSTANTS
        | State::COLOR_BLEND_ADVANCED_EXT
        | State::COLOR_BLEND_ENABLE_EXT
        | State::COLOR_BLEND_EQUATION_EXT
        | State::COLOR_WRITE_ENABLE_EXT
        | State::COLOR_WRITE_MASK_EXT
        | State::LOGIC_OP_ENABLE_EXT
        | State::LOGIC_OP_EXT => Parts::FRAGMENT_OUTPUT_INTERFACE,
        State::ALPHA_TO_COVERAGE_ENABLE_EXT
        | State::ALPHA_TO_ONE_ENABLE_EXT
        | State::ATTACHMENT_FEEDBACK_LOOP_ENABLE_EXT
        | State::COVERAGE_MODULATION_MODE_NV
        | State::COVERAGE_MODULATION_TABLE_ENABLE_NV
        | State::COVERAGE_MODULATION_TABLE_NV
        | State::COVERAGE_REDUCTION_MODE_NV
        | State::COVERAGE_TO_COLOR_ENABLE_NV
        | State::COVERAGE_TO_COLOR_LOCATION_NV
        | State::RASTERIZATION_SAMPLES_EXT
        | State::SAMPLE_LOCATIONS_ENABLE_EXT
        | State::SAMPLE_LOCATIONS_EXT
        | State::SAMPLE_MASK_EXT => Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE,
        State::FRAGMENT_SHADING_RATE_KHR => {
            Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER
        }
        _ => Parts::PRE_RASTERIZATION_SHADERS,
    }
}
