//! The arguments of a draw by byte count whose counter its own pass may have written.
//!
//! No compute shader can run inside a pass, and a pass with several subpasses or an active query
//! cannot be split. So a vertex shader reads the counter as an attribute, and transform feedback
//! captures the arguments that it makes. The application's own transform feedback must not be
//! active in the driver meanwhile, so all of it in such a pass is [held](super::captures).

use std::ptr::null;

use super::{Drawing, Purpose};
use crate::meta::memory::BufferRange;
use crate::objects::render_passes::ARGUMENTS_DEPENDENCY;
use crate::pipeline::Failure;
use crate::pipeline::draw::{ByteCount, VertexBuffer};
use crate::vk::{self, Handle};

impl Drawing<'_> {
    pub(super) fn capture_arguments(&mut self, draw: &ByteCount) -> Result<BufferRange, Failure> {
        let (commands, pipeline) = (self.commands, self.pipeline);
        let recording = &mut *self.recording;
        if let Purpose::Capturing(_) = self.purpose {
            // The draw that rasterized has made them, and the counter is the same since.
            let known = recording.held_feedback.as_ref().and_then(|it| it.arguments(draw));
            if let Some(arguments) = known {
                return Ok(arguments);
            }
        }
        if recording.pass.as_ref().is_some_and(|pass| pass.view_mask() != 0) {
            return Err("its counter may be written by its own pass, which has multiview".into());
        }
        let &ByteCount { instances, first_instance, counter, at, offset, stride } = draw;
        let words = [instances, first_instance, offset, stride];
        let constants = recording.scratch.store(&commands.meta, &words, 0)?;
        let arguments = recording.scratch.store(&commands.meta, &[0; 4], 0)?;
        let variant =
            Drawing::new(recording, commands, pipeline, &|| {}, Purpose::Arguments)?.variant.handle;
        let counted = recording.queries.running();
        recording.stop_counting(commands);
        recording.held_feedback.iter_mut().for_each(|it| it.note_arguments(*draw, arguments));

        let own = [*recording.bound.vertex_buffer(0), *recording.bound.vertex_buffer(1)];
        let inputs = [(counter, at), (constants.buffer, constants.offset)];
        let inputs =
            inputs.map(|(buffer, offset)| VertexBuffer { buffer, offset, size: None, stride: 0 });
        self.bind_vertex_buffers(&inputs);
        self.recording.bind_variant(commands, variant)?;
        self.arguments_barrier();
        self.draw_one_point(arguments);
        self.arguments_barrier();

        // The variant has overwritten the dynamic state that it sets statically.
        self.recording.bind_variant(commands, self.variant.handle)?;
        self.bind_vertex_buffers(&own);
        let (recording, dynamic) = (&mut *self.recording, &self.variant.dynamic);
        recording.bound.send_vertex_state(dynamic, commands, recording.handle);
        recording.restore_discard(commands, dynamic);
        recording.count_for(commands, &counted)?;
        Ok(arguments)
    }

    fn draw_one_point(&mut self, target: BufferRange) {
        let (next, handle) = (&self.commands.next, self.recording.handle);
        let bind = |ranges: &[BufferRange]| {
            let buffers: Vec<_> = ranges.iter().map(|it| it.buffer).collect();
            let (offsets, sizes): (Vec<_>, Vec<_>) =
                ranges.iter().map(|it| (it.offset, it.size)).unzip();
            let (bind, count) =
                (next.feedbacks.cmd_bind_transform_feedback_buffers_ext, ranges.len() as u32);
            // SAFETY: each array has `count` elements, which are of transform feedback buffers, and
            // transform feedback is not active in the driver.
            unsafe { bind(handle, 0, count, buffers.as_ptr(), offsets.as_ptr(), sizes.as_ptr()) };
        };
        bind(&[target]);
        // SAFETY: the pipeline that is bound in `handle` captures one point to `target`.
        unsafe {
            (next.feedbacks.cmd_begin_transform_feedback_ext)(handle, 0, 0, null(), null());
            (next.draws.cmd_draw)(handle, 1, 1, 0, 0);
            (next.feedbacks.cmd_end_transform_feedback_ext)(handle, 0, 0, null(), null());
        }
        let own = self.recording.bound.feedback_buffers.split(|it| it.buffer.is_null()).next();
        own.filter(|it| !it.is_empty()).map(bind);
    }

    /// A pass that allows no barrier allows none of the application's either. Its draw then races
    /// with the counter's write, and so may the layer's.
    fn arguments_barrier(&self) {
        let object = self.recording.pass.as_ref().and_then(|pass| pass.object.as_ref());
        if object.is_some_and(|it| it.feeds_counters) {
            let vk::SubpassDependency { src_stage_mask, dst_stage_mask, .. } = ARGUMENTS_DEPENDENCY;
            let from = (src_stage_mask, ARGUMENTS_DEPENDENCY.src_access_mask);
            let to = (dst_stage_mask, ARGUMENTS_DEPENDENCY.dst_access_mask);
            self.recording.memory_barrier(self.commands, from, to);
        }
    }
}
