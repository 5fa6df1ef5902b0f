//! The commands of `VK_EXT_transform_feedback`, where a mend captures by stores and the driver gets
//! none of them.
//!
//! A counter is a number that the host knows, or a word that a step of the [prelude](super::prelude)
//! works out. So a later command of the same pass needs no barrier to use it. The application's own
//! counter buffers are written after the pass.

use vkmend::transform_feedback::BUFFERS;
use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::raw::slice;
use vkmend_vk::{VkResult, commands};

use super::feedback::Counters;
use super::{Commands, Recording};
use crate::meta::memory::BufferRange;
use crate::pipeline::feedback::{Counter, Feedback};
use crate::vk::{
    self, AccessFlags as Access, AccessFlags2 as Access2, DeviceSize, Handle,
    PipelineStageFlags as Stages, PipelineStageFlags2 as Stages2,
};

pub const BROUGHT: &[vkmend_vk::hooks::Command] = &[
    commands::cmd_begin_query_indexed_ext.command(),
    commands::cmd_begin_transform_feedback_ext.command(),
    commands::cmd_bind_transform_feedback_buffers_ext.command(),
    commands::cmd_draw_indirect_byte_count_ext.command(),
    commands::cmd_end_query_indexed_ext.command(),
    commands::cmd_end_transform_feedback_ext.command(),
];

/// Those of the current pass.
#[derive(Default)]
pub struct PassCounters {
    /// Present while transform feedback is active.
    active: Option<[Counter; BUFFERS]>,
    /// What each word of the application's counter buffers is to hold.
    written: Vec<(BufferRange, Counter)>,
    pub follows_barrier: bool,
}

fn word(buffer: vk::Buffer, offset: DeviceSize) -> BufferRange {
    BufferRange { buffer, offset, size: 4 }
}

impl Recording {
    /// Returns whether the command has been dealt with.
    ///
    /// # Safety
    ///
    /// As for [`Self::interpret`].
    #[inline(never)]
    pub(super) unsafe fn serve_feedback(&mut self, commands: &Commands, command: &Command) -> bool {
        // SAFETY: each pointer of `command` has the length beside it. A query of the driver's has no
        // stream, so the plain commands can stand for the indexed ones.
        unsafe {
            match *command {
                vkCmdBindTransformFeedbackBuffersEXT(..) => {}
                vkCmdBeginTransformFeedbackEXT(first, count, buffers, offsets) => {
                    let given = Counters::new(first, slice(buffers, count), slice(offsets, count));
                    let mut counters = [Counter::Known(0); BUFFERS];
                    for (counter, (buffer, offset)) in
                        counters.iter_mut().skip(first as usize).zip(given.places())
                    {
                        if !buffer.is_null() {
                            *counter = self.counter(buffer, offset);
                        }
                    }
                    self.jobs.feedback.active = Some(counters);
                }
                vkCmdEndTransformFeedbackEXT(first, count, buffers, offsets) => {
                    let given = Counters::new(first, slice(buffers, count), slice(offsets, count));
                    let counters = self.jobs.feedback.active.take().into_iter().flatten();
                    for (counter, (buffer, offset)) in
                        counters.skip(first as usize).zip(given.places())
                    {
                        let result = self.write_counter(commands, word(buffer, offset), counter);
                        self.check(result);
                    }
                }
                vkCmdBeginQueryIndexedEXT(pool, query, flags, _)
                    if commands.stream_pool(pool).is_none() =>
                {
                    self.out.emit(vkCmdBeginQuery(pool, query, flags))
                }
                vkCmdEndQueryIndexedEXT(pool, query, _) if commands.stream_pool(pool).is_none() => {
                    self.out.emit(vkCmdEndQuery(pool, query))
                }
                _ => {
                    self.jobs.feedback.follows_barrier |=
                        self.pass.is_some() && self.orders_buffers(command);
                    return false;
                }
            }
        }
        true
    }

