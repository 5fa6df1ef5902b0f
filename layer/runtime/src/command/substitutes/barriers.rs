//! The application's image barriers, repeated for every image among a substitute's parts.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use vkmend_vk::Arena;
use vkmend_vk::logged::Command::{self, *};
use vkmend_vk::raw::slice;

use super::{Subresources, Writer};
use crate::command::deferred::CommandBuffer;
use crate::command::{Commands, Recording};
use crate::objects::substitutes::{PartRange, Substitute};
use crate::vk::{self, AccessFlags2 as Access, ImageLayout as Layout};

/// What both versions of an image barrier say.
struct Transition {
    image: vk::Image,
    range: vk::ImageSubresourceRange,
    layouts: [Layout; 2],
    families: [u32; 2],
    source_access: Access,
}

trait ImageBarrier: Copy {
    type Memory: Copy;

    fn read(&self) -> Transition;
    fn for_part(self, part: PartRange) -> Self;
    fn for_all_memory(&self) -> Self::Memory;
}

macro_rules! image_barrier {
    ($image:ident as $memory:ident { $($scope:ident),* }) => {
        impl<'a> ImageBarrier for vk::$image<'a> {
            type Memory = vk::$memory<'a>;

            fn read(&self) -> Transition {
                Transition {
                    image: self.image,
                    range: self.subresource_range,
                    layouts: [self.old_layout, self.new_layout],
                    families: [self.src_queue_family_index, self.dst_queue_family_index],
                    source_access: Access::from_raw(u64::from(self.src_access_mask.as_raw())),
                }
            }

            fn for_part(self, part: PartRange) -> Self {
                let [old, new] = [self.old_layout, self.new_layout].map(|it| part.layout(it));
                self.image(part.image).subresource_range(part.range).old_layout(old).new_layout(new)
            }

            fn for_all_memory(&self) -> Self::Memory {
                vk::$memory { $($scope: self.$scope,)* ..Default::default() }
            }
        }
    };
}

image_barrier!(ImageMemoryBarrier as MemoryBarrier { src_access_mask, dst_access_mask });
image_barrier!(ImageMemoryBarrier2 as MemoryBarrier2 {
    src_stage_mask, src_access_mask, dst_stage_mask, dst_access_mask
});

impl Transition {
    fn changes_nothing(&self) -> bool {
        self.layouts[0] == self.layouts[1] && self.families[0] == self.families[1]
    }

    /// Whether it waits for a shader's stores on this queue.
    fn follows_stores(&self, own_family: u32) -> bool {
        let stores = Access::SHADER_WRITE | Access::SHADER_STORAGE_WRITE | Access::MEMORY_WRITE;
        let is_acquire = self.families[0] != self.families[1] && self.families[1] == own_family;
        self.layouts[0] == Layout::GENERAL && self.source_access.intersects(stores) && !is_acquire
    }
}

impl Recording {
    /// Call just before recording a barrier for an image that has had a block-texel storage view.
    /// It decodes stores that no descriptor has shown, as those through a descriptor buffer.
    fn note_transition(&mut self, commands: &Commands, of: &Arc<Substitute>, it: &Transition) {
        let layers = of.shape.layers_in(it.range.base_array_layer, it.range.layer_count);
        for level in of.shape.levels_in(&it.range) {
            let changed = Subresources { image: it.image, level, layers: layers.clone() };
            let is_decoded = self.block_writes.decoded.iter().any(|it| it.contains(&changed));
            let can_decode = self.kind.can_compute && !self.block_writes.is_in_pass;
            if !is_decoded && can_decode && it.follows_stores(self.kind.family) {
                self.decode_blocks(commands, of, changed.clone(), Writer::Shader);
            }
            self.block_writes.note_layout(changed, it.layouts[1]);
        }
    }
}

/// Makes the barriers that stand for the application's.
struct ForParts<'a, 'b> {
    commands: &'b Commands,
    arena: &'a Arena,
    /// Their command buffer, if their transitions begin with this command.
    buffer: Option<&'b mut CommandBuffer>,
}

impl<'a> ForParts<'a, '_> {
    /// Changes an array of memory barriers and one of image barriers, each given with its count.
    unsafe fn arrays<B: ImageBarrier>(
        &mut self,
        (count, memory): (&mut u32, &mut *const B::Memory),
        (image_count, images): (&mut u32, &mut *const B),
    ) {
        let Self { commands, arena, buffer } = self;
        let parts_of = |barrier: &B| {
            commands.objects.substitute(barrier.read().image).filter(|it| it.has_several_images())
        };
        // SAFETY: each array has the length beside it.
        let (given_memory, given) =
            unsafe { (slice(*memory, *count), slice(*images, *image_count)) };
        if given.iter().all(|it| parts_of(it).is_none()) {
            return;
        }
        let (mut all_memory, mut all) = (given_memory.to_vec(), Vec::new());
        for barrier in given {
            let Some(substitute) = parts_of(barrier) else {
                all.push(*barrier);
                continue;
            };
            let transition = barrier.read();
            if let Some(buffer) =
                buffer.as_mut().filter(|_| substitute.has_storage_view.load(Relaxed))
            {
                buffer.caught_up(commands).note_transition(commands, &substitute, &transition);
            }
            // Inside a pass, an image barrier could name only the part that is attached.
            match transition.changes_nothing() {
                true => all_memory.push(barrier.for_all_memory()),
                false => all.extend(
                    substitute.part_ranges(transition.range).map(|it| barrier.for_part(it)),
                ),
            }
        }
        (*count, *memory) = (all_memory.len() as u32, arena.keep_all(&all_memory).as_ptr());
        (*image_count, *images) = (all.len() as u32, arena.keep_all(&all).as_ptr());
    }

    unsafe fn dependencies(&mut self, infos: &mut *const vk::DependencyInfo<'a>, count: u32) {
        // SAFETY: `infos` has `count` valid elements, whose arrays have the lengths beside them.
        unsafe {
            let copies = self.arena.keep_all(slice(*infos, count));
            for it in copies.iter_mut() {
                self.arrays(
                    (&mut it.memory_barrier_count, &mut it.p_memory_barriers),
                    (&mut it.image_memory_barrier_count, &mut it.p_image_memory_barriers),
                );
            }
            *infos = copies.as_ptr();
        }
    }
}

impl CommandBuffer {
    /// # Safety
    ///
    /// `command` must be the application's current one.
    pub(super) unsafe fn barriers_for_parts<'a>(
        &mut self,
        commands: &Commands,
        arena: &'a Arena,
        mut command: Command<'a>,
    ) -> Command<'a> {
        if !commands.objects.any_has_several_images.load(Relaxed) {
            return command;
        }
        let buffer = (!matches!(command, vkCmdWaitEvents2(..))).then_some(self);
        let mut parts = ForParts { commands, arena, buffer };
        // SAFETY: each array of `command` has the length beside it.
        unsafe {
            match &mut command {
                vkCmdPipelineBarrier(.., count, memory, _, _, image_count, images)
                | vkCmdWaitEvents(.., count, memory, _, _, image_count, images) => {
                    parts.arrays((count, memory), (image_count, images));
                }
                vkCmdPipelineBarrier2(info) | vkCmdSetEvent2(_, info) => {
                    parts.dependencies(info, 1)
                }
                vkCmdWaitEvents2(count, _, infos) => parts.dependencies(infos, *count),
                _ => {}
            }
        }
        command
    }
}
