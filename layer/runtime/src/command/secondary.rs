//! Secondary command buffers that continue a pass.
//!
//! A secondary does not know whether its pass will be readable, and cannot run jobs. So it is logged,
//! and when it ends it is recorded for the pass as the application wrote that. Where that will not do,
//! its log is interpreted by whichever buffer executes it, into a buffer of the layer's.

use std::sync::Arc;

use vkmend_vk::deep_copy::Copier;
use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::protocol::Key;
use vkmend_vk::{Arena, LOST, VkResult, chain, raw};

use super::buffers::BufferKind;
use super::current_pass::Pass;
use super::deferred::{CommandBuffer, Mode};
use super::jobs::When;
use super::needs::Needs;
use super::{BUFFERS, Commands, Recording};
use crate::gpu::{Gpu, Owned};
use crate::objects::attachments::Formats;
use crate::objects::conversion;
use crate::pipeline::variants::DrawnPass;
use crate::vk;

#[derive(Default)]
pub struct Secondaries {
    /// How this buffer was begun, if it is being kept. The chains are in its log's arena.
    begun: Option<Begun>,
    /// What its commands need of the buffer that executes it.
    pub needs: Needs,
    /// Its log lacks something that could not be copied.
    pub lacks_commands: bool,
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
    pub fn is_kept(&self) -> bool {
        self.begun.is_some()
    }

