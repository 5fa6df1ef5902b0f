//! Refusing 1D images and views, and images over the lowered limits.

use std::ffi::c_void;

use ash::vk;

use super::{Scope, objects::Allocator};
use crate::{Config, Event};

impl Config {
    pub(super) fn refuses_image(&self, image_type: vk::ImageType, format: vk::Format) -> bool {
        let depth = (vk::Format::D16_UNORM..=vk::Format::D32_SFLOAT_S8_UINT).contains(&format);
        image_type == vk::ImageType::TYPE_1D
            && (self.no_1d_images || self.no_1d_depth_images && depth)
    }

    pub(super) fn longest_side(&self, image_type: vk::ImageType) -> Option<u32> {
        match image_type {
            vk::ImageType::TYPE_1D => self.max_image_1d,
            vk::ImageType::TYPE_2D => self.max_image_2d,
            _ => None,
        }
    }
}

impl Scope {
    /// These queries cannot fail, so asking about an image that cannot be made is invalid.
    fn check_query(&self, info: &vk::ImageCreateInfo) {
        let refused = self.config.refuses_image(info.image_type, info.format);
        _ = self.forbid_if(refused, "a query about a 1D image");
    }
}

hooks! {
    vkCreateImage(device: vk::Device, info: *const vk::ImageCreateInfo, allocator: Allocator,
        out: *mut vk::Image) -> vk::Result = |scope, next| {
        scope.report_markers((*info).p_next);
        let vk::ImageCreateInfo { image_type, format, extent, usage, .. } = *info;
        scope.refuse_if(scope.config.refuses_image(image_type, format), "a 1D image")?;
        let side = extent.width.max(extent.height);
        scope.within(scope.config.longest_side(image_type), side, "texels in a side")?;
        scope.make(out, || next(device, info, allocator, out))
            .inspect(|_| scope.trace(Event::Image { image: *out, image_type, usage }))
    };

    vkCreateImageView(device: vk::Device, info: *const vk::ImageViewCreateInfo, allocator: Allocator,
        out: *mut vk::ImageView) -> vk::Result = |scope, next| {
        scope.report_markers((*info).p_next);
        let is_1d = matches!((*info).view_type, vk::ImageViewType::TYPE_1D | vk::ImageViewType::TYPE_1D_ARRAY);
        scope.refuse_if(is_1d && scope.config.no_1d_views, "a 1D view")?;
        scope.make(out, || next(device, info, allocator, out))
    };

    vkGetDeviceImageMemoryRequirements | vkGetDeviceImageMemoryRequirementsKHR(device: vk::Device,
        info: *const vk::DeviceImageMemoryRequirements, out: *mut c_void) = |scope, next| {
        scope.check_query(&*(*info).p_create_info);
        next(device, info, out)
    };

    vkGetDeviceImageSparseMemoryRequirements | vkGetDeviceImageSparseMemoryRequirementsKHR(device: vk::Device,
        info: *const vk::DeviceImageMemoryRequirements, count: *mut u32, out: *mut c_void) = |scope, next| {
        scope.check_query(&*(*info).p_create_info);
        next(device, info, count, out)
    };

    vkGetDeviceImageSubresourceLayout | vkGetDeviceImageSubresourceLayoutKHR(device: vk::Device,
        info: *const vk::DeviceImageSubresourceInfoKHR, out: *mut c_void) = |scope, next| {
        scope.check_query(&*(*info).p_create_info);
        next(device, info, out)
    };
}
