//! Barriers inside a pass: the layer's own, and the application's.

use super::Recording;
use super::passes::Kind;
use crate::fetch::Fetch;
use crate::fetch::pass::{Scope, barrier_flags};
use crate::frame::chain::Node;
use crate::frame::{Arena, raw};
use crate::vk::{self, ImageAspectFlags as Aspects};

#[derive(Default)]
pub struct Hazards {
    /// Fetched since the last barrier, with no help from the driver. The next write must wait.
    reads: Aspects,
    /// Nothing was drawn since a barrier for every aspect.
    fenced: bool,
    pub added: u64,
}

impl Hazards {
    #[inline(always)]
    pub fn is_clear(&self) -> bool {
        self.reads.is_empty() && !self.fenced
    }

    pub fn clear(&mut self) {
        (self.reads, self.fenced) = (Aspects::empty(), false);
    }
}

impl Recording {
    /// Comes before anything that writes attachments, and fetches `reads` of them.
    pub(super) fn order(&mut self, fetch: &Fetch, reads: Aspects) {
        let aspects = reads | std::mem::replace(&mut self.hazards.reads, reads);
        if !std::mem::take(&mut self.hazards.fenced) && !aspects.is_empty() {
            self.hazards.added += 1;
            self.barrier_in_pass(fetch, Scope::of(aspects));
        }
    }

    pub(super) fn finish_reads(&mut self, fetch: &Fetch) {
        self.order(fetch, Aspects::empty());
    }

    fn barrier_in_pass(&self, fetch: &Fetch, scope: Scope) {
        // Local read takes a barrier across all views, which is stronger and is what validation
        // asks for.
        let object = self.pass.as_ref().filter(|pass| pass.object.is_some());
        let flags = barrier_flags(object.map_or(0, |pass| pass.subpass.view_mask));
        self.barrier(fetch, scope, flags, &[]);
    }

    /// Orders all uses of attachments before it against all after it.
    pub(super) fn barrier(
        &self,
        fetch: &Fetch,
        scope: Scope,
        flags: vk::DependencyFlags,
        images: &[vk::ImageMemoryBarrier],
    ) {
        let (memory, none) = (scope.memory_barrier(), std::ptr::null());
        let (stages, count) = (scope.stages, images.len() as u32);
        // SAFETY: inside a pass, the subpass's dependency on itself or local read allows it.
        unsafe {
            (fetch.commands.barrier)(
                self.handle,
                stages,
                stages,
                flags,
                1,
                &memory,
                0,
                none,
                count,
                images.as_ptr(),
            )
        };
    }

    /// A barrier for tile images names attachment reads, so inside a pass the layer's wider one
    /// takes its place.
    pub(super) fn application_barrier(
        &mut self,
        fetch: &Fetch,
        pass_on: impl Fn(),
        for_attachments: impl FnOnce() -> bool,
    ) {
        let kind = self
            .pass
            .as_ref()
            .map(|pass| pass.kind)
            .filter(|&kind| kind != Kind::Driver && for_attachments());
        match kind {
            None => pass_on(),
            // Nothing can fetch there, and the driver allows no barrier.
            Some(Kind::Unserved) => {}
            Some(_) => {
                self.barrier_in_pass(fetch, Scope::all());
                (self.hazards.reads, self.hazards.fenced) = (Aspects::empty(), true);
            }
        }
    }
}

/// Whether the layer's barrier does all that one with these stages, accesses and flags would.
fn is_covered(stages: u64, accesses: u64, flags: vk::DependencyFlags) -> bool {
    let scope = Scope::all();
    stages & !u64::from(scope.stages.as_raw()) == 0
        && accesses & !u64::from(scope.accesses.as_raw()) == 0
        && (vk::DependencyFlags::BY_REGION | vk::DependencyFlags::VIEW_LOCAL).contains(flags)
}

/// Inside a pass an image barrier changes no layout, so a memory barrier can stand in. It must,
/// where the layout that it names is one that the layer has replaced.
pub fn is_for_attachments(
    stages: vk::PipelineStageFlags,
    flags: vk::DependencyFlags,
    memory: &[vk::MemoryBarrier],
    images: &[vk::ImageMemoryBarrier],
) -> bool {
    let memory = memory.iter().map(|it| it.src_access_mask | it.dst_access_mask);
    let images = images.iter().map(|it| it.src_access_mask | it.dst_access_mask);
    let accesses = memory.chain(images).fold(0, |all, accesses| all | accesses.as_raw());
    is_covered(stages.as_raw().into(), accesses.into(), flags)
}

pub unsafe fn is_for_attachments2(info: &vk::DependencyInfo) -> bool {
    // SAFETY: valid usage.
    let (memory, images) = unsafe {
        (
            raw::slice(info.p_memory_barriers, info.memory_barrier_count),
            raw::slice(info.p_image_memory_barriers, info.image_memory_barrier_count),
        )
    };
    let memory = memory
        .iter()
        .map(|it| (it.src_stage_mask | it.dst_stage_mask, it.src_access_mask | it.dst_access_mask));
    let images = images
        .iter()
        .map(|it| (it.src_stage_mask | it.dst_stage_mask, it.src_access_mask | it.dst_access_mask));
    info.buffer_memory_barrier_count == 0
        && memory.chain(images).all(|(stages, accesses)| {
            is_covered(stages.as_raw(), accesses.as_raw(), info.dependency_flags)
        })
}

/// Copies barriers without their chains, which concern transitions and transfers of ownership:
/// neither can happen inside a pass.
pub unsafe fn copy_barriers<T: vk::TaggedStructure + Copy>(
    arena: &Arena,
    barriers: *const T,
    count: u32,
) -> *mut T {
    // SAFETY: valid usage; a tagged structure begins as a `Node` does.
    unsafe {
        let copies = arena.copy(barriers, count);
        (0..count as usize)
            .for_each(|index| (*copies.add(index).cast::<Node>()).p_next = std::ptr::null_mut());
        copies
    }
}

pub unsafe fn copy_dependencies<'a>(
    arena: &Arena,
    infos: *const vk::DependencyInfo<'a>,
    count: u32,
) -> *const vk::DependencyInfo<'a> {
    // SAFETY: valid usage.
    unsafe {
        let copies = copy_barriers(arena, infos, count);
        for it in (0..count as usize).map(|index| &mut *copies.add(index)) {
            it.p_memory_barriers =
                copy_barriers(arena, it.p_memory_barriers, it.memory_barrier_count);
            it.p_buffer_memory_barriers =
                copy_barriers(arena, it.p_buffer_memory_barriers, it.buffer_memory_barrier_count);
            it.p_image_memory_barriers =
                copy_barriers(arena, it.p_image_memory_barriers, it.image_memory_barrier_count);
        }
        copies
    }
}
