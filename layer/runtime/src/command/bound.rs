//! All that the application has bound and set, derived from its commands.

use std::ptr::NonNull;

use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::raw::slice;

use super::Commands;
use super::bindings::{Bindings, Descriptors, HeldLayouts};
use super::compute::{ComputeShader, Condition};
use super::constants::PushConstants;
use super::dirty::Dirty;
use super::setters::Setters;
use crate::meta::memory::BufferRange;
use crate::pipeline::draw::{IndexBuffer, ShadingRate, VertexBuffer};
use crate::pipeline::dynamic::DynamicStates;
use crate::pipeline::state::{State, VertexBinding};
use crate::pipeline::variants::Pipeline;
use crate::vk::{self, DeviceSize, PipelineBindPoint as BindPoint, StencilFaceFlags as Faces};

#[derive(Clone, Default)]
pub struct Bound {
    pipeline: Option<NonNull<Pipeline>>,
    /// Its handle, even where the layer keeps no pipelines. It is null for shader objects.
    pub graphics_pipeline: vk::Pipeline,
    /// The variant that the driver has bound.
    pub variant: vk::Pipeline,
    pub graphics: Bindings,
    pub compute: Bindings,
    pub compute_shader: ComputeShader,
    pub constants: PushConstants,
    pub state: State,
    /// Kept only on a device that may need them.
    pub setters: Setters,
    pub domain_origin: vk::TessellationDomainOrigin,
    pub shading_rate: ShadingRate,
    pub indices: Option<IndexBuffer>,
    pub vertex_buffers: Vec<VertexBuffer>,
    pub feedback_buffers: Vec<BufferRange>,
    pub condition: Condition,
    pub active_queries: u32,
    pub dirty: Dirty,
}

/// `count` elements of a list from `first`, which is made long enough.
pub fn grown<T: Clone + Default>(list: &mut Vec<T>, first: u32, count: u32) -> &mut [T] {
    let range = first as usize..(first + count) as usize;
    if list.len() < range.end {
        list.resize(range.end, T::default());
    }
    &mut list[range]
}

impl Bound {
    #[inline(always)]
    pub fn pipeline<'a>(&self) -> Option<&'a Pipeline> {
        // SAFETY: destroying the bound `pipeline` would make this command buffer invalid.
        self.pipeline.map(|pipeline| unsafe { pipeline.as_ref() })
    }

    pub fn vertex_buffer(&mut self, binding: u32) -> &mut VertexBuffer {
        &mut grown(&mut self.vertex_buffers, binding, 1)[0]
    }

    /// Forgets what is bound, as Vulkan does at a begin and after `vkCmdExecuteCommands`.
    pub fn forget(&mut self) {
        (self.pipeline, self.graphics_pipeline, self.variant) = Default::default();
        (self.indices, self.compute_shader, self.dirty) = Default::default();
        self.feedback_buffers.clear();
        self.graphics.clear();
        self.compute.clear();
        self.constants.clear();
        self.setters.clear();
        self.vertex_buffers.clear();
    }

    /// # Safety
    ///
    /// `handle` must be a graphics pipeline.
    #[inline(always)]
    pub unsafe fn bind_pipeline(&mut self, commands: &Commands, handle: vk::Pipeline) {
        // SAFETY: destroying `handle` would make this command buffer invalid.
        let pipeline = unsafe { commands.pipeline(handle) };
        (self.graphics_pipeline, self.variant) = (handle, handle);
        self.pipeline = pipeline.map(NonNull::from);
        // What the pipeline has statically, the application must set again.
        self.dirty.states &= pipeline.map_or(DynamicStates::empty(), |it| it.first.dynamic);
    }

