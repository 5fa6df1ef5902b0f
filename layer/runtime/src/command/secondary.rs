//! Secondary command buffers that continue a pass.
//!
//! A descriptor cannot be written after it is bound, and a secondary does not know whether its pass
//! will be readable. So it is recorded for the pass as the application wrote it, and kept. Where
//! that will not do, it is recorded again, into a buffer that belongs to whichever executes it.

use std::sync::Arc;

use vkmend_vk::deep_copy::Copier;
use vkmend_vk::protocol::Key;
use vkmend_vk::{Arena, LOST, REFUSED, VkResult, chain};

use super::buffers::{BufferKind, Pool};
use super::passes::Pass;
use super::tables::Tables;
use super::{BUFFERS, Commands, Recording, with_recording};
use crate::gpu::{Gpu, Owned};
use crate::vk;

#[derive(Default)]
pub struct Secondaries {
    /// How this buffer was begun, if it is being kept. The chains are in the capture's arena.
    begun: Option<Begun>,
    replays: Option<Replays>,
}

#[derive(Clone, Copy)]
struct Begun {
    info: vk::CommandBufferBeginInfo<'static>,
    inheritance: vk::CommandBufferInheritanceInfo<'static>,
}

/// The buffers that this one executes in place of the application's.
struct Replays {
    object: Owned<vk::CommandPool>,
    buffers: Vec<vk::CommandBuffer>,
    used: usize,
}

impl Secondaries {
    /// Keeps the pool only if the last recording needed it.
    pub fn reset(&mut self, gpu: &Gpu) {
        self.begun = None;
        self.replays = self.replays.take().filter(|replays| {
            // SAFETY: the buffers of `object` are pending only while their owner is.
            replays.used > 0
                && unsafe {
                    (gpu.calls.reset_command_pool)(
                        gpu.device,
                        replays.object.handle,
                        Default::default(),
                    )
                } == vk::Result::SUCCESS
        });
        self.replays.iter_mut().for_each(|replays| replays.used = 0);
    }

    fn next_buffer(&mut self, gpu: &Arc<Gpu>, kind: BufferKind) -> VkResult<vk::CommandBuffer> {
        let replays = match &mut self.replays {
            Some(replays) => replays,
            none => {
                let mut info = vk::CommandPoolCreateInfo::default().queue_family_index(kind.family);
                if kind.protected {
                    info.flags = vk::CommandPoolCreateFlags::PROTECTED;
                }
                // SAFETY: `info` has no pointers, and the application has a pool like it.
                let object = unsafe { gpu.make(gpu.calls.create_command_pool, &info) }?;
                none.insert(Replays { object, buffers: Vec::new(), used: 0 })
            }
        };
        if replays.used == replays.buffers.len() {
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(replays.object.handle)
                .level(vk::CommandBufferLevel::SECONDARY)
                .command_buffer_count(1);
            let mut handle = vk::CommandBuffer::null();
            // SAFETY: the pool in `info` is this buffer's alone, and `handle` is new.
            unsafe {
                (gpu.calls.allocate_command_buffers)(gpu.device, &info, &mut handle).result()?;
                Key::of(gpu.device).give_to(handle);
            }

            replays.buffers.push(handle);
        }
        replays.used += 1;
        Ok(replays.buffers[replays.used - 1])
    }
}

/// # Safety
///
/// `handle` must be a secondary that the current command executes.
pub(super) unsafe fn ended<'a>(handle: vk::CommandBuffer) -> Option<&'a Recording> {
    // SAFETY: `handle` has ended, and may be neither reset nor freed while it is being executed.
    unsafe { BUFFERS.live(handle).map(|buffer| &*buffer.recording.get()) }
}

impl Recording {
    pub(super) unsafe fn begin_inside_pass(
        &mut self,
        commands: &Commands,
        info: &vk::CommandBufferBeginInfo<'static>,
    ) -> VkResult<()> {
        // SAFETY: a secondary's `info` has an inheritance, and both have valid chains.
        unsafe {
            let given = Begun { info: *info, inheritance: *info.p_inheritance_info };
            let object = commands.objects.render_passes.get(given.inheritance.render_pass);
            if object.is_none() && !commands.objects.defers_dynamic_rendering() {
                return (commands.gpu.calls.begin_command_buffer)(self.handle, info).result();
            }
            let (mut kept, mut copier) = (given, Copier::new(&self.capture.arena));
            // With a render pass this structure is ignored, and its array may dangle.
            let ignored = object
                .as_ref()
                .map(|_| vk::StructureType::COMMAND_BUFFER_INHERITANCE_RENDERING_INFO);
            kept.info.p_next = copier.chain(info.p_next, &[])?;
            kept.inheritance.p_next = copier.chain(given.inheritance.p_next, ignored.as_slice())?;
            self.capture.obstacle =
                copier.unknown.map(|_| "an inheritance structure of an unknown type");
            (self.secondaries.begun, self.capture.active) = (Some(kept), true);
            let rendering =
                chain::find::<vk::CommandBufferInheritanceRenderingInfo>(kept.inheritance.p_next);
            let (index, view_mask) =
                (given.inheritance.subpass, rendering.map_or(0, |it| it.view_mask));
            self.begin_as(commands, given, Pass { object, index, readable: None, view_mask })
        }
    }

