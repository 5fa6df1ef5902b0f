//! The first transition of an image that has depth and stencil.
//!
//! A discard of one aspect is dropped, since the other may have contents. But the driver needs it if
//! the subresource has had no transition at all, and only the order of submissions tells that. A command
//! buffer of the layer's then makes one, just before the application's.

use std::ptr::null;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use vkmend_vk::format::FormatFacts;
use vkmend_vk::protocol::Key;
use vkmend_vk::{Allocator, Arena, HandleMap, Lock, VkResult, chain, commands, hooks, raw, vk};

use super::{BOTH, SeparateLayouts};

#[derive(Default)]
pub struct FirstUses {
    pub images: HandleMap<Image>,
    /// In the order of their commands.
    recorded: Lock<FxHashMap<vk::CommandBuffer, Vec<Use>>>,
    families: Lock<FxHashMap<vk::Queue, u32>>,
}

pub struct Image {
    handle: vk::Image,
    initial_layout: vk::ImageLayout,
    levels: u32,
    layers: u32,
    /// For each layer of each level, whether a transition of it has been submitted.
    has_layout: Lock<Vec<bool>>,
    /// The application's commands follow those of each, so none is pending once the image is destroyed.
    pools: Lock<Vec<Pool>>,
}

/// A transition of subresources that had no layout when it was recorded.
#[derive(Clone)]
struct Use {
    image: Arc<Image>,
    subresources: Vec<u32>,
    /// It discards one aspect, and the driver was not told.
    is_dropped: bool,
}

struct Pool {
    handle: vk::CommandPool,
    device: vk::Device,
    destroy: commands::destroy_command_pool,
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: `handle` is the layer's own, and its command buffer is not pending.
        unsafe { (self.destroy)(self.device, self.handle, null()) }
    }
}

impl FirstUses {
    /// Notes a transition that `handle` records.
    pub fn note(
        &self,
        handle: vk::CommandBuffer,
        image: &Arc<Image>,
        range: vk::ImageSubresourceRange,
        is_dropped: bool,
    ) {
        let span = |first: u32, count: u32, all: u32| first..first.saturating_add(count).min(all);
        let layers = span(range.base_array_layer, range.layer_count, image.layers);
        let all = span(range.base_mip_level, range.level_count, image.levels)
            .flat_map(|level| layers.clone().map(move |layer| level * image.layers + layer));
        let has_layout = image.has_layout.lock();
        let subresources = Vec::from_iter(all.filter(|&it| !has_layout[it as usize]));
        drop(has_layout);
        if !subresources.is_empty() {
            let new = Use { image: image.clone(), subresources, is_dropped };
            self.recorded.lock().entry(handle).or_default().push(new);
        }
    }

    fn of(&self, handle: vk::CommandBuffer) -> Vec<Use> {
        self.recorded.lock().get(&handle).cloned().unwrap_or_default()
    }
}

impl Use {
    /// Says whether its subresources have a layout, and keeps those of which that is news.
    fn mark(&mut self, value: bool) {
        let mut has_layout = self.image.has_layout.lock();
        (self.subresources)
            .retain(|&it| std::mem::replace(&mut has_layout[it as usize], value) != value);
    }

    fn barriers(&self) -> impl Iterator<Item = vk::ImageMemoryBarrier<'static>> {
        let Image { handle, initial_layout, layers, .. } = *self.image;
        self.subresources.iter().map(move |index| {
            let range = vk::ImageSubresourceRange {
                aspect_mask: BOTH,
                base_mip_level: index / layers,
                level_count: 1,
                base_array_layer: index % layers,
                layer_count: 1,
            };
            vk::ImageMemoryBarrier::default()
                .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
                .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
                .old_layout(initial_layout)
                .new_layout(vk::ImageLayout::GENERAL)
                .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
                .image(handle)
                .subresource_range(range)
        })
    }
}

impl SeparateLayouts {
    /// A command buffer, from a pool like `info`, that gives the subresources of `first` their layout.
    fn record_first(
        &self,
        info: &vk::CommandPoolCreateInfo,
        first: &Use,
    ) -> VkResult<vk::CommandBuffer> {
        let (Self { next, device, .. }, (mut handle, mut buffer)) = (self, Default::default());
        let (barriers, all) =
            (Vec::from_iter(first.barriers()), vk::PipelineStageFlags::ALL_COMMANDS);
        let (count, barriers, flags) = (barriers.len() as u32, barriers.as_ptr(), <_>::default());
        // SAFETY: `handle` and `buffer` are new, and `barriers` has `count` elements.
        let pool = unsafe {
            (next.create_command_pool)(*device, info, null(), &mut handle).result()?;
            let pool = Pool { handle, device: *device, destroy: next.destroy_command_pool };
            let one = vk::CommandBufferAllocateInfo::default().command_buffer_count(1);
            (next.allocate_command_buffers)(*device, &one.command_pool(handle), &mut buffer)
                .result()?;
            Key::of(*device).give_to(buffer);
            (next.begin_command_buffer)(buffer, &Default::default()).result()?;
            let barrier = next.cmd_pipeline_barrier;
            barrier(buffer, all, all, flags, 0, null(), 0, null(), count, barriers);
            (next.end_command_buffer)(buffer).result()?;
            pool
        };
        first.image.pools.lock().push(pool);
        Ok(buffer)
    }

