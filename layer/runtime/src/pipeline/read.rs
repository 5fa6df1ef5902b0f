//! From a `VkGraphicsPipelineCreateInfo` to its [`Description`].
//!
//! Vulkan lets every pointer to unused state dangle, so the work is in knowing which to follow.

use std::ffi::c_void;
use std::sync::Arc;

use vkmend_vk::deep_copy::{Copier, Sealed};
use vkmend_vk::raw::slice;
use vkmend_vk::{Arena, VkResult, chain};

use super::Pipelines;
use super::description::{Chain, Description, GivenState};
use super::dynamic::DynamicStates;
use super::stages::{self, Parts};
use super::state::{State, VertexBinding};
use crate::vk::{self, DynamicState as Dynamic, ShaderStageFlags as Stages, StructureType as Tag};

/// What a description has fields for, or what concerns one call only.
const NOT_OPAQUE: &[Tag] = &[
    Tag::DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
    Tag::GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT,
    Tag::PIPELINE_COLOR_WRITE_CREATE_INFO_EXT,
    Tag::PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR,
    Tag::PIPELINE_CREATION_FEEDBACK_CREATE_INFO,
    Tag::PIPELINE_LIBRARY_CREATE_INFO_KHR,
    Tag::PIPELINE_RASTERIZATION_DEPTH_CLIP_STATE_CREATE_INFO_EXT,
    Tag::PIPELINE_RASTERIZATION_STATE_STREAM_CREATE_INFO_EXT,
    Tag::PIPELINE_RENDERING_CREATE_INFO,
    Tag::PIPELINE_VERTEX_INPUT_DIVISOR_STATE_CREATE_INFO_KHR,
    Tag::SHADER_MODULE_CREATE_INFO,
    Tag::SHADER_MODULE_VALIDATION_CACHE_CREATE_INFO_EXT,
];

impl Pipelines {
    pub(super) unsafe fn describe(
        &self,
        info: &vk::GraphicsPipelineCreateInfo,
        libraries: &[&Description],
    ) -> VkResult<Description> {
        // SAFETY: `info` is a valid create info, whose `pDynamicState` counts only if it gives state.
        let mut all = unsafe {
            let parts = stages::parts(info);
            let dynamic = if parts.is_empty() { None } else { info.p_dynamic_state.as_ref() };
            let dynamic =
                dynamic.map_or(&[][..], |it| slice(it.p_dynamic_states, it.dynamic_state_count));
            let own = dynamic.iter().copied().filter(|&it| parts.intersects(parts_of(it)));
            let state = State {
                dynamic: own.clone().map(DynamicStates::from).collect(),
                ..State::default()
            };
            let other_dynamic = own.filter(|&it| DynamicStates::from(it).is_empty()).collect();
            let reader = Reader { dynamic, state, unknown: None };
            Description { other_dynamic, ..reader.read(self, info, parts, libraries)? }
        };
        libraries.iter().for_each(|library| all.link(library));
        let state = Arc::make_mut(&mut all.state);
        all.formats = match &all.render_pass {
            Some((pass, index)) => pass.formats.get(*index as usize).cloned().unwrap_or_default(),
            None if state.is_dynamic(Dynamic::RASTERIZATION_SAMPLES_EXT) => {
                all.formats.with_samples(Default::default())
            }
            None => all.formats.with_samples(state.multisample.rasterization_samples),
        };
        let first = state.blend_attachments.first().copied().unwrap_or_default();
        state.blend_attachments.resize(all.formats.colors.len(), first);
        Ok(all)
    }
}

struct Reader<'a> {
    /// All that the create info names. The arrays of such state are ignored.
    dynamic: &'a [Dynamic],
    state: State,
    unknown: Option<Tag>,
}

