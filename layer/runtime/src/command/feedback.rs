//! Transform feedback around draws that may need a variant.
//!
//! No pipeline may be bound while transform feedback is active, and only a draw tells which variant
//! it needs. So the driver's transform feedback begins just before the first draw. If a later draw
//! needs another variant, it is paused for the bind, with counters of the layer's.

use smallvec::SmallVec;
use vkmend_vk::VkResult;
use vkmend_vk::raw::slice;

use super::states::grown;
use super::{Commands, Recording};
use crate::meta::memory::BufferRange;
use crate::vk::{self, Buffer, DeviceSize, Handle};

recorded! {
    pub struct Feedbacks in feedbacks {
        cmd_bind_transform_feedback_buffers_ext (
            first: u32, count: u32, buffers: *const Buffer [count],
            offsets: *const DeviceSize [count], sizes: *const DeviceSize [count],
        ) => note |it, _| {
            let (buffers, offsets, sizes) = (slice(buffers, count), slice(offsets, count), slice(sizes, count));
            for (at, range) in grown(&mut it.bound.feedback_buffers, first, count).iter_mut().enumerate() {
                let size = sizes.get(at).copied().unwrap_or(vk::WHOLE_SIZE);
                *range = BufferRange { buffer: buffers[at], offset: offsets[at], size };
            }
        };
        cmd_begin_transform_feedback_ext (
            first: u32, count: u32, counters: *const Buffer [count],
            offsets: *const DeviceSize [count],
        ) => run |it, commands, pass_on| it.begin_feedback(commands, pass_on, || {
            Counters::new(first, slice(counters, count), slice(offsets, count))
        });
        cmd_end_transform_feedback_ext (
            first: u32, count: u32, counters: *const Buffer [count],
            offsets: *const DeviceSize [count],
        ) => run |it, commands, pass_on| {
            let (counters, offsets) = (slice(counters, count), slice(offsets, count));
            if it.capture.active {
                it.plan.write_counters(counters, offsets);
            }
            it.end_feedback(commands, pass_on, || Counters::new(first, counters, offsets));
        };
    }
}

/// The arguments of a command that begins or ends transform feedback.
#[derive(Clone)]
pub struct Counters {
    first: u32,
    buffers: SmallVec<[vk::Buffer; 4]>,
    offsets: SmallVec<[DeviceSize; 4]>,
}

impl Counters {
    /// `offsets` may be empty.
    pub fn new(first: u32, buffers: &[vk::Buffer], offsets: &[DeviceSize]) -> Self {
        let offsets = offsets.iter().copied().chain(std::iter::repeat(0)).take(buffers.len());
        Self { first, buffers: buffers.into(), offsets: offsets.collect() }
    }

    /// Records `command` with the counters of the buffers whose bits are in `mask`.
    fn record(&self, handle: vk::CommandBuffer, command: Command, mask: u32) {
        let kept = |(index, &buffer): (u32, _)| {
            if mask >> index & 1 != 0 { buffer } else { vk::Buffer::null() }
        };
        let buffers: SmallVec<[_; 4]> = (self.first..).zip(&self.buffers).map(kept).collect();
        let (count, offsets) = (buffers.len() as u32, self.offsets.as_ptr());
        // SAFETY: `buffers` and `offsets` have `count` elements, each the application's or null.
        unsafe { command(handle, self.first, count, buffers.as_ptr(), offsets) };
    }
}

/// The commands that begin and end transform feedback have the same type.
type Command = vk::PFN_vkCmdBeginTransformFeedbackEXT;

/// Transform feedback that the next draw is captured by.
pub struct OpenFeedback {
    /// Where it begins or resumes. `None` while it is active in the driver.
    starts: Option<Counters>,
    /// A bit for each buffer that it captures to.
    buffers: u32,
}

impl Recording {
    /// Has the draws until [`Self::close_feedback`] captured to the `buffers` whose bits are set.
    pub(super) fn open_feedback(&mut self, starts: Counters, buffers: u32) {
        self.open_feedback = Some(Box::new(OpenFeedback { starts: Some(starts), buffers }));
    }

    /// Call it just before a draw.
    pub(super) fn resume_feedback(&mut self, commands: &Commands) {
        if let Some(open) = &mut self.open_feedback
            && let Some(starts) = open.starts.take()
        {
            starts.record(
                self.handle,
                commands.next.feedbacks.cmd_begin_transform_feedback_ext,
                open.buffers,
            );
        }
    }

    /// Call it before binding a pipeline.
    pub(super) fn pause_feedback(&mut self, commands: &Commands) -> VkResult<()> {
        let Some(open) = self.open_feedback.as_mut().filter(|it| it.starts.is_none()) else {
            return Ok(());
        };
        let bound = &self.bound.feedback_buffers;
        let words = self.scratch.store(&commands.meta, &[], 4 * bound.len() as DeviceSize)?;
        let counter = |it: &BufferRange| if it.buffer.is_null() { it.buffer } else { words.buffer };
        let counters = Counters {
            first: 0,
            buffers: bound.iter().map(counter).collect(),
            offsets: (words.offset..).step_by(4).take(bound.len()).collect(),
        };
        counters.record(
            self.handle,
            commands.next.feedbacks.cmd_end_transform_feedback_ext,
            open.buffers,
        );
        open.starts = Some(counters);
        Ok(())
    }

    /// Writes the counters of `ends`, even if nothing was drawn.
    pub(super) fn close_feedback(&mut self, commands: &Commands, ends: &Counters) {
        self.resume_feedback(commands);
        if let Some(open) = self.open_feedback.take() {
            ends.record(
                self.handle,
                commands.next.feedbacks.cmd_end_transform_feedback_ext,
                open.buffers,
            );
        }
    }
}
