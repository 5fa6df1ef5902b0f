//! `VK_KHR_copy_commands2`, as the original commands. Every structure that extends its own comes from
//! an extension that needs it, and so from a driver that has it.

use std::sync::Arc;

use smallvec::SmallVec;
use vkmend_policy::Extension;
use vkmend_vk::log::Log;
use vkmend_vk::{VkResult, commands, hooks, raw, service, vk};

use crate::part::{Beneath, Part, State};
use crate::version;

pub const PART: Part = Part {
    extension: Some((Extension::VK_KHR_copy_commands2, 1)),
    brings: COMMANDS,
    ..version::part_with::<CopyCommands2>(&[HOOKS])
};

const COMMANDS: &[hooks::Command] = &[
    commands::cmd_blit_image2.command(),
    commands::cmd_copy_buffer2.command(),
    commands::cmd_copy_buffer_to_image2.command(),
    commands::cmd_copy_image2.command(),
    commands::cmd_copy_image_to_buffer2.command(),
    commands::cmd_resolve_image2.command(),
];

commands! {
    struct Next {
        cmd_blit_image, cmd_copy_buffer, cmd_copy_buffer_to_image, cmd_copy_image,
        cmd_copy_image_to_buffer, cmd_resolve_image,
    }
}

struct CopyCommands2 {
    next: Next,
    log: Arc<Log>,
}

service!(CopyCommands2, log);

impl State for CopyCommands2 {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        Ok(Self { next: Next::load(beneath.lookup), log: beneath.log.clone() })
    }
}

/// The regions of `$info` as `$kind`s, which have the same `$field`s and no chain.
macro_rules! regions {
    ($info:ident as $kind:ident { $($field:ident),* }) => {
        raw::slice($info.p_regions, $info.region_count)
            .iter()
            .map(|it| vk::$kind { $($field: it.$field),* })
            .collect::<SmallVec<[_; 4]>>()
    };
}

fn buffer_image_copy(it: &vk::BufferImageCopy2) -> vk::BufferImageCopy {
    vk::BufferImageCopy {
        buffer_offset: it.buffer_offset,
        buffer_row_length: it.buffer_row_length,
        buffer_image_height: it.buffer_image_height,
        image_subresource: it.image_subresource,
        image_offset: it.image_offset,
        image_extent: it.image_extent,
    }
}

hooks!(
    unsafe fn cmd_copy_buffer2(
        part: &CopyCommands2,
        handle: vk::CommandBuffer,
        info: *const vk::CopyBufferInfo2,
    ) {
        // SAFETY: `info` has as many regions as it counts.
        unsafe {
            let info = &*info;
            let regions = regions!(info as BufferCopy { src_offset, dst_offset, size });
            (part.next.cmd_copy_buffer)(
                handle,
                info.src_buffer,
                info.dst_buffer,
                info.region_count,
                regions.as_ptr(),
            );
        }
    }

    unsafe fn cmd_copy_image2(
        part: &CopyCommands2,
        handle: vk::CommandBuffer,
        info: *const vk::CopyImageInfo2,
    ) {
        // SAFETY: `info` has as many regions as it counts.
        unsafe {
            let info = &*info;
            let regions = regions!(info as ImageCopy { src_subresource, src_offset, dst_subresource, dst_offset, extent });
            (part.next.cmd_copy_image)(
                handle,
                info.src_image,
                info.src_image_layout,
                info.dst_image,
                info.dst_image_layout,
                info.region_count,
                regions.as_ptr(),
            );
        }
    }

    unsafe fn cmd_copy_buffer_to_image2(
        part: &CopyCommands2,
        handle: vk::CommandBuffer,
        info: *const vk::CopyBufferToImageInfo2,
    ) {
        // SAFETY: `info` has as many regions as it counts.
        unsafe {
            let info = &*info;
            let regions =
                raw::slice(info.p_regions, info.region_count).iter().map(buffer_image_copy);
            let regions = SmallVec::<[_; 4]>::from_iter(regions);
            (part.next.cmd_copy_buffer_to_image)(
                handle,
                info.src_buffer,
                info.dst_image,
                info.dst_image_layout,
                info.region_count,
                regions.as_ptr(),
            );
        }
    }

    unsafe fn cmd_copy_image_to_buffer2(
        part: &CopyCommands2,
        handle: vk::CommandBuffer,
        info: *const vk::CopyImageToBufferInfo2,
    ) {
        // SAFETY: `info` has as many regions as it counts.
        unsafe {
            let info = &*info;
            let regions =
                raw::slice(info.p_regions, info.region_count).iter().map(buffer_image_copy);
            let regions = SmallVec::<[_; 4]>::from_iter(regions);
            (part.next.cmd_copy_image_to_buffer)(
                handle,
                info.src_image,
                info.src_image_layout,
                info.dst_buffer,
                info.region_count,
                regions.as_ptr(),
            );
        }
    }

    unsafe fn cmd_blit_image2(
        part: &CopyCommands2,
        handle: vk::CommandBuffer,
        info: *const vk::BlitImageInfo2,
    ) {
        // SAFETY: `info` has as many regions as it counts.
        unsafe {
            let info = &*info;
            let regions = regions!(info as ImageBlit { src_subresource, src_offsets, dst_subresource, dst_offsets });
            (part.next.cmd_blit_image)(
                handle,
                info.src_image,
                info.src_image_layout,
                info.dst_image,
                info.dst_image_layout,
                info.region_count,
                regions.as_ptr(),
                info.filter,
            );
        }
    }

    unsafe fn cmd_resolve_image2(
        part: &CopyCommands2,
        handle: vk::CommandBuffer,
        info: *const vk::ResolveImageInfo2,
    ) {
        // SAFETY: `info` has as many regions as it counts.
        unsafe {
            let info = &*info;
            let regions = regions!(info as ImageResolve { src_subresource, src_offset, dst_subresource, dst_offset, extent });
            (part.next.cmd_resolve_image)(
                handle,
                info.src_image,
                info.src_image_layout,
                info.dst_image,
                info.dst_image_layout,
                info.region_count,
                regions.as_ptr(),
            );
        }
    }
);
