//! A phone's IDs and queue families, wherever Vulkan shows them.
//!
//! The device's type stays the driver's: Zink takes a GPU only with a kernel device behind it.

use std::ffi::c_void;

use ash::vk;

use super::{Scope, Weak, objects::Allocator};

/// Where `VkPipelineCacheHeaderVersionOne` has the vendor's ID and then the device's.
const IDS_IN_HEADER: std::ops::Range<usize> = 8..16;

impl Weak {
    pub(super) fn show_ids(&self, properties: &mut vk::PhysicalDeviceProperties) {
        let ids = &self.profile.ids;
        properties.vendor_id = ids.vendor.unwrap_or(properties.vendor_id);
        properties.device_id = ids.device.unwrap_or(properties.device_id);
        properties.driver_version = ids.driver_version.unwrap_or(properties.driver_version);
    }

    /// Answers a query for queue families. `ask` has the driver write one, and gives its properties.
    ///
    /// # Safety
    /// `out` is null or has room for `*count` families.
    pub(super) unsafe fn show_families<T>(
        &self,
        count: &mut u32,
        out: *mut T,
        ask: impl Fn(&mut T) -> &mut vk::QueueFamilyProperties,
    ) {
        let families = &self.profile.queue_families;
        *count = (families.len() as u32).min(if out.is_null() { u32::MAX } else { *count });
        for (index, family) in
            families[..*count as usize].iter().enumerate().filter(|_| !out.is_null())
        {
            // SAFETY: `index` is under the `*count` that `out` has room for.
            let properties = ask(unsafe { &mut *out.add(index) });
            properties.queue_flags &= family.flags;
            properties.queue_count = family.count;
            if self.profile.limit("timestampComputeAndGraphics") == Some(0) {
                properties.timestamp_valid_bits = 0;
            }
        }
    }

    /// The driver's family that stands for one that the application names.
    pub(super) fn driver_family(&self, family: u32) -> u32 {
        if (family as usize) < self.profile.queue_families.len() { 0 } else { family }
    }
}

impl Scope {
    /// Puts the phone's IDs in a pipeline cache's header in place of the driver's, or the reverse.
    fn swap_ids(&self, data: &mut [u8]) {
        let mut phone = self.driver_properties;
        self.show_ids(&mut phone);
        let [driver, phone] = [self.driver_properties, phone]
            .map(|it| (u64::from(it.device_id) << 32 | u64::from(it.vendor_id)).to_le_bytes());
        match data.get_mut(IDS_IN_HEADER) {
            Some(ids) if *ids == driver => ids.copy_from_slice(&phone),
            Some(ids) if *ids == phone => ids.copy_from_slice(&driver),
            _ => {}
        }
    }
}

hooks! {
    vkCreatePipelineCache(device: vk::Device, info: *const vk::PipelineCacheCreateInfo, allocator: Allocator,
        out: *mut vk::PipelineCache) -> vk::Result = |scope, next| {
        let mut data = super::chain::array((*info).p_initial_data.cast(), (*info).initial_data_size as u32).to_vec();
        scope.swap_ids(&mut data);
        scope.make(out, || next(device, &(*info).initial_data(&data), allocator, out))
    };

    vkGetPipelineCacheData(device: vk::Device, cache: vk::PipelineCache, size: *mut usize,
        out: *mut c_void) -> vk::Result = |scope, next| {
        let result = next(device, cache, size, out);
        if !out.is_null() && result.as_raw() >= 0 {
            scope.swap_ids(std::slice::from_raw_parts_mut(out.cast(), *size));
        }
        Ok(result)
    };
}