    /// Keeps the pool only if the last recording needed it.
    pub fn reset(&mut self, gpu: &Gpu) {
        (self.begun, self.needs, self.lacks_commands) = Default::default();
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
pub(super) unsafe fn ended<'a>(handle: vk::CommandBuffer) -> Option<&'a CommandBuffer> {
    // SAFETY: `handle` has ended, and may be neither reset nor freed while it is being executed.
    unsafe { BUFFERS.live(handle).map(|buffer| &*buffer.state.get()) }
}

unsafe fn inherited(info: &vk::CommandBufferInheritanceRenderingInfo) -> Formats {
    // SAFETY: `info` has as many colour formats as it counts.
    let colors =
        unsafe { raw::slice(info.p_color_attachment_formats, info.color_attachment_count) }.into();
    let (depth, stencil) = (info.depth_attachment_format, info.stencil_attachment_format);
    Formats { colors, depth, stencil, view_mask: info.view_mask, ..Formats::default() }
        .with_samples(info.rasterization_samples)
}

impl CommandBuffer {
    pub(super) unsafe fn begin_inside_pass(
        &mut self,
        commands: &Commands,
        info: &vk::CommandBufferBeginInfo<'static>,
    ) -> VkResult<()> {
        // SAFETY: a secondary's `info` has an inheritance, and both have valid chains.
        unsafe {
            let mut inheritance = *info.p_inheritance_info;
            let (pass, subpass) =
                commands.objects.piece_of(inheritance.render_pass, inheritance.subpass);
            if pass != inheritance.render_pass {
                inheritance = inheritance
                    .render_pass(pass)
                    .subpass(subpass)
                    .framebuffer(vk::Framebuffer::null());
            }
            let given = Begun { info: *info, inheritance };
            let object = commands.objects.render_passes.get(given.inheritance.render_pass);
            if object.is_none() && !commands.objects.defers_dynamic_rendering() {
                return (commands.gpu.calls.begin_command_buffer)(self.recording.handle, info)
                    .result();
            }
            let (mut kept, mut copier) = (given, Copier::new(&self.log.arena));
            // With a render pass this structure is ignored, and its array may dangle.
            let ignored = object
                .as_ref()
                .map(|_| vk::StructureType::COMMAND_BUFFER_INHERITANCE_RENDERING_INFO);
            kept.info.p_next = copier.chain(info.p_next, &[])?;
            kept.inheritance.p_next = copier.chain(given.inheritance.p_next, ignored.as_slice())?;
            let secondaries = &mut self.recording.secondaries;
            (secondaries.begun, secondaries.lacks_commands) =
                (Some(kept), copier.unknown.is_some());
            self.mode = Mode::deferring(commands);
            let mut pass = Pass { object, index: given.inheritance.subpass, ..Pass::default() };
            if pass.object.is_none() {
                let formats = chain::find(kept.inheritance.p_next)
                    .map(|it| inherited(it))
                    .unwrap_or_default();
                (pass.index, pass.view_mask) = (0, formats.view_mask);
                if commands.objects.converts_rendering() {
                    pass.own = Some(conversion::compatible(&commands.objects, &formats, false)?);
                    pass.target = DrawnPass::Converted(Arc::new(formats));
                }
            }
            self.recording.begin_as(commands, given, pass)
        }
    }
}

impl Recording {
    /// Records a secondary into its own command buffer. False, with nothing recorded, if a draw needs
    /// a job.
    ///
    /// # Safety
    ///
    /// `log` must be all its commands so far.
    pub(super) unsafe fn interpret_secondary(
        &mut self,
        commands: &Commands,
        log: &[Command],
    ) -> bool {
        let first = self.out.hold();
        self.jobs.when = When::InPrimary;
        // SAFETY: `log` outlasts the held commands, and nothing overtakes those.
        unsafe {
            let is_whole = log.iter().all(|command| {
                self.interpret(commands, std::slice::from_ref(command));
                self.jobs.when != When::Postponed
            });
            self.out.send_held(if is_whole { first } else { usize::MAX });
            self.jobs.when = When::Never;
            is_whole
        }
    }

    unsafe fn begin_as(
        &mut self,
        commands: &Commands,
        Begun { info, mut inheritance }: Begun,
        pass: Pass,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `inheritance` has a valid chain.
        let rendering = unsafe {
            type Rendering<'a> = vk::CommandBufferInheritanceRenderingInfo<'a>;
            chain::remove::<Rendering>(&arena, &mut inheritance.p_next)?
        };
        if let Some(own) = &pass.own {
            inheritance = inheritance.render_pass(own.object.handle).subpass(pass.index);
        } else if let Some(rendering) = rendering.filter(|_| pass.object.is_none()) {
            // The driver gets each part of a suspended pass as a whole one.
            let flags =
                rendering.flags & !(vk::RenderingFlags::SUSPENDING | vk::RenderingFlags::RESUMING);
            chain::push(&arena, &mut inheritance.p_next, rendering.flags(flags));
        }
        if pass.own.is_some() || commands.objects.serves_imageless() {
            inheritance.framebuffer = vk::Framebuffer::null();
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

    /// Executes secondaries inside a pass. False outside one, where the command stays as it is.
    ///
    /// # Safety
    ///
    /// The current command must execute `handles`.
    pub(super) unsafe fn execute(
        &mut self,
        commands: &Commands,
        handles: &[vk::CommandBuffer],
    ) -> bool {
        if self.pass.is_none() {
            return false;
        }
        self.order(Default::default());
        // SAFETY: the current command executes `handles`, and a replay is begun as its original was.
        unsafe {
            let all = handles.iter().map(|&it| self.buffer_to_execute(commands, it));
            match all.filter(|it| *it != Err(LOST)).collect::<VkResult<Vec<_>>>() {
                Ok(all) if all.is_empty() => {}
                Ok(all) => self.out.emit(vkCmdExecuteCommands(all.len() as u32, all.as_ptr())),
                Err(error) => self.check(Err(error)),
            }
        }
        true
    }

    /// The application's secondary, or one that is recorded from its log.
    unsafe fn buffer_to_execute(
        &mut self,
        commands: &Commands,
        handle: vk::CommandBuffer,
    ) -> VkResult<vk::CommandBuffer> {
        // SAFETY: the current command executes `handle`.
        let Some(CommandBuffer { recording: original, log, .. }) = (unsafe { ended(handle) })
        else {
            return Ok(handle);
        };
        let Secondaries { begun, needs, lacks_commands, .. } = original.secondaries;
        let differs =
            self.pass.as_ref().zip(original.pass.as_ref()).is_some_and(|(pass, expected)| {
                pass.target != expected.target
                    && (pass.own.is_some() || needs.contains(Needs::INTERPRETER))
            });
        let begun = begun.filter(|_| differs || needs.contains(Needs::PRIMARY));
        let Some((mut begun, pass)) = begun.zip(self.pass.clone()) else {
            self.take_on_queries(original);
            self.jobs.pulls_vertices |= original.jobs.pulls_vertices;
            self.jobs.counters.extend(&original.jobs.counters);
            return Ok(handle);
        };
        if lacks_commands {
            let why = "it must be recorded again, but it has a structure of an unknown type";
            return Err(commands.gpu.lose("a secondary command buffer", why));
        }
        let handle = self.secondaries.next_buffer(&commands.gpu, self.kind)?;
        let mut replay = Self::new(commands, handle, BufferKind { secondary: true, ..self.kind });
        replay.layouts.hold_all_of(&original.layouts);
        (replay.pass_allows_repeats, replay.captures_arguments) =
            (self.can_repeat(), self.captures_arguments);
        replay.bound.condition = self.bound.condition;
        begun.info.flags &= !vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        // SAFETY: `handle` is new or reset, and only this thread has it. `begun` and `log` are the
        // original's.
        unsafe {
            replay.begin_as(commands, begun, pass)?;
            self.swap_resources(&mut replay);
            replay.interpret(commands, log.commands());
        }
        self.swap_resources(&mut replay);
        self.take_on_queries(&replay);
        self.block_writes.take_on(&replay.block_writes);
        replay.finish(commands).map(|()| handle)
    }

    /// A replay lives as long as the buffer that executes it, and so borrows all that must last.
    fn swap_resources(&mut self, other: &mut Self) {
        std::mem::swap(&mut self.sets, &mut other.sets);
        std::mem::swap(&mut self.jobs, &mut other.jobs);
        std::mem::swap(&mut self.own_queries, &mut other.own_queries);
        std::mem::swap(&mut self.scratch, &mut other.scratch);
        std::mem::swap(&mut self.secondaries.replays, &mut other.secondaries.replays);
    }
}
