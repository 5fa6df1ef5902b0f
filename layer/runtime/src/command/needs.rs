//! What logged commands need of the layer. This is all that is worked out as they come in.

use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::raw::slice;

use super::current_pass::Pass;
use super::draw::call_of;
use super::in_range::InRange;
use super::secondary::ended;
use super::{Commands, Recording};
use crate::objects::fingerprint;
pub(super) use crate::pipeline::variants::Needs;
use crate::vk::{self, PipelineBindPoint as BindPoint};

/// The needs of the commands that have not reached the driver, and those of the bound pipeline.
#[derive(Clone, Copy, Default)]
pub struct Needed {
    pub so_far: Needs,
    by_draws: Needs,
    /// The [formats](crate::pipeline::variants::Pipeline::formats) of the bound pipeline.
    formats: u64,
    /// The bits that were set in the formats of any draw before those were bound, and the bits that were
    /// clear in any.
    earlier_formats: [u64; 2],
    in_range: InRange,
}

impl Needed {
    /// # Safety
    ///
    /// `command` must be valid in a command buffer of this device.
    #[inline(always)]
    pub unsafe fn note(&mut self, commands: &Commands, command: &Command, is_in_pass: bool) {
        let interpreter_if =
            |is_needed: bool| if is_needed { Needs::INTERPRETER } else { Needs::empty() };
        // SAFETY: each pointer of `command` has the length beside it, and its handles are live.
        let more = unsafe {
            match *command {
                vkCmdBindPipeline(BindPoint::GRAPHICS, handle) => {
                    let Some(pipeline) = commands.pipeline(handle) else { return };
                    if pipeline.formats != self.formats {
                        (self.earlier_formats, self.formats) =
                            (self.drawn_formats(), pipeline.formats);
                        self.so_far -= Needs::DRAWS;
                    }
                    self.by_draws = pipeline.needs;
                    self.by_draws & Needs::INTERPRETER
                }
                vkCmdBindShadersEXT(count, stages, _) => {
                    if slice(stages, count) != [vk::ShaderStageFlags::COMPUTE] {
                        self.by_draws = Needs::empty();
                    }
                    interpreter_if(commands.added_geometry_stage)
                }
                vkCmdDrawIndirect(_, _, 2.., _) | vkCmdDrawIndexedIndirect(_, _, 2.., _) => {
                    self.by_draws | interpreter_if(self.by_draws.contains(Needs::DRAW_RULES))
                }
                vkCmdBeginTransformFeedbackEXT(..)
                | vkCmdEndTransformFeedbackEXT(..)
                | vkCmdDrawIndirectByteCountEXT(..)
                    if commands.serves_feedback =>
                {
                    self.by_draws | Needs::INTERPRETER | Needs::PRELUDE | Needs::PRIMARY
                }
                vkCmdBindTransformFeedbackBuffersEXT(..)
                | vkCmdBeginQueryIndexedEXT(..)
                | vkCmdEndQueryIndexedEXT(..)
                    if commands.serves_feedback =>
                {
                    Needs::INTERPRETER
                }
                vkCmdDrawIndirectByteCountEXT(..) if self.by_draws.contains(Needs::DRAW_RULES) => {
                    return self.add(self.by_draws | Needs::INTERPRETER | Needs::READS_COUNTER);
                }
                vkCmdPipelineBarrier(..) | vkCmdPipelineBarrier2(_) => interpreter_if(is_in_pass),
                vkCmdBeginRendering(info) => {
                    interpreter_if((*info).view_mask != 0 && commands.objects.converts_rendering())
                }
                vkCmdClearAttachments(..) => interpreter_if(commands.objects.converts_rendering()),
                vkCmdEndTransformFeedbackEXT(_, 1.., ..) => Needs::WRITES_COUNTER,
                vkCmdSetViewport(first, count, _) | vkCmdSetScissor(first, count, _) => {
                    interpreter_if(first + count > commands.max_viewports)
                }
                vkCmdSetViewportWithCount(count, _) | vkCmdSetScissorWithCount(count, _) => {
                    interpreter_if(count > commands.max_viewports)
                }
                vkCmdSetVertexInputEXT(..) => interpreter_if(commands.pipelines.may_refuse_input()),
                vkCmdCopyBufferToImage(..)
                | vkCmdCopyBufferToImage2(_)
                | vkCmdCopyImage(..)
                | vkCmdCopyImage2(_)
                | vkCmdCopyImageToBuffer(..)
                | vkCmdCopyImageToBuffer2(_) => interpreter_if(commands.transfers.is_some()),
                vkCmdBeginQuery(pool, ..)
                | vkCmdBeginQueryIndexedEXT(pool, ..)
                | vkCmdResetQueryPool(pool, ..)
                | vkCmdCopyQueryPoolResults(pool, ..) => {
                    interpreter_if(commands.stream_pool(pool).is_some())
                }
                vkCmdExecuteCommands(count, handles) => {
                    let secondaries = slice(handles, count).iter().filter_map(|&it| ended(it));
                    secondaries.for_each(|it| self.add(it.recording.secondaries.needs));
                    self.by_draws = Needs::empty();
                    interpreter_if(commands.objects.converts_rendering())
                }
                _ if is_draw(command) => self.by_draws,
                _ => return,
            }
        };
        self.so_far |= more;
    }

