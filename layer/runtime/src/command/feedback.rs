//! Transform feedback around draws that may need a variant.
//!
//! No pipeline may be bound while transform feedback is active, and only a draw tells which variant
//! it needs. So the driver's transform feedback begins just before the first draw. If a later draw
//! needs another variant, it is paused for the bind, with counters of the layer's.

use smallvec::SmallVec;
use vkmend_vk::VkResult;
use vkmend_vk::logged::Command::{self, *};

use super::log::Output;
use super::{Commands, Recording};
use crate::meta::Meta;
use crate::meta::memory::Scratch;
use crate::vk::{self, Buffer, DeviceSize, Handle};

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

    /// New counters of the layer's, for each buffer from the first that `is_bound`.
    pub fn own(
        scratch: &mut Scratch,
        meta: &Meta,
        is_bound: impl ExactSizeIterator<Item = bool>,
    ) -> VkResult<Self> {
        let count = is_bound.len();
        let words = scratch.store(meta, &[], 4 * count as DeviceSize)?;
        Ok(Self {
            first: 0,
            buffers: is_bound.map(|it| if it { words.buffer } else { Buffer::null() }).collect(),
            offsets: (words.offset..).step_by(4).take(count).collect(),
        })
    }

    /// `command` with these counters, which it points to.
    pub fn command(&self, command: BeginOrEnd) -> Command<'_> {
        command(self.first, self.buffers.len() as u32, self.buffers.as_ptr(), self.offsets.as_ptr())
    }

    /// Where each counter is.
    pub fn places(&self) -> impl Iterator<Item = (vk::Buffer, DeviceSize)> {
        self.buffers.iter().copied().zip(self.offsets.iter().copied())
    }

    /// Records `command` with the counters of the buffers whose bits are in `mask`.
    fn record(&self, out: &mut Output, command: BeginOrEnd, mask: u32) {
        let kept = |(index, &buffer): (u32, _)| {
            if mask >> index & 1 != 0 { buffer } else { vk::Buffer::null() }
        };
        let buffers: SmallVec<[_; 4]> = (self.first..).zip(&self.buffers).map(kept).collect();
        let (count, offsets) = (buffers.len() as u32, self.offsets.as_ptr());
        // SAFETY: `buffers` and `offsets` have `count` elements, each the application's or null.
        unsafe { out.emit(command(self.first, count, buffers.as_ptr(), offsets)) };
    }
}

/// The commands that begin and end transform feedback have the same parameters.
type BeginOrEnd = fn(u32, u32, *const Buffer, *const DeviceSize) -> Command<'static>;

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
    #[inline(always)]
    pub(super) fn resume_feedback(&mut self) {
        if let Some(open) = &mut self.open_feedback
            && let Some(starts) = open.starts.take()
        {
            starts.record(&mut self.out, vkCmdBeginTransformFeedbackEXT, open.buffers);
        }
    }

    /// Call it before binding a pipeline.
    pub(super) fn pause_feedback(&mut self, commands: &Commands) -> VkResult<()> {
        let Some(open) = self.open_feedback.as_mut().filter(|it| it.starts.is_none()) else {
            return Ok(());
        };
        let is_bound = self.bound.feedback_buffers.iter().map(|it| !it.buffer.is_null());
        let counters = Counters::own(&mut self.scratch, &commands.meta, is_bound)?;
        counters.record(&mut self.out, vkCmdEndTransformFeedbackEXT, open.buffers);
        open.starts = Some(counters);
        Ok(())
    }

    /// Writes the counters of `ends`, even if nothing was drawn.
    pub(super) fn close_feedback(&mut self, ends: &Counters) {
        self.resume_feedback();
        if let Some(open) = self.open_feedback.take() {
            ends.record(&mut self.out, vkCmdEndTransformFeedbackEXT, open.buffers);
        }
    }
}
