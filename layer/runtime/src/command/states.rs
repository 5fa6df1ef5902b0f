//! The commands that set dynamic state. Draw rules see what is noted here. The rest is hooked only
//! so that it can be kept: to track a state, move its line up and give it a note.

use vkmend_vk::raw::slice;

use super::{Bound, Commands, Recording};
use crate::pipeline::draw::{FragmentSize, ShadingRate};
use crate::pipeline::state::{State, VertexBinding};
use crate::vk::{self, Bool32, DynamicState, StencilFaceFlags as Faces, StencilOp};

recorded! {
    pub struct States in states {
        cmd_set_primitive_topology (
            value: vk::PrimitiveTopology,
        ) => note |it, _| it.bound.state.assembly.topology = value;
        cmd_set_primitive_restart_enable (on: Bool32)
            => note |it, _| it.bound.state.assembly.primitive_restart_enable = on != 0;
        cmd_set_vertex_input_ext (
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
        cmd_set_patch_control_points_ext (count: u32)
            => note |it, _| it.bound.patches.control_points = count;
        cmd_set_tessellation_domain_origin_ext (origin: vk::TessellationDomainOrigin)
            => note |it, _| it.bound.patches.domain_origin = origin;
        cmd_set_rasterizer_discard_enable (on: Bool32)
            => note |it, _| it.bound.state.rasterization.rasterizer_discard_enable = on != 0;
        cmd_set_front_face (value: vk::FrontFace)
            => note |it, _| it.bound.state.rasterization.front_face = value;
        cmd_set_cull_mode (value: vk::CullModeFlags)
            => note |it, _| it.bound.state.rasterization.cull_mode = value;
        cmd_set_depth_bias_enable (on: Bool32)
            => note |it, _| it.bound.state.rasterization.depth_bias_enable = on != 0;
        cmd_set_line_stipple_enable_ext (on: Bool32)
            => note |it, _| it.bound.state.stippled = on != 0;
        cmd_set_line_rasterization_mode_ext (mode: vk::LineRasterizationModeEXT)
            => note |it, _| it.bound.state.bresenham = mode == vk::LineRasterizationModeEXT::BRESENHAM;
        cmd_set_provoking_vertex_mode_ext (mode: vk::ProvokingVertexModeEXT)
            => note |it, _| it.bound.state.last_provokes = mode == vk::ProvokingVertexModeEXT::LAST_VERTEX;
        cmd_set_depth_test_enable (on: Bool32)
            => note |it, _| it.bound.state.depth_stencil.depth_test_enable = on != 0;
        cmd_set_depth_write_enable (on: Bool32)
            => note |it, _| it.bound.state.depth_stencil.depth_write_enable = on != 0;
        cmd_set_depth_bounds_test_enable (
            on: Bool32,
        ) => note |it, _| it.bound.state.depth_stencil.depth_bounds_test_enable = on != 0;
        cmd_set_stencil_test_enable (on: Bool32)
            => note |it, _| it.bound.state.depth_stencil.stencil_test_enable = on != 0;
        cmd_set_stencil_write_mask (faces: Faces, mask: u32)
            => note |it, _| it.stencil_faces(faces).for_each(|face| face.write_mask = mask);
        cmd_set_stencil_compare_mask (faces: Faces, mask: u32)
            => note |it, _| it.stencil_faces(faces).for_each(|face| face.compare_mask = mask);
        cmd_set_stencil_reference (faces: Faces, value: u32)
            => note |it, _| it.stencil_faces(faces).for_each(|face| face.reference = value);
        cmd_set_stencil_op (
            faces: Faces, fail: StencilOp, pass: StencilOp, depth_fail: StencilOp,
            compare: vk::CompareOp,
        ) => note |it, _| it.stencil_faces(faces).for_each(|face| {
            *face = face.fail_op(fail).pass_op(pass).depth_fail_op(depth_fail).compare_op(compare);
        });
        cmd_set_blend_constants (values: *const [f32; 4] [1])
            => note |it, _| it.bound.state.blend.blend_constants = *values;
        cmd_set_color_write_mask_ext (
            first: u32, count: u32, masks: *const vk::ColorComponentFlags [count],
        ) => note |it, _| {
            let attachments = grown(&mut it.bound.state.blend_attachments, first, count);
            attachments.iter_mut().zip(slice(masks, count)).for_each(|(to, &mask)| to.color_write_mask = mask);
        };
        cmd_set_color_write_enable_ext (count: u32, enables: *const Bool32 [count])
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
                    DynamicState::PRIMITIVE_TOPOLOGY => {
                        (next.cmd_set_primitive_topology)(handle, assembly.topology)
                    }
                    DynamicState::PRIMITIVE_RESTART_ENABLE => (next
                        .cmd_set_primitive_restart_enable)(
                        handle,
                        assembly.primitive_restart_enable.into(),
                    ),
                    // Only a pipeline that tessellates needs it set.
                    DynamicState::PATCH_CONTROL_POINTS_EXT if patches.control_points != 0 => {
                        (next.cmd_set_patch_control_points_ext)(handle, patches.control_points)
                    }
                    DynamicState::TESSELLATION_DOMAIN_ORIGIN_EXT => {
                        (next.cmd_set_tessellation_domain_origin_ext)(handle, patches.domain_origin)
                    }
                    DynamicState::PROVOKING_VERTEX_MODE_EXT => {
                        (next.cmd_set_provoking_vertex_mode_ext)(handle, provoking)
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
            (next.cmd_set_vertex_input_ext)(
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
        cmd_set_depth_compare_op (
            value: vk::CompareOp,
        );
        cmd_set_line_stipple (
            factor: u32, pattern: u16,
        );
        cmd_set_rendering_attachment_locations (
            info: *const vk::RenderingAttachmentLocationInfoKHR {1},
        );
        cmd_set_rendering_input_attachment_indices (
            info: *const vk::RenderingInputAttachmentIndexInfoKHR {1},
        );
        cmd_set_fragment_shading_rate_khr (
            size: *const vk::Extent2D [1],
            combiners: *const [vk::FragmentShadingRateCombinerOpKHR; 2] [1],
        ) => note |it, _| {
            it.bound.shading_rate = ShadingRate { size: FragmentSize::Pixels(*size), combiners: *combiners };
        };

        cmd_set_alpha_to_coverage_enable_ext (on: Bool32);
        cmd_set_alpha_to_one_enable_ext (on: Bool32);
        cmd_set_color_blend_advanced_ext (
            first: u32, count: u32, values: *const vk::ColorBlendAdvancedEXT [count],
        );
        cmd_set_color_blend_enable_ext (
            first: u32, count: u32, values: *const Bool32 [count],
        );
        cmd_set_color_blend_equation_ext (
            first: u32, count: u32, values: *const vk::ColorBlendEquationEXT [count],
        );
        cmd_set_conservative_rasterization_mode_ext (
            mode: vk::ConservativeRasterizationModeEXT,
        );
        cmd_set_depth_bias2_ext (
            info: *const vk::DepthBiasInfoEXT {1},
        );
        cmd_set_depth_clamp_enable_ext (on: Bool32);
        cmd_set_depth_clamp_range_ext (mode: i32, range: *const [f32; 2] [1]);
        cmd_set_depth_clip_enable_ext (on: Bool32);
        cmd_set_depth_clip_negative_one_to_one_ext (on: Bool32);
        cmd_set_discard_rectangle_ext (
            first: u32, count: u32, values: *const vk::Rect2D [count],
        );
        cmd_set_discard_rectangle_enable_ext (on: Bool32);
        cmd_set_discard_rectangle_mode_ext (
            mode: vk::DiscardRectangleModeEXT,
        );
        cmd_set_attachment_feedback_loop_enable_ext (aspects: vk::ImageAspectFlags);
        cmd_set_logic_op_ext (value: vk::LogicOp);
        cmd_set_logic_op_enable_ext (on: Bool32);
        cmd_set_polygon_mode_ext (mode: vk::PolygonMode);
        cmd_set_sample_locations_ext (info: *const vk::SampleLocationsInfoEXT {1});
        cmd_set_sample_locations_enable_ext (on: Bool32);
        cmd_set_sample_mask_ext (
            samples: vk::SampleCountFlags,
            mask: *const vk::SampleMask [samples.as_raw().div_ceil(32)],
        );
        cmd_set_rasterization_samples_ext (count: vk::SampleCountFlags);
        cmd_set_rasterization_stream_ext (index: u32);
    }
}
