//! What each command becomes, where the layer has to look at it.

use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::raw::slice;

use super::barriers::{is_for_attachments, is_for_attachments2};
use super::bindings::Descriptors;
use super::draw::call_of;
use super::feedback::Counters;
use super::needs::is_dispatch;
use super::queries::Destination;
use super::{Commands, Recording};
use crate::vk::{self, Handle, PipelineBindPoint as BindPoint, ShaderStageFlags as Stages};

impl Recording {
    /// Gives the driver what stands for some of the application's commands.
    ///
    /// # Safety
    ///
    /// `log` must be the application's next commands, and outlast any that are being held.
    pub(super) unsafe fn interpret(&mut self, commands: &Commands, log: &[Command]) {
        for command in log {
            // SAFETY: `command` is the application's next.
            unsafe { self.interpret_one(commands, command) };
        }
    }

    #[inline(always)]
    unsafe fn interpret_one(&mut self, commands: &Commands, command: &Command) {
        // SAFETY: `command` is valid, so each of its pointers has the length beside it.
        unsafe {
            match *command {
                vkCmdDraw(..) | vkCmdDrawIndexed(..) => {
                    call_of(command).inspect(|call| self.draw(commands, command, call));
                }
                vkCmdBindPipeline(BindPoint::GRAPHICS, handle) => {
                    self.bound.bind_pipeline(commands, handle);
                    if !self.is_pipeline_lost() {
                        self.out.emit(vkCmdBindPipeline(BindPoint::GRAPHICS, handle));
                    }
                }
                // The next draw binds them. Most calls have one set, which takes no loop.
                vkCmdBindDescriptorSets(BindPoint::GRAPHICS, layout, first, 1, set, 0, _)
                    if self.bound.graphics.is_private() =>
                {
                    if let Some(layout) = self.layouts.hold(commands, layout) {
                        self.bound.graphics.bind_sets(layout, first as usize, &[*set], &[]);
                    }
                }
                vkCmdBindDescriptorSets(
                    BindPoint::GRAPHICS,
                    layout,
                    first,
                    count,
                    sets,
                    offset_count,
                    offsets,
                ) if self.bound.graphics.is_private() => {
                    if let Some(layout) = self.layouts.hold(commands, layout) {
                        let (sets, offsets) = (slice(sets, count), slice(offsets, offset_count));
                        self.bound.graphics.bind_sets(layout, first as usize, sets, offsets);
                    }
                }
                _ => self.interpret_rarer(commands, command),
            }
        }
    }

    #[inline(never)]
    unsafe fn interpret_rarer(&mut self, commands: &Commands, command: &Command) {
        // SAFETY: `command` is valid, so each of its pointers has the length beside it. What takes its
        // place is a part of it.
        unsafe {
            if let Some(call) = call_of(command) {
                return self.draw(commands, command, &call);
            }
            if let Some(descriptors) = Descriptors::of(commands, command) {
                return self.bind_descriptors(commands, command, descriptors);
            }
            if let Some(transfer) = commands.transfer_of(command) {
                return self.transfer(commands, transfer);
            }
            if is_dispatch(command) {
                self.out.pass_on(command);
                return self.decode_dispatch(commands);
            }
            self.bound.track(commands, &mut self.layouts, command);
            if commands.serves_feedback && self.serve_feedback(commands, command) {
                return;
            }
            // Each method here returns whether it has dealt with the command.
            let is_passed_on = match *command {
                vkCmdBindShadersEXT(count, stages, _) => {
                    // An enabled stage must be bound, if only to nothing (VUID-vkCmdDraw-None-08687).
                    if commands.added_geometry_stage && slice(stages, count) != [Stages::COMPUTE] {
                        self.out.emit(vkCmdBindShadersEXT(
                            1,
                            &Stages::GEOMETRY,
                            &vk::ShaderEXT::null(),
                        ));
                    }
                    true
                }
                // A driver that takes no null buffer gets a dummy, before the next draw.
                vkCmdBindIndexBuffer(buffer, ..) | vkCmdBindIndexBuffer2(buffer, ..)
                    if commands.has_size_tables && buffer.is_null() =>
                {
                    self.bound.dirty.indices = true;
                    false
                }
                vkCmdBindVertexBuffers(first, count, buffers, _)
                | vkCmdBindVertexBuffers2(first, count, buffers, ..)
                    if commands.has_size_tables
                        && slice(buffers, count).iter().any(|it| it.is_null()) =>
                {
                    self.bound.dirty.add_vertex_buffers(commands, super::dirty::bits(first, count));
                    false
                }
                vkCmdPushConstants(..) | vkCmdPushConstants2(_) => {
                    !self.bound.constants.is_replaced()
                }
                vkCmdSetVertexInputEXT(..) => {
                    !commands.pipelines.driver_refuses_input(&self.bound.state)
                }
                vkCmdSetViewport(..)
                | vkCmdSetScissor(..)
                | vkCmdSetViewportWithCount(..)
                | vkCmdSetScissorWithCount(..) => return self.out.set_state(commands, *command),

                // This pass is not deferred, so the layer knows nothing of it.
                vkCmdBeginRenderPass(..) | vkCmdBeginRenderPass2(..) => {
                    self.forget_own_bindings();
                    true
                }
                vkCmdNextSubpass(_) | vkCmdNextSubpass2(..) => {
                    self.next_subpass(commands);
                    true
                }
                vkCmdClearAttachments(count, attachments, rect_count, rects) => {
                    !self.clear(slice(attachments, count), slice(rects, rect_count))
                }
                vkCmdExecuteCommands(count, handles) => {
                    !self.execute(commands, slice(handles, count))
                }
                vkCmdPipelineBarrier(from, to, flags, count, memory, 0, _, image_count, images) => {
                    let (memory, images) = (slice(memory, count), slice(images, image_count));
                    !self.replace_barrier(commands, || {
                        is_for_attachments(from | to, flags, memory, images)
                    })
                }
                vkCmdPipelineBarrier2(info) => {
                    !self.replace_barrier(commands, || is_for_attachments2(&*info))
                }

                vkCmdBeginQuery(pool, query, _) => !self.begin_query(commands, pool, query, 0),
                vkCmdBeginQueryIndexedEXT(pool, query, _, stream) => {
                    !self.begin_query(commands, pool, query, stream)
                }
                vkCmdEndQuery(pool, query) | vkCmdEndQueryIndexedEXT(pool, query, _) => {
                    !self.end_query(commands, pool, query)
                }
                vkCmdResetQueryPool(pool, first, count) => {
                    !self.reset_queries(commands, pool, [first, count])
                }
                vkCmdCopyQueryPoolResults(pool, first, count, buffer, offset, stride, flags) => {
                    let target = Destination { buffer, offset, stride, flags };
                    !self.copy_queries(commands, pool, [first, count], target)
                }
                vkCmdBeginTransformFeedbackEXT(first, count, buffers, offsets) => {
                    let counters =
                        Counters::new(first, slice(buffers, count), slice(offsets, count));
                    !self.begin_feedback(counters)
                }
                vkCmdEndTransformFeedbackEXT(first, count, buffers, offsets) => {
                    let counters =
                        Counters::new(first, slice(buffers, count), slice(offsets, count));
                    !self.end_feedback(commands, &counters)
                }
                _ => true,
            };
            if is_passed_on {
                self.out.pass_on(command);
            }
        }
    }
}
