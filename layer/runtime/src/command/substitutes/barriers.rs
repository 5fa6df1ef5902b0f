//! The application's image barriers, repeated for every image among a substitute's parts. Each
//! command that synchronizes also ends a batch of copies.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use vkmend_vk::{Arena, VkResult, raw};

use super::{Subresources, Substitutes, Writer, note};
use crate::command::transfers::finish_batch;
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
        impl ImageBarrier for vk::$image<'static> {
            type Memory = vk::$memory<'static>;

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

impl Substitutes {
    /// The barriers to record in place of the application's. `handle` is their command buffer, if
    /// their transitions begin with this command.
    #[inline]
    unsafe fn for_parts<'a, B: ImageBarrier>(
        &self,
        arena: &'a Arena,
        handle: Option<vk::CommandBuffer>,
        memory: &'a [B::Memory],
        images: &'a [B],
    ) -> (&'a [B::Memory], &'a [B]) {
        let parts_of = |barrier: &B| {
            self.objects.substitute(barrier.read().image).filter(|it| it.has_several_images())
        };
        if !self.objects.any_has_several_images.load(Relaxed)
            || images.iter().all(|it| parts_of(it).is_none())
        {
            return (memory, images);
        }
        let (mut memory, mut all) = (memory.to_vec(), Vec::new());
        for barrier in images {
            let Some(substitute) = parts_of(barrier) else {
                all.push(*barrier);
                continue;
            };
            let transition = barrier.read();
            if let Some(handle) = handle.filter(|_| substitute.has_storage_view.load(Relaxed)) {
                // SAFETY: `handle` is the current hook's.
                unsafe {
                    note(handle, |it, commands| {
                        it.note_transition(commands, &substitute, &transition)
                    })
                };
            }
            // Inside a pass, an image barrier could name only the part that is attached.
            match transition.changes_nothing() {
                true => memory.push(barrier.for_all_memory()),
                false => all.extend(
                    substitute.part_ranges(transition.range).map(|it| barrier.for_part(it)),
                ),
            }
        }
        (arena.keep_all(&memory), arena.keep_all(&all))
    }

    unsafe fn dependency<'a>(
        &self,
        arena: &'a Arena,
        handle: Option<vk::CommandBuffer>,
        info: &vk::DependencyInfo<'a>,
    ) -> vk::DependencyInfo<'a> {
        // SAFETY: each array of `info` has the length beside it.
        let (memory, images) = unsafe {
            self.for_parts::<vk::ImageMemoryBarrier2>(
                arena,
                handle,
                raw::slice(info.p_memory_barriers.cast(), info.memory_barrier_count),
                raw::slice(info.p_image_memory_barriers.cast(), info.image_memory_barrier_count),
            )
        };
        info.memory_barriers(memory).image_memory_barriers(images)
    }
}

/// Declares the hooks of the commands that take the first version's barriers, and then the rest.
macro_rules! barrier_hooks {
    ($($name:ident($($parameter:ident: $type:ty),*);)* | $($rest:tt)*) => {
        hooks!(
            $(unsafe fn $name(
                substitutes: &Substitutes,
                handle: vk::CommandBuffer,
                $($parameter: $type,)*
                count: u32,
                memory: *const vk::MemoryBarrier,
                buffer_count: u32,
                buffers: *const vk::BufferMemoryBarrier,
                image_count: u32,
                images: *const vk::ImageMemoryBarrier,
            ) {
                let arena = Arena::default();
                // SAFETY: each array has the length beside it, and so has what takes its place.
                unsafe {
                    finish_batch(handle);
                    let (memory, images) = substitutes.for_parts::<vk::ImageMemoryBarrier>(
                        &arena,
                        Some(handle),
                        raw::slice(memory.cast(), count),
                        raw::slice(images.cast(), image_count),
                    );
                    (substitutes.next.$name)(
                        handle, $($parameter,)* memory.len() as u32, memory.as_ptr(),
                        buffer_count, buffers, images.len() as u32, images.as_ptr(),
                    );
                }
            })*
            $($rest)*
        );
    };
}

barrier_hooks!(
    cmd_pipeline_barrier(
        from: vk::PipelineStageFlags, to: vk::PipelineStageFlags, flags: vk::DependencyFlags
    );
    cmd_wait_events(
        event_count: u32, events: *const vk::Event, from: vk::PipelineStageFlags,
        to: vk::PipelineStageFlags
    );
    |

    unsafe fn cmd_pipeline_barrier2(
        substitutes: &Substitutes,
        handle: vk::CommandBuffer,
        info: *const vk::DependencyInfo,
    ) {
        let (arena, next) = (Arena::default(), substitutes.next.cmd_pipeline_barrier2);
        // SAFETY: `info` is valid, and its copy points into it or into `arena`.
        unsafe {
            finish_batch(handle);
            next(handle, &substitutes.dependency(&arena, Some(handle), &*info.cast()));
        }
    }

    unsafe fn end_command_buffer(substitutes: &Substitutes, handle: vk::CommandBuffer) -> VkResult<()> {
        // SAFETY: `handle` is this hook's, and goes down as it came.
        unsafe {
            finish_batch(handle);
            (substitutes.next.end_command_buffer)(handle).result()
        }
    }

    unsafe fn cmd_set_event(
        substitutes: &Substitutes,
        handle: vk::CommandBuffer,
        event: vk::Event,
        stages: vk::PipelineStageFlags,
    ) {
        // SAFETY: `handle` is this hook's, and goes down with the rest as it came.
        unsafe {
            finish_batch(handle);
            (substitutes.next.cmd_set_event)(handle, event, stages);
        }
    }

    unsafe fn cmd_set_event2(
        substitutes: &Substitutes,
        handle: vk::CommandBuffer,
        event: vk::Event,
        info: *const vk::DependencyInfo,
    ) {
        let (arena, next) = (Arena::default(), substitutes.next.cmd_set_event2);
        // SAFETY: `info` is valid, and its copy points into it or into `arena`.
        unsafe {
            finish_batch(handle);
            next(handle, event, &substitutes.dependency(&arena, Some(handle), &*info.cast()));
        }
    }

    unsafe fn cmd_wait_events2(
        substitutes: &Substitutes,
        handle: vk::CommandBuffer,
        count: u32,
        events: *const vk::Event,
        infos: *const vk::DependencyInfo,
    ) {
        let arena = Arena::default();
        // SAFETY: `infos` has `count` valid elements, whose copies point into them or into `arena`.
        unsafe {
            finish_batch(handle);
            let infos = raw::slice(infos.cast(), count).iter();
            let infos: Vec<_> = infos.map(|it| substitutes.dependency(&arena, None, it)).collect();
            (substitutes.next.cmd_wait_events2)(handle, count, events, infos.as_ptr());
        }
    }
);
