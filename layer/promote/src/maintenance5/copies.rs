//! Copies of `VK_REMAINING_ARRAY_LAYERS`, and between a 1D image and one of another type, which go through
//! a buffer.

use std::ptr::null;

use smallvec::SmallVec;
use vkmend_vk::format::FormatFacts;
use vkmend_vk::vk::{self, ImageAspectFlags as Aspects, ImageLayout as Layout};
use vkmend_vk::{VkResult, hooks, raw};

use super::Maintenance5;
use super::images::Image;

/// One end of a copy.
type End = (vk::Image, Layout);

/// A copy of `$count` regions, in which each `$layers` counts its layers of `$image`.
macro_rules! counted {
    ($part:ident, $regions:expr, $count:expr, $($layers:ident of $image:expr),+) => {{
        let mut all = SmallVec::<[_; 4]>::from_slice(raw::slice($regions, $count));
        all.iter_mut().for_each(|it| { $($part.count_layers($image, &mut it.$layers);)+ });
        all
    }};
}

/// A region of the second version as one of the first.
macro_rules! image_copy {
    ($it:ident) => {
        vk::ImageCopy {
            src_subresource: $it.src_subresource,
            src_offset: $it.src_offset,
            dst_subresource: $it.dst_subresource,
            dst_offset: $it.dst_offset,
            extent: $it.extent,
        }
    };
}

/// The two halves of a copy through a buffer, and how many bytes each takes at most. The texels lie in the
/// buffer row by row, and a 1D image's layers are a 3D image's slices.
fn halves(region: &vk::ImageCopy, images: [Image; 2]) -> ([vk::BufferImageCopy; 2], u64) {
    let facts = images.map(|it| FormatFacts::of(it.format));
    let blocks = region.extent.width.div_ceil(facts[0].block_extent[0].into());
    let rows = region.extent.depth.max(region.src_subresource.layer_count);
    let half = |index: usize, layers, offset, extent: vk::Extent3D| {
        let depth = if images[index].kind == vk::ImageType::TYPE_3D { rows } else { 1 };
        let half = vk::BufferImageCopy::default().image_subresource(layers).image_offset(offset);
        half.image_extent(vk::Extent3D { depth, ..extent })
    };
    let [width, height] = facts[1].block_extent.map(u32::from);
    let written = match facts[0].block_extent == facts[1].block_extent {
        true => region.extent,
        false => vk::Extent3D { width: blocks * width, height, depth: 1 },
    };
    let read = half(0, region.src_subresource, region.src_offset, region.extent);
    // A depth of 24 bits takes four bytes in a buffer.
    let bytes = u64::from(blocks) * u64::from(rows) * u64::from(facts[0].block_bytes.max(4));
    ([read, half(1, region.dst_subresource, region.dst_offset, written)], bytes)
}

impl Maintenance5 {
    fn count_layers(&self, image: vk::Image, layers: &mut vk::ImageSubresourceLayers) {
        if layers.layer_count == vk::REMAINING_ARRAY_LAYERS {
            let all = self.images.get(image).map_or(1, |it| it.layers);
            layers.layer_count = all.saturating_sub(layers.base_array_layer);
        }
    }

    /// Both images, if the driver cannot copy between their types.
    fn unlike(&self, ends: [End; 2]) -> Option<[Image; 2]> {
        let [from, to] = [*self.images.get(ends[0].0)?, *self.images.get(ends[1].0)?];
        (from.kind != to.kind && [from.kind, to.kind].contains(&vk::ImageType::TYPE_1D))
            .then_some([from, to])
    }