    /// Whether a command may order the use of a buffer before rasterization after earlier draws.
    unsafe fn orders_buffers(&self, command: &Command) -> bool {
        let widen = |it: Stages| Stages2::from_raw(it.as_raw().into());
        // SAFETY: each pointer of `command` has the length beside it.
        unsafe {
            match *command {
                vkCmdNextSubpass(_) | vkCmdNextSubpass2(..) => (self.pass.as_ref())
                    .and_then(|pass| pass.object.as_ref())
                    .is_some_and(|it| it.writes_own_draw_inputs),
                vkCmdPipelineBarrier(from, to, _, count, memory, buffer_count, buffers, ..) => {
                    let accesses = slice(memory, count).iter().map(|it| it.src_access_mask);
                    let more = slice(buffers, buffer_count).iter().map(|it| it.src_access_mask);
                    let all = accesses.chain(more).fold(0, |all, it| all | it.as_raw());
                    is_for_buffers(widen(from), Access2::from_raw(all.into()), widen(to))
                }
                vkCmdPipelineBarrier2(info) => slice(
                    (*info).p_memory_barriers,
                    (*info).memory_barrier_count,
                )
                .iter()
                .any(|it| is_for_buffers(it.src_stage_mask, it.src_access_mask, it.dst_stage_mask)),
                _ => false,
            }
        }
    }

    /// What a word of the application's holds, at this point of the pass.
    pub(super) fn counter(&self, buffer: vk::Buffer, offset: DeviceSize) -> Counter {
        let place = word(buffer, offset);
        let written = self.jobs.feedback.written.iter().find(|it| it.0 == place);
        written.map_or(Counter::At(place), |it| it.1)
    }

    fn write_counter(
        &mut self,
        commands: &Commands,
        place: BufferRange,
        mut counter: Counter,
    ) -> VkResult<()> {
        if place.buffer.is_null() || self.counter(place.buffer, place.offset) == counter {
            return Ok(());
        }
        // Another of the application's words may itself be written after the pass.
        if let Counter::At(from) = counter
            && commands.objects.buffer_size(from.buffer).is_some()
        {
            let copy = BufferRange { size: 4, ..self.scratch.reserve(&commands.meta, 4)? };
            let copied = self.copy_in_prelude(&[[from, copy]]);
            copied.map_err(|it| it.report(&commands.gpu, "a transform feedback counter"))?;
            counter = Counter::At(copy);
        }
        let written = &mut self.jobs.feedback.written;
        written.retain(|it| it.0 != place);
        written.push((place, counter));
        Ok(())
    }

    pub(super) fn feedback(&self, commands: &Commands) -> Option<Feedback> {
        let counters = self.jobs.feedback.active?;
        let buffers = std::array::from_fn(|at| {
            let bound = self.bound.feedback_buffers.get(at).filter(|it| !it.buffer.is_null())?;
            Some(BufferRange {
                size: commands.objects.bytes_in(bound.buffer, bound.offset, bound.size),
                ..*bound
            })
        });
        let condition = self.bound.condition.map(|(buffer, offset, flags)| {
            (word(buffer, offset), flags.contains(vk::ConditionalRenderingFlagsEXT::INVERTED))
        });
        Some(Feedback {
            buffers,
            counters,
            condition,
            follows_barrier: self.jobs.feedback.follows_barrier,
        })
    }

    pub(super) fn advance_feedback(&mut self, counters: [Counter; BUFFERS], counts: BufferRange) {
        self.jobs.feedback.active = Some(counters);
        self.queries.add_counts(counts);
    }

    /// Writes the application's counters; call it once their pass has ended.
    pub(super) fn write_counters(&mut self, commands: &Commands) -> VkResult<()> {
        let PassCounters { written, .. } = std::mem::take(&mut self.jobs.feedback);
        if written.is_empty() {
            return Ok(());
        }
        // The application's barriers for them name accesses that the driver never sees.
        self.publish_all();
        for (place, counter) in written {
            let from = match counter {
                Counter::At(word) => word,
                Counter::Known(bytes) => self.scratch.store(&commands.meta, &[bytes], 0)?,
            };
            self.copy_buffers(vec![(BufferRange { size: 4, ..from }, place)]);
        }
        self.publish((Stages::TRANSFER, Access::TRANSFER_WRITE));
        Ok(())
    }
}

/// False of a barrier for counters, and of one for what follows rasterization.
fn is_for_buffers(from: Stages2, writes: Access2, to: Stages2) -> bool {
    let of_counters =
        Stages2::TOP_OF_PIPE | Stages2::TRANSFORM_FEEDBACK_EXT | Stages2::DRAW_INDIRECT;
    let of_fragments = Stages2::EARLY_FRAGMENT_TESTS
        | Stages2::FRAGMENT_SHADER
        | Stages2::LATE_FRAGMENT_TESTS
        | Stages2::COLOR_ATTACHMENT_OUTPUT
        | Stages2::BOTTOM_OF_PIPE;
    let captures = writes.intersects(Access2::TRANSFORM_FEEDBACK_WRITE_EXT | Access2::MEMORY_WRITE);
    (captures || !of_counters.contains(from)) && !of_fragments.contains(to)
}
