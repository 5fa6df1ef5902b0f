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
/// `query` must fill `out` when it succeeds.
pub unsafe fn image_format(
    plan: &Plan,
    kind: vk::ImageType,
    query: impl FnOnce(vk::ImageType) -> vk::Result,
    out: *mut vk::ImageFormatProperties,
) -> VkResult<()> {
    if !plan.lower_1d || kind != vk::ImageType::TYPE_1D {
        return query(kind).result();
    }
    query(vk::ImageType::TYPE_2D).result()?;
    // SAFETY: as the caller promises.
    let out = unsafe { &mut *out };
    out.max_extent.height = 1;
    out.max_mip_levels = out.max_mip_levels.min(u32::BITS - out.max_extent.width.leading_zeros());
    out.sample_counts = vk::SampleCountFlags::TYPE_1;
    Ok(())
}
