//! The commands that set dynamic state. Draw rules see what is noted here. The rest is hooked only
//! so that it can be kept: to track a state, move its line up and give it a note.

use super::{Bound, Commands, Recording};
use crate::ffi::raw::slice;
use crate::pipeline::draw::{FragmentSize, ShadingRate};
use crate::pipeline::state::{State, VertexBinding};
use crate::vk::{self, Bool32, DynamicState, StencilFaceFlags as Faces, StencilOp};

recorded! {
    pub struct States in states {
        topology: PFN_vkCmdSetPrimitiveTopology | vkCmdSetPrimitiveTopologyEXT (
            value: vk::PrimitiveTopology,
        ) => note |it, _| it.bound.state.assembly.topology = value;
        restart: PFN_vkCmdSetPrimitiveRestartEnable | vkCmdSetPrimitiveRestartEnableEXT (on: Bool32)
            => note |it, _| it.bound.state.assembly.primitive_restart_enable = on != 0;
        vertex_input: PFN_vkCmdSetVertexInputEXT (
            count: u32, bindings: *const vk::VertexInputBindingDescription2EXT {count},
            attribute_count: u32,
            attributes: *const vk::VertexInputAttributeDescription2EXT {attribute_count},
        ) => run |it, commands, pass_on| {
            it.bound.set_vertex_input(slice(bindings, count), slice(attributes, attribute_count));
            match commands.pipelines.driver_refuses_input(&it.bound.state) {
                true => it.plan.needs_hooks = true,
                false => pass_on(),
            }
        };
        control_points: PFN_vkCmdSetPatchControlPointsEXT (count: u32)
            => note |it, _| it.bound.patches.control_points = count;
        domain_origin: PFN_vkCmdSetTessellationDomainOriginEXT (origin: vk::TessellationDomainOrigin)
            => note |it, _| it.bound.patches.domain_origin = origin;
        discard: PFN_vkCmdSetRasterizerDiscardEnable | vkCmdSetRasterizerDiscardEnableEXT (on: Bool32)
            => note |it, _| it.bound.state.rasterization.rasterizer_discard_enable = on != 0;
        front_face: PFN_vkCmdSetFrontFace | vkCmdSetFrontFaceEXT (value: vk::FrontFace)
            => note |it, _| it.bound.state.rasterization.front_face = value;
        cull: PFN_vkCmdSetCullMode | vkCmdSetCullModeEXT (value: vk::CullModeFlags)
            => note |it, _| it.bound.state.rasterization.cull_mode = value;
        depth_bias_enable: PFN_vkCmdSetDepthBiasEnable | vkCmdSetDepthBiasEnableEXT (on: Bool32)
            => note |it, _| it.bound.state.rasterization.depth_bias_enable = on != 0;
        stippled: PFN_vkCmdSetLineStippleEnableEXT (on: Bool32)
            => note |it, _| it.bound.state.stippled = on != 0;
        line_mode: PFN_vkCmdSetLineRasterizationModeEXT (mode: vk::LineRasterizationModeEXT)
            => note |it, _| it.bound.state.bresenham = mode == vk::LineRasterizationModeEXT::BRESENHAM;
        provoking_vertex: PFN_vkCmdSetProvokingVertexModeEXT (mode: vk::ProvokingVertexModeEXT)
            => note |it, _| it.bound.state.last_provokes = mode == vk::ProvokingVertexModeEXT::LAST_VERTEX;
        depth_test: PFN_vkCmdSetDepthTestEnable | vkCmdSetDepthTestEnableEXT (on: Bool32)
            => note |it, _| it.bound.state.depth_stencil.depth_test_enable = on != 0;
        depth_write: PFN_vkCmdSetDepthWriteEnable | vkCmdSetDepthWriteEnableEXT (on: Bool32)
            => note |it, _| it.bound.state.depth_stencil.depth_write_enable = on != 0;
        depth_bounds_test: PFN_vkCmdSetDepthBoundsTestEnable | vkCmdSetDepthBoundsTestEnableEXT (
            on: Bool32,
        ) => note |it, _| it.bound.state.depth_stencil.depth_bounds_test_enable = on != 0;
        stencil_test: PFN_vkCmdSetStencilTestEnable | vkCmdSetStencilTestEnableEXT (on: Bool32)
            => note |it, _| it.bound.state.depth_stencil.stencil_test_enable = on != 0;
        stencil_write_mask: PFN_vkCmdSetStencilWriteMask (faces: Faces, mask: u32)
            => note |it, _| it.stencil_faces(faces).for_each(|face| face.write_mask = mask);
        stencil_compare_mask: PFN_vkCmdSetStencilCompareMask (faces: Faces, mask: u32)
            => note |it, _| it.stencil_faces(faces).for_each(|face| face.compare_mask = mask);
        stencil_reference: PFN_vkCmdSetStencilReference (faces: Faces, value: u32)
            => note |it, _| it.stencil_faces(faces).for_each(|face| face.reference = value);
        stencil_op: PFN_vkCmdSetStencilOp | vkCmdSetStencilOpEXT (
            faces: Faces, fail: StencilOp, pass: StencilOp, depth_fail: StencilOp,
            compare: vk::CompareOp,
        ) => note |it, _| it.stencil_faces(faces).for_each(|face| {
            *face = face.fail_op(fail).pass_op(pass).depth_fail_op(depth_fail).compare_op(compare);
        });
        blend_constants: PFN_vkCmdSetBlendConstants (values: *const [f32; 4] [1])
            => note |it, _| it.bound.state.blend.blend_constants = *values;
        color_write_mask: PFN_vkCmdSetColorWriteMaskEXT (
            first: u32, count: u32, masks: *const vk::ColorComponentFlags [count],
        ) => note |it, _| {
            let attachments = grown(&mut it.bound.state.blend_attachments, first, count);
            attachments.iter_mut().zip(slice(masks, count)).for_each(|(to, &mask)| to.color_write_mask = mask);
        };
        color_write_enable: PFN_vkCmdSetColorWriteEnableEXT (count: u32, enables: *const Bool32 [count])
            => note |it, _| {
                it.bound.state.color_write_enables.clear();
                it.bound.state.color_write_enables.extend(slice(enables, count).iter().map(|&on| on != 0));
            };
    }
}

