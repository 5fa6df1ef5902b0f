//! What the part knows of images, and the new queries about them.

use std::ptr::null;

use vkmend_vk::{Allocator, Lock, VkResult, hooks, log, raw, vk};

use super::Maintenance5;

#[derive(Clone, Copy)]
pub struct Image {
    pub kind: vk::ImageType,
    pub format: vk::Format,
    pub layers: u32,
    tiling: vk::ImageTiling,
}

pub struct Swapchain {
    each: Image,
    /// Those that the application has been given.
    images: Lock<Vec<vk::Image>>,
}

impl Maintenance5 {
    /// An image with optimal tiling has no layout to tell, and the first version may not be asked for one.
    unsafe fn layout_of(
        &self,
        (image, tiling): (vk::Image, vk::ImageTiling),
        part: *const vk::ImageSubresource2KHR,
        out: *mut vk::SubresourceLayout2KHR,
    ) {
        let (calls, device) = (&self.calls, self.device);
        // SAFETY: `part` is a subresource of `image`, and `out` is there to be written.
        unsafe {
            let layout = &raw mut (*out).subresource_layout;
            if self.has_layout2 {
                (calls.get_image_subresource_layout2)(device, image, part, out)
            } else if tiling == vk::ImageTiling::OPTIMAL {
                layout.write(Default::default())
            } else {
                (calls.get_image_subresource_layout)(
                    device,
                    image,
                    &(*part).image_subresource,
                    layout,
                )
            }
        }
    }

    /// That of a render pass with the same attachments.
    unsafe fn granularity(&self, info: &vk::RenderingAreaInfoKHR) -> VkResult<vk::Extent2D> {
        let layout = vk::ImageLayout::GENERAL;
        let mut attachments = Vec::new();
        let mut add = |format| {
            let mut attachment = vk::ATTACHMENT_UNUSED;
            if format != vk::Format::UNDEFINED {
                attachment = attachments.len() as u32;
                let one =
                    vk::AttachmentDescription::default().samples(vk::SampleCountFlags::TYPE_1);
                attachments.push(one.format(format).initial_layout(layout).final_layout(layout));
            }
            vk::AttachmentReference { attachment, layout }
        };
        // SAFETY: `pColorAttachmentFormats` has the length beside it.
        let colors =
            unsafe { raw::slice(info.p_color_attachment_formats, info.color_attachment_count) };
        let colors: Vec<_> = colors.iter().map(|&format| add(format)).collect();
        let depth_stencil = add(info.depth_attachment_format.max(info.stencil_attachment_format));
        let subpass = vk::SubpassDescription::default().color_attachments(&colors);
        let subpasses = [subpass.depth_stencil_attachment(&depth_stencil)];
        let info =
            vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
        let (calls, device, (mut pass, mut granularity)) =
            (&self.calls, self.device, <_>::default());
        // SAFETY: `info` is a valid create info, and nothing else has `pass`.
        unsafe {
            (calls.create_render_pass)(device, &info, null(), &mut pass).result()?;
            (calls.get_render_area_granularity)(device, pass, &mut granularity);
            (calls.destroy_render_pass)(device, pass, null());
        }
        Ok(granularity)
    }
}

