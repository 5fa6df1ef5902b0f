//! Images, views, samplers and blits: 1D, the lowered limits, and the formats' feature bits.

use std::ffi::c_void;

use ash::{
    prelude::VkResult,
    vk::{self, FormatFeatureFlags2 as Bits, ImageUsageFlags as Usage},
};

use super::{Known, Scope, chain, objects::Allocator};
use crate::{Config, Event, profile::Kind};

/// Each usage, and the feature bits of which it takes one.
const USAGES: [(Usage, &[Bits]); 7] = [
    (Usage::TRANSFER_SRC, &[Bits::TRANSFER_SRC]),
    (Usage::TRANSFER_DST, &[Bits::TRANSFER_DST]),
    (Usage::SAMPLED, &[Bits::SAMPLED_IMAGE]),
    (Usage::STORAGE, &[Bits::STORAGE_IMAGE]),
    (Usage::COLOR_ATTACHMENT, &[Bits::COLOR_ATTACHMENT]),
    (Usage::DEPTH_STENCIL_ATTACHMENT, &[Bits::DEPTH_STENCIL_ATTACHMENT]),
    (Usage::INPUT_ATTACHMENT, &[Bits::COLOR_ATTACHMENT, Bits::DEPTH_STENCIL_ATTACHMENT]),
];

/// The bits that an image of this usage needs and that are not `allowed`.
pub(super) fn lacking_for(allowed: Bits, usage: Usage, flags: vk::ImageCreateFlags) -> Bits {
    if flags.contains(vk::ImageCreateFlags::EXTENDED_USAGE) && !allowed.is_empty() {
        return Bits::empty();
    }
    let unmet = USAGES.iter().filter(|(one, bits)| {
        usage.contains(*one) && !bits.iter().any(|&bit| allowed.contains(bit))
    });
    unmet.fold(Bits::empty(), |all, (_, bits)| all | bits[0])
}

pub(super) fn side_limit(image_type: vk::ImageType, flags: vk::ImageCreateFlags) -> &'static str {
    match image_type {
        vk::ImageType::TYPE_1D => "maxImageDimension1D",
        vk::ImageType::TYPE_3D => "maxImageDimension3D",
        _ if flags.contains(vk::ImageCreateFlags::CUBE_COMPATIBLE) => "maxImageDimensionCube",
        _ => "maxImageDimension2D",
    }
}

impl Config {
    pub(super) fn refuses_image(&self, image_type: vk::ImageType, format: vk::Format) -> bool {
        let depth = (vk::Format::D16_UNORM..=vk::Format::D32_SFLOAT_S8_UINT).contains(&format);
        image_type == vk::ImageType::TYPE_1D
            && (self.no_1d_images || self.no_1d_depth_images && depth)
    }
}

impl Scope {
    /// These queries cannot fail, so asking about an image that cannot be made is invalid.
    fn check_query(&self, info: &vk::ImageCreateInfo) {
        let refused = self.config.refuses_image(info.image_type, info.format);
        _ = self.forbid_if(refused, "a query about a 1D image");
        _ = self.check_image(info);
    }

    fn check_usage(
        &self,
        format: vk::Format,
        kind: Kind,
        usage: Usage,
        flags: vk::ImageCreateFlags,
    ) -> VkResult<()> {
        self.need_bits(
            format,
            kind,
            lacking_for(self.profile.formats.allowed(format, kind), usage, flags),
        )
    }

    fn check_image(&self, info: &vk::ImageCreateInfo) -> VkResult<()> {
        let side = info.extent.width.max(info.extent.height).max(info.extent.depth);
        self.within(side_limit(info.image_type, info.flags), side, "texels in a side")?;
        self.within("maxImageArrayLayers", info.array_layers, "layers")?;
        let multisampled = info.samples != vk::SampleCountFlags::TYPE_1;
        let stored = multisampled && info.usage.contains(Usage::STORAGE);
        self.need("shaderStorageImageMultisample", stored, "a multisampled storage image")?;
        self.need(
            "sparseBinding",
            info.flags.contains(vk::ImageCreateFlags::SPARSE_BINDING),
            "a sparse image",
        )?;
        self.check_usage(info.format, info.tiling.into(), info.usage, info.flags)
    }

