//! Events, and what barriers and descriptors must know of buffers, images and views.

use vkmend_vk::{Allocator, VkResult, hooks, vk};

use super::Synchronization2;
use super::layouts::Subject;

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
        // SAFETY: `info` is valid, and the driver has written `out` once it succeeds.
        unsafe {
            (part.next.create_image_view)(device, info, allocator, out).result()?;
            if Subject::of_aspects((*info).subresource_range.aspect_mask) != Subject::Color {
                part.depth_stencil_views.insert(*out, ());
            }
        }
        Ok(())
    }

    unsafe fn destroy_image_view(
        part: &Synchronization2,
        device: vk::Device,
        view: vk::ImageView,
        allocator: Allocator,
    ) {
        part.depth_stencil_views.remove(view);
        // SAFETY: `view` and `allocator` go down as they came.
        unsafe { (part.next.destroy_image_view)(device, view, allocator) }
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
            (part.next.create_image)(device, info, allocator, out).result()?;
            if (*info).sharing_mode == vk::SharingMode::CONCURRENT {
                part.concurrent_images.insert(*out, ());
            }
        }
        Ok(())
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
