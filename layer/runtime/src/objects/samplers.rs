//! What samplers mean for images that the driver does not get as the application named them.

use std::sync::atomic::Ordering::Relaxed;

use vkmend_policy::Feature;
use vkmend_vk::{Allocator, Arena, VkResult, chain};

use super::Objects;
use crate::vk::{self, BorderColor};

/// Whether the dummy texture might give this sampler anything but zero, or is not valid with it.
fn tells_dummy(info: &vk::SamplerCreateInfo) -> bool {
    let has_border = [info.address_mode_u, info.address_mode_v]
        .contains(&vk::SamplerAddressMode::CLAMP_TO_BORDER);
    // Any other border is undefined under a swizzle.
    let borders = [BorderColor::FLOAT_TRANSPARENT_BLACK, BorderColor::FLOAT_OPAQUE_WHITE];
    // SAFETY: `info` has a valid chain.
    let (reduction, conversion) = unsafe {
        (
            chain::find::<vk::SamplerReductionModeCreateInfo>(info.p_next),
            chain::find::<vk::SamplerYcbcrConversionInfo>(info.p_next),
        )
    };
    // A shader that compares depths never takes the dummy.
    info.compare_enable == vk::FALSE
        && (has_border && !borders.contains(&info.border_color)
            || [info.mag_filter, info.min_filter].contains(&vk::Filter::CUBIC_EXT)
            || reduction
                .is_some_and(|it| it.reduction_mode != vk::SamplerReductionMode::WEIGHTED_AVERAGE)
            || conversion.is_some()
            || !(info.flags & !vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT).is_empty())
}

hooks!(
    unsafe fn create_sampler(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::SamplerCreateInfo,
        allocator: Allocator,
        out: *mut vk::Sampler,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and `out` goes down as it came.
        unsafe {
            let (arena, mut info) = (Arena::default(), *info);
            objects.any_sampler_tells_dummy.fetch_or(tells_dummy(&info), Relaxed);
            // A custom border colour may name the format of the views that it is used with.
            if let Some(border) =
                chain::edit::<vk::SamplerCustomBorderColorCreateInfoEXT>(&arena, &mut info.p_next)?
                && let Some(usual) = objects.substitute_format(border.format)
            {
                // Two images in one format may have different substitutes.
                let needs_none = objects.gpu.driver.has(Feature::customBorderColorWithoutFormat);
                border.format = if needs_none { vk::Format::UNDEFINED } else { usual };
            }
            (objects.gpu.calls.create_sampler)(device, &info, allocator, out).result()
        }
    }
);