    /// Call it before [`Self::note`], on a device that has size tables.
    ///
    /// # Safety
    ///
    /// As for that, and every command of the recording must come here.
    #[inline(always)]
    pub unsafe fn note_ranges(&mut self, commands: &Commands, command: &Command) {
        // SAFETY: `command` is valid, and follows those that `in_range` has had.
        if unsafe { !self.in_range.note(commands, command) } {
            self.so_far |= Needs::INTERPRETER;
        }
    }

    /// The bits that were set in the formats of any draw so far, and the bits that were clear in any.
    #[inline(always)]
    fn drawn_formats(&self) -> [u64; 2] {
        let ([set, clear], last) = (self.earlier_formats, self.formats);
        if self.so_far.contains(Needs::DRAWS) { [set | last, clear | !last] } else { [set, clear] }
    }

    /// Whether the pipelines of all the draws so far were built for `pass` as the driver has it.
    pub fn suits(&self, pass: Option<&Pass>) -> bool {
        pass.and_then(Pass::converted).is_none_or(|formats| {
            let (formats, [set, clear]) = (fingerprint(formats), self.drawn_formats());
            set & !formats == 0 && clear & formats == 0
        })
    }

    /// Call it once the commands so far have reached the driver.
    pub fn clear(&mut self) {
        (self.so_far, self.earlier_formats) = Default::default();
    }

    /// Adds the needs of what comes after the commands so far.
    fn add(&mut self, later: Needs) {
        if self.so_far.contains(Needs::WRITES_COUNTER) && later.contains(Needs::READS_COUNTER) {
            self.so_far |= Needs::READS_OWN_COUNTER;
        }
        self.so_far |= later;
    }
}

#[inline(always)]
pub fn is_draw(command: &Command) -> bool {
    matches!(
        command,
        vkCmdDraw(..)
            | vkCmdDrawIndexed(..)
            | vkCmdDrawMultiEXT(..)
            | vkCmdDrawMultiIndexedEXT(..)
            | vkCmdDrawIndirect(..)
            | vkCmdDrawIndexedIndirect(..)
            | vkCmdDrawIndirectCount(..)
            | vkCmdDrawIndexedIndirectCount(..)
            | vkCmdDrawIndirectByteCountEXT(..)
            | vkCmdDrawMeshTasksEXT(..)
            | vkCmdDrawMeshTasksIndirectEXT(..)
            | vkCmdDrawMeshTasksIndirectCountEXT(..)
            | vkCmdDrawClusterHUAWEI(..)
            | vkCmdDrawClusterIndirectHUAWEI(..)
    )
}

#[inline(always)]
pub fn is_dispatch(command: &Command) -> bool {
    matches!(command, vkCmdDispatch(..) | vkCmdDispatchBase(..) | vkCmdDispatchIndirect(..))
}

impl Recording {
    /// Whether any draw of a pass reads its attachments. Where only its state tells that, the mends
    /// are asked.
    ///
    /// # Safety
    ///
    /// `pass` must be the commands that are to be interpreted next.
    pub(super) unsafe fn reads_attachments(
        &mut self,
        commands: &Commands,
        needs: Needs,
        pass: &[Command],
    ) -> bool {
        if needs.contains(Needs::READS_ATTACHMENTS) || !needs.contains(Needs::MAY_READ_ATTACHMENTS)
        {
            return needs.contains(Needs::READS_ATTACHMENTS);
        }
        let mut bound = self.bound.clone();
        pass.iter().any(|command| {
            // SAFETY: `command` is valid after those before it.
            let call = unsafe {
                bound.track(commands, &mut self.layouts, command);
                call_of(command)
            };
            let can_repeat = self.pass_allows_repeats && bound.active_queries == 0;
            (call.zip(bound.pipeline()))
                .is_some_and(|(call, it)| it.reads_attachments(&call, &bound.state, can_repeat))
        })
    }
}
