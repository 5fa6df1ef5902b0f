//! The arguments of a draw by byte count whose counter its own pass may have written.
//!
//! No compute shader can run inside a pass, and a pass with several subpasses or an active query
//! cannot be split. So a vertex shader reads the counter as an attribute, and transform feedback
//! captures the arguments that it makes. The application's own transform feedback must not be
//! active in the driver meanwhile, so all of it in such a pass is [held](super::captures).

use std::ptr::null;

use vkmend_vk::logged::Command::*;

use super::Drawing;
use crate::command::Recording;
use crate::command::log::Output;
use crate::meta::memory::BufferRange;
use crate::objects::render_passes::ARGUMENTS_DEPENDENCY;
use crate::pipeline::Failure;
use crate::pipeline::draw::{ByteCount, Change, VertexBuffer};
use crate::pipeline::variants::Role;
use crate::vk::{self, Handle};

impl Drawing<'_> {
    pub(super) fn capture_arguments(&mut self, draw: &ByteCount) -> Result<BufferRange, Failure> {
        let (commands, pipeline) = (self.commands, self.pipeline);
        let recording = &mut *self.recording;
        if let Role::Capturing(_) = self.role {
            // The draw that rasterized has made them, and the counter is the same since.
            let known = recording.held_feedback.as_ref().and_then(|it| it.arguments(draw));
            if let Some(arguments) = known {
                return Ok(arguments);
            }
        }
        let &ByteCount { instances, first_instance, counter, at, offset, stride } = draw;
        let words = [instances, first_instance, offset, stride];
        let constants = recording.scratch.store(&commands.meta, &words, 0)?;
        let arguments = recording.scratch.store(&commands.meta, &[0; 4], 0)?;
        let variant = recording.variant(commands, pipeline, &[], Role::Arguments)?;
        let counted = recording.queries.running();
        recording.stop_counting(commands);
        recording.held_feedback.iter_mut().for_each(|it| it.note_arguments(*draw, arguments));

        let inputs = (0..).zip([(counter, at), (constants.buffer, constants.offset)]);
        let bind = |(binding, (buffer, offset))| {
            let input = VertexBuffer { buffer, offset, size: None, stride: 0 };
            recording.bound.apply(Change::VertexBuffer(binding, input))
        };
        let undo: Vec<_> = inputs.map(bind).collect();
        recording.bind_variant(commands, variant)?;
        recording.bound.send_dirty(commands, &mut recording.out, variant.dynamic);
        self.arguments_barrier();
        self.draw_one_point(arguments);
        self.arguments_barrier();

        undo.into_iter().for_each(|change| _ = self.recording.bound.apply(change));
        self.recording.bind_variant(commands, self.variant)?;
        self.recording.count_for(commands, &counted)?;
        Ok(arguments)
    }

    fn draw_one_point(&mut self, target: BufferRange) {
        let Recording { bound, out, .. } = &mut *self.recording;
        let bind = |out: &mut Output, ranges: &[BufferRange]| {
            let buffers: Vec<_> = ranges.iter().map(|it| it.buffer).collect();
            let (offsets, sizes): (Vec<_>, Vec<_>) =
                ranges.iter().map(|it| (it.offset, it.size)).unzip();
            let (count, buffers) = (ranges.len() as u32, buffers.as_ptr());
            // SAFETY: each array has `count` elements, which are of transform feedback buffers, and
            // transform feedback is not active in the driver.
            unsafe {
                out.emit(vkCmdBindTransformFeedbackBuffersEXT(
                    0,
                    count,
                    buffers,
                    offsets.as_ptr(),
                    sizes.as_ptr(),
                ))
            };
        };
        bind(out, &[target]);
        // SAFETY: the pipeline that is bound captures one point to `target`.
        unsafe {
            out.emit(vkCmdBeginTransformFeedbackEXT(0, 0, null(), null()));
            out.emit(vkCmdDraw(1, 1, 0, 0));
            out.emit(vkCmdEndTransformFeedbackEXT(0, 0, null(), null()));
        }
        let own = bound.feedback_buffers.split(|it| it.buffer.is_null()).next();
        own.filter(|it| !it.is_empty()).inspect(|own| bind(out, own));
    }

    /// A pass that allows no barrier allows none of the application's either. Its draw then races
    /// with the counter's write, and so may the layer's.
    fn arguments_barrier(&mut self) {
        let object = self.recording.pass.as_ref().and_then(|pass| pass.object.as_ref());
        if object.is_some_and(|it| it.feeds_counters) {
            let vk::SubpassDependency { src_stage_mask, dst_stage_mask, .. } = ARGUMENTS_DEPENDENCY;
            let from = (src_stage_mask, ARGUMENTS_DEPENDENCY.src_access_mask);
            let to = (dst_stage_mask, ARGUMENTS_DEPENDENCY.dst_access_mask);
            self.recording.memory_barrier(from, to);
        }
    }
}
