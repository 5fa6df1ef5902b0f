//! The pipeline layouts that a recording names. The application may destroy one as soon as the command
//! has returned, and the layer needs it later: to record a deferred pass, or to bind sets again.

use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use vkmend_vk::logged::Command::{self, *};

use crate::command::Commands;
use crate::objects::layouts::Layout;
use crate::vk::{self, Handle};

/// Counting its holders within one recording takes no atomic operation.
pub type HeldLayout = Rc<Arc<Layout>>;

#[derive(Default)]
pub struct HeldLayouts {
    all: FxHashMap<vk::PipelineLayout, HeldLayout>,
    /// Some of those, each at the place that its handle picks.
    recent: [(vk::PipelineLayout, Option<HeldLayout>); 16],
}

impl HeldLayouts {
    #[inline(always)]
    pub fn hold(&mut self, commands: &Commands, handle: vk::PipelineLayout) -> Option<&HeldLayout> {
        let place = vkmend_vk::place_of(handle.as_raw(), self.recent.len().ilog2());
        if self.recent[place].0 != handle {
            self.look_up(commands, handle, place);
        }
        self.recent[place].1.as_ref()
    }

    #[inline(never)]
    fn look_up(&mut self, commands: &Commands, handle: vk::PipelineLayout, place: usize) {
        let held = match self.all.entry(handle) {
            Entry::Occupied(held) => Some(held.get().clone()),
            Entry::Vacant(new) => {
                commands.objects.layouts.get(handle).map(|it| new.insert(Rc::new(it)).clone())
            }
        };
        self.recent[place] = (handle, held);
    }

    /// Holds the layout that a command names, if any.
    ///
    /// # Safety
    ///
    /// The pointers of `command` must be valid.
    #[inline(always)]
    pub unsafe fn hold_for(&mut self, commands: &Commands, command: &Command) {
        // SAFETY: each `info` is valid.
        let handle = unsafe {
            match *command {
                vkCmdBindDescriptorSets(_, layout, ..)
                | vkCmdPushDescriptorSet(_, layout, ..)
                | vkCmdPushDescriptorSetWithTemplate(_, layout, ..)
                | vkCmdSetDescriptorBufferOffsetsEXT(_, layout, ..)
                | vkCmdBindDescriptorBufferEmbeddedSamplersEXT(_, layout, _)
                | vkCmdPushConstants(layout, ..) => layout,
                vkCmdBindDescriptorSets2(info) => (*info).layout,
                vkCmdPushDescriptorSet2(info) => (*info).layout,
                vkCmdPushDescriptorSetWithTemplate2(info) => (*info).layout,
                vkCmdSetDescriptorBufferOffsets2EXT(info) => (*info).layout,
                vkCmdBindDescriptorBufferEmbeddedSamplers2EXT(info) => (*info).layout,
                vkCmdPushConstants2(info) => (*info).layout,
                _ => return,
            }
        };
        self.hold(commands, handle);
    }

    pub fn hold_all_of(&mut self, other: &Self) {
        self.all.extend(
            other.all.iter().map(|(&handle, layout)| (handle, Rc::new(Arc::clone(layout)))),
        );
    }

    pub fn clear(&mut self) {
        self.all.clear();
        self.recent = Default::default();
    }
}