/// `count` elements of a list from `first`, which is made long enough.
pub(super) fn grown<T: Clone + Default>(list: &mut Vec<T>, first: u32, count: u32) -> &mut [T] {
    let range = first as usize..(first + count) as usize;
    if list.len() < range.end {
        list.resize(range.end, T::default());
    }
    &mut list[range]
}

impl Recording {
    fn stencil_faces(&mut self, faces: Faces) -> impl Iterator<Item = &mut vk::StencilOpState> {
        let state = &mut self.bound.state.depth_stencil;
        let both = [(Faces::FRONT, &mut state.front), (Faces::BACK, &mut state.back)];
        both.into_iter().filter(move |(face, _)| faces.contains(*face)).map(|(_, state)| state)
    }
}

/// The dynamic state of tessellation.
#[derive(Clone, Copy, Default)]
pub struct Patches {
    control_points: u32,
    domain_origin: vk::TessellationDomainOrigin,
}

impl Bound {
    /// Sets again the `dynamic` state that acts before the rasterizer, as a draw has had it.
    pub(super) fn send_vertex_state(
        &self,
        dynamic: &[DynamicState],
        commands: &Commands,
        handle: vk::CommandBuffer,
    ) {
        let next = &commands.next.states;
        let (assembly, patches) = (&self.state.assembly, self.patches);
        let provoking = vk::ProvokingVertexModeEXT::from_raw(self.state.last_provokes.into());
        for &state in dynamic {
            // SAFETY: the application has given each `dynamic` state this value in `handle`.
            unsafe {
                match state {
                    DynamicState::PRIMITIVE_TOPOLOGY => (next.topology)(handle, assembly.topology),
                    DynamicState::PRIMITIVE_RESTART_ENABLE => {
                        (next.restart)(handle, assembly.primitive_restart_enable.into())
                    }
                    // Only a pipeline that tessellates needs it set.
                    DynamicState::PATCH_CONTROL_POINTS_EXT if patches.control_points != 0 => {
                        (next.control_points)(handle, patches.control_points)
                    }
                    DynamicState::TESSELLATION_DOMAIN_ORIGIN_EXT => {
                        (next.domain_origin)(handle, patches.domain_origin)
                    }
                    DynamicState::PROVOKING_VERTEX_MODE_EXT => {
                        (next.provoking_vertex)(handle, provoking)
                    }
                    DynamicState::VERTEX_INPUT_EXT => self.restore_vertex_input(commands, handle),
                    _ => {}
                }
            }
        }
    }

