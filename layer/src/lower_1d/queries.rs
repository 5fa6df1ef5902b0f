//! What the application is told about 1D images that are really 2D.

use vkmend_policy::Plan;

use crate::frame::VkResult;
use crate::vk;

pub fn amend_limits(plan: &Plan, limits: &mut vk::PhysicalDeviceLimits) {
    if plan.lower_1d {
        limits.max_image_dimension1_d = limits.max_image_dimension2_d;
    }
}

/// Asks `query` about the type of image that the driver will see.
///
/// # Safety
///
/// `out` must be writable, and `query` must fill it when it succeeds.
pub unsafe fn image_format(
    plan: &Plan,
    info: &vk::PhysicalDeviceImageFormatInfo2,
    query: impl FnOnce(vk::ImageType) -> vk::Result,
    out: *mut vk::ImageFormatProperties,
) -> VkResult<()> {
    if !plan.lower_1d || info.ty != vk::ImageType::TYPE_1D {
        return query(info.ty).result();
    }
    if needs_two_dimensions(info) {
        // SAFETY: as the caller promises.
        unsafe { out.write(Default::default()) };
        return Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
    }
    query(vk::ImageType::TYPE_2D).result()?;
    // SAFETY: as the caller promises.
    let out = unsafe { &mut *out };
    out.max_extent.height = 1;
    out.max_mip_levels = out.max_mip_levels.min(u32::BITS - out.max_extent.width.leading_zeros());
    out.sample_counts = vk::SampleCountFlags::TYPE_1;
    Ok(())
}

/// What Vulkan allows a 2D image and no 1D one.
fn needs_two_dimensions(info: &vk::PhysicalDeviceImageFormatInfo2) -> bool {
    use vk::{Format, ImageCreateFlags as Flags, ImageUsageFlags as Usage};

    let flags = Flags::CUBE_COMPATIBLE
        | Flags::SPARSE_RESIDENCY
        | Flags::SPLIT_INSTANCE_BIND_REGIONS
        | Flags::CORNER_SAMPLED_NV
        | Flags::SUBSAMPLED_EXT;
    let usage = Usage::FRAGMENT_SHADING_RATE_ATTACHMENT_KHR | Usage::FRAGMENT_DENSITY_MAP_EXT;
    let ycbcr = [
        Format::G8B8G8R8_422_UNORM..=Format::G8_B8_R8_3PLANE_444_UNORM,
        Format::R10X6G10X6B10X6A10X6_UNORM_4PACK16
            ..=Format::G10X6_B10X6_R10X6_3PLANE_444_UNORM_3PACK16,
        Format::R12X4G12X4B12X4A12X4_UNORM_4PACK16..=Format::G16_B16_R16_3PLANE_444_UNORM,
        Format::G8_B8R8_2PLANE_444_UNORM..=Format::G16_B16R16_2PLANE_444_UNORM,
    ];
    info.flags.intersects(flags)
        || info.usage.intersects(usage)
        || ycbcr.iter().any(|formats| formats.contains(&info.format))
}
