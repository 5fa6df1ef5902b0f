//! Events, and what barriers must know of buffers, images and views.

use vkmend_vk::vk::{self, ImageUsageFlags as Usage};
use vkmend_vk::{Allocator, Arena, VkResult, chain, hooks, raw};

use super::Synchronization2;
use crate::layouts::Subject;

/// The usage that the driver gets. Before synchronization2, a render pass may name a read-only layout of
/// depth or stencil only for an image that can be their attachment
/// (VUID-vkCmdBeginRenderPass-initialLayout-01758), which each format of such an input attachment can.
fn usage_for(format: vk::Format, usage: Usage) -> Usage {
    match usage.contains(Usage::INPUT_ATTACHMENT) && Subject::of_format(format) != Subject::Color {
        true => usage | Usage::DEPTH_STENCIL_ATTACHMENT,
        false => usage,
    }
}

impl Synchronization2 {
    /// A copy of `info` with [that usage](usage_for).
    unsafe fn with_usage<'a>(
        &self,
        arena: &Arena,
        mut info: vk::ImageCreateInfo<'a>,
    ) -> VkResult<vk::ImageCreateInfo<'a>> {
        const ATTACHMENT: Usage = Usage::DEPTH_STENCIL_ATTACHMENT;
        // SAFETY: `info` has a valid chain, of which only copies are written.
        let stencil =
            unsafe { chain::edit::<vk::ImageStencilUsageCreateInfo>(arena, &mut info.p_next) }?;
        let stencil = stencil.map(|it| &mut it.stencil_usage);
        let both = stencil.as_ref().map_or(info.usage, |it| info.usage | **it);
        // A barrier has the same rule, unless each aspect has its own layouts.
        let is_for_barriers = !self.has_separate_layouts
            && both.contains(Usage::SAMPLED)
            && (info.image_type, info.tiling) == (vk::ImageType::TYPE_2D, vk::ImageTiling::OPTIMAL)
            && self.depth_stencil_formats.contains(&info.format);
        if is_for_barriers || usage_for(info.format, both) != both {
            info.usage |= ATTACHMENT;
            stencil.into_iter().for_each(|it| *it |= ATTACHMENT);
        }
        Ok(info)
    }
}

hooks!(
    unsafe fn create_event(
        part: &Synchronization2,
        device: vk::Device,
        info: *const vk::EventCreateInfo,
        allocator: Allocator,
        out: *mut vk::Event,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and the driver writes `out`.
        unsafe {
            let info = (*info).flags((*info).flags & !vk::EventCreateFlags::DEVICE_ONLY);
            (part.next.create_event)(device, &info, allocator, out).result()
        }
    }

    unsafe fn create_image_view(
        part: &Synchronization2,
        device: vk::Device,
        info: *const vk::ImageViewCreateInfo,
        allocator: Allocator,
        out: *mut vk::ImageView,
    ) -> VkResult<()> {
        // SAFETY: `info` has a valid chain, and the driver writes `out`.
        unsafe {
            let (arena, mut info) = (Arena::default(), *info);
            if Subject::of_format(info.format) != Subject::Color
                && let Some(own) =
                    chain::edit::<vk::ImageViewUsageCreateInfo>(&arena, &mut info.p_next)?
            {
                own.usage = usage_for(info.format, own.usage);
            }
            (part.next.create_image_view)(device, &info, allocator, out).result()
        }
    }

    unsafe fn create_image(
        part: &Synchronization2,
        device: vk::Device,
        info: *const vk::ImageCreateInfo,
        allocator: Allocator,
        out: *mut vk::Image,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and the driver has written `out` once it succeeds.
        unsafe {
            let arena = Arena::default();
            (part.next.create_image)(device, &part.with_usage(&arena, *info)?, allocator, out)
                .result()?;
            if (*info).sharing_mode == vk::SharingMode::CONCURRENT {
                part.concurrent_images.insert(*out, ());
            }
        }
        Ok(())
    }

    unsafe fn get_device_image_memory_requirements(
        part: &Synchronization2,
        device: vk::Device,
        query: *const vk::DeviceImageMemoryRequirements,
        out: *mut vk::MemoryRequirements2,
    ) {
        // SAFETY: `query` has a valid create info, and `out` goes down as it came.
        unsafe {
            let (arena, given) = (Arena::default(), *(*query).p_create_info);
            let info = part.with_usage(&arena, given).unwrap_or(given);
            (part.next.get_device_image_memory_requirements)(
                device,
                &(*query).create_info(&info),
                out,
            )
        }
    }

    /// An imageless framebuffer repeats the usage of its images, and lists their formats.
    unsafe fn create_framebuffer(
        part: &Synchronization2,
        device: vk::Device,
        info: *const vk::FramebufferCreateInfo,
        allocator: Allocator,
        out: *mut vk::Framebuffer,
    ) -> VkResult<()> {
        // SAFETY: `info` has a valid chain, in which each array has the length beside it.
        unsafe {
            let (arena, mut info) = (Arena::default(), *info);
            if info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS)
                && let Some(all) =
                    chain::edit::<vk::FramebufferAttachmentsCreateInfo>(&arena, &mut info.p_next)?
            {
                let images = arena.keep_all(raw::slice(
                    all.p_attachment_image_infos,
                    all.attachment_image_info_count,
                ));
                for it in images.iter_mut() {
                    let format = raw::slice(it.p_view_formats, it.view_format_count).first();
                    it.usage = format.map_or(it.usage, |&format| usage_for(format, it.usage));
                }
                all.p_attachment_image_infos = images.as_ptr();
            }
            (part.next.create_framebuffer)(device, &info, allocator, out).result()
        }
    }

    unsafe fn destroy_image(
        part: &Synchronization2,
        device: vk::Device,
        image: vk::Image,
        allocator: Allocator,
    ) {
        part.concurrent_images.remove(image);
        // SAFETY: `image` and `allocator` go down as they came.
        unsafe { (part.next.destroy_image)(device, image, allocator) }
    }

    unsafe fn create_buffer(
        part: &Synchronization2,
        device: vk::Device,
        info: *const vk::BufferCreateInfo,
        allocator: Allocator,
        out: *mut vk::Buffer,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and the driver has written `out` once it succeeds.
        unsafe {
            (part.next.create_buffer)(device, info, allocator, out).result()?;
            if (*info).sharing_mode == vk::SharingMode::CONCURRENT {
                part.concurrent_buffers.insert(*out, ());
            }
        }
        Ok(())
    }

    unsafe fn destroy_buffer(
        part: &Synchronization2,
        device: vk::Device,
        buffer: vk::Buffer,
        allocator: Allocator,
    ) {
        part.concurrent_buffers.remove(buffer);
        // SAFETY: `buffer` and `allocator` go down as they came.
        unsafe { (part.next.destroy_buffer)(device, buffer, allocator) }
    }
);