    unsafe fn begin_as(
        &mut self,
        commands: &Commands,
        Begun { info, mut inheritance }: Begun,
        pass: Pass,
    ) -> VkResult<()> {
        let arena = Arena::default();
        if pass.object.is_none()
            // SAFETY: `inheritance` has a valid chain.
            && let Some(rendering) = unsafe { chain::edit::<vk::CommandBufferInheritanceRenderingInfo>(&arena, &mut inheritance.p_next) }?
        {
            // The driver gets each part of a suspended pass as a whole one.
            rendering.flags &= !(vk::RenderingFlags::SUSPENDING | vk::RenderingFlags::RESUMING);
        }
        if let Some(object) = pass.readable.as_ref().and_then(|it| it.object.as_ref()) {
            inheritance = inheritance
                .render_pass(object.object.handle)
                .subpass(pass.index)
                .framebuffer(Default::default());
        }
        self.set_pass(Some(pass));
        // SAFETY: `inheritance` names a render pass that is compatible with the one that will run.
        unsafe {
            (commands.gpu.calls.begin_command_buffer)(
                self.handle,
                &info.inheritance_info(&inheritance),
            )
        }
        .result()
    }

    pub(super) unsafe fn execute(
        &mut self,
        commands: &Commands,
        pass_on: impl Fn(),
        handles: &[vk::CommandBuffer],
    ) {
        // SAFETY: the current command executes `handles`, and a stand-in is begun as its original was.
        unsafe {
            if self.capture.active || self.pass.is_none() {
                let captured = if self.capture.active { handles } else { &[] };
                for secondary in captured.iter().filter_map(|&it| ended(it)) {
                    self.plan.add(&secondary.plan);
                    self.take_on_queries(secondary);
                }
                pass_on();
            } else {
                self.order(commands, Default::default());
                let all = handles
                    .iter()
                    .map(|&it| self.stand_in(commands, it))
                    .filter(|it| *it != Err(LOST))
                    .collect::<VkResult<Vec<_>>>();
                let result = all.map(|all| {
                    if !all.is_empty() {
                        (commands.next.draws.cmd_execute_commands)(
                            self.handle,
                            all.len() as u32,
                            all.as_ptr(),
                        )
                    }
                });
                self.check(result);
            }
        }
        self.forget_state();
    }

    /// The buffer to execute for one of the application's.
    unsafe fn stand_in(
        &mut self,
        commands: &Commands,
        handle: vk::CommandBuffer,
    ) -> VkResult<vk::CommandBuffer> {
        // SAFETY: the current command executes `handle`.
        let Some(original) = (unsafe { ended(handle) }) else { return Ok(handle) };
        let differs =
            self.readable().is_some_and(|pass| pass.object.is_some() || original.plan.needs_hooks);
        let begun = original.secondaries.begun.filter(|_| differs || original.plan.is_pending());
        let Some((mut begun, pass)) = begun.zip(self.pass.clone()) else {
            self.take_on_queries(original);
            return Ok(handle);
        };
        if let Some(obstacle) = original.capture.obstacle {
            let why = format!("it must be recorded again, but it uses {obstacle}");
            return Err(commands.gpu.lose("a secondary command buffer", &why));
        }
        let target = self.secondaries.next_buffer(&commands.gpu, self.kind)?;
        // The hooks need notes on it only until it ends.
        let tracked = Pool::new(self.kind);
        tracked.add(commands, target, true);
        begun.info.flags &= !vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        // SAFETY: `target` is new or reset, and only this thread has it; `begun` points into the
        // original's arena.
        unsafe {
            with_recording(target, module_path!(), |target, _| {
                target.layouts.hold_all_of(&original.layouts);
                target.pass_allows_repeats = self.can_repeat();
                (target.jobs, target.spill) = (self.jobs.clone(), self.spill);
                target.lacks_jobs = self.lacks_jobs;
                target.begin_as(commands, begun, pass).map(|()| self.swap_resources(target))
            })
            .ok_or(REFUSED)??;
            original.capture.replay(target, &Tables::HOOKED);
            with_recording(target, module_path!(), |target, _| {
                self.swap_resources(target);
                self.take_on_queries(target);
                target.finish(commands)
            })
            .ok_or(REFUSED)??;
        }
        Ok(target)
    }

    /// A replay lives as long as the buffer that executes it, and so borrows all that must last.
    fn swap_resources(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.sets, &mut other.sets);
        std::mem::swap(&mut self.own_queries, &mut other.own_queries);
        std::mem::swap(&mut self.scratch, &mut other.scratch);
        std::mem::swap(&mut self.secondaries.replays, &mut other.secondaries.replays);
    }
}
