//! Passes that are kept from the driver until they end.
//!
//! The [lists](super::listing) that a pass needs are made before it begins, and known only when it
//! ends. Meanwhile its commands are kept and noted, and none goes down. At its end the notes are
//! rolled back, the lists made, and the commands recorded as if they had just come.

use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use super::bindings::Bindings;
use super::capture::Capture;
use super::listing::ComputeShader;
use super::vertices::Vertices;
use super::{Recording, with_recording};
use crate::fetch::Fetch;
use crate::fetch::deep::Copier;
use crate::fetch::pipeline::Pipeline;
use crate::fetch::pipeline::state::DrawState;
use crate::frame::{Arena, raw};
use crate::vk::{self, TaggedStructure};

/// The notes as they were when the pass began.
pub struct Before {
    pipeline: Option<NonNull<Pipeline>>,
    bound: vk::Pipeline,
    bindings: Bindings,
    compute: Bindings,
    compute_shader: ComputeShader,
    dynamic: DrawState,
    vertices: Vertices,
}

/// A structure that begins a pass.
pub trait Begin: TaggedStructure + Copy {
    /// Points this copy into the arena. `None` if it has something that cannot be kept.
    unsafe fn keep(&mut self, arena: &Arena) -> Option<()>;
}

unsafe fn keep_chain(arena: &Arena, head: &mut *const std::ffi::c_void) -> Option<()> {
    let mut copier = Copier { arena, dynamic: &[], unknown: None };
    // SAFETY: valid usage.
    *head = unsafe { copier.chain(*head, &[]) }.ok()?;
    copier.unknown.is_none().then_some(())
}

impl Begin for vk::RenderPassBeginInfo<'_> {
    unsafe fn keep(&mut self, arena: &Arena) -> Option<()> {
        // SAFETY: valid usage.
        unsafe {
            self.p_clear_values = arena.copy(self.p_clear_values, self.clear_value_count);
            keep_chain(arena, &mut self.p_next)
        }
    }
}

impl Begin for vk::RenderingInfo<'_> {
    unsafe fn keep(&mut self, arena: &Arena) -> Option<()> {
        let arrays = [
            (&mut self.p_color_attachments, self.color_attachment_count),
            (&mut self.p_depth_attachment, 1),
            (&mut self.p_stencil_attachment, 1),
        ];
        // SAFETY: valid usage.
        unsafe {
            for (attachments, count) in arrays {
                *attachments = arena.copy(*attachments, count);
                raw::slice(*attachments, count)
                    .iter()
                    .all(|it| it.p_next.is_null())
                    .then_some(())?;
            }
            keep_chain(arena, &mut self.p_next)
        }
    }
}

impl Recording {
    #[inline(always)]
    pub(super) fn is_deferring(&self) -> bool {
        self.before.is_some()
    }

    /// Keeps the pass that `info` begins, if it may need lists; `begin` will begin it later.
    pub(super) unsafe fn defer<Info: Begin>(
        &mut self,
        fetch: &Fetch,
        info: &Info,
        begin: impl Fn(vk::CommandBuffer, *const Info) + Copy,
    ) -> bool {
        let wanted = fetch.setup.always_defers() || fetch.has_listing_pipeline.load(Relaxed);
        if !wanted || self.releasing || !self.kind.can_list {
            return false;
        }
        let kept = self.capture.arena.keep(*info);
        // SAFETY: valid usage.
        if unsafe { kept.keep(&self.capture.arena) }.is_none() {
            return false;
        }
        let kept = std::ptr::from_ref(kept);
        self.capture.start();
        self.capture.keep(|_| move |handle| begin(handle, kept));
        self.before = Some(Box::new(Before {
            pipeline: self.pipeline,
            bound: self.bound,
            bindings: self.bindings.clone(),
            compute: self.compute.clone(),
            compute_shader: self.compute_shader,
            dynamic: self.dynamic,
            vertices: self.vertices.clone(),
        }));
        true
    }

    /// Returns the kept commands, ready to be recorded.
    fn roll_back(&mut self) -> Option<Capture> {
        let Before {
            pipeline,
            bound,
            mut bindings,
            mut compute,
            compute_shader,
            dynamic,
            vertices,
        } = *self.before.take()?;
        // The application may have destroyed a layout that the pass names.
        bindings.layouts = std::mem::take(&mut self.bindings.layouts);
        compute.layouts = std::mem::take(&mut self.compute.layouts);
        (self.pipeline, self.bound, self.bindings, self.dynamic, self.vertices) =
            (pipeline, bound, bindings, dynamic, vertices);
        (self.compute, self.compute_shader, self.releasing) = (compute, compute_shader, true);
        Some(std::mem::take(&mut self.capture))
    }
}

/// Gives the driver a pass that was being kept: when it ends, or at a command that cannot be kept.
/// The hooks that it calls borrow the recording, so the caller must not.
pub unsafe fn release(handle: vk::CommandBuffer) {
    let mut kept = None;
    // SAFETY: valid usage.
    unsafe {
        with_recording(handle, |recording, _| kept = recording.roll_back());
        let Some(mut kept) = kept else { return };
        with_recording(handle, |recording, fetch| {
            let result = recording.make_lists(fetch);
            recording.check(result);
        });
        kept.replay(handle);
        kept.reset();
        with_recording(handle, |recording, _| {
            (recording.capture, recording.releasing) = (kept, false)
        });
    }
}
