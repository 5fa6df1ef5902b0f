//! Passes that are kept from the driver until they end.
//!
//! Whether a pass reads its attachments, and which jobs must run before it, is known only then: a
//! pipeline that needs either may be made in the middle of it. Meanwhile its commands are kept and
//! noted, and none goes down. If nothing in it needed the layer, they then go straight to the
//! driver. Otherwise the notes are rolled back, and the commands recorded as if they had just come.

use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashSet;

use super::passes::Begin;
use super::tables::Tables;
use super::{Bound, Commands, Recording, with_recording};
use crate::pipeline::draw::Job;
use crate::vk;

/// What the commands of a deferred pass, or of a secondary, turn out to need.
#[derive(Default)]
pub struct Plan {
    pub reads_attachments: bool,
    /// A vertex shader reads a vertex buffer as a storage buffer.
    pub pulls_vertices: bool,
    jobs: FxHashSet<Job>,
    /// The transform feedback counters that have been written so far.
    counters: FxHashSet<(vk::Buffer, vk::DeviceSize)>,
    /// The jobs that would have to see one of those, and so do not run.
    too_early: FxHashSet<Job>,
    /// Some command may have to be changed, or something recorded before it.
    pub needs_hooks: bool,
}

impl Plan {
    /// Whether draws had to be left out until their pass is known.
    pub fn is_pending(&self) -> bool {
        self.reads_attachments || !self.jobs.is_empty()
    }

    pub fn add(&mut self, other: &Self) {
        self.reads_attachments |= other.reads_attachments;
        self.pulls_vertices |= other.pulls_vertices;
        self.needs_hooks |= other.needs_hooks;
        self.too_early.extend(&other.too_early);
        other.jobs.iter().for_each(|&job| self.add_job(job));
        self.counters.extend(&other.counters);
    }

    pub fn add_job(&mut self, job: Job) {
        let mut inputs =
            job.last_words.into_iter().flatten().chain([(job.input.buffer, job.input.offset)]);
        self.too_early.extend(inputs.any(|it| self.counters.contains(&it)).then_some(job));
        self.jobs.insert(job);
    }

    /// `offsets` may be empty.
    pub fn write_counters(&mut self, buffers: &[vk::Buffer], offsets: &[vk::DeviceSize]) {
        let offsets = offsets.iter().copied().chain(std::iter::repeat(0));
        self.counters.extend(buffers.iter().copied().zip(offsets));
    }
}

/// How the pass begins, and what was bound then.
pub type Deferral = Option<Box<(Begin, Bound)>>;

impl Recording {
    #[inline(always)]
    pub(super) fn is_deferring(&self) -> bool {
        self.deferral.is_some()
    }

    /// `begin` must point into the capture's arena.
    pub(super) fn defer(&mut self, begin: Begin) {
        (self.deferral, self.capture.active) = (Some(Box::new((begin, self.bound.clone()))), true);
    }

    /// Begins the deferred pass in the driver, and says which way its commands must follow.
    fn begin_deferred(&mut self, commands: &Commands, has_ended: bool) -> Option<*const Tables> {
        let (begin, before) = *self.deferral.take()?;
        let mut plan = std::mem::take(&mut self.plan);
        plan.reads_attachments |= !has_ended && commands.pipelines.has_reader.load(Relaxed);
        let is_plain = has_ended && !plan.needs_hooks && !plan.is_pending();
        if !is_plain {
            self.bound = before;
        }
        let (wanted, can_run) =
            (plan.jobs.len(), self.kind.can_compute && !begin.writes_own_draw_inputs(commands));
        plan.jobs.retain(|job| can_run && !plan.too_early.contains(job));
        self.lacks_jobs = !has_ended || plan.jobs.len() < wanted;
        let result = self.run_jobs(commands, plan.jobs);
        self.check(result);
        if plan.pulls_vertices || (!has_ended && !commands.objects.rules.storage_inputs.is_empty())
        {
            self.before_pulling_vertices(commands, &begin);
        }
        // SAFETY: `begin` points into the capture's arena, which is reset only after the replay.
        unsafe { self.begin_pass(commands, begin, plan.reads_attachments) };
        Some(if is_plain { &commands.next } else { &Tables::HOOKED })
    }
}

/// Gives the driver a pass that was being kept: when it ends, or at a command that cannot be kept.
///
/// # Safety
///
/// As for [`with_recording`], which the hooks that it calls enter.
pub unsafe fn release(handle: vk::CommandBuffer, has_ended: bool) {
    let hook = concat!(module_path!(), "::release");
    // SAFETY: `handle` is this thread's, and `tables` is a constant or lives as long as its device.
    unsafe {
        let begun = with_recording(handle, hook, |recording, commands| {
            let tables = recording.begin_deferred(commands, has_ended)?;
            Some((std::mem::take(&mut recording.capture), tables))
        });
        let Some((mut capture, tables)) = begun.flatten() else { return };
        capture.replay(handle, &*tables);
        capture.reset();
        with_recording(handle, hook, |recording, _| {
            (recording.capture, recording.plan) = (capture, Plan::default())
        });
    }
}
