//! `VK_EXT_host_image_copy`. The driver copies blocks to and from the block images, and those that
//! arrive are decoded on the calling thread. Under `VK_HOST_IMAGE_COPY_MEMCPY_BIT`, an image's own
//! layout is said to be its blocks, tightly packed.

use vkmend_vk::{VkResult, chain, raw};

use super::{BLOCK_SIDE, ImageShape, Substitute, extent_in_blocks};
use crate::gpu::Gpu;
use crate::objects::Objects;
use crate::vk::{self, DeviceSize};

/// How many rows of blocks are decoded at a time.
const BAND_ROWS: u32 = 32;

/// A region of a copy between memory and an image, as one of the block image that it names.
macro_rules! in_blocks {
    ($substitute:expr, $region:expr) => {
        $substitute.in_block_image($region.image_subresource, $region.image_offset).map(
            |(image, layers, offset)| {
                let region = $region
                    .memory_row_length($region.memory_row_length.div_ceil(BLOCK_SIDE))
                    .memory_image_height($region.memory_image_height.div_ceil(BLOCK_SIDE))
                    .image_subresource(layers)
                    .image_offset(offset)
                    .image_extent(extent_in_blocks($region.image_extent));
                (image, [region])
            },
        )
    };
}

/// Gives the size of one layer of a level, if the chain of results at `out` asks for it.
pub(in crate::objects) unsafe fn answer_memcpy_size(
    (shape, block_bytes): (&ImageShape, DeviceSize),
    level: u32,
    out: *mut vk::SubresourceLayout2KHR,
) {
    let blocks = shape.blocks_before(level + 1) - shape.blocks_before(level);
    // SAFETY: `out` begins a valid chain of results, which is there to be written.
    unsafe {
        for node in chain::nodes((*out).p_next) {
            if (*node).s_type == vk::StructureType::SUBRESOURCE_HOST_MEMCPY_SIZE_EXT {
                let answer = node.cast::<vk::SubresourceHostMemcpySizeEXT>().cast_mut();
                (*answer).size = blocks / DeviceSize::from(shape.layers) * block_bytes;
            }
        }
    }
}

unsafe fn write(
    Gpu { calls, device, .. }: &Gpu,
    (image, layout): (vk::Image, vk::ImageLayout),
    regions: &[vk::MemoryToImageCopyEXT],
) -> VkResult<()> {
    let info = vk::CopyMemoryToImageInfoEXT::default().dst_image(image).dst_image_layout(layout);
    // SAFETY: the caller's `regions` lie inside `image`, and point to enough memory.
    unsafe { (calls.copy_memory_to_image)(*device, &info.regions(regions)) }.result()
}

/// Decodes the blocks of the application's `region` into each decoded image.
unsafe fn decode(
    objects: &Objects,
    Substitute { shape, decoded, block_bytes, .. }: &Substitute,
    layout: vk::ImageLayout,
    region: &vk::MemoryToImageCopyEXT,
) -> VkResult<()> {
    let Some(rules) = &objects.rules.substitutes else { return Ok(()) };
    let (layers, offset, extent) =
        (region.image_subresource, region.image_offset, region.image_extent);
    let vk::Extent3D { width, height, depth } = extent_in_blocks(extent);
    let row_pitch = region.memory_row_length.div_ceil(BLOCK_SIDE).max(width) as usize;
    let slice_rows = region.memory_image_height.div_ceil(BLOCK_SIDE).max(height) as usize;
    let slices = shape.layers_in(layers.base_array_layer, layers.layer_count);
    let slices = slices.flat_map(|layer| (0..depth).map(move |z| (layer, z))).enumerate();
    let bands = slices.flat_map(|it| (0..height).step_by(BAND_ROWS as _).map(move |top| (it, top)));
    let (block_bytes, mut texels) = (*block_bytes as usize, Vec::new());
    for ((slice, (layer, z)), top) in bands {
        for (image, decoding) in decoded {
            texels.clear();
            for row in top..height.min(top + BAND_ROWS) {
                let start = (slice * slice_rows + row as usize) * row_pitch * block_bytes;
                // SAFETY: `pHostPointer` leads to every row of the region, at these pitches.
                let blocks = unsafe {
                    let first = region.p_host_pointer.cast::<u8>().add(start);
                    std::slice::from_raw_parts(first, width as usize * block_bytes)
                };
                rules.decode_on_host(decoding, blocks, &mut texels);
            }
            let (y, z) = (offset.y + (top * BLOCK_SIDE) as i32, offset.z + z as i32);
            let height = (extent.height - top * BLOCK_SIDE).min(BAND_ROWS * BLOCK_SIDE);
            let band = vk::MemoryToImageCopyEXT::default()
                .host_pointer(texels.as_ptr().cast())
                .memory_row_length(width * BLOCK_SIDE)
                .image_subresource(layers.base_array_layer(layer).layer_count(1))
                .image_offset(vk::Offset3D { y, z, ..offset })
                .image_extent(vk::Extent3D { height, depth: 1, ..extent });
            // SAFETY: `band` is a part of the application's region, and `texels` covers it.
            unsafe { write(&objects.gpu, (*image, layout), &[band]) }?;
        }
    }
    Ok(())
}