hooks!(
    unsafe fn create_image(
        part: &Maintenance5,
        device: vk::Device,
        info: *const vk::ImageCreateInfo,
        allocator: Allocator,
        out: *mut vk::Image,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and the driver has written `out` once it succeeds.
        unsafe {
            (part.calls.create_image)(device, info, allocator, out).result()?;
            let vk::ImageCreateInfo {
                image_type: kind, format, array_layers: layers, tiling, ..
            } = *info;
            part.images.insert(*out, Image { kind, format, layers, tiling });
        }
        Ok(())
    }

    unsafe fn destroy_image(
        part: &Maintenance5,
        device: vk::Device,
        image: vk::Image,
        allocator: Allocator,
    ) {
        part.images.remove(image);
        // SAFETY: `image` and `allocator` go down as they came.
        unsafe { (part.calls.destroy_image)(device, image, allocator) }
    }

    unsafe fn create_swapchain_khr(
        part: &Maintenance5,
        device: vk::Device,
        info: *const vk::SwapchainCreateInfoKHR,
        allocator: Allocator,
        out: *mut vk::SwapchainKHR,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and the driver has written `out` once it succeeds.
        unsafe {
            (part.calls.create_swapchain_khr)(device, info, allocator, out).result()?;
            let (kind, tiling) = (vk::ImageType::TYPE_2D, vk::ImageTiling::OPTIMAL);
            let each = Image {
                kind,
                format: (*info).image_format,
                layers: (*info).image_array_layers,
                tiling,
            };
            part.swapchains.insert(*out, Swapchain { each, images: Lock::default() });
        }
        Ok(())
    }

    unsafe fn get_swapchain_images_khr(
        part: &Maintenance5,
        device: vk::Device,
        handle: vk::SwapchainKHR,
        count: *mut u32,
        out: *mut vk::Image,
    ) -> VkResult<()> {
        // SAFETY: `out` is null, or after any code but an error holds `*count` images.
        unsafe {
            let result = (part.calls.get_swapchain_images_khr)(device, handle, count, out);
            if let Some(swapchain) = part.swapchains.get(handle).filter(|_| result.as_raw() >= 0) {
                let mut known = swapchain.images.lock();
                for &image in raw::slice(out, *count).iter().skip(known.len()) {
                    part.images.replace(image, swapchain.each);
                    known.push(image);
                }
            }
            result.result()
        }
    }

    unsafe fn destroy_swapchain_khr(
        part: &Maintenance5,
        device: vk::Device,
        handle: vk::SwapchainKHR,
        allocator: Allocator,
    ) {
        if let Some(swapchain) = part.swapchains.remove(handle) {
            swapchain.images.lock().iter().for_each(|&image| drop(part.images.remove(image)));
        }
        // SAFETY: `handle` and `allocator` go down as they came.
        unsafe { (part.calls.destroy_swapchain_khr)(device, handle, allocator) }
    }

    unsafe fn get_image_subresource_layout2(
        part: &Maintenance5,
        _device: vk::Device,
        image: vk::Image,
        subresource: *const vk::ImageSubresource2KHR,
        out: *mut vk::SubresourceLayout2KHR,
    ) {
        let tiling = part.images.get(image).map_or(vk::ImageTiling::OPTIMAL, |it| it.tiling);
        // SAFETY: `subresource` is one of `image`, and `out` is there to be written.
        unsafe { part.layout_of((image, tiling), subresource, out) }
    }

    /// The answer comes from an image that is made and destroyed for the purpose.
    unsafe fn get_device_image_subresource_layout(
        part: &Maintenance5,
        device: vk::Device,
        query: *const vk::DeviceImageSubresourceInfoKHR,
        out: *mut vk::SubresourceLayout2KHR,
    ) {
        let mut image = vk::Image::null();
        // SAFETY: `query` has a valid create info, nothing else has `image`, and `out` is there to be written.
        unsafe {
            let info = (*query).p_create_info;
            if let Err(error) = (part.calls.create_image)(device, info, null(), &mut image).result()
            {
                log!(
                    part.log,
                    Error,
                    "the layout of an image is unknown, as none can be made: {error}"
                );
                return (*out).subresource_layout = Default::default();
            }
            part.layout_of((image, (*info).tiling), (*query).p_subresource, out);
            (part.calls.destroy_image)(device, image, null());
        }
    }

    unsafe fn get_rendering_area_granularity(
        part: &Maintenance5,
        _device: vk::Device,
        info: *const vk::RenderingAreaInfoKHR,
        out: *mut vk::Extent2D,
    ) {
        // SAFETY: `info` is valid, and `out` is there to be written. Any area is allowed, if not as fast.
        unsafe {
            out.write(part.granularity(&*info).unwrap_or(vk::Extent2D { width: 1, height: 1 }))
        }
    }
);
