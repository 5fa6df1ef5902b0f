//! Tells, as commands come in, whether each draw stays within its descriptors and its indices. A pass
//! of such draws needs no interpreter, though its device has size tables.

use std::ptr::NonNull;
use std::sync::atomic::Ordering::Relaxed;

use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::raw::slice;

use super::Commands;
use super::needs::is_draw;
use crate::pipeline::draw::{DescriptorNeeds, IndexBuffer};
use crate::vk::{self, Handle, PipelineBindPoint as BindPoint, ShaderStageFlags as Stages};

#[derive(Clone, Copy, Default)]
pub struct InRange {
    /// The [checks](crate::pipeline::variants::Pipeline::checks) of the bound pipeline.
    needs: Option<NonNull<DescriptorNeeds>>,
    /// A draw that needs a later set is left to the interpreter.
    sets: [vk::DescriptorSet; 8],
    /// These sets are known to meet these needs.
    are_met: bool,
    /// How many indices are bound.
    indices: u64,
}

impl InRange {
    /// False if the command needs the interpreter.
    ///
    /// # Safety
    ///
    /// `command` must be valid in a command buffer of this device, after those that were noted.
    #[inline(always)]
    pub unsafe fn note(&mut self, commands: &Commands, command: &Command) -> bool {
        // SAFETY: each pointer of `command` has the length beside it, and its handles are live.
        unsafe {
            match *command {
                vkCmdBindPipeline(BindPoint::GRAPHICS, handle) => {
                    let needs = commands.pipeline(handle).and_then(|it| it.checks.as_ref());
                    (self.needs, self.are_met) = (needs.map(NonNull::from), false);
                }
                vkCmdBindDescriptorSets(BindPoint::GRAPHICS, _, first, count, sets, ..) => {
                    self.bind_sets(first, slice(sets, count))
                }
                vkCmdBindDescriptorSets2(info) => {
                    let it = &*info;
                    if it.stage_flags.intersects(Stages::ALL_GRAPHICS) {
                        let sets = slice(it.p_descriptor_sets, it.descriptor_set_count);
                        self.bind_sets(it.first_set, sets);
                    }
                }
                // A push may bring a table, and a null buffer takes a dummy.
                vkCmdPushDescriptorSet(..)
                | vkCmdPushDescriptorSet2(_)
                | vkCmdPushDescriptorSetWithTemplate(..)
                | vkCmdPushDescriptorSetWithTemplate2(_) => {
                    // It may also bring the first sampler that can tell a dummy.
                    self.are_met = false;
                    return false;
                }
                vkCmdBindVertexBuffers(_, count, buffers, _)
                | vkCmdBindVertexBuffers2(_, count, buffers, ..) => {
                    return !slice(buffers, count).iter().any(|it| it.is_null());
                }
                vkCmdBindIndexBuffer(buffer, offset, kind) => {
                    let indices = IndexBuffer { buffer, offset, size: None, kind };
                    return self.bind_indices(commands, indices);
                }
                vkCmdBindIndexBuffer2(buffer, offset, size, kind) => {
                    let indices = IndexBuffer { buffer, offset, size: Some(size), kind };
                    return self.bind_indices(commands, indices);
                }
                vkCmdDraw(..)
                | vkCmdDrawMultiEXT(..)
                | vkCmdDrawIndirect(..)
                | vkCmdDrawIndirectCount(..) => return self.are_met || self.check(commands),
                vkCmdDrawIndexed(count, _, first, ..) => {
                    return u64::from(first) + u64::from(count) <= self.indices
                        && (self.are_met || self.check(commands));
                }
                _ => return !is_draw(command),
            }
        }
        true
    }

    #[inline(always)]
    fn bind_sets(&mut self, first: u32, sets: &[vk::DescriptorSet]) {
        match (self.sets.get_mut(first as usize..).unwrap_or_default(), sets) {
            // The most frequent case needs no loop.
            ([own, ..], &[set]) => *own = set,
            (own, _) => own.iter_mut().zip(sets).for_each(|(own, &set)| *own = set),
        }
        self.are_met = false;
    }

    /// False for a null buffer.
    #[inline(always)]
    fn bind_indices(&mut self, commands: &Commands, it: IndexBuffer) -> bool {
        let bytes = match it.buffer.is_null() {
            true => 0,
            false => {
                commands.objects.bytes_in(it.buffer, it.offset, it.size.unwrap_or(vk::WHOLE_SIZE))
            }
        };
        self.indices = bytes >> it.width().trailing_zeros();
        !it.buffer.is_null()
    }

    /// # Safety
    ///
    /// The current command must be a draw.
    #[inline(always)]
    unsafe fn check(&mut self, commands: &Commands) -> bool {
        // SAFETY: destroying the pipeline of a draw, which owns `needs`, would make it invalid.
        let needs = self.needs.map_or(&[][..], |it| unsafe { &it.as_ref().0 });
        let tells_dummy = commands.objects.any_sampler_tells_dummy.load(Relaxed);
        self.are_met = needs.iter().all(|needs| {
            let set = self.sets.get(needs.set).filter(|_| !needs.is_pushed);
            // SAFETY: so would freeing a `set` that it uses.
            let table = set.and_then(|&set| unsafe { commands.meta.size_tables.of(set) });
            table.is_some_and(|it| needs.are_met(|at| it.word(at), tells_dummy))
        });
        self.are_met
    }
}
