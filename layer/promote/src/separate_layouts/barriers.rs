//! Barriers and transfers.

use smallvec::SmallVec;
use vkmend_vk::vk::{self, ImageLayout as Layout, PipelineStageFlags as Stages};
use vkmend_vk::{hooks, raw};

use super::{BOTH, SeparateLayouts, held, is_initial};
use crate::layouts::is_external;

/// The older name of a layout, for an image that an external queue has.
fn joint(layout: Layout) -> Layout {
    match layout {
        Layout::DEPTH_ATTACHMENT_OPTIMAL | Layout::STENCIL_ATTACHMENT_OPTIMAL => {
            Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL
        }
        Layout::DEPTH_READ_ONLY_OPTIMAL | Layout::STENCIL_READ_ONLY_OPTIMAL => {
            Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
        }
        other => other,
    }
}

/// What two barriers share if one can stand for both.
fn subject(it: &vk::ImageMemoryBarrier) -> impl PartialEq + use<> {
    let range = it.subresource_range;
    (
        (it.image, it.old_layout, it.new_layout),
        [it.src_queue_family_index, it.dst_queue_family_index],
        [range.base_mip_level, range.level_count, range.base_array_layer, range.layer_count],
    )
}

impl SeparateLayouts {
    /// The image barriers of one command in `handle`, as the driver is to get them.
    fn lower<'a>(
        &self,
        handle: vk::CommandBuffer,
        given: &[vk::ImageMemoryBarrier<'a>],
    ) -> SmallVec<[vk::ImageMemoryBarrier<'a>; 4]> {
        let mut all = SmallVec::<[vk::ImageMemoryBarrier; 4]>::new();
        for &(mut it) in given {
            let aspects = it.subresource_range.aspect_mask;
            let is_transfer = it.src_queue_family_index != it.dst_queue_family_index;
            let lower = |layout, family| match is_transfer && is_external(family) {
                true => joint(layout),
                false => held(aspects, layout),
            };
            it.old_layout = lower(it.old_layout, it.src_queue_family_index);
            it.new_layout = lower(it.new_layout, it.dst_queue_family_index);
            let is_twin =
                |other: &&mut _| aspects.intersects(BOTH) && subject(other) == subject(&it);
            match all.iter_mut().find(is_twin) {
                Some(twin) => {
                    twin.subresource_range.aspect_mask |= aspects;
                    twin.src_access_mask |= it.src_access_mask;
                    twin.dst_access_mask |= it.dst_access_mask;
                }
                None => all.push(it),
            }
        }
        for it in all.iter_mut().filter(|it| it.subresource_range.aspect_mask.intersects(BOTH)) {
            let Some(image) = self.first_uses.images.get(it.image) else { continue };
            let named = std::mem::replace(&mut it.subresource_range.aspect_mask, BOTH);
            let is_dropped = named != BOTH && is_initial(it.old_layout);
            if is_dropped {
                it.old_layout = Layout::GENERAL;
            }
            self.first_uses.note(handle, &image, it.subresource_range, is_dropped);
        }
        all
    }
}

hooks!(
    unsafe fn cmd_pipeline_barrier(
        part: &SeparateLayouts,
        handle: vk::CommandBuffer,
        from: Stages,
        to: Stages,
        flags: vk::DependencyFlags,
        memory_count: u32,
        memory: *const vk::MemoryBarrier,
        buffer_count: u32,
        buffers: *const vk::BufferMemoryBarrier,
        image_count: u32,
        images: *const vk::ImageMemoryBarrier,
    ) {
        // SAFETY: `images` has the length beside it, and the other arguments go down as they came.
        unsafe {
            let images = part.lower(handle, raw::slice(images, image_count));
            (part.next.cmd_pipeline_barrier)(
                handle,
                from,
                to,
                flags,
                memory_count,
                memory,
                buffer_count,
                buffers,
                images.len() as u32,
                images.as_ptr(),
            )
        }
    }

    unsafe fn cmd_wait_events(
        part: &SeparateLayouts,
        handle: vk::CommandBuffer,
        count: u32,
        events: *const vk::Event,
        from: Stages,
        to: Stages,
        memory_count: u32,
        memory: *const vk::MemoryBarrier,
        buffer_count: u32,
        buffers: *const vk::BufferMemoryBarrier,
        image_count: u32,
        images: *const vk::ImageMemoryBarrier,
    ) {
        // SAFETY: `images` has the length beside it, and the other arguments go down as they came.
        unsafe {
            let images = part.lower(handle, raw::slice(images, image_count));
            (part.next.cmd_wait_events)(
                handle,
                count,
                events,
                from,
                to,
                memory_count,
                memory,
                buffer_count,
                buffers,
                images.len() as u32,
                images.as_ptr(),
            )
        }
    }

    unsafe fn cmd_clear_depth_stencil_image(
        part: &SeparateLayouts,
        handle: vk::CommandBuffer,
        image: vk::Image,
        _layout: Layout,
        value: *const vk::ClearDepthStencilValue,
        count: u32,
        ranges: *const vk::ImageSubresourceRange,
    ) {
        let clear = part.next.cmd_clear_depth_stencil_image;
        // SAFETY: `value` and `ranges` go down as they came.
        unsafe { clear(handle, image, Layout::GENERAL, value, count, ranges) }
    }

    unsafe fn cmd_copy_buffer_to_image(
        part: &SeparateLayouts,
        handle: vk::CommandBuffer,
        buffer: vk::Buffer,
        image: vk::Image,
        layout: Layout,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        // SAFETY: `regions` has at least one element, and goes down as it came.
        unsafe {
            let layout = held((*regions).image_subresource.aspect_mask, layout);
            (part.next.cmd_copy_buffer_to_image)(handle, buffer, image, layout, count, regions)
        }
    }

    unsafe fn cmd_copy_image_to_buffer(
        part: &SeparateLayouts,
        handle: vk::CommandBuffer,
        image: vk::Image,
        layout: Layout,
        buffer: vk::Buffer,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        // SAFETY: `regions` has at least one element, and goes down as it came.
        unsafe {
            let layout = held((*regions).image_subresource.aspect_mask, layout);
            (part.next.cmd_copy_image_to_buffer)(handle, image, layout, buffer, count, regions)
        }
    }

    unsafe fn cmd_copy_image(
        part: &SeparateLayouts,
        handle: vk::CommandBuffer,
        source: vk::Image,
        from: Layout,
        target: vk::Image,
        to: Layout,
        count: u32,
        regions: *const vk::ImageCopy,
    ) {
        // SAFETY: `regions` has at least one element, and goes down as it came.
        unsafe {
            let [from, to] = [from, to].map(|it| held((*regions).src_subresource.aspect_mask, it));
            (part.next.cmd_copy_image)(handle, source, from, target, to, count, regions)
        }
    }

    unsafe fn cmd_blit_image(
        part: &SeparateLayouts,
        handle: vk::CommandBuffer,
        source: vk::Image,
        from: Layout,
        target: vk::Image,
        to: Layout,
        count: u32,
        regions: *const vk::ImageBlit,
        filter: vk::Filter,
    ) {
        // SAFETY: `regions` has at least one element, and goes down as it came.
        unsafe {
            let [from, to] = [from, to].map(|it| held((*regions).src_subresource.aspect_mask, it));
            (part.next.cmd_blit_image)(handle, source, from, target, to, count, regions, filter)
        }
    }
);
