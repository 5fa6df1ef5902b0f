//! Barriers: the layer's own, and the application's inside a pass.

use std::ptr::null;

use vkmend_vk::raw;

use super::passes::Pass;
use super::{Commands, Recording};
use crate::gpu::BARRIERS_ADDED;
use crate::objects::DynamicRendering;
use crate::objects::attachments::{Scope, barrier_flags};
use crate::vk::{
    self, AccessFlags as Access, DependencyFlags, ImageAspectFlags as Aspects,
    PipelineStageFlags as Stages,
};

#[derive(Default)]
pub struct Hazards {
    pub in_readable_pass: bool,
    /// Read since the last barrier, with no help from the driver. The next write must wait.
    reads: Aspects,
    /// Nothing was drawn since a barrier for every aspect.
    fenced: bool,
    added: u64,
}

impl Hazards {
    pub fn start(&mut self, in_readable_pass: bool) {
        *self = Self { in_readable_pass, added: self.added, ..Self::default() };
    }
}

impl Recording {
    /// Comes before anything that writes attachments, and that reads `reads` of them.
    pub(super) fn order(&mut self, commands: &Commands, reads: Aspects) {
        let aspects = reads | std::mem::replace(&mut self.hazards.reads, reads);
        if !std::mem::take(&mut self.hazards.fenced) && !aspects.is_empty() {
            self.hazards.added += 1;
            self.barrier_in_pass(commands, Scope::of(aspects));
        }
    }

    /// Whatever follows a secondary cannot know what it read.
    pub(super) fn finish_barriers(&mut self, commands: &Commands) {
        self.order(commands, Aspects::empty());
        commands.gpu.count(BARRIERS_ADDED, std::mem::take(&mut self.hazards.added));
    }

    fn barrier_in_pass(&self, commands: &Commands, scope: Scope) {
        let flags = barrier_flags(self.readable().map_or(0, |pass| pass.subpass.view_mask));
        self.attachment_barrier(commands, scope, flags, &[]);
    }

    /// Orders all uses of attachments before it against all after it.
    pub(super) fn attachment_barrier(
        &self,
        commands: &Commands,
        scope: Scope,
        flags: DependencyFlags,
        images: &[vk::ImageMemoryBarrier],
    ) {
        let (barrier, memory, stages) =
            (commands.next.captured.cmd_pipeline_barrier, scope.memory_barrier(), scope.stages);
        // SAFETY: `images` has the length beside it. Inside a pass, the subpass's dependency on
        // itself or local read allows the barrier.
        unsafe {
            barrier(
                self.handle,
                stages,
                stages,
                flags,
                1,
                &memory,
                0,
                null(),
                images.len() as u32,
                images.as_ptr(),
            )
        };
    }

    /// Outside a pass, or where the subpass's dependency on itself allows it.
    pub(super) fn memory_barrier(
        &self,
        commands: &Commands,
        from: (Stages, Access),
        to: (Stages, Access),
    ) {
        let memory = vk::MemoryBarrier::default().src_access_mask(from.1).dst_access_mask(to.1);
        let (barrier, flags) =
            (commands.next.captured.cmd_pipeline_barrier, DependencyFlags::empty());
        // SAFETY: `memory` is the one barrier, and is allowed at this point in `handle`.
        unsafe { barrier(self.handle, from.0, to.0, flags, 1, &memory, 0, null(), 0, null()) };
    }

    /// A barrier for tile images names attachment reads. In a readable pass the layer's wider one
    /// takes its place. In another it is needless, and goes down only where the driver allows one.
    pub(super) fn application_barrier(
        &mut self,
        commands: &Commands,
        pass_on: impl Fn(),
        is_for_attachments: impl FnOnce() -> bool,
    ) {
        self.plan.needs_hooks |= self.capture.active;
        let Some(Pass { object, index, readable, .. }) =
            self.pass.as_ref().filter(|_| is_for_attachments())
        else {
            return pass_on();
        };
        let is_allowed = match object {
            Some(object) => object.self_dependent.contains(index),
            None => commands.objects.dynamic_rendering() != DynamicRendering::RenderPasses,
        };
        if readable.is_some() {
            self.barrier_in_pass(commands, Scope::all());
            (self.hazards.reads, self.hazards.fenced) = (Aspects::empty(), true);
        } else if is_allowed {
            pass_on();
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
    // SAFETY: each array of `info` has the length beside it.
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