    /// Notes what a command binds or sets.
    ///
    /// # Safety
    ///
    /// `command` must be the application's next.
    pub unsafe fn track(
        &mut self,
        commands: &Commands,
        layouts: &mut HeldLayouts,
        command: &Command,
    ) {
        // SAFETY: each pointer of `command` has the length beside it, and its handles are live.
        unsafe {
            match *command {
                vkCmdBindPipeline(BindPoint::GRAPHICS, handle) => {
                    self.bind_pipeline(commands, handle)
                }
                vkCmdBindPipeline(BindPoint::COMPUTE, handle) => {
                    self.compute_shader = ComputeShader::Pipeline(handle);
                }
                vkCmdBindShadersEXT(count, stages, shaders) => {
                    self.bind_shaders(slice(stages, count), slice(shaders, count));
                }
                vkCmdBindIndexBuffer(buffer, offset, kind) => {
                    self.indices = Some(IndexBuffer { buffer, offset, size: None, kind });
                }
                vkCmdBindIndexBuffer2(buffer, offset, size, kind) => {
                    self.indices = Some(IndexBuffer { buffer, offset, size: Some(size), kind });
                }
                vkCmdBindVertexBuffers(first, count, buffers, offsets) => {
                    self.bind_vertices(
                        first,
                        slice(buffers, count),
                        [slice(offsets, count), &[], &[]],
                    );
                }
                vkCmdBindVertexBuffers2(first, count, buffers, offsets, sizes, strides) => {
                    let arrays = [offsets, sizes, strides].map(|it| slice(it, count));
                    self.bind_vertices(first, slice(buffers, count), arrays);
                }
                vkCmdBindTransformFeedbackBuffersEXT(first, count, buffers, offsets, sizes) => {
                    for (at, range) in
                        grown(&mut self.feedback_buffers, first, count).iter_mut().enumerate()
                    {
                        let size = slice(sizes, count).get(at).copied().unwrap_or(vk::WHOLE_SIZE);
                        *range = BufferRange {
                            buffer: *buffers.add(at),
                            offset: *offsets.add(at),
                            size,
                        };
                    }
                }
                vkCmdPushConstants(layout, stages, offset, size, values) => {
                    if let Some(layout) = layouts.hold(commands, layout) {
                        self.constants.note(layout, stages, offset, slice(values.cast(), size));
                    }
                }
                vkCmdPushConstants2(info) => {
                    let vk::PushConstantsInfoKHR {
                        layout,
                        stage_flags,
                        offset,
                        size,
                        p_values,
                        ..
                    } = *info;
                    self.track(
                        commands,
                        layouts,
                        &vkCmdPushConstants(layout, stage_flags, offset, size, p_values),
                    );
                }
                vkCmdBeginConditionalRenderingEXT(info) => {
                    self.condition = Some(((*info).buffer, (*info).offset, (*info).flags));
                }
                vkCmdEndConditionalRenderingEXT() => self.condition = None,
                vkCmdBeginQuery(..) | vkCmdBeginQueryIndexedEXT(..) => self.active_queries += 1,
                vkCmdEndQuery(..) | vkCmdEndQueryIndexedEXT(..) => {
                    self.active_queries = self.active_queries.saturating_sub(1);
                }
                vkCmdExecuteCommands(..) => self.forget(),
                _ => match Descriptors::of(commands, command) {
                    Some(descriptors) => self.note_descriptors(commands, layouts, &descriptors),
                    None => {
                        self.set_state(command);
                        if commands.keeps_setters {
                            self.setters.note(command);
                        }
                    }
                },
            }
        }
    }

