//! Begins and ends render pass instances: as the application wrote them, or made readable.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::{Arena, VkResult, chain, raw};

use super::current_pass::{Pass, Readable};
use super::needs::Needs;
use super::{Commands, Recording};
use crate::gpu::Services;
use crate::objects::attachments::{Formats, Place, Scope, allows_feedback_loop};
use crate::objects::rendering::Rendering;
use crate::objects::{DynamicRendering, conversion};
use crate::pipeline::variants::DrawnPass;
use crate::vk::{self, Handle, RenderingFlags};

/// The arguments of a command that begins a pass. The second version of `vkCmdBeginRenderPass`
/// adds only room for a chain that nothing uses.
#[derive(Clone, Copy)]
pub enum Begin<'a> {
    Object(vk::RenderPassBeginInfo<'a>, vk::SubpassContents),
    Rendering(vk::RenderingInfo<'a>),
}

#[inline(always)]
pub fn begins_pass(command: &Command) -> bool {
    matches!(command, vkCmdBeginRenderPass(..) | vkCmdBeginRenderPass2(..) | vkCmdBeginRendering(_))
}

#[inline(always)]
pub fn ends_pass(command: &Command) -> bool {
    matches!(
        command,
        vkCmdEndRenderPass()
            | vkCmdEndRenderPass2(_)
            | vkCmdEndRendering()
            | vkCmdEndRendering2KHR(_)
    )
}

impl<'a> Begin<'a> {
    /// # Safety
    ///
    /// The pointers of `command` must be valid.
    #[inline]
    pub unsafe fn of(command: &Command<'a>) -> Option<Self> {
        // SAFETY: each pointer of `command` leads to one structure.
        unsafe {
            match *command {
                vkCmdBeginRenderPass(info, contents) => Some(Self::Object(*info, contents)),
                vkCmdBeginRenderPass2(info, subpass) => {
                    Some(Self::Object(*info, (*subpass).contents))
                }
                vkCmdBeginRendering(info) => Some(Self::Rendering(*info)),
                _ => None,
            }
        }
    }

    /// The layer knows nothing of a pass that is not.
    pub fn is_deferred(&self, commands: &Commands) -> bool {
        commands.objects.defers_passes()
            && (matches!(self, Self::Object(..)) || commands.objects.defers_dynamic_rendering())
    }

    /// Whether the application's shaders could read an attachment that their draw writes.
    ///
    /// # Safety
    ///
    /// It must hold a valid structure.
    unsafe fn allows_feedback_loops(&self, commands: &Commands) -> bool {
        match self {
            Self::Object(info, _) => (commands.objects.render_passes.get(info.render_pass))
                .is_none_or(|pass| pass.allows_feedback_loops),
            Self::Rendering(info) => {
                // SAFETY: `info` has as many colour attachments as it counts, and may have a depth one.
                let (colors, depth) = unsafe {
                    (
                        raw::slice(info.p_color_attachments, info.color_attachment_count),
                        info.p_depth_attachment.as_ref(),
                    )
                };
                (colors.iter().chain(depth))
                    .any(|it| !it.image_view.is_null() && allows_feedback_loop(it.image_layout))
            }
        }
    }

    fn writes_own_draw_inputs(&self, commands: &Commands) -> bool {
        let Self::Object(info, _) = self else { return false };
        commands
            .objects
            .render_passes
            .get(info.render_pass)
            .is_some_and(|pass| pass.writes_own_draw_inputs)
    }
}

impl Recording {
    /// Dependencies between subpasses, and the end of a pass, order what is still being read.
    pub(super) fn set_pass(&mut self, mut pass: Option<Pass>) {
        if let Some(readable) = pass.as_mut().and_then(|it| it.readable.as_mut()) {
            readable.find_unreadable();
        }
        if pass.as_ref().is_some_and(|it| it.view_mask() != 0) {
            self.forget_own_bindings();
        }
        self.pass = pass;
        self.hazards.start(self.readable().is_some());
        self.last_set.forget_set();
    }

    /// Call it as a subpass begins that may have multiview, and so has nothing bound. The application
    /// binds its own again.
    pub(super) fn forget_own_bindings(&mut self) {
        self.bound.constants.mark_dirty();
        self.bound.graphics.is_private().then(|| self.bound.graphics.mark_dirty());
    }

    pub(super) fn readable(&self) -> Option<&Readable> {
        self.pass.as_ref()?.readable.as_ref()
    }

    pub(super) fn can_repeat(&self) -> bool {
        self.pass_allows_repeats && self.bound.active_queries == 0
    }

    /// Begins a deferred pass, whose other commands are `pass` or, if its needs are unknown, begin
    /// with those.
    ///
    /// # Safety
    ///
    /// `command` must begin a pass, and be valid with those of `pass`.
    pub(super) unsafe fn begin_pass(
        &mut self,
        commands: &Commands,
        command: &Command,
        needs: Needs,
        pass: &[Command],
    ) {
        let (objects, is_unknown) = (&commands.objects, needs.contains(Needs::UNKNOWN));
        // SAFETY: `command` and those of `pass` are valid.
        unsafe {
            let Some(begin) = Begin::of(command) else { return };
            // A secondary may run inside a query.
            self.pass_allows_repeats =
                !self.kind.secondary && !begin.allows_feedback_loops(commands);
            let reads = self.reads_attachments(commands, needs, pass)
                || is_unknown && commands.pipelines.has_reader.load(Relaxed);
            let can_run_jobs = self.kind.can_compute && !begin.writes_own_draw_inputs(commands);
            self.captures_arguments = objects.captures_arguments()
                && (needs.intersects(Needs::UNKNOWN | Needs::READS_OWN_COUNTER)
                    || needs.contains(Needs::READS_COUNTER) && !can_run_jobs);
            if is_unknown && !objects.rules.storage_inputs.is_empty() {
                self.jobs.pulls_vertices = true;
                self.before_pulling_vertices(matches!(begin, Begin::Object(..)));
            } else if !is_unknown
                && needs.contains(Needs::INTERPRETER)
                && commands.gpu.services.contains(Services::JOBS)
            {
                let has_prelude = self.kind.can_compute
                    && (needs.contains(Needs::PRELUDE)
                        || needs.contains(Needs::READS_COUNTER) && !can_run_jobs);
                self.hold_pass(commands, can_run_jobs, has_prelude);
            }
            self.begin(commands, begin, reads);
        }
    }

    /// Whatever fails, the commands that follow find themselves in a pass.
    unsafe fn begin(&mut self, commands: &Commands, begin: Begin, wants_readable: bool) {
        // SAFETY: `begin` holds a valid structure.
        let begun = unsafe {
            match begin {
                Begin::Object(info, contents) => {
                    self.begin_object(commands, info, contents, wants_readable)
                }
                Begin::Rendering(info) => self.begin_rendering(commands, info, wants_readable),
            }
        };
        if begun.is_err() {
            self.out.drop_from_here();
        }
        let pass = begun.inspect_err(|&error| self.check(Err(error))).unwrap_or_default();
        self.set_pass(Some(pass));
    }

    unsafe fn begin_object(
        &mut self,
        commands: &Commands,
        mut info: vk::RenderPassBeginInfo,
        contents: vk::SubpassContents,
        wants_readable: bool,
    ) -> VkResult<Pass> {
        let (objects, arena) = (&commands.objects, Arena::default());
        let object = objects.render_passes.get(info.render_pass);
        let own = object.as_ref().filter(|_| wants_readable).and_then(|it| it.readable.clone());
        // SAFETY: `info` is the application's, and then names what suits the same views.
        unsafe {
            let readable = own.as_ref().and_then(|own| {
                let framebuffer = objects.framebuffers.get(info.framebuffer)?;
                Readable::of_object(commands, own, framebuffer.views_for(&info))
            });
            let own = own.filter(|_| readable.is_some());
            objects.choose_framebuffer(&arena, &mut info, own.as_deref())?;
            self.out.emit(vkCmdBeginRenderPass(&info, contents));
            let target =
                own.as_ref().map_or(DrawnPass::AsGiven, |_| DrawnPass::InputAttachmentPass);
            Ok(Pass { object, own, target, readable, ..Pass::default() })
        }
    }

    unsafe fn begin_rendering(
        &mut self,
        commands: &Commands,
        info: vk::RenderingInfo,
        wants_readable: bool,
    ) -> VkResult<Pass> {
        let (objects, arena, view_mask) = (&commands.objects, Arena::default(), info.view_mask);
        // SAFETY: `info` is the application's, and `rendering` differs only as Vulkan allows.
        unsafe {
            // One part of a suspended pass may be readable where the next is not.
            let mut rendering = Rendering::new(objects, info);
            rendering.make_whole(&arena);
            let reading =
                if wants_readable { objects.dynamic_rendering() } else { DynamicRendering::Driver };
            if reading == DynamicRendering::LocalRead {
                return Ok(self.begin_local_read(commands, &arena, &mut rendering));
            }
            if info.flags.contains(RenderingFlags::RESUMING) {
                self.change_layouts(Vec::new());
            }
            if reading == DynamicRendering::RenderPasses
                && !self.kind.secondary
                && conversion::can_be_readable(objects, &rendering)
                && let Some(pass) = self.begin_converted(commands, &rendering, true)?
            {
                return Ok(pass);
            }
            if objects.converts_rendering() {
                return Ok(self.begin_converted(commands, &rendering, false)?.unwrap_or_default());
            }
            self.out.emit(vkCmdBeginRendering(&rendering.info));
        }
        Ok(Pass { view_mask, ..Pass::default() })
    }

    unsafe fn begin_local_read<'a>(
        &mut self,
        commands: &Commands,
        arena: &'a Arena,
        rendering: &mut Rendering<'a>,
    ) -> Pass {
        let (formats, transitions) =
            (rendering.formats(), rendering.use_local_read(&commands.objects, arena));
        self.change_layouts(transitions.clone());
        // SAFETY: `info` is the application's, with the images in the layouts that it now names.
        unsafe { self.out.emit(vkCmdBeginRendering(&rendering.info)) };
        let attachments = &rendering.attachments;
        let layout = |slot: usize| {
            attachments[slot].as_ref().map(|it| it.info.image_layout).unwrap_or_default()
        };
        let readable = Some(Readable {
            subpass: Arc::new(formats.as_subpass(layout)),
            views: attachments.iter().map(|it| it.as_ref().map(|it| it.view.clone())).collect(),
            unreadable: 0,
            transitions,
        });
        let (view_mask, target) = (formats.view_mask, DrawnPass::Rendering(Arc::new(formats)));
        Pass { target, readable, view_mask, ..Pass::default() }
    }

    /// Begins a render pass object. `None`, with nothing begun, if it is to be readable and cannot.
    unsafe fn begin_converted(
        &mut self,
        commands: &Commands,
        rendering: &Rendering,
        is_readable: bool,
    ) -> VkResult<Option<Pass>> {
        let (objects, arena, flags) = (&commands.objects, Arena::default(), rendering.info.flags);
        let formats =
            Arc::new(Formats { extras: rendering.extras(objects), ..rendering.formats() });
        let converted = conversion::convert(objects, rendering, &formats, is_readable)?;
        let readable = is_readable
            .then(|| Readable::of_object(commands, &converted.render_pass, &converted.views));
        if matches!(readable, Some(None)) {
            return Ok(None);
        }
        self.prepare_spare(commands, rendering)?;
        let mut info =
            vk::RenderPassBeginInfo { p_next: rendering.info.p_next, ..Default::default() }
                .render_pass(converted.render_pass.object.handle)
                .framebuffer(converted.framebuffer)
                .render_area(rendering.info.render_area)
                .clear_values(&converted.clear_values);
        let contents = match flags.contains(RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS) {
            true if flags.contains(RenderingFlags::CONTENTS_INLINE_EXT) => {
                vk::SubpassContents::INLINE_AND_SECONDARY_COMMAND_BUFFERS_EXT
            }
            true => vk::SubpassContents::SECONDARY_COMMAND_BUFFERS,
            false => vk::SubpassContents::INLINE,
        };
        // SAFETY: `info` names what was made from `rendering`. The render pass has these structures,
        // and any other in its chain extends both commands.
        unsafe {
            chain::remove::<vk::MultisampledRenderToSingleSampledInfoEXT>(
                &arena,
                &mut info.p_next,
            )?;
            chain::remove::<vk::RenderingFragmentDensityMapAttachmentInfoEXT>(
                &arena,
                &mut info.p_next,
            )?;
            chain::remove::<vk::RenderingFragmentShadingRateAttachmentInfoKHR>(
                &arena,
                &mut info.p_next,
            )?;
            self.out.emit(vkCmdBeginRenderPass(&info, contents));
        }
        // A subpass with multiview begins with no state, where dynamic rendering keeps it.
        if formats.view_mask != 0 && contents != vk::SubpassContents::SECONDARY_COMMAND_BUFFERS {
            self.bound.setters.send(commands, &mut self.out);
            self.assume_nothing_is_bound(commands);
        }
        Ok(Some(Pass {
            own: Some(converted.render_pass.clone()),
            view_mask: formats.view_mask,
            target: if is_readable {
                DrawnPass::Rendering(formats)
            } else {
                DrawnPass::Converted(formats)
            },
            readable: readable.flatten(),
            ..Pass::default()
        }))
    }

    /// The barrier is needed with no transition too: the application's own name no input.
    fn change_layouts(&mut self, mut transitions: Vec<vk::ImageMemoryBarrier>) {
        for transition in &mut transitions {
            let scope = Scope::of(transition.subresource_range.aspect_mask);
            *transition = transition.src_access_mask(scope.writes).dst_access_mask(scope.accesses);
        }
        let all = Scope::all();
        self.barrier([all.stages; 2], Default::default(), &[all.memory_barrier()], &transitions);
    }

    pub(super) fn next_subpass(&mut self, commands: &Commands) {
        self.stop_counting(commands);
        let mut pass = self.pass.take();
        pass.is_none().then(|| self.forget_own_bindings());
        if let Some(Pass { index, own, readable, .. }) = &mut pass {
            *index += 1;
            if let Some((own, readable)) = own.as_ref().zip(readable.as_mut()) {
                readable.subpass = own.subpasses[*index as usize].clone();
            }
        }
        self.set_pass(pass);
    }

    /// # Safety
    ///
    /// `command` must be the application's current one, and end a pass.
    pub(super) unsafe fn end_pass(&mut self, commands: &Commands, command: &Command) {
        self.stop_counting(commands);
        // A dispatch reaches the driver unseen, and may read them.
        self.bound.constants.restore(&mut self.out);
        let pass = self.pass.take().unwrap_or_default();
        // SAFETY: the driver is in the pass that `command` ends, or in a render pass object of the
        // layer's. Anything that is held is sent before this returns.
        unsafe {
            match pass.converted().is_some() {
                true => self.out.emit(vkCmdEndRenderPass()),
                false => self.out.pass_on(command),
            }
        }
        self.set_pass(None);
        (self.captures_arguments, self.pass_allows_repeats) = (false, false);
        self.release_pass(commands, pass.object.is_some_and(|it| it.waits_for_draw_inputs));
        if let Some(Readable { mut transitions, .. }) = pass.readable.filter(|_| pass.own.is_none())
        {
            transitions
                .iter_mut()
                .for_each(|it| std::mem::swap(&mut it.old_layout, &mut it.new_layout));
            self.change_layouts(transitions);
        }
        self.add_up_queries(commands);
    }

    /// Dynamic rendering ignores a clear of what is not attached; a render pass object does not.
    /// Returns whether the command has been dealt with.
    pub(super) fn clear(
        &mut self,
        attachments: &[vk::ClearAttachment],
        rects: &[vk::ClearRect],
    ) -> bool {
        self.order(Default::default());
        let Some(formats) = self.pass.as_ref().and_then(Pass::converted) else { return false };
        let mut kept = attachments.to_vec();
        kept.retain_mut(|clear| {
            let places =
                [Place::Color(clear.color_attachment as usize), Place::Depth, Place::Stencil];
            places
                .into_iter()
                .filter(|&it| !formats.has(it))
                .for_each(|it| clear.aspect_mask &= !it.aspect());
            !clear.aspect_mask.is_empty()
        });
        let [count, rect_count] = [kept.len(), rects.len()].map(|it| it as u32);
        if count > 0 {
            // SAFETY: `kept` and `rects` are a part of the application's call.
            unsafe {
                self.out.emit(vkCmdClearAttachments(
                    count,
                    kept.as_ptr(),
                    rect_count,
                    rects.as_ptr(),
                ))
            };
        }
        true
    }
}