    /// Records the copy if the driver cannot, and says whether it has.
    unsafe fn copy_through_buffer(
        &self,
        buffer: vk::CommandBuffer,
        ends @ [from, to]: [End; 2],
        regions: impl Iterator<Item = vk::ImageCopy>,
    ) -> bool {
        use vk::{AccessFlags as Access, BufferUsageFlags as Usage};

        // SAFETY: `buffer` is recording.
        let (Some(images), Some(recording)) =
            (self.unlike(ends), unsafe { self.recordings.of(buffer) })
        else {
            return false;
        };
        let (mut reads, mut writes, mut size) = (Vec::new(), Vec::new(), 0);
        for region in regions {
            let (mut halves, bytes) = halves(&region, images);
            let given = region.src_subresource.aspect_mask;
            let is_both = given == Aspects::DEPTH | Aspects::STENCIL;
            for aspect in
                [Aspects::DEPTH, Aspects::STENCIL].into_iter().take(1 + usize::from(is_both))
            {
                for half in &mut halves {
                    half.buffer_offset = size;
                    if is_both {
                        half.image_subresource.aspect_mask = aspect;
                    }
                }
                reads.push(halves[0]);
                writes.push(halves[1]);
                // Every texel's size, and four, divide it.
                size += bytes.next_multiple_of(96);
            }
        }
        let made = self.maker.make(size, Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let Some(staging) = recording.check(made) else { return true };
        let (calls, count, stage) =
            (&self.calls, reads.len() as u32, vk::PipelineStageFlags::TRANSFER);
        let written = vk::BufferMemoryBarrier::default()
            .src_access_mask(Access::TRANSFER_WRITE)
            .dst_access_mask(Access::TRANSFER_READ | Access::TRANSFER_WRITE)
            .buffer(staging.handle)
            .size(vk::WHOLE_SIZE);
        // SAFETY: `reads` and `writes` have `count` regions within `staging`, which `recording` keeps.
        unsafe {
            let flags = vk::DependencyFlags::empty();
            let barrier = || {
                (calls.cmd_pipeline_barrier)(
                    buffer,
                    stage,
                    stage,
                    flags,
                    0,
                    null(),
                    1,
                    &written,
                    0,
                    null(),
                )
            };
            // An earlier submission of the same command buffer may still be using `staging`.
            barrier();
            (calls.cmd_copy_image_to_buffer)(
                buffer,
                from.0,
                from.1,
                staging.handle,
                count,
                reads.as_ptr(),
            );
            barrier();
            (calls.cmd_copy_buffer_to_image)(
                buffer,
                staging.handle,
                to.0,
                to.1,
                count,
                writes.as_ptr(),
            );
        }
        recording.staging.lock().push(staging);
        true
    }
}

hooks!(
    unsafe fn cmd_copy_image(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        from: vk::Image,
        from_layout: Layout,
        to: vk::Image,
        to_layout: Layout,
        count: u32,
        regions: *const vk::ImageCopy,
    ) {
        // SAFETY: `regions` has `count` elements, as has its copy.
        unsafe {
            let all =
                counted!(part, regions, count, src_subresource of from, dst_subresource of to);
            if !part.copy_through_buffer(
                buffer,
                [(from, from_layout), (to, to_layout)],
                all.iter().copied(),
            ) {
                (part.calls.cmd_copy_image)(
                    buffer,
                    from,
                    from_layout,
                    to,
                    to_layout,
                    count,
                    all.as_ptr(),
                )
            }
        }
    }

    unsafe fn cmd_copy_image2(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        info: *const vk::CopyImageInfo2,
    ) {
        // SAFETY: `info` is valid, with as many regions as it counts.
        unsafe {
            let (it, from, to) = (*info, (*info).src_image, (*info).dst_image);
            let all = counted!(part, it.p_regions, it.region_count, src_subresource of from, dst_subresource of to);
            let ends = [(from, it.src_image_layout), (to, it.dst_image_layout)];
            if !part.copy_through_buffer(buffer, ends, all.iter().map(|it| image_copy!(it))) {
                (part.calls.cmd_copy_image2)(buffer, &it.regions(&all))
            }
        }
    }

    unsafe fn cmd_blit_image(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        from: vk::Image,
        from_layout: Layout,
        to: vk::Image,
        to_layout: Layout,
        count: u32,
        regions: *const vk::ImageBlit,
        filter: vk::Filter,
    ) {
        // SAFETY: `regions` has `count` elements, as has its copy.
        unsafe {
            let all =
                counted!(part, regions, count, src_subresource of from, dst_subresource of to);
            (part.calls.cmd_blit_image)(
                buffer,
                from,
                from_layout,
                to,
                to_layout,
                count,
                all.as_ptr(),
                filter,
            )
        }
    }

    unsafe fn cmd_blit_image2(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        info: *const vk::BlitImageInfo2,
    ) {
        // SAFETY: `info` is valid, with as many regions as it counts.
        unsafe {
            let (it, from, to) = (*info, (*info).src_image, (*info).dst_image);
            let all = counted!(part, it.p_regions, it.region_count, src_subresource of from, dst_subresource of to);
            (part.calls.cmd_blit_image2)(buffer, &it.regions(&all))
        }
    }

    unsafe fn cmd_resolve_image(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        from: vk::Image,
        from_layout: Layout,
        to: vk::Image,
        to_layout: Layout,
        count: u32,
        regions: *const vk::ImageResolve,
    ) {
        // SAFETY: `regions` has `count` elements, as has its copy.
        unsafe {
            let all =
                counted!(part, regions, count, src_subresource of from, dst_subresource of to);
            (part.calls.cmd_resolve_image)(
                buffer,
                from,
                from_layout,
                to,
                to_layout,
                count,
                all.as_ptr(),
            )
        }
    }

    unsafe fn cmd_resolve_image2(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        info: *const vk::ResolveImageInfo2,
    ) {
        // SAFETY: `info` is valid, with as many regions as it counts.
        unsafe {
            let (it, from, to) = (*info, (*info).src_image, (*info).dst_image);
            let all = counted!(part, it.p_regions, it.region_count, src_subresource of from, dst_subresource of to);
            (part.calls.cmd_resolve_image2)(buffer, &it.regions(&all))
        }
    }

    unsafe fn cmd_copy_buffer_to_image(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        from: vk::Buffer,
        to: vk::Image,
        layout: Layout,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        // SAFETY: `regions` has `count` elements, as has its copy.
        unsafe {
            let all = counted!(part, regions, count, image_subresource of to);
            (part.calls.cmd_copy_buffer_to_image)(buffer, from, to, layout, count, all.as_ptr())
        }
    }

    unsafe fn cmd_copy_buffer_to_image2(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        info: *const vk::CopyBufferToImageInfo2,
    ) {
        // SAFETY: `info` is valid, with as many regions as it counts.
        unsafe {
            let it = *info;
            let all = counted!(part, it.p_regions, it.region_count, image_subresource of (*info).dst_image);
            (part.calls.cmd_copy_buffer_to_image2)(buffer, &it.regions(&all))
        }
    }

    unsafe fn cmd_copy_image_to_buffer(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        from: vk::Image,
        layout: Layout,
        to: vk::Buffer,
        count: u32,
        regions: *const vk::BufferImageCopy,
    ) {
        // SAFETY: `regions` has `count` elements, as has its copy.
        unsafe {
            let all = counted!(part, regions, count, image_subresource of from);
            (part.calls.cmd_copy_image_to_buffer)(buffer, from, layout, to, count, all.as_ptr())
        }
    }

    unsafe fn cmd_copy_image_to_buffer2(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        info: *const vk::CopyImageToBufferInfo2,
    ) {
        // SAFETY: `info` is valid, with as many regions as it counts.
        unsafe {
            let it = *info;
            let all = counted!(part, it.p_regions, it.region_count, image_subresource of (*info).src_image);
            (part.calls.cmd_copy_image_to_buffer2)(buffer, &it.regions(&all))
        }
    }

    unsafe fn copy_memory_to_image(
        part: &Maintenance5,
        device: vk::Device,
        info: *const vk::CopyMemoryToImageInfoEXT,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, with as many regions as it counts.
        unsafe {
            let it = *info;
            let all = counted!(part, it.p_regions, it.region_count, image_subresource of (*info).dst_image);
            (part.calls.copy_memory_to_image)(device, &it.regions(&all)).result()
        }
    }

    unsafe fn copy_image_to_memory(
        part: &Maintenance5,
        device: vk::Device,
        info: *const vk::CopyImageToMemoryInfoEXT,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, with as many regions as it counts.
        unsafe {
            let it = *info;
            let all = counted!(part, it.p_regions, it.region_count, image_subresource of (*info).src_image);
            (part.calls.copy_image_to_memory)(device, &it.regions(&all)).result()
        }
    }

    /// The host copies only between images that were made alike.
    unsafe fn copy_image_to_image(
        part: &Maintenance5,
        device: vk::Device,
        info: *const vk::CopyImageToImageInfoEXT,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, with as many regions as it counts.
        unsafe {
            let (it, from, to) = (*info, (*info).src_image, (*info).dst_image);
            let all = counted!(part, it.p_regions, it.region_count, src_subresource of from, dst_subresource of to);
            (part.calls.copy_image_to_image)(device, &it.regions(&all)).result()
        }
    }
);
