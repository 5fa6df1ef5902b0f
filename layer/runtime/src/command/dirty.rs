//! State that the driver does not have as [`Bound`] has it, because a mend has changed it for some
//! draws, or a variant has overwritten it. It is sent just before the next draw.

use std::mem::{replace, take};
use std::ptr::{from_ref, null};

use vkmend_policy::Feature;
use vkmend_vk::logged::Command::{self, *};

use super::Commands;
use super::bound::{Bound, grown};
use super::log::Output;
use crate::pipeline::draw::{Change, IndexBuffer, VertexBuffer, Viewport};
use crate::pipeline::dynamic::DynamicStates as States;
use crate::pipeline::state::{State, VertexBinding};
use crate::vk::{self, Handle};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Dirty {
    pub states: States,
    pub indices: bool,
    /// A bit for each binding. The last stands for all from there on.
    pub vertex_buffers: u64,
    /// How many viewports, from the first.
    viewports: u32,
}

impl Dirty {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.states.is_empty() && !self.indices && self.vertex_buffers == 0
    }

    /// With their strides, which dynamic vertex input has too. Only a pipeline that has that state
    /// would make it clean again.
    pub fn add_vertex_buffers(&mut self, commands: &Commands, bindings: u64) {
        self.vertex_buffers |= bindings;
        if commands.gpu.driver.has(Feature::vertexInputDynamicState) {
            self.states |= States::VERTEX_INPUT_EXT;
        }
    }
}

fn binding_bit(binding: u32) -> u64 {
    1 << binding.min(u64::BITS - 1)
}

/// `count` bits from `first`. Those past the last count as that one.
pub fn bits(first: u32, count: u32) -> u64 {
    (first..first + count).fold(0, |all, at| all | binding_bit(at))
}

impl Bound {
    /// Returns what undoes it.
    pub fn apply(&mut self, change: Change) -> Change {
        use Change::*;

        let State { assembly, rasterization, depth_stencil: tests, .. } = &mut self.state;
        let mut dirty = self.dirty;
        let (old, states) = match change {
            Indices(indices) => {
                dirty.indices = true;
                (Indices(replace(&mut self.indices, indices)), States::empty())
            }
            VertexBuffer(at, buffer) => {
                dirty.vertex_buffers |= binding_bit(at);
                (VertexBuffer(at, replace(self.vertex_buffer(at), buffer)), States::empty())
            }
            Topology(new) => {
                (Topology(replace(&mut assembly.topology, new)), States::PRIMITIVE_TOPOLOGY)
            }
            PrimitiveRestart(on) => {
                let old = replace(&mut assembly.primitive_restart_enable, on);
                (PrimitiveRestart(old), States::PRIMITIVE_RESTART_ENABLE)
            }
            Change::Viewport(at, new) => {
                dirty.viewports = dirty.viewports.max(at + 1);
                let old = replace(&mut grown(&mut self.state.viewports, at, 1)[0], new.0);
                (Change::Viewport(at, self::Viewport(old)), States::VIEWPORTS)
            }
            FirstScissor(new) => (
                FirstScissor(replace(&mut grown(&mut self.state.scissors, 0, 1)[0], new)),
                States::SCISSORS,
            ),
            CullMode(mode) => {
                (CullMode(replace(&mut rasterization.cull_mode, mode)), States::CULL_MODE)
            }
            FrontFace(face) => {
                (FrontFace(replace(&mut rasterization.front_face, face)), States::FRONT_FACE)
            }
            DepthBias(on) => (
                DepthBias(replace(&mut rasterization.depth_bias_enable, on)),
                States::DEPTH_BIAS_ENABLE,
            ),
            RasterizerDiscard(on) => {
                let old = replace(&mut rasterization.rasterizer_discard_enable, on);
                (RasterizerDiscard(old), States::RASTERIZER_DISCARD_ENABLE)
            }
            DepthTest(on) => {
                (DepthTest(replace(&mut tests.depth_test_enable, on)), States::DEPTH_TEST_ENABLE)
            }
            DepthBoundsTest(on) => {
                let old = replace(&mut tests.depth_bounds_test_enable, on);
                (DepthBoundsTest(old), States::DEPTH_BOUNDS_TEST_ENABLE)
            }
            StencilTest(on) => (
                StencilTest(replace(&mut tests.stencil_test_enable, on)),
                States::STENCIL_TEST_ENABLE,
            ),
            ShadingRate(rate) => (
                ShadingRate(replace(&mut self.shading_rate, rate)),
                States::FRAGMENT_SHADING_RATE_KHR,
            ),
        };
        if old != change {
            self.dirty = Dirty { states: dirty.states | states, ..dirty };
        }
        old
    }

