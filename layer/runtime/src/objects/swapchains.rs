//! Swapchain images are attachments too.

use vkmend_vk::{Allocator, VkResult, raw};

use super::Objects;
use super::images::Image;
use crate::vk;

type Info<'a> = vk::SwapchainCreateInfoKHR<'a>;

/// Adds the usage that mends want, as far as the surface allows.
fn edited<'a>(objects: &Objects, info: Info<'a>) -> VkResult<Info<'a>> {
    let (usage, physical) = (objects.image_usage(info.image_usage), &objects.gpu.physical);
    let mut surface = vk::SurfaceCapabilitiesKHR::default();
    if usage != info.image_usage {
        // SAFETY: the device supports a swapchain's surface (VUID-VkSwapchainCreateInfoKHR-surface-01270).
        unsafe { (physical.surface_capabilities)(physical.handle, info.surface, &mut surface) }
            .result()?;
    }
    Ok(info.image_usage(info.image_usage | (usage & surface.supported_usage_flags)))
}

fn remember(objects: &Objects, swapchain: vk::SwapchainKHR, info: &Info) -> VkResult<()> {
    let gpu = &objects.gpu;
    // SAFETY: `swapchain` was just made, and `collect` gives room for `count` images.
    let handles = raw::collect(|count, out| unsafe {
        (gpu.calls.get_swapchain_images_khr)(gpu.device, swapchain, count, out)
    })?;
    let (extent, layers, usage) = (info.image_extent, info.image_array_layers, info.image_usage);
    let image = Image {
        samples: vk::SampleCountFlags::TYPE_1,
        extent,
        layers,
        is_3d: false,
        usage,
        flags: <_>::default(),
    };
    // The images of a retired swapchain are gone, and their handles may be these.
    handles.iter().for_each(|&handle| objects.images.replace(handle, image));
    objects.swapchains.insert(swapchain, handles);
    Ok(())
}

unsafe fn create_all(
    objects: &Objects,
    infos: &[Info],
    allocator: Allocator,
    out: *mut vk::SwapchainKHR,
    create: impl FnOnce(*const Info) -> vk::Result,
) -> VkResult<()> {
    let infos = infos.iter().map(|&info| edited(objects, info)).collect::<VkResult<Vec<_>>>()?;
    create(infos.as_ptr()).result()?;
    // SAFETY: the driver has written a handle to `out` for each create info.
    let made = unsafe { std::slice::from_raw_parts_mut(out, infos.len()) };
    let result =
        made.iter().zip(&infos).try_for_each(|(&made, info)| remember(objects, made, info));
    for swapchain in made.iter_mut().filter(|_| result.is_err()) {
        // SAFETY: `swapchain` was made with `allocator`, and the application never gets it.
        unsafe {
            destroy_swapchain_khr(objects, objects.gpu.device, std::mem::take(swapchain), allocator)
        };
    }
    result
}

hooks!(
    unsafe fn create_swapchain_khr(
        objects: &Objects,
        device: vk::Device,
        info: *const Info,
        allocator: Allocator,
        out: *mut vk::SwapchainKHR,
    ) -> VkResult<()> {
        // SAFETY: `info` is one valid create info, and `out` has room for its handle.
        unsafe {
            create_all(objects, &[*info], allocator, out, |info| {
                (objects.gpu.calls.create_swapchain_khr)(device, info, allocator, out)
            })
        }
    }

    unsafe fn create_shared_swapchains_khr(
        objects: &Objects,
        device: vk::Device,
        count: u32,
        infos: *const Info,
        allocator: Allocator,
        out: *mut vk::SwapchainKHR,
    ) -> VkResult<()> {
        // SAFETY: `infos` and `out` both have `count` elements.
        unsafe {
            create_all(objects, raw::slice(infos, count), allocator, out, |infos| {
                (objects.gpu.calls.create_shared_swapchains_khr)(
                    device, count, infos, allocator, out,
                )
            })
        }
    }

    unsafe fn destroy_swapchain_khr(
        objects: &Objects,
        device: vk::Device,
        swapchain: vk::SwapchainKHR,
        allocator: Allocator,
    ) {
        for &image in objects.swapchains.remove(swapchain).as_deref().into_iter().flatten() {
            objects.images.remove(image);
        }
        // SAFETY: `swapchain` and `allocator` go down as they came.
        unsafe { (objects.gpu.calls.destroy_swapchain_khr)(device, swapchain, allocator) };
    }
);
