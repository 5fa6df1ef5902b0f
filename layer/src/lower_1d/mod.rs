//! The Vulkan side of `lower-1d`: every 1D image and view is a 2D one, one texel high.
//!
//! Copies, blits, clears and framebuffers need no hook, since valid usage already gives a 1D
//! image's regions a y of 0 and a height of 1. The pass runs in [`crate::shaders`].

pub mod queries;

use crate::frame::guard::Outcome;
use crate::loader::device::with_mend;
use crate::vk;

commands! {
    pub struct Next {
        create_image: PFN_vkCreateImage => create_image;
        create_view: PFN_vkCreateImageView => create_view;
        memory: PFN_vkGetDeviceImageMemoryRequirements | vkGetDeviceImageMemoryRequirementsKHR
            => memory;
        sparse_memory: PFN_vkGetDeviceImageSparseMemoryRequirements
            | vkGetDeviceImageSparseMemoryRequirementsKHR => sparse_memory;
        layout: PFN_vkGetDeviceImageSubresourceLayoutKHR | vkGetDeviceImageSubresourceLayout
            => layout;
    }
}

unsafe fn with_next<R: Outcome>(device: vk::Device, body: impl FnOnce(&Next) -> R) -> R::Raw {
    // SAFETY: valid usage.
    unsafe { with_mend(device, |device| device.lower_1d.as_ref(), body) }
}

fn lowered(info: vk::ImageCreateInfo) -> vk::ImageCreateInfo {
    match info.image_type {
        vk::ImageType::TYPE_1D => info.image_type(vk::ImageType::TYPE_2D),
        _ => info,
    }
}

unsafe extern "system" fn create_image(
    device: vk::Device,
    info: *const vk::ImageCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Image,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_next(device, |next| {
            (next.create_image)(device, &lowered(*info), allocator, out).result()
        })
    }
}

unsafe extern "system" fn create_view(
    device: vk::Device,
    info: *const vk::ImageViewCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::ImageView,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_next(device, |next| {
            let kind = match (*info).view_type {
                vk::ImageViewType::TYPE_1D => vk::ImageViewType::TYPE_2D,
                vk::ImageViewType::TYPE_1D_ARRAY => vk::ImageViewType::TYPE_2D_ARRAY,
                other => other,
            };
            (next.create_view)(device, &(*info).view_type(kind), allocator, out).result()
        })
    }
}

unsafe extern "system" fn memory(
    device: vk::Device,
    info: *const vk::DeviceImageMemoryRequirements,
    out: *mut vk::MemoryRequirements2,
) {
    // SAFETY: valid usage.
    unsafe {
        with_next(device, |next| {
            (next.memory)(device, &(*info).create_info(&lowered(*(*info).p_create_info)), out);
        });
    }
}

unsafe extern "system" fn sparse_memory(
    device: vk::Device,
    info: *const vk::DeviceImageMemoryRequirements,
    count: *mut u32,
    out: *mut vk::SparseImageMemoryRequirements2,
) {
    // SAFETY: valid usage.
    unsafe {
        with_next(device, |next| {
            let image = lowered(*(*info).p_create_info);
            (next.sparse_memory)(device, &(*info).create_info(&image), count, out);
        });
    }
}

unsafe extern "system" fn layout(
    device: vk::Device,
    info: *const vk::DeviceImageSubresourceInfoKHR,
    out: *mut vk::SubresourceLayout2KHR,
) {
    // SAFETY: valid usage.
    unsafe {
        with_next(device, |next| {
            (next.layout)(device, &(*info).create_info(&lowered(*(*info).p_create_info)), out);
        });
    }
}
