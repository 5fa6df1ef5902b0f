//! Refusing a graphics pipeline whose state uses what is hidden. The checks of single values also
//! serve the commands that set them.

use ash::{
    prelude::VkResult,
    vk::{
        self, DynamicState as D, FormatFeatureFlags2 as Bits,
        GraphicsPipelineLibraryFlagsEXT as Part, Handle,
    },
};
use vkmend_policy::registry::{self, FEATURES};

use super::{
    Known, Scope,
    chain::{array, get},
};
use crate::profile::Kind;

/// What it takes to make `state` dynamic.
fn for_dynamic(state: D) -> Option<&'static str> {
    Some(match state {
        _ if (D::CULL_MODE..=D::STENCIL_OP).contains(&state) => {
            "VK_VERSION_1_3|extendedDynamicState"
        }
        D::RASTERIZER_DISCARD_ENABLE | D::DEPTH_BIAS_ENABLE | D::PRIMITIVE_RESTART_ENABLE => {
            "VK_VERSION_1_3|extendedDynamicState2"
        }
        D::PATCH_CONTROL_POINTS_EXT => "extendedDynamicState2PatchControlPoints",
        D::LOGIC_OP_EXT => "extendedDynamicState2LogicOp",
        D::VERTEX_INPUT_EXT => "vertexInputDynamicState",
        D::COLOR_WRITE_ENABLE_EXT => "colorWriteEnable",
        // Each of the third extension's states has a feature of its name.
        _ => {
            let name =
                format!("extendedDynamicState3{state:?}").replace("_EXT", "").replace('_', "");
            let tag = vk::StructureType::PHYSICAL_DEVICE_EXTENDED_DYNAMIC_STATE_3_FEATURES_EXT;
            registry::block_of(FEATURES, tag)?
                .members
                .iter()
                .map(|it| it.name())
                .find(|it| it.eq_ignore_ascii_case(&name))?
        }
    })
}

impl Scope {
    pub(super) fn check_viewports(&self, first: u32, count: u32) -> VkResult<()> {
        self.need("multiViewport", first + count > 1, "a second viewport or scissor")?;
        self.within("maxViewports", first + count, "viewports")
    }

    pub(super) fn check_polygon_mode(&self, mode: vk::PolygonMode) -> VkResult<()> {
        self.need(
            "fillModeNonSolid",
            mode != vk::PolygonMode::FILL,
            format_args!("polygon mode {mode:?}"),
        )
    }

    pub(super) fn check_factors(&self, factors: [vk::BlendFactor; 4]) -> VkResult<()> {
        let second = factors.iter().any(|&factor| factor >= vk::BlendFactor::SRC1_COLOR);
        self.need("dualSrcBlend", second, "a second-source blend factor")
    }

    pub(super) fn check_divisor(&self, divisor: u32) -> VkResult<()> {
        self.need("vertexAttributeInstanceRateDivisor", divisor != 1, "a divisor")?;
        self.need("vertexAttributeInstanceRateZeroDivisor", divisor == 0, "a divisor of 0")?;
        self.within("maxVertexAttribDivisor", divisor, "as a divisor")
    }

    pub(super) fn check_attribute(
        &self,
        location: u32,
        binding: u32,
        format: vk::Format,
    ) -> VkResult<()> {
        self.within("maxVertexInputAttributes", location + 1, "attribute locations")?;
        self.within("maxVertexInputBindings", binding + 1, "vertex bindings")?;
        self.need_bits(format, Kind::Buffer, Bits::VERTEX_BUFFER)
    }