impl Reader<'_> {
    unsafe fn read(
        mut self,
        pipelines: &Pipelines,
        info: &vk::GraphicsPipelineCreateInfo,
        parts: Parts,
        libraries: &[&Description],
    ) -> VkResult<Description> {
        let (mut own, mut given) = (Description::default(), GivenState::default());
        /// Reads one structure of state and copies its chain, if it is used.
        macro_rules! read {
            ($($name:ident = $pointer:ident if $used:expr => $read:expr;)*) => {$(
                if $used && let Some(structure) = info.$pointer.as_ref() {
                    given.$name = Some(self.copy(structure.p_next)?);
                    $read(&mut self, structure);
                }
            )*};
        }
        let pre_rasterization = parts.contains(Parts::PRE_RASTERIZATION_SHADERS);
        // SAFETY: each pointer of `info` is followed only where the specification says that it is used.
        unsafe {
            own.flags = stages::flags(info);
            own.has_flags2 =
                chain::find::<vk::PipelineCreateFlags2CreateInfoKHR>(info.p_next).is_some();
            own.names_baked_state = pipelines.baked.intersects(DynamicStates::of(self.dynamic));
            own.layout = pipelines.objects.layouts.get(info.layout);
            own.chain = self.copy(info.p_next)?;
            for info in stages::graphics_stages(info) {
                // A mend cannot see the code behind an identifier. Whoever uses one is ready for this.
                let mut stage =
                    pipelines.read_stage(info).ok_or(vk::Result::PIPELINE_COMPILE_REQUIRED)?;
                stage.chain = self.copy(info.p_next)?;
                own.stages.push(stage);
            }
            read!(rasterization = p_rasterization_state if pre_rasterization => Self::rasterization;);

            let has = |it: &Description, kind| it.stages.iter().any(|it| it.kind == kind);
            let rasterizes =
                !self.state.discards() && !libraries.iter().any(|it| it.state.discards());
            let vertices = parts.contains(Parts::VERTEX_INPUT_INTERFACE)
                && !libraries.iter().chain([&&own]).any(|it| has(it, Stages::MESH_EXT));
            let tessellates = has(&own, Stages::TESSELLATION_CONTROL);
            let shades = rasterizes && parts.contains(Parts::FRAGMENT_SHADER);
            let outputs = rasterizes && parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE);

            if pre_rasterization || shades || outputs {
                let pass = pipelines.objects.render_passes.get(info.render_pass);
                own.render_pass = pass.map(|it| (it, info.subpass));
                let rendering = chain::find::<vk::PipelineRenderingCreateInfo>(info.p_next);
                if let Some(it) = rendering.filter(|_| own.render_pass.is_none()) {
                    let formats = &mut own.formats;
                    formats.view_mask = if pre_rasterization || shades { it.view_mask } else { 0 };
                    if outputs {
                        formats.colors =
                            slice(it.p_color_attachment_formats, it.color_attachment_count).into();
                        formats.depth = it.depth_attachment_format;
                        formats.stencil = it.stencil_attachment_format;
                    }
                }
            }
            let defined = |&format: &vk::Format| format != vk::Format::UNDEFINED;
            let subpass =
                own.render_pass.as_ref().and_then(|(pass, at)| pass.formats.get(*at as usize));
            let formats = subpass.unwrap_or(&own.formats);
            let has_color = formats.colors.iter().any(defined);
            // A library with no output state cannot know, and must give depth and stencil state.
            let has_depth_stencil = (subpass.is_none() && !outputs)
                || [formats.depth, formats.stencil].iter().any(defined);

            read! {
                vertex_input = p_vertex_input_state
                    if vertices && self.is_static(Dynamic::VERTEX_INPUT_EXT) => Self::vertex_input;
                assembly = p_input_assembly_state if vertices
                    => |it: &mut Self, given| it.state.assembly = From::from(given);
                tessellation = p_tessellation_state if tessellates
                    => |it: &mut Self, given| it.state.tessellation = From::from(given);
                viewport = p_viewport_state if pre_rasterization && rasterizes => Self::viewport;
                multisample = p_multisample_state if shades || outputs => Self::multisample;
                depth_stencil = p_depth_stencil_state if shades && has_depth_stencil
                    => |it: &mut Self, given| it.state.depth_stencil = From::from(given);
                blend = p_color_blend_state if outputs && has_color => Self::blend;
            }
        }
        Ok(Description { state: Arc::new(self.state), given, unknown: self.unknown, ..own })
    }

    fn is_static(&self, state: Dynamic) -> bool {
        !self.dynamic.contains(&state)
    }

    unsafe fn copy(&mut self, head: *const c_void) -> VkResult<Chain> {
        let arena = Arena::default();
        let mut copier = Copier { arena: &arena, dynamic: self.dynamic, unknown: self.unknown };
        // SAFETY: `head` leads through valid structures.
        let structures = unsafe { copier.unlinked(head, NOT_OPAQUE) }?;
        self.unknown = copier.unknown;
        // SAFETY: `structures` point into `arena`, or they are `unknown` and not used past this call.
        let sealed = (!structures.is_empty()).then(|| unsafe { Sealed::new(structures, arena) });
        Ok(Chain(sealed.map(Arc::new).into_iter().collect()))
    }

    unsafe fn vertex_input(&mut self, it: &vk::PipelineVertexInputStateCreateInfo) {
        // SAFETY: `it` has a valid chain, and each array has the elements that are counted.
        let (divisors, bindings, attributes) = unsafe {
            (
                chain::find::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>(it.p_next)
                    .map_or(&[][..], |it| {
                        slice(it.p_vertex_binding_divisors, it.vertex_binding_divisor_count)
                    }),
                slice(it.p_vertex_binding_descriptions, it.vertex_binding_description_count),
                slice(it.p_vertex_attribute_descriptions, it.vertex_attribute_description_count),
            )
        };
        let binding = |&vk::VertexInputBindingDescription { binding, stride, input_rate }| {
            let divisor = divisors.iter().find(|it| it.binding == binding);
            let divisor = (input_rate == vk::VertexInputRate::INSTANCE)
                .then_some(divisor.map_or(1, |it| it.divisor));
            VertexBinding { binding, stride, divisor }
        };
        self.state.vertex_bindings = bindings.iter().map(binding).collect();
        self.state.names_divisors = !divisors.is_empty();
        self.state.vertex_attributes = attributes.into();
    }

    unsafe fn viewport(&mut self, it: &vk::PipelineViewportStateCreateInfo) {
        self.state.viewport = it.into();
        if !self.state.has_dynamic_viewports() {
            // SAFETY: `pViewports` is used, so it has `viewportCount` elements.
            self.state.viewports = unsafe { slice(it.p_viewports, it.viewport_count) }.into();
        }
        if !self.state.has_dynamic_scissors() {
            // SAFETY: `pScissors` is used, so it has `scissorCount` elements.
            self.state.scissors = unsafe { slice(it.p_scissors, it.scissor_count) }.into();
        }
    }

    unsafe fn rasterization(&mut self, it: &vk::PipelineRasterizationStateCreateInfo) {
        let (state, head) = (&mut self.state, it.p_next);
        // SAFETY: `head` leads through valid structures.
        let (clip, stream, lines, provoking) = unsafe {
            (
                chain::find::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>(head),
                chain::find::<vk::PipelineRasterizationStateStreamCreateInfoEXT>(head),
                chain::find::<vk::PipelineRasterizationLineStateCreateInfoKHR>(head),
                chain::find::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>(head),
            )
        };
        state.rasterization = it.into();
        state.depth_clip = clip.map(|it| it.depth_clip_enable != vk::FALSE);
        state.stream = stream.map(|it| it.rasterization_stream);
        state.stippled = lines.is_some_and(|it| it.stippled_line_enable != vk::FALSE);
        state.bresenham = lines.is_some_and(|it| {
            it.line_rasterization_mode == vk::LineRasterizationModeKHR::BRESENHAM
        });
        state.last_provokes = provoking
            .is_some_and(|it| it.provoking_vertex_mode == vk::ProvokingVertexModeEXT::LAST_VERTEX);
    }

    unsafe fn multisample(&mut self, it: &vk::PipelineMultisampleStateCreateInfo) {
        self.state.multisample = it.into();
        if self.is_static(Dynamic::SAMPLE_MASK_EXT) {
            let count = it.rasterization_samples.as_raw().div_ceil(32).max(1);
            // SAFETY: `pSampleMask` is null, or has a bit for each sample.
            let words = unsafe { slice(it.p_sample_mask, count) };
            self.state.sample_mask = words.first().map(|&low| [low, *words.get(1).unwrap_or(&!0)]);
        }
    }

    unsafe fn blend(&mut self, it: &vk::PipelineColorBlendStateCreateInfo) {
        self.state.blend = it.into();
        let of_attachments = [
            Dynamic::COLOR_BLEND_ENABLE_EXT,
            Dynamic::COLOR_BLEND_EQUATION_EXT,
            Dynamic::COLOR_WRITE_MASK_EXT,
        ];
        // SAFETY: `it` has a valid chain, and an array that is used has `attachmentCount` elements.
        unsafe {
            if of_attachments.into_iter().any(|state| self.is_static(state)) {
                let attachments = slice(it.p_attachments, it.attachment_count);
                self.state.blend_attachments = attachments.iter().map(From::from).collect();
            }
            let enables = chain::find::<vk::PipelineColorWriteCreateInfoEXT>(it.p_next);
            if let Some(it) = enables.filter(|_| self.is_static(Dynamic::COLOR_WRITE_ENABLE_EXT)) {
                let enables = slice(it.p_color_write_enables, it.attachment_count);
                self.state.color_write_enables =
                    enables.iter().map(|&it| it != vk::FALSE).collect();
            }
        }
    }
}