    /// Gives the driver all that is dirty, for a draw whose pipeline has these `dynamic` states. Others
    /// wait for a pipeline that has them.
    #[inline(always)]
    pub fn send_dirty(&mut self, commands: &Commands, out: &mut Output, dynamic: States) {
        if self.dirty.indices || self.dirty.vertex_buffers != 0 {
            self.send_buffers(commands, out, dynamic);
        }
        let due = self.dirty.states & dynamic;
        if !due.is_empty() {
            self.dirty.states -= due;
            due.iter().for_each(|state| self.send_state(commands, out, state));
        }
    }

    /// A null buffer is never drawn from, unless the driver takes those.
    fn send_buffers(&mut self, commands: &Commands, out: &mut Output, dynamic: States) {
        let dummies = commands.has_size_tables.then(|| commands.meta.dummies().ok()).flatten();
        let bindable = |it: &VertexBuffer| match dummies {
            _ if !it.buffer.is_null() => Some(*it),
            Some(dummies) => Some(VertexBuffer {
                buffer: dummies.buffer.handle,
                offset: 0,
                size: it.size.map(|_| 4),
                ..*it
            }),
            None => commands.gpu.driver.has(Feature::nullDescriptor).then_some(*it),
        };
        let indices =
            self.indices.filter(|_| self.dirty.indices).and_then(|it| match it.buffer.is_null() {
                true => dummies.map(|all| IndexBuffer {
                    buffer: all.buffer.handle,
                    offset: 0,
                    size: None,
                    ..it
                }),
                false => Some(it),
            });
        let bits = take(&mut self.dirty.vertex_buffers);
        let vertices = (0..).zip(&self.vertex_buffers).filter(|it| bits & binding_bit(it.0) != 0);
        self.dirty.indices = false;
        // SAFETY: each `buffer` is the application's or the layer's. The second version of a command is
        // used only where the application had to.
        unsafe {
            if let Some(IndexBuffer { buffer, offset, size, kind }) = indices {
                match size {
                    None => out.emit(vkCmdBindIndexBuffer(buffer, offset, kind)),
                    Some(size) => out.emit(vkCmdBindIndexBuffer2(buffer, offset, size, kind)),
                }
            }
            for (at, VertexBuffer { buffer, offset, size, stride }) in
                vertices.filter_map(|(at, it)| Some((at, bindable(it)?)))
            {
                let (buffer, offset) = (&buffer, &offset);
                let stride =
                    dynamic.contains(States::VERTEX_INPUT_BINDING_STRIDE).then_some(&stride);
                match [size.as_ref(), stride].map(|it| it.map_or(null(), from_ref)) {
                    [size, stride] if size.is_null() && stride.is_null() => {
                        out.emit(vkCmdBindVertexBuffers(at, 1, buffer, offset))
                    }
                    [size, stride] => {
                        out.emit(vkCmdBindVertexBuffers2(at, 1, buffer, offset, size, stride))
                    }
                }
            }
        }
    }