    /// Notes the dynamic state that draw rules can see.
    unsafe fn set_state(&mut self, command: &Command) {
        let state = &mut self.state;
        let (rasterization, tests) = (&mut state.rasterization, &mut state.depth_stencil);
        let mut for_faces =
            |faces: Faces, set: &dyn Fn(vk::StencilOpState) -> vk::StencilOpState| {
                let both = [(Faces::FRONT, &mut tests.front), (Faces::BACK, &mut tests.back)];
                both.into_iter()
                    .filter(|it| faces.contains(it.0))
                    .for_each(|it| *it.1 = set(*it.1));
            };
        // SAFETY: each pointer of `command` has the length beside it.
        unsafe {
            match *command {
                vkCmdSetVertexInputEXT(count, bindings, attribute_count, attributes) => {
                    self.set_vertex_input(
                        slice(bindings, count),
                        slice(attributes, attribute_count),
                    );
                }
                vkCmdSetPrimitiveTopology(topology) => state.assembly.topology = topology,
                vkCmdSetPrimitiveRestartEnable(on) => {
                    state.assembly.primitive_restart_enable = on != 0
                }
                vkCmdSetPatchControlPointsEXT(count) => {
                    state.tessellation.patch_control_points = count
                }
                vkCmdSetTessellationDomainOriginEXT(origin) => self.domain_origin = origin,
                vkCmdSetViewport(first, count, values) => {
                    grown(&mut state.viewports, first, count).copy_from_slice(slice(values, count));
                }
                vkCmdSetScissor(first, count, values) => {
                    grown(&mut state.scissors, first, count).copy_from_slice(slice(values, count));
                }
                vkCmdSetViewportWithCount(count, values) => {
                    state.viewport.viewport_count = count;
                    self.set_state(&vkCmdSetViewport(0, count, values));
                }
                vkCmdSetScissorWithCount(count, values) => {
                    state.viewport.scissor_count = count;
                    self.set_state(&vkCmdSetScissor(0, count, values));
                }

                vkCmdSetRasterizerDiscardEnable(on) => {
                    rasterization.rasterizer_discard_enable = on != 0
                }
                vkCmdSetFrontFace(face) => rasterization.front_face = face,
                vkCmdSetCullMode(mode) => rasterization.cull_mode = mode,
                vkCmdSetLineWidth(width) => rasterization.line_width = width,
                vkCmdSetDepthBiasEnable(on) => rasterization.depth_bias_enable = on != 0,
                vkCmdSetDepthBias(constant, clamp, slope) => {
                    rasterization.depth_bias_constant_factor = constant;
                    rasterization.depth_bias_clamp = clamp;
                    rasterization.depth_bias_slope_factor = slope;
                }
                vkCmdSetLineStippleEnableEXT(on) => state.stippled = on != 0,
                vkCmdSetLineRasterizationModeEXT(mode) => {
                    state.bresenham = mode == vk::LineRasterizationModeEXT::BRESENHAM;
                }
                vkCmdSetProvokingVertexModeEXT(mode) => {
                    state.last_provokes = mode == vk::ProvokingVertexModeEXT::LAST_VERTEX;
                }
                vkCmdSetFragmentShadingRateKHR(size, combiners) => {
                    self.shading_rate = ShadingRate { size: *size, combiners: *combiners };
                }

                vkCmdSetDepthTestEnable(on) => tests.depth_test_enable = on != 0,
                vkCmdSetDepthWriteEnable(on) => tests.depth_write_enable = on != 0,
                vkCmdSetDepthCompareOp(compare) => tests.depth_compare_op = compare,
                vkCmdSetDepthBoundsTestEnable(on) => tests.depth_bounds_test_enable = on != 0,
                vkCmdSetStencilTestEnable(on) => tests.stencil_test_enable = on != 0,
                vkCmdSetStencilWriteMask(faces, mask) => {
                    for_faces(faces, &|it| it.write_mask(mask))
                }
                vkCmdSetStencilCompareMask(faces, mask) => {
                    for_faces(faces, &|it| it.compare_mask(mask))
                }
                vkCmdSetStencilReference(faces, value) => {
                    for_faces(faces, &|it| it.reference(value))
                }
                vkCmdSetStencilOp(faces, fail, pass, depth_fail, compare) => {
                    for_faces(faces, &|it| {
                        it.fail_op(fail).pass_op(pass).depth_fail_op(depth_fail).compare_op(compare)
                    })
                }

                vkCmdSetBlendConstants(values) => state.blend.blend_constants = *values,
                vkCmdSetColorWriteMaskEXT(first, count, masks) => {
                    let each = grown(&mut state.blend_attachments, first, count).iter_mut();
                    each.zip(slice(masks, count))
                        .for_each(|(to, &mask)| to.color_write_mask = mask);
                }
                vkCmdSetColorWriteEnableEXT(count, enables) => {
                    state.color_write_enables.clear();
                    state
                        .color_write_enables
                        .extend(slice(enables, count).iter().map(|&on| on != 0));
                }
                _ => {}
            }
        }
    }

    /// `shaders` may be empty.
    fn bind_shaders(&mut self, stages: &[vk::ShaderStageFlags], shaders: &[vk::ShaderEXT]) {
        if let Some(index) = stages.iter().position(|&it| it == vk::ShaderStageFlags::COMPUTE) {
            self.compute_shader =
                ComputeShader::Object(shaders.get(index).copied().unwrap_or_default());
        }
        if stages != [vk::ShaderStageFlags::COMPUTE] {
            (self.pipeline, self.graphics_pipeline, self.variant) = Default::default();
        }
    }

    /// The arrays are offsets, sizes and strides. The last two may be empty.
    fn bind_vertices(&mut self, first: u32, buffers: &[vk::Buffer], arrays: [&[DeviceSize]; 3]) {
        let [offsets, sizes, strides] = arrays;
        let slots = grown(&mut self.vertex_buffers, first, buffers.len() as u32);
        for (index, slot) in slots.iter_mut().enumerate() {
            let (size, stride) =
                (sizes.get(index).copied(), strides.get(index).copied().unwrap_or(slot.stride));
            *slot = VertexBuffer { buffer: buffers[index], offset: offsets[index], size, stride };
        }
    }

    fn set_vertex_input(
        &mut self,
        bindings: &[vk::VertexInputBindingDescription2EXT],
        attributes: &[vk::VertexInputAttributeDescription2EXT],
    ) {
        let describe = |it: &vk::VertexInputAttributeDescription2EXT| {
            let vk::VertexInputAttributeDescription2EXT {
                location, binding, format, offset, ..
            } = *it;
            vk::VertexInputAttributeDescription { location, binding, format, offset }
        };
        self.state.vertex_attributes.clear();
        self.state.vertex_attributes.extend(attributes.iter().map(describe));
        self.state.vertex_bindings.clear();
        for it in bindings {
            let (binding, stride) = (it.binding, it.stride);
            self.vertex_buffer(binding).stride = stride.into();
            let divisor = (it.input_rate == vk::VertexInputRate::INSTANCE).then_some(it.divisor);
            self.state.vertex_bindings.push(VertexBinding { binding, stride, divisor });
        }
    }
}