    /// Gives whether the pipeline has a divisor other than 1. State that the driver would ignore
    /// is not looked at, since its pointer may dangle.
    ///
    /// # Safety
    /// `info` is valid.
    pub(super) unsafe fn check_state(
        &self,
        info: &vk::GraphicsPipelineCreateInfo,
    ) -> VkResult<bool> {
        // SAFETY: as the caller promises. The specification's "Valid Combinations of Stages" and
        // its lists of each part's state say which pointers are then valid.
        unsafe {
            let dynamic = info.p_dynamic_state.as_ref();
            let dynamic =
                dynamic.map_or(&[][..], |it| array(it.p_dynamic_states, it.dynamic_state_count));
            for (state, names) in dynamic.iter().filter_map(|&it| Some((it, for_dynamic(it)?))) {
                self.need(names, true, format_args!("dynamic {state:?}"))?;
            }
            let libraries = get::<vk::PipelineLibraryCreateInfoKHR>(info.p_next);
            let libraries = libraries.map_or(&[][..], |it| array(it.p_libraries, it.library_count));
            let mut divides = libraries.iter().any(|&it| self.recall(it).is_some());
            let whole =
                libraries.is_empty() && !info.flags.contains(vk::PipelineCreateFlags::LIBRARY_KHR);
            let parts = get::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info.p_next);
            self.need(
                "graphicsPipelineLibrary",
                parts.is_some_and(|_| !whole),
                "a pipeline library",
            )?;
            let has = |part| parts.map_or(whole, |it| it.flags.contains(part));

            let (mut discards, mut mesh) = (false, false);
            if has(Part::PRE_RASTERIZATION_SHADERS) {
                let mut stages = array(info.p_stages, info.stage_count).iter();
                mesh = stages.any(|it| it.stage == vk::ShaderStageFlags::MESH_EXT);
                if let Some(state) = info.p_rasterization_state.as_ref() {
                    self.check_rasterization(state, dynamic)?;
                    discards = state.rasterizer_discard_enable != 0
                        && !dynamic.contains(&D::RASTERIZER_DISCARD_ENABLE);
                }
                if !discards && let Some(state) = info.p_viewport_state.as_ref() {
                    self.check_viewports(0, state.viewport_count.max(state.scissor_count))?;
                    let control =
                        get::<vk::PipelineViewportDepthClipControlCreateInfoEXT>(state.p_next);
                    self.need(
                        "depthClipControl",
                        control.is_some_and(|it| it.negative_one_to_one != 0),
                        "depth from -1",
                    )?;
                }
            }
            if has(Part::VERTEX_INPUT_INTERFACE)
                && !mesh
                && !dynamic.contains(&D::VERTEX_INPUT_EXT)
                && let Some(state) = info.p_vertex_input_state.as_ref()
            {
                divides |= self.check_vertex_input(state)?;
            }
            if has(Part::FRAGMENT_OUTPUT_INTERFACE) && !discards {
                self.check_output(info, dynamic)?;
                let multisample = info.p_multisample_state.as_ref();
                let locations = multisample
                    .and_then(|it| get::<vk::PipelineSampleLocationsStateCreateInfoEXT>(it.p_next));
                let is_missing = locations.map(|it| it.sample_locations_info).is_some_and(|it| {
                    it.sample_locations_count > 0 && it.p_sample_locations.is_null()
                });
                self.forbid_if(is_missing, "a count of sample locations with no array")?;
            }
            Ok(divides)
        }
    }

    /// # Safety
    /// `state` is valid.
    unsafe fn check_vertex_input(
        &self,
        state: &vk::PipelineVertexInputStateCreateInfo,
    ) -> VkResult<bool> {
        // SAFETY: as the caller promises.
        let (attributes, divisors) = unsafe {
            let divisors = get::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>(state.p_next);
            (
                array(
                    state.p_vertex_attribute_descriptions,
                    state.vertex_attribute_description_count,
                ),
                divisors.map_or(&[][..], |it| {
                    array(it.p_vertex_binding_divisors, it.vertex_binding_divisor_count)
                }),
            )
        };
        attributes
            .iter()
            .try_for_each(|it| self.check_attribute(it.location, it.binding, it.format))?;
        self.need("vertexAttributeInstanceRateDivisor", !divisors.is_empty(), "a divisor")?;
        divisors.iter().try_for_each(|it| self.check_divisor(it.divisor))?;
        Ok(divisors.iter().any(|it| it.divisor != 1))
    }

    /// # Safety
    /// `state` is valid.
    unsafe fn check_rasterization(
        &self,
        state: &vk::PipelineRasterizationStateCreateInfo,
        dynamic: &[D],
    ) -> VkResult<()> {
        let fixed = |state| !dynamic.contains(&state);
        let clamps = state.depth_clamp_enable != 0 && fixed(D::DEPTH_CLAMP_ENABLE_EXT);
        self.need("depthClamp", clamps, "a depth clamp")?;
        if fixed(D::POLYGON_MODE_EXT) {
            self.check_polygon_mode(state.polygon_mode)?;
        }
        // DXVK 3 leaves the width zero where nothing is rasterized, and no driver reads it there.
        let is_unset = state.line_width == 0.0 && state.rasterizer_discard_enable != 0;
        let has_width = state.line_width != 1.0 && !is_unset && fixed(D::LINE_WIDTH);
        self.need("wideLines", has_width, "a line width")?;
        let clamps_bias = state.depth_bias_enable != 0 && state.depth_bias_clamp != 0.0;
        self.need("depthBiasClamp", clamps_bias && fixed(D::DEPTH_BIAS), "a bias clamp")?;
        // SAFETY: as the caller promises.
        let (clip, stream, provoking, lines) = unsafe {
            (
                get::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>(state.p_next),
                get::<vk::PipelineRasterizationStateStreamCreateInfoEXT>(state.p_next),
                get::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>(state.p_next),
                get::<vk::PipelineRasterizationLineStateCreateInfoKHR>(state.p_next),
            )
        };
        self.need("depthClipEnable", clip.is_some(), "depth clip state")?;
        self.need("geometryStreams", stream.is_some(), "a rasterization stream")?;
        let last = provoking
            .is_some_and(|it| it.provoking_vertex_mode == vk::ProvokingVertexModeEXT::LAST_VERTEX);
        self.need("provokingVertexLast", last, "a provoking last vertex")?;
        self.need(
            "VK_EXT_line_rasterization|VK_KHR_line_rasterization|VK_VERSION_1_4",
            lines.is_some(),
            "line state",
        )
    }

    /// # Safety
    /// `info` is valid, and has fragment output state that the driver does not ignore.
    unsafe fn check_output(
        &self,
        info: &vk::GraphicsPipelineCreateInfo,
        dynamic: &[D],
    ) -> VkResult<()> {
        let fixed = |state| !dynamic.contains(&state);
        // SAFETY: as the caller promises. Blend state is valid where there is a colour attachment,
        // and its attachments unless all of their members are dynamic.
        unsafe {
            if let Some(state) = info.p_multisample_state.as_ref() {
                self.need("sampleRateShading", state.sample_shading_enable != 0, "sample shading")?;
                let to_one = state.alpha_to_one_enable != 0 && fixed(D::ALPHA_TO_ONE_ENABLE_EXT);
                self.need("alphaToOne", to_one, "alpha to one")?;
            }
            let formats = match self.recall(info.render_pass) {
                Some(Known::RenderPass(mut subpasses)) => {
                    subpasses.swap_remove(info.subpass as usize)
                }
                _ => get::<vk::PipelineRenderingCreateInfo>(info.p_next)
                    .filter(|_| info.render_pass.is_null())
                    .map_or(Vec::new(), |it| {
                        array(it.p_color_attachment_formats, it.color_attachment_count).to_vec()
                    }),
            };
            if formats.iter().all(|&it| it == vk::Format::UNDEFINED) {
                return Ok(());
            }
            self.within("maxColorAttachments", formats.len() as u32, "colour attachments")?;
            let Some(state) = info.p_color_blend_state.as_ref() else { return Ok(()) };
            self.need(
                "logicOp",
                state.logic_op_enable != 0 && fixed(D::LOGIC_OP_ENABLE_EXT),
                "a logic op",
            )?;
            let members =
                [D::COLOR_BLEND_ENABLE_EXT, D::COLOR_BLEND_EQUATION_EXT, D::COLOR_WRITE_MASK_EXT];
            let attachments = array(
                state.p_attachments,
                if members.into_iter().any(fixed) { state.attachment_count } else { 0 },
            );
            for (it, format) in attachments.iter().zip(formats) {
                if fixed(D::COLOR_BLEND_EQUATION_EXT) {
                    self.check_factors([
                        it.src_color_blend_factor,
                        it.dst_color_blend_factor,
                        it.src_alpha_blend_factor,
                        it.dst_alpha_blend_factor,
                    ])?;
                }
                if it.blend_enable != 0 && fixed(D::COLOR_BLEND_ENABLE_EXT) {
                    self.need_bits(format, Kind::Optimal, Bits::COLOR_ATTACHMENT_BLEND)?;
                }
            }
            let differ = || {
                attachments.windows(2).any(|two| format!("{:?}", two[0]) != format!("{:?}", two[1]))
            };
            self.need(
                "independentBlend",
                !self.profile.has("independentBlend") && differ(),
                "blends that differ",
            )
        }
    }
}