hooks!(
    unsafe fn copy_memory_to_image(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::CopyMemoryToImageInfoEXT,
    ) -> VkResult<()> {
        // SAFETY: `info` has as many regions as it counts, and goes down as it came or in blocks.
        unsafe {
            let (info, layout) = (&*info, (*info).dst_image_layout);
            let Some(target) = objects.substitute(info.dst_image) else {
                return (objects.gpu.calls.copy_memory_to_image)(device, info).result();
            };
            for region in raw::slice(info.p_regions, info.region_count) {
                let Some((image, blocks)) = in_blocks!(target, region) else { continue };
                write(&objects.gpu, (image, layout), &blocks)?;
                decode(objects, &target, layout, region)?;
            }
            Ok(())
        }
    }

    unsafe fn copy_image_to_memory(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::CopyImageToMemoryInfoEXT,
    ) -> VkResult<()> {
        let next = objects.gpu.calls.copy_image_to_memory;
        // SAFETY: `info` has as many regions as it counts, and goes down as it came or in blocks.
        unsafe {
            let info = &*info;
            let Some(source) = objects.substitute(info.src_image) else {
                return next(device, info).result();
            };
            let regions = raw::slice(info.p_regions, info.region_count).iter();
            regions.filter_map(|it| in_blocks!(source, it)).try_for_each(|(image, blocks)| {
                next(device, &info.flags(Default::default()).src_image(image).regions(&blocks))
                    .result()
            })
        }
    }

    /// Both images were made alike, so each part is copied to its counterpart.
    unsafe fn copy_image_to_image(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::CopyImageToImageInfoEXT,
    ) -> VkResult<()> {
        let next = objects.gpu.calls.copy_image_to_image;
        // SAFETY: `info` has as many regions as it counts, and goes down as it came or in blocks.
        unsafe {
            let (info, [from, to]) =
                (&*info, [(*info).src_image, (*info).dst_image].map(|it| objects.substitute(it)));
            let Some((from, to)) = from.zip(to) else { return next(device, info).result() };
            for (&(source, _), &(target, _)) in from.decoded.iter().zip(&to.decoded) {
                next(device, &info.src_image(source).dst_image(target)).result()?;
            }
            for region in raw::slice(info.p_regions, info.region_count) {
                let source = from.in_block_image(region.src_subresource, region.src_offset);
                let target = to.in_block_image(region.dst_subresource, region.dst_offset);
                let Some((source, target)) = source.zip(target) else { continue };
                let blocks = [region
                    .src_subresource(source.1)
                    .src_offset(source.2)
                    .dst_subresource(target.1)
                    .dst_offset(target.2)
                    .extent(extent_in_blocks(region.extent))];
                let info = info.flags(Default::default()).src_image(source.0).dst_image(target.0);
                next(device, &info.regions(&blocks)).result()?;
            }
            Ok(())
        }
    }

    unsafe fn transition_image_layout(
        objects: &Objects,
        device: vk::Device,
        count: u32,
        transitions: *const vk::HostImageLayoutTransitionInfoEXT,
    ) -> VkResult<()> {
        let mut all = Vec::new();
        // SAFETY: `transitions` has `count` elements, and `all` has the length beside it.
        unsafe {
            for &given in raw::slice(transitions, count) {
                let Some(substitute) = objects.substitute(given.image) else {
                    all.push(given);
                    continue;
                };
                all.extend(substitute.part_ranges(given.subresource_range).map(|part| {
                    let [old, new] = [given.old_layout, given.new_layout].map(|it| part.layout(it));
                    given
                        .image(part.image)
                        .subresource_range(part.range)
                        .old_layout(old)
                        .new_layout(new)
                }));
            }
            (objects.gpu.calls.transition_image_layout)(device, all.len() as u32, all.as_ptr())
                .result()
        }
    }

    unsafe fn get_image_subresource_layout2(
        objects: &Objects,
        device: vk::Device,
        image: vk::Image,
        subresource: *const vk::ImageSubresource2KHR,
        out: *mut vk::SubresourceLayout2KHR,
    ) {
        // SAFETY: `subresource` is valid, and `out` begins a valid chain of results.
        unsafe {
            (objects.gpu.calls.get_image_subresource_layout2)(device, image, subresource, out);
            if let Some(it) = objects.substitute(image) {
                let level = (*subresource).image_subresource.mip_level;
                answer_memcpy_size((&it.shape, it.block_bytes), level, out);
            }
        }
    }
);