    /// Adds to `batch` the command buffers that its own need before them, and to `marked` the
    /// subresources that get their first layout.
    unsafe fn add_firsts<'a>(
        &self,
        arena: &'a Arena,
        queue: vk::Queue,
        batch: &mut vk::SubmitInfo<'a>,
        marked: &mut Vec<Use>,
    ) -> VkResult<()> {
        // SAFETY: `batch` has as many command buffers as it counts, and a valid chain with a mask for each.
        unsafe {
            let family = self.first_uses.families.lock().get(&queue).copied().unwrap_or(0);
            let mut pool = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            let protected = chain::find::<vk::ProtectedSubmitInfo>(batch.p_next);
            if protected.is_some_and(|it| it.protected_submit != 0) {
                pool.flags = vk::CommandPoolCreateFlags::PROTECTED;
            }
            // Each with the index of the application's command buffer that it belongs to.
            let mut all = Vec::new();
            let given = raw::slice(batch.p_command_buffers, batch.command_buffer_count);
            for (index, &buffer) in given.iter().enumerate() {
                for mut it in self.first_uses.of(buffer) {
                    it.mark(true);
                    marked.push(it.clone());
                    if it.is_dropped && !it.subresources.is_empty() {
                        all.push((self.record_first(&pool, &it)?, index));
                    }
                }
                all.push((buffer, index));
            }
            *batch = batch.command_buffers(arena.collect(all.iter().map(|it| it.0)));
            if let Some(group) = chain::edit::<vk::DeviceGroupSubmitInfo>(arena, &mut batch.p_next)?
            {
                let masks =
                    raw::slice(group.p_command_buffer_device_masks, group.command_buffer_count);
                *group = group
                    .command_buffer_device_masks(arena.collect(all.iter().map(|it| masks[it.1])));
            }
        }
        Ok(())
    }
}

hooks!(
    unsafe fn create_image(
        part: &SeparateLayouts,
        device: vk::Device,
        info: *const vk::ImageCreateInfo,
        allocator: Allocator,
        out: *mut vk::Image,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and the driver has written `out` once it succeeds.
        let (info, handle) = unsafe {
            (part.next.create_image)(device, info, allocator, out).result()?;
            (*info, *out)
        };
        let vk::ImageCreateInfo {
            initial_layout, mip_levels: levels, array_layers: layers, ..
        } = info;
        if FormatFacts::of(info.format).aspects() == BOTH {
            let (has_layout, pools) =
                (Lock::new(vec![false; (levels * layers) as usize]), Lock::default());
            let image = Image { handle, initial_layout, levels, layers, has_layout, pools };
            part.first_uses.images.insert(handle, image);
        }
        Ok(())
    }

    unsafe fn destroy_image(
        part: &SeparateLayouts,
        device: vk::Device,
        handle: vk::Image,
        allocator: Allocator,
    ) {
        if let Some(image) = part.first_uses.images.remove(handle) {
            part.first_uses.recorded.lock().retain(|_, uses| {
                uses.retain(|it| !Arc::ptr_eq(&it.image, &image));
                !uses.is_empty()
            });
        }
        // SAFETY: `handle` and `allocator` go down as they came.
        unsafe { (part.next.destroy_image)(device, handle, allocator) }
    }

    unsafe fn begin_command_buffer(
        part: &SeparateLayouts,
        handle: vk::CommandBuffer,
        info: *const vk::CommandBufferBeginInfo,
    ) -> VkResult<()> {
        part.first_uses.recorded.lock().remove(&handle);
        // SAFETY: `info` goes down as it came.
        unsafe { (part.next.begin_command_buffer)(handle, info) }.result()
    }

    unsafe fn cmd_execute_commands(
        part: &SeparateLayouts,
        handle: vk::CommandBuffer,
        count: u32,
        secondaries: *const vk::CommandBuffer,
    ) {
        // SAFETY: `secondaries` has `count` elements, and goes down as it came.
        unsafe {
            for it in raw::slice(secondaries, count).iter().flat_map(|&it| part.first_uses.of(it)) {
                part.first_uses.recorded.lock().entry(handle).or_default().push(it);
            }
            (part.next.cmd_execute_commands)(handle, count, secondaries)
        }
    }

    unsafe fn get_device_queue(
        part: &SeparateLayouts,
        device: vk::Device,
        family: u32,
        index: u32,
        out: *mut vk::Queue,
    ) {
        // SAFETY: the driver writes a queue to `out`.
        unsafe {
            (part.next.get_device_queue)(device, family, index, out);
            part.first_uses.families.lock().insert(*out, family);
        }
    }

    unsafe fn get_device_queue2(
        part: &SeparateLayouts,
        device: vk::Device,
        info: *const vk::DeviceQueueInfo2,
        out: *mut vk::Queue,
    ) {
        // SAFETY: `info` is valid, and the driver writes a queue, or null, to `out`.
        unsafe {
            (part.next.get_device_queue2)(device, info, out);
            part.first_uses.families.lock().insert(*out, (*info).queue_family_index);
        }
    }

    unsafe fn queue_submit(
        part: &SeparateLayouts,
        queue: vk::Queue,
        count: u32,
        batches: *const vk::SubmitInfo,
        fence: vk::Fence,
    ) -> VkResult<()> {
        let (arena, mut marked) = (Arena::default(), Vec::new());
        // SAFETY: `batches` has `count` valid elements, and their copies point into `arena`.
        let result = unsafe {
            let batches = arena.keep_all(raw::slice(batches.cast(), count));
            (batches.iter_mut())
                .try_for_each(|batch| part.add_firsts(&arena, queue, batch, &mut marked))
                .and_then(|()| {
                    (part.next.queue_submit)(queue, count, batches.as_ptr(), fence).result()
                })
        };
        result.inspect_err(|_| marked.iter_mut().for_each(|it| it.mark(false)))
    }
);