    /// # Safety
    /// `info` is valid.
    unsafe fn check_view(&self, info: &vk::ImageViewCreateInfo) -> VkResult<Known> {
        self.need(
            "imageCubeArray",
            info.view_type == vk::ImageViewType::CUBE_ARRAY,
            "a cube array view",
        )?;
        // A swapchain's images are not known.
        let (kind, usage) = match self.recall(info.image) {
            Some(Known::Texels(_, kind, usage)) => (kind, usage),
            _ => Default::default(),
        };
        // SAFETY: as the caller promises.
        let own = unsafe { chain::get::<vk::ImageViewUsageCreateInfo>(info.p_next) };
        let usage =
            own.map_or(usage, |own| own.usage) & !(Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        self.check_usage(info.format, kind, usage, Default::default())?;
        Ok(Known::Texels(info.format, kind, usage))
    }

    fn check_blit(&self, source: vk::Image, target: vk::Image, filter: vk::Filter) -> VkResult<()> {
        let filtered = if filter == vk::Filter::LINEAR {
            Bits::SAMPLED_IMAGE_FILTER_LINEAR
        } else {
            Bits::empty()
        };
        for (image, bits) in [(source, Bits::BLIT_SRC | filtered), (target, Bits::BLIT_DST)] {
            if let Some(Known::Texels(format, kind, _)) = self.recall(image) {
                self.need_bits(format, kind, bits)?;
            }
        }
        Ok(())
    }
}

hooks! {
    vkCreateImage(device: vk::Device, info: *const vk::ImageCreateInfo, allocator: Allocator,
        out: *mut vk::Image) -> vk::Result = |scope, next| {
        scope.report_markers((*info).p_next);
        let vk::ImageCreateInfo { image_type, format, tiling, usage, .. } = *info;
        scope.refuse_if(scope.config.refuses_image(image_type, format), "a 1D image")?;
        scope.check_image(&*info)?;
        scope.make(out, || next(device, info, allocator, out))
            .inspect(|_| scope.remember(*out, Known::Texels(format, tiling.into(), usage)))
            .inspect(|_| scope.trace(Event::Image { image: *out, image_type, usage }))
    };

    vkCreateImageView(device: vk::Device, info: *const vk::ImageViewCreateInfo, allocator: Allocator,
        out: *mut vk::ImageView) -> vk::Result = |scope, next| {
        scope.report_markers((*info).p_next);
        let is_1d = matches!((*info).view_type, vk::ImageViewType::TYPE_1D | vk::ImageViewType::TYPE_1D_ARRAY);
        scope.refuse_if(is_1d && scope.config.no_1d_views, "a 1D view")?;
        let known = scope.check_view(&*info)?;
        scope.make(out, || next(device, info, allocator, out)).inspect(|_| scope.remember(*out, known))
    };

    vkCreateSampler(device: vk::Device, info: *const vk::SamplerCreateInfo, allocator: Allocator,
        out: *mut vk::Sampler) -> vk::Result = |scope, next| {
        let vk::SamplerCreateInfo { mag_filter, min_filter, mipmap_mode, .. } = *info;
        scope.need("samplerAnisotropy", (*info).anisotropy_enable != 0, "an anisotropic sampler")?;
        let made = scope.make(out, || next(device, info, allocator, out))?;
        let linear = [mag_filter, min_filter].contains(&vk::Filter::LINEAR) || mipmap_mode == vk::SamplerMipmapMode::LINEAR;
        // A comparing sampler may filter any depth format.
        if linear && (*info).compare_enable == 0 {
            scope.remember(*out, Known::LinearSampler);
        }
        Ok(made)
    };

    vkCmdBlitImage(buffer: vk::CommandBuffer, source: vk::Image, source_layout: vk::ImageLayout,
        target: vk::Image, target_layout: vk::ImageLayout, count: u32, regions: *const c_void,
        filter: vk::Filter) = |scope, next| {
        if scope.check_blit(source, target, filter).is_ok() {
            next(buffer, source, source_layout, target, target_layout, count, regions, filter)
        }
    };

    vkCmdBlitImage2 | vkCmdBlitImage2KHR(buffer: vk::CommandBuffer, info: *const vk::BlitImageInfo2) = |scope, next| {
        if scope.check_blit((*info).src_image, (*info).dst_image, (*info).filter).is_ok() {
            next(buffer, info)
        }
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