    /// Gives the driver the application's vertex input, unless only a variant can draw with that.
    pub(super) fn restore_vertex_input(&self, commands: &Commands, handle: vk::CommandBuffer) {
        if !commands.pipelines.driver_refuses_input(&self.state) {
            self.send_vertex_input(&self.state, &commands.next.states, handle);
        }
    }

    /// Sets the vertex input of `input`, with the strides that are bound.
    pub(super) fn send_vertex_input(
        &self,
        input: &State,
        next: &States,
        handle: vk::CommandBuffer,
    ) {
        let binding = |&VertexBinding { binding, divisor, .. }: &VertexBinding| {
            vk::VertexInputBindingDescription2EXT::default()
                .binding(binding)
                .stride(self.vertex_buffers.get(binding as usize).map_or(0, |it| it.stride as u32))
                .input_rate(vk::VertexInputRate::from_raw(divisor.is_some().into()))
                .divisor(divisor.unwrap_or(1))
        };
        let attribute =
            |&vk::VertexInputAttributeDescription { location, binding, format, offset }| {
                let new = vk::VertexInputAttributeDescription2EXT::default();
                new.location(location).binding(binding).format(format).offset(offset)
            };
        let bindings: Vec<_> = input.vertex_bindings.iter().map(binding).collect();
        let attributes: Vec<_> = input.vertex_attributes.iter().map(attribute).collect();
        let [count, attribute_count] = [bindings.len(), attributes.len()].map(|it| it as u32);
        // SAFETY: `bindings` and `attributes` have the lengths beside them, and the driver has what
        // they ask for.
        unsafe {
            (next.vertex_input)(
                handle,
                count,
                bindings.as_ptr(),
                attribute_count,
                attributes.as_ptr(),
            )
        };
    }

    fn set_vertex_input(
        &mut self,
        bindings: &[vk::VertexInputBindingDescription2EXT],
        attributes: &[vk::VertexInputAttributeDescription2EXT],
    ) {
        let describe =
            |&vk::VertexInputAttributeDescription2EXT {
                 location, binding, format, offset, ..
             }| {
                vk::VertexInputAttributeDescription { location, binding, format, offset }
            };
        self.state.vertex_attributes.clear();
        self.state.vertex_attributes.extend(attributes.iter().map(describe));
        self.state.vertex_bindings.clear();
        for &vk::VertexInputBindingDescription2EXT {
            binding, stride, input_rate, divisor, ..
        } in bindings
        {
            self.vertex_buffer(binding).stride = stride.into();
            let divisor = (input_rate == vk::VertexInputRate::INSTANCE).then_some(divisor);
            self.state.vertex_bindings.push(VertexBinding { binding, stride, divisor });
        }
    }
}

