//! The Vulkan side of the gather mend: the application sees the feature and desktop GL's offsets,
//! and the driver is not asked for what it lacks. The pass runs in [`crate::shaders`].

use vkmend_policy::Plan;
use vkmend_policy::plan::{MAX_GATHER_OFFSET, MIN_GATHER_OFFSET};

use crate::frame::VkResult;
use crate::frame::request::Request;
use crate::vk;

pub fn amend_features(plan: &Plan, features: &mut vk::PhysicalDeviceFeatures) {
    if plan.gather.is_some() {
        features.shader_image_gather_extended = vk::TRUE;
    }
}

pub fn amend_limits(plan: &Plan, limits: &mut vk::PhysicalDeviceLimits) {
    if plan.gather.is_some() {
        limits.min_texel_gather_offset = limits.min_texel_gather_offset.min(MIN_GATHER_OFFSET);
        limits.max_texel_gather_offset = limits.max_texel_gather_offset.max(MAX_GATHER_OFFSET);
    }
}

pub fn amend_request(plan: &Plan, request: &mut Request) -> VkResult<()> {
    if plan.gather.is_some_and(|driver| !driver.extended) {
        request.features()?.shader_image_gather_extended = vk::FALSE;
    }
    Ok(())
}
