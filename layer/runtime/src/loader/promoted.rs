//! Physical-device queries that the promote stage changes, beyond features and properties.

use vkmend_policy::Feature;
use vkmend_promote::{RESETTING_QUEUES, formats, narrow_usage};
use vkmend_vk::format::FormatFacts;
use vkmend_vk::{Arena, chain};

use super::instance::Instance;
use super::mend::Plans;
use crate::gpu::Services;
use crate::objects::images::ImageDescription;
use crate::vk;

impl Plans {
    /// Takes from a queue family what the layer could not serve on it.
    pub(super) fn show_family(&self, family: &mut vk::QueueFamilyProperties) {
        // The layer's jobs and resolves are dispatches.
        let dispatches =
            |it: Services| it.contains(Services::JOBS) || it.contains(Services::RESOLVES);
        if !family.queue_flags.contains(vk::QueueFlags::COMPUTE)
            && self.offers().any(|it| dispatches(it.1.services()))
        {
            family.queue_flags &= !vk::QueueFlags::GRAPHICS;
        }
        // A queue that cannot reset queries could not use one that only the host has reset.
        if !family.queue_flags.intersects(RESETTING_QUEUES)
            && self.promotes(Feature::hostQueryReset)
        {
            family.timestamp_valid_bits = 0;
        }
    }

    /// With `maintenance5`, a query may name any number as a format.
    pub(super) fn answers_for_any_number(&self, format: vk::Format) -> bool {
        let is_unknown = || {
            [vk::Format::A1B5G5R5_UNORM_PACK16_KHR, vk::Format::A8_UNORM_KHR].contains(&format)
                || FormatFacts::of(format) == FormatFacts::of(vk::Format::UNDEFINED)
                || !formats::is_known(&self.driver, format)
        };
        self.promotes(Feature::maintenance5) && format != vk::Format::UNDEFINED && is_unknown()
    }

    /// The same holds for an image's type and its tiling.
    pub(super) fn answers_for_image(&self, image: &ImageDescription) -> bool {
        use vk::{ImageTiling as Tiling, ImageType as Type};

        let is_known = [Type::TYPE_1D, Type::TYPE_2D, Type::TYPE_3D].contains(&image.kind)
            && [Tiling::OPTIMAL, Tiling::LINEAR, Tiling::DRM_FORMAT_MODIFIER_EXT]
                .contains(&image.tiling);
        self.answers_for(image.format) || !is_known && self.promotes(Feature::maintenance5)
    }

    fn promotes(&self, feature: Feature) -> bool {
        self.promotion.promoted.promoted_features.contains(&feature)
    }
}

hooks!(
    unsafe fn get_physical_device_external_buffer_properties(
        instance: &Instance,
        device: vk::PhysicalDevice,
        info: *const vk::PhysicalDeviceExternalBufferInfo,
        out: *mut vk::ExternalBufferProperties,
    ) {
        // SAFETY: `info` has a valid chain, of which only a copy is changed, and `out` goes down as it came.
        unsafe {
            let (arena, mut info) = (Arena::default(), *info);
            if instance.plans(device).is_ok_and(|it| it.promotes(Feature::maintenance5)) {
                _ = narrow_usage(&arena, &mut info.p_next, &mut info.usage);
            }
            (instance.queries.calls.get_physical_device_external_buffer_properties)(
                device, &info, out,
            )
        }
    }

    /// The layer's timelines live in this process, so they have no external handles.
    unsafe fn get_physical_device_external_semaphore_properties(
        instance: &Instance,
        device: vk::PhysicalDevice,
        info: *const vk::PhysicalDeviceExternalSemaphoreInfo,
        out: *mut vk::ExternalSemaphoreProperties,
    ) {
        let next = instance.queries.calls.get_physical_device_external_semaphore_properties;
        // SAFETY: `info` has a valid chain, of which only a copy is changed, and `out` is there to be
        // written.
        unsafe {
            if !instance.plans(device).is_ok_and(|it| it.promotes(Feature::timelineSemaphore)) {
                return next(device, info, out);
            }
            let (arena, mut info) = (Arena::default(), *info);
            let kind = chain::remove::<vk::SemaphoreTypeCreateInfo>(&arena, &mut info.p_next);
            match kind.map(|it| it.unwrap_or_default().semaphore_type) {
                Ok(vk::SemaphoreType::BINARY) => next(device, &info, out),
                _ => {
                    *out =
                        vk::ExternalSemaphoreProperties { p_next: (*out).p_next, ..<_>::default() }
                }
            }
        }
    }
);