recorded! {
    pub struct OtherStates in other_states {
        depth_compare: PFN_vkCmdSetDepthCompareOp | vkCmdSetDepthCompareOpEXT (
            value: vk::CompareOp,
        );
        line_stipple: PFN_vkCmdSetLineStippleKHR | vkCmdSetLineStippleEXT | vkCmdSetLineStipple (
            factor: u32, pattern: u16,
        );
        locations: PFN_vkCmdSetRenderingAttachmentLocationsKHR
            | vkCmdSetRenderingAttachmentLocations (
            info: *const vk::RenderingAttachmentLocationInfoKHR {1},
        );
        input_indices: PFN_vkCmdSetRenderingInputAttachmentIndicesKHR
            | vkCmdSetRenderingInputAttachmentIndices (
            info: *const vk::RenderingInputAttachmentIndexInfoKHR {1},
        );
        shading_rate: PFN_vkCmdSetFragmentShadingRateKHR (
            size: *const vk::Extent2D [1],
            combiners: *const [vk::FragmentShadingRateCombinerOpKHR; 2] [1],
        ) => note |it, _| {
            it.bound.shading_rate = ShadingRate { size: FragmentSize::Pixels(*size), combiners: *combiners };
        };

        alpha_to_coverage: PFN_vkCmdSetAlphaToCoverageEnableEXT (on: Bool32);
        alpha_to_one: PFN_vkCmdSetAlphaToOneEnableEXT (on: Bool32);
        blend_advanced: PFN_vkCmdSetColorBlendAdvancedEXT (
            first: u32, count: u32, values: *const vk::ColorBlendAdvancedEXT [count],
        );
        blend_enable: PFN_vkCmdSetColorBlendEnableEXT (
            first: u32, count: u32, values: *const Bool32 [count],
        );
        blend_equation: PFN_vkCmdSetColorBlendEquationEXT (
            first: u32, count: u32, values: *const vk::ColorBlendEquationEXT [count],
        );
        conservative: PFN_vkCmdSetConservativeRasterizationModeEXT (
            mode: vk::ConservativeRasterizationModeEXT,
        );
        depth_bias2: PFN_vkCmdSetDepthBias2EXT (
            info: *const vk::DepthBiasInfoEXT {1},
        );
        depth_clamp: PFN_vkCmdSetDepthClampEnableEXT (on: Bool32);
        depth_clamp_range: PFN_vkCmdSetDepthClampRangeEXT (mode: i32, range: *const [f32; 2] [1]);
        depth_clip: PFN_vkCmdSetDepthClipEnableEXT (on: Bool32);
        depth_clip_negative: PFN_vkCmdSetDepthClipNegativeOneToOneEXT (on: Bool32);
        discard_rectangles: PFN_vkCmdSetDiscardRectangleEXT (
            first: u32, count: u32, values: *const vk::Rect2D [count],
        );
        discard_rectangle_enable: PFN_vkCmdSetDiscardRectangleEnableEXT (on: Bool32);
        discard_rectangle_mode: PFN_vkCmdSetDiscardRectangleModeEXT (
            mode: vk::DiscardRectangleModeEXT,
        );
        feedback_loop: PFN_vkCmdSetAttachmentFeedbackLoopEnableEXT (aspects: vk::ImageAspectFlags);
        logic_op: PFN_vkCmdSetLogicOpEXT (value: vk::LogicOp);
        logic_op_enable: PFN_vkCmdSetLogicOpEnableEXT (on: Bool32);
        polygon_mode: PFN_vkCmdSetPolygonModeEXT (mode: vk::PolygonMode);
        sample_locations: PFN_vkCmdSetSampleLocationsEXT (info: *const vk::SampleLocationsInfoEXT {1});
        sample_locations_enable: PFN_vkCmdSetSampleLocationsEnableEXT (on: Bool32);
        sample_mask: PFN_vkCmdSetSampleMaskEXT (
            samples: vk::SampleCountFlags,
            mask: *const vk::SampleMask [samples.as_raw().div_ceil(32)],
        );
        samples: PFN_vkCmdSetRasterizationSamplesEXT (count: vk::SampleCountFlags);
        stream: PFN_vkCmdSetRasterizationStreamEXT (index: u32);

        coverage_modulation: PFN_vkCmdSetCoverageModulationModeNV (
            mode: vk::CoverageModulationModeNV,
        );
        coverage_reduction: PFN_vkCmdSetCoverageReductionModeNV (mode: vk::CoverageReductionModeNV);
        coverage_table: PFN_vkCmdSetCoverageModulationTableNV (
            count: u32, values: *const f32 [count],
        );
        coverage_table_enable: PFN_vkCmdSetCoverageModulationTableEnableNV (on: Bool32);
        coverage_to_color: PFN_vkCmdSetCoverageToColorEnableNV (on: Bool32);
        coverage_to_color_location: PFN_vkCmdSetCoverageToColorLocationNV (location: u32);
        exclusive_scissor: PFN_vkCmdSetExclusiveScissorNV (
            first: u32, count: u32, values: *const vk::Rect2D [count],
        );
        exclusive_scissor_enable: PFN_vkCmdSetExclusiveScissorEnableNV (
            first: u32, count: u32, values: *const Bool32 [count],
        );
        representative_test: PFN_vkCmdSetRepresentativeFragmentTestEnableNV (on: Bool32);
        shading_rate_enum: PFN_vkCmdSetFragmentShadingRateEnumNV (
            rate: vk::FragmentShadingRateNV,
            combiners: *const [vk::FragmentShadingRateCombinerOpKHR; 2] [1],
        ) => note |it, _| {
            it.bound.shading_rate = ShadingRate { size: FragmentSize::Nv(rate), combiners: *combiners };
        };
        // Shader objects and extended dynamic state name this too.
        shading_rate_image_enable: PFN_vkCmdSetShadingRateImageEnableNV (on: Bool32);
        swizzle: PFN_vkCmdSetViewportSwizzleNV (
            first: u32, count: u32, values: *const vk::ViewportSwizzleNV [count],
        );
        w_scaling: PFN_vkCmdSetViewportWScalingNV (
            first: u32, count: u32, values: *const vk::ViewportWScalingNV [count],
        );
        w_scaling_enable: PFN_vkCmdSetViewportWScalingEnableNV (on: Bool32);
    }
}