/// The subsets of a pipeline that a dynamic state belongs to. A library's list may name others'
/// states, and those are ignored.
fn parts_of(state: Dynamic) -> Parts {
    match state {
        Dynamic::PRIMITIVE_TOPOLOGY
        | Dynamic::PRIMITIVE_RESTART_ENABLE
        | Dynamic::VERTEX_INPUT_BINDING_STRIDE
        | Dynamic::VERTEX_INPUT_EXT => Parts::VERTEX_INPUT_INTERFACE,
        Dynamic::DEPTH_BOUNDS
        | Dynamic::DEPTH_BOUNDS_TEST_ENABLE
        | Dynamic::DEPTH_COMPARE_OP
        | Dynamic::DEPTH_TEST_ENABLE
        | Dynamic::DEPTH_WRITE_ENABLE
        | Dynamic::STENCIL_COMPARE_MASK
        | Dynamic::STENCIL_OP
        | Dynamic::STENCIL_REFERENCE
        | Dynamic::STENCIL_TEST_ENABLE
        | Dynamic::STENCIL_WRITE_MASK
        | Dynamic::REPRESENTATIVE_FRAGMENT_TEST_ENABLE_NV => Parts::FRAGMENT_SHADER,
        Dynamic::BLEND_CONSTANTS
        | Dynamic::COLOR_BLEND_ADVANCED_EXT
        | Dynamic::COLOR_BLEND_ENABLE_EXT
        | Dynamic::COLOR_BLEND_EQUATION_EXT
        | Dynamic::COLOR_WRITE_ENABLE_EXT
        | Dynamic::COLOR_WRITE_MASK_EXT
        | Dynamic::LOGIC_OP_ENABLE_EXT
        | Dynamic::LOGIC_OP_EXT => Parts::FRAGMENT_OUTPUT_INTERFACE,
        Dynamic::ALPHA_TO_COVERAGE_ENABLE_EXT
        | Dynamic::ALPHA_TO_ONE_ENABLE_EXT
        | Dynamic::ATTACHMENT_FEEDBACK_LOOP_ENABLE_EXT
        | Dynamic::COVERAGE_MODULATION_MODE_NV
        | Dynamic::COVERAGE_MODULATION_TABLE_ENABLE_NV
        | Dynamic::COVERAGE_MODULATION_TABLE_NV
        | Dynamic::COVERAGE_REDUCTION_MODE_NV
        | Dynamic::COVERAGE_TO_COLOR_ENABLE_NV
        | Dynamic::COVERAGE_TO_COLOR_LOCATION_NV
        | Dynamic::RASTERIZATION_SAMPLES_EXT
        | Dynamic::SAMPLE_LOCATIONS_ENABLE_EXT
        | Dynamic::SAMPLE_LOCATIONS_EXT
        | Dynamic::SAMPLE_MASK_EXT => Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE,
        Dynamic::FRAGMENT_SHADING_RATE_KHR => {
            Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER
        }
        _ => Parts::PRE_RASTERIZATION_SHADERS,
    }
}
