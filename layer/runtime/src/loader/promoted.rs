//! Physical-device queries that the promote stage changes, beyond features and properties.

use vkmend_policy::Feature;
use vkmend_promote::RESETTING_QUEUES;
use vkmend_vk::{Arena, chain};

use super::instance::Instance;
use super::mend::Plans;
use crate::vk;

impl Plans {
    /// A queue that cannot reset queries could not use one that only the host has reset.
    pub(super) fn show_timestamps(&self, family: &mut vk::QueueFamilyProperties) {
        if !family.queue_flags.intersects(RESETTING_QUEUES)
            && self.promotes(Feature::hostQueryReset)
        {
            family.timestamp_valid_bits = 0;
        }
    }

    fn promotes(&self, feature: Feature) -> bool {
        self.promotion.parts_on().any(|part| part.feature == Some(feature))
    }
}

hooks!(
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
