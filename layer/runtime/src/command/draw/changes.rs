//! State that a mend changes for its draws, and that is put back after them.

use std::mem::replace;

use super::Drawing;
use crate::command::states::grown;
use crate::pipeline::draw::{Change, FragmentSize, IndexBuffer, VertexBuffer, Viewport};
use crate::vk::{self, DynamicState, Handle};

impl Drawing<'_> {
    pub(super) fn undo_own(&mut self) {
        while self.undo.len() > self.own_undo {
            self.undo.pop().map(|change| self.apply(change));
        }
    }

    /// Returns what undoes it.
    pub(super) fn apply(&mut self, change: Change) -> Change {
        let (next, handle, bound) =
            (&self.commands.next, self.recording.handle, &mut self.recording.bound);
        let tests = &mut bound.state.depth_stencil;
        let old = match change {
            Change::Indices(indices) => Change::Indices(replace(&mut bound.indices, indices)),
            Change::VertexBuffer(at, buffer) => {
                Change::VertexBuffer(at, replace(bound.vertex_buffer(at), buffer))
            }
            Change::Viewport(at, Viewport(new)) => {
                let old = replace(&mut grown(&mut bound.state.viewports, at, 1)[0], new);
                Change::Viewport(at, Viewport(old))
            }
            Change::FirstScissor(new) => {
                Change::FirstScissor(replace(&mut grown(&mut bound.state.scissors, 0, 1)[0], new))
            }
            Change::CullMode(mode) => {
                Change::CullMode(replace(&mut bound.state.rasterization.cull_mode, mode))
            }
            Change::FrontFace(face) => {
                Change::FrontFace(replace(&mut bound.state.rasterization.front_face, face))
            }
            Change::DepthBias(on) => {
                Change::DepthBias(replace(&mut bound.state.rasterization.depth_bias_enable, on))
            }
            Change::RasterizerDiscard(on) => Change::RasterizerDiscard(replace(
                &mut bound.state.rasterization.rasterizer_discard_enable,
                on,
            )),
            Change::DepthTest(on) => Change::DepthTest(replace(&mut tests.depth_test_enable, on)),
            Change::DepthBoundsTest(on) => {
                Change::DepthBoundsTest(replace(&mut tests.depth_bounds_test_enable, on))
            }
            Change::ShadingRate(rate) => {
                Change::ShadingRate(replace(&mut bound.shading_rate, rate))
            }
            Change::StencilTest(on) => {
                Change::StencilTest(replace(&mut tests.stencil_test_enable, on))
            }
        };
        if self.planning || old == change {
            return old;
        }
        let pointer =
            |value: Option<&vk::DeviceSize>| value.map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: a buffer is the application's or the layer's, and state is changed only where it
        // is dynamic. The second version of a command is used only where the application had to.
        unsafe {
            match change {
                Change::Indices(None) => {}
                // A null one is never drawn from.
                Change::Indices(Some(indices)) if indices.buffer.is_null() => {}
                Change::Indices(Some(IndexBuffer { buffer, offset, size, kind })) => match size {
                    None => (next.draws.cmd_bind_index_buffer)(handle, buffer, offset, kind),
                    Some(size) => {
                        (next.draws.cmd_bind_index_buffer2)(handle, buffer, offset, size, kind)
                    }
                },
                Change::VertexBuffer(at, VertexBuffer { buffer, offset, size, stride }) => {
                    let dynamic =
                        self.variant.dynamic.contains(&DynamicState::VERTEX_INPUT_BINDING_STRIDE);
                    match (size.as_ref(), dynamic.then_some(&stride)) {
                        (None, None) => {
                            (next.draws.cmd_bind_vertex_buffers)(handle, at, 1, &buffer, &offset)
                        }
                        (size, stride) => (next.draws.cmd_bind_vertex_buffers2)(
                            handle,
                            at,
                            1,
                            &buffer,
                            &offset,
                            pointer(size),
                            pointer(stride),
                        ),
                    }
                }
                Change::Viewport(at, _) => {
                    self.recording.send_viewport(self.commands, &self.variant.dynamic, at)
                }
                Change::FirstScissor(_) => {
                    self.recording.send_scissor(self.commands, &self.variant.dynamic)
                }
                Change::CullMode(mode) => (next.states.cmd_set_cull_mode)(handle, mode),
                Change::FrontFace(face) => (next.states.cmd_set_front_face)(handle, face),
                Change::DepthBias(on) => (next.states.cmd_set_depth_bias_enable)(handle, on.into()),
                Change::RasterizerDiscard(on) => {
                    (next.states.cmd_set_rasterizer_discard_enable)(handle, on.into())
                }
                Change::DepthTest(on) => (next.states.cmd_set_depth_test_enable)(handle, on.into()),
                Change::DepthBoundsTest(on) => {
                    (next.states.cmd_set_depth_bounds_test_enable)(handle, on.into())
                }
                Change::ShadingRate(rate) => match rate.size {
                    FragmentSize::Pixels(size) => (next
                        .other_states
                        .cmd_set_fragment_shading_rate_khr)(
                        handle, &size, &rate.combiners
                    ),
                    FragmentSize::Nv(_) => {}
                },
                Change::StencilTest(on) => {
                    (next.states.cmd_set_stencil_test_enable)(handle, on.into())
                }
            }
        }
        old
    }
}