    fn send_state(&mut self, commands: &Commands, out: &mut Output, which: States) {
        let State { assembly, rasterization, depth_stencil: tests, viewport: counts, .. } =
            &self.state;
        let (viewports, scissors) = (&self.state.viewports, &self.state.scissors);
        let command = match which {
            States::VERTEX_INPUT_EXT if !commands.pipelines.driver_refuses_input(&self.state) => {
                return self.send_vertex_input(out, &self.state);
            }
            States::PRIMITIVE_TOPOLOGY => vkCmdSetPrimitiveTopology(assembly.topology),
            States::PRIMITIVE_RESTART_ENABLE => {
                vkCmdSetPrimitiveRestartEnable(assembly.primitive_restart_enable.into())
            }
            // Only a pipeline that tessellates needs it set.
            States::PATCH_CONTROL_POINTS_EXT
                if self.state.tessellation.patch_control_points != 0 =>
            {
                vkCmdSetPatchControlPointsEXT(self.state.tessellation.patch_control_points)
            }
            States::TESSELLATION_DOMAIN_ORIGIN_EXT => {
                vkCmdSetTessellationDomainOriginEXT(self.domain_origin)
            }
            States::PROVOKING_VERTEX_MODE_EXT => vkCmdSetProvokingVertexModeEXT(
                vk::ProvokingVertexModeEXT::from_raw(self.state.last_provokes.into()),
            ),
            States::VIEWPORT => {
                let count = take(&mut self.dirty.viewports).max(1).min(viewports.len() as u32);
                vkCmdSetViewport(0, count, viewports.as_ptr())
            }
            States::VIEWPORT_WITH_COUNT => {
                vkCmdSetViewportWithCount(counts.viewport_count, viewports.as_ptr())
            }
            States::SCISSOR => vkCmdSetScissor(0, scissors.len().min(1) as u32, scissors.as_ptr()),
            States::SCISSOR_WITH_COUNT => {
                vkCmdSetScissorWithCount(counts.scissor_count, scissors.as_ptr())
            }
            States::RASTERIZER_DISCARD_ENABLE => {
                vkCmdSetRasterizerDiscardEnable(rasterization.rasterizer_discard_enable.into())
            }
            States::CULL_MODE => vkCmdSetCullMode(rasterization.cull_mode),
            States::FRONT_FACE => vkCmdSetFrontFace(rasterization.front_face),
            States::DEPTH_BIAS_ENABLE => {
                vkCmdSetDepthBiasEnable(rasterization.depth_bias_enable.into())
            }
            States::FRAGMENT_SHADING_RATE_KHR => vkCmdSetFragmentShadingRateKHR(
                &self.shading_rate.size,
                &self.shading_rate.combiners,
            ),
            States::DEPTH_TEST_ENABLE => vkCmdSetDepthTestEnable(tests.depth_test_enable.into()),
            States::DEPTH_BOUNDS_TEST_ENABLE => {
                vkCmdSetDepthBoundsTestEnable(tests.depth_bounds_test_enable.into())
            }
            States::STENCIL_TEST_ENABLE => {
                vkCmdSetStencilTestEnable(tests.stencil_test_enable.into())
            }
            _ => return,
        };
        // SAFETY: the state is dynamic in the bound pipeline, and each list is as long as its count.
        unsafe { out.set_state(commands, command) };
    }

    /// Sets the vertex input of `input`, with the strides that are bound.
    pub fn send_vertex_input(&self, out: &mut Output, input: &State) {
        let binding = |&VertexBinding { binding, divisor, .. }: &VertexBinding| {
            vk::VertexInputBindingDescription2EXT::default()
                .binding(binding)
                .stride(self.vertex_buffers.get(binding as usize).map_or(0, |it| it.stride as u32))
                .input_rate(vk::VertexInputRate::from_raw(divisor.is_some().into()))
                .divisor(divisor.unwrap_or(1))
        };
        let attribute = |it: &vk::VertexInputAttributeDescription| {
            let new = vk::VertexInputAttributeDescription2EXT::default();
            new.location(it.location).binding(it.binding).format(it.format).offset(it.offset)
        };
        let bindings: Vec<_> = input.vertex_bindings.iter().map(binding).collect();
        let attributes: Vec<_> = input.vertex_attributes.iter().map(attribute).collect();
        let [count, attribute_count] = [bindings.len(), attributes.len()].map(|it| it as u32);
        // SAFETY: `bindings` and `attributes` have the lengths beside them, and the driver has what
        // they ask for.
        unsafe {
            out.emit(vkCmdSetVertexInputEXT(
                count,
                bindings.as_ptr(),
                attribute_count,
                attributes.as_ptr(),
            ));
        }
    }
}

impl Output {
    /// Emits a command that sets state, without any viewports or scissors that the driver lacks.
    ///
    /// # Safety
    ///
    /// As for [`Self::emit`], but for those.
    pub(super) unsafe fn set_state(&mut self, commands: &Commands, mut command: Command) {
        let (first, count) = match &mut command {
            vkCmdSetViewport(first, count, _) | vkCmdSetScissor(first, count, _) => (*first, count),
            vkCmdSetViewportWithCount(count, _) | vkCmdSetScissorWithCount(count, _) => (0, count),
            _ => (0, &mut 1),
        };
        *count = commands.max_viewports.saturating_sub(first).min(*count);
        if *count > 0 {
            // SAFETY: `command` has only viewports that the driver has.
            unsafe { self.emit(command) };
        }
    }
}
