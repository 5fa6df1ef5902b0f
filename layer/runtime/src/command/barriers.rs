//! Barriers: the layer's own, and the application's inside a pass.

use std::ptr::null;

use vkmend_vk::logged::Command::*;
use vkmend_vk::raw;

use super::current_pass::Pass;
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
    /// Call it before anything that writes attachments, and that reads `reads` of them.
    #[inline(always)]
    pub(super) fn order(&mut self, reads: Aspects) {
        let aspects = reads | std::mem::replace(&mut self.hazards.reads, reads);
        if !std::mem::take(&mut self.hazards.fenced) && !aspects.is_empty() {
            self.hazards.added += 1;
            self.barrier_in_pass(Scope::of(aspects));
        }
    }

    /// Whatever follows a secondary cannot know what it read.
    pub(super) fn finish_barriers(&mut self, commands: &Commands) {
        self.order(Aspects::empty());
        commands.gpu.count(BARRIERS_ADDED, std::mem::take(&mut self.hazards.added));
    }

    fn barrier_in_pass(&mut self, scope: Scope) {
        let flags = barrier_flags(self.readable().map_or(0, |pass| pass.subpass.view_mask));
        self.barrier([scope.stages; 2], flags, &[scope.memory_barrier()], &[]);
    }

    /// Records a barrier from the first `stages` to the second. Inside a pass, the subpass's dependency
    /// on itself or local read must allow it.
    pub(super) fn barrier(
        &mut self,
        [from, to]: [Stages; 2],
        flags: DependencyFlags,
        memory: &[vk::MemoryBarrier],
        images: &[vk::ImageMemoryBarrier],
    ) {
        let [count, image_count] = [memory.len(), images.len()].map(|it| it as u32);
        let (memory, images) = (memory.as_ptr(), images.as_ptr());
        // SAFETY: `memory` and `images` have the lengths beside them, and are allowed at this point.
        unsafe {
            self.out.emit(vkCmdPipelineBarrier(
                from,
                to,
                flags,
                count,
                memory,
                0,
                null(),
                image_count,
                images,
            ))
        };
    }

    pub(super) fn memory_barrier(&mut self, from: (Stages, Access), to: (Stages, Access)) {
        let memory = vk::MemoryBarrier::default().src_access_mask(from.1).dst_access_mask(to.1);
        self.barrier([from.0, to.0], DependencyFlags::empty(), &[memory], &[]);
    }

    /// Publishes every earlier write.
    pub(super) fn publish_all(&mut self) {
        self.publish((Stages::ALL_COMMANDS, Access::MEMORY_WRITE));
    }

    /// Makes those writes visible to all later commands, and to the host.
    pub(super) fn publish(&mut self, writes: (Stages, Access)) {
        let all = Access::MEMORY_READ | Access::MEMORY_WRITE | Access::HOST_READ;
        self.memory_barrier(writes, (Stages::ALL_COMMANDS | Stages::HOST, all));
    }

    /// An application's barrier for tile images names attachment reads. In a readable pass the layer's
    /// wider one takes its place. In another it is needless, and goes down only where the driver allows
    /// one. Returns whether it has been dealt with.
    pub(super) fn replace_barrier(
        &mut self,
        commands: &Commands,
        is_for_attachments: impl FnOnce() -> bool,
    ) -> bool {
        let Some(Pass { object, index, readable, .. }) =
            self.pass.as_ref().filter(|_| is_for_attachments())
        else {
            return false;
        };
        if readable.is_none() {
            return match object {
                Some(object) => !object.self_dependent.contains(index),
                None => commands.objects.dynamic_rendering() == DynamicRendering::RenderPasses,
            };
        }
        self.barrier_in_pass(Scope::all());
        (self.hazards.reads, self.hazards.fenced) = (Aspects::empty(), true);
        true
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
