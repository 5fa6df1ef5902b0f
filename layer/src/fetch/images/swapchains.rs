//! Swapchain images are attachments too.

use std::ptr::null_mut;

use super::{Image, widen};
use crate::fetch::{Fetch, with_fetch};
use crate::frame::{VkResult, raw};
use crate::vk::{self, Handle, ImageUsageFlags as Usage};

unsafe fn widened<'a>(
    fetch: &Fetch,
    info: vk::SwapchainCreateInfoKHR<'a>,
) -> VkResult<vk::SwapchainCreateInfoKHR<'a>> {
    let usage = widen(info.image_usage);
    if usage == info.image_usage {
        return Ok(info);
    }
    let mut surface = vk::SurfaceCapabilitiesKHR::default();
    // SAFETY: a swapchain's surface is one that the device supports.
    unsafe { (fetch.setup.surface_capabilities)(fetch.setup.physical, info.surface, &mut surface) }
        .result()?;
    if !surface.supported_usage_flags.contains(Usage::INPUT_ATTACHMENT) {
        log!(
            fetch.context.log,
            Error,
            "the surface allows no input attachments: with fetch on, its images cannot be fetched \
             from, nor be attachments of render pass objects"
        );
        return Ok(info);
    }
    Ok(info.image_usage(usage))
}

unsafe fn remember(
    fetch: &Fetch,
    swapchain: vk::SwapchainKHR,
    info: &vk::SwapchainCreateInfoKHR,
) -> VkResult<()> {
    let mut count = 0;
    // SAFETY: the first call writes the count, which never changes.
    let handles = unsafe {
        (fetch.next.swapchain_images)(fetch.device, swapchain, &mut count, null_mut()).result()?;
        let mut handles = vec![vk::Image::null(); count as usize];
        (fetch.next.swapchain_images)(fetch.device, swapchain, &mut count, handles.as_mut_ptr())
            .result()?;
        handles
    };
    let image = Image {
        samples: vk::SampleCountFlags::TYPE_1,
        extent: info.image_extent,
        is_3d: false,
        has_input_usage: info.image_usage.contains(Usage::INPUT_ATTACHMENT),
    };
    handles.iter().for_each(|&handle| fetch.images.insert(handle, image));
    fetch.swapchains.insert(swapchain, handles);
    Ok(())
}

unsafe fn forget_and_destroy(
    fetch: &Fetch,
    swapchain: vk::SwapchainKHR,
    allocator: *const vk::AllocationCallbacks,
) {
    for &image in fetch.swapchains.remove(swapchain).as_deref().into_iter().flatten() {
        fetch.images.remove(image);
    }
    // SAFETY: the application is destroying it, or never got it.
    unsafe { (fetch.next.destroy_swapchain)(fetch.device, swapchain, allocator) };
}

unsafe fn create_all(
    fetch: &Fetch,
    infos: &[vk::SwapchainCreateInfoKHR],
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::SwapchainKHR,
    create: impl FnOnce(*const vk::SwapchainCreateInfoKHR) -> vk::Result,
) -> VkResult<()> {
    // SAFETY: valid usage.
    unsafe {
        let infos = infos.iter().map(|&info| widened(fetch, info)).collect::<VkResult<Vec<_>>>()?;
        create(infos.as_ptr()).result()?;
        let made = std::slice::from_raw_parts_mut(out, infos.len());
        let result =
            made.iter().zip(&infos).try_for_each(|(&made, info)| remember(fetch, made, info));
        if result.is_err() {
            for swapchain in made.iter_mut().filter(|swapchain| !swapchain.is_null()) {
                forget_and_destroy(fetch, std::mem::take(swapchain), allocator);
            }
        }
        result
    }
}

pub unsafe extern "system" fn create(
    device: vk::Device,
    info: *const vk::SwapchainCreateInfoKHR,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::SwapchainKHR,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            create_all(fetch, &[*info], allocator, out, |info| {
                (fetch.next.create_swapchain)(device, info, allocator, out)
            })
        })
    }
}

pub unsafe extern "system" fn create_shared(
    device: vk::Device,
    count: u32,
    infos: *const vk::SwapchainCreateInfoKHR,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::SwapchainKHR,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            create_all(fetch, raw::slice(infos, count), allocator, out, |infos| {
                (fetch.next.create_shared_swapchains)(device, count, infos, allocator, out)
            })
        })
    }
}

pub unsafe extern "system" fn destroy(
    device: vk::Device,
    swapchain: vk::SwapchainKHR,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: valid usage.
    unsafe { with_fetch(device, |fetch| forget_and_destroy(fetch, swapchain, allocator)) }
}
