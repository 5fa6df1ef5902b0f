//! The queries of Vulkan 1.3 that an older instance or physical device cannot answer.

use vkmend_policy::Extension;
use vkmend_policy::settings::Sources;
use vkmend_promote::{formats, version};
use vkmend_vk::{VkResult, chain, raw};

use super::instance::Instance;
use super::mend::{Mend, Plans};
use crate::vk;

/// What `vkEnumerateInstanceVersion` says over an instance of version `below`. The later versions
/// add one command to an instance, and Vulkan 1.1 lets an application ask for any version.
pub(super) fn instance_version(below: u32) -> u32 {
    let known = Mend::settings_of(super::mends());
    let is_on = || {
        let settings = Sources::gather(&known, Vec::new()).resolve(&known).settings;
        settings.is_on(&version::SETTING, true)
    };
    match (vk::API_VERSION_1_1..vk::API_VERSION_1_3).contains(&below) && is_on() {
        true => vk::API_VERSION_1_3,
        false => below,
    }
}

impl Plans {
    /// Whether the application may name `format`, and the driver does not know it.
    pub(super) fn answers_for(&self, format: vk::Format) -> bool {
        formats::is_known(&self.shown, format) && !formats::is_known(&self.driver, format)
            || self.answers_for_any_number(format)
    }
}

impl Instance {
    /// Fills in the members of Vulkan 1.2's structures that are not numbers, from the older ones.
    ///
    /// # Safety
    ///
    /// `out` must begin a valid chain of results, for a `device` of this instance.
    pub(super) unsafe fn show_names_and_ids(
        &self,
        plans: &Plans,
        device: vk::PhysicalDevice,
        out: *mut vk::PhysicalDeviceProperties2,
    ) {
        if plans.driver.api_version >= vk::API_VERSION_1_2
            || plans.shown.api_version < vk::API_VERSION_1_2
        {
            return;
        }
        let mut ids = vk::PhysicalDeviceIDProperties::default();
        let mut names = vk::PhysicalDeviceDriverProperties::default();
        // SAFETY: a driver that is shown as 1.2 has both structures, and `out` is there to be written.
        unsafe {
            let mut all =
                vk::PhysicalDeviceProperties2::default().push_next(&mut ids).push_next(&mut names);
            (self.queries.calls.get_physical_device_properties2)(device, &mut all);
            if let Some(to) =
                chain::find_result::<vk::PhysicalDeviceVulkan11Properties>((*out).p_next)
            {
                *to = to
                    .device_uuid(ids.device_uuid)
                    .driver_uuid(ids.driver_uuid)
                    .device_luid(ids.device_luid);
            }
            if let Some(to) =
                chain::find_result::<vk::PhysicalDeviceVulkan12Properties>((*out).p_next)
            {
                (to.driver_name, to.driver_info) = (names.driver_name, names.driver_info);
                to.conformance_version = names.conformance_version;
            }
        }
    }

    /// The promoted driver's answer to `vkGetPhysicalDeviceFormatProperties2`.
    ///
    /// # Safety
    ///
    /// As for that command.
    pub(super) unsafe fn query_format(
        &self,
        plans: &Plans,
        device: vk::PhysicalDevice,
        format: vk::Format,
        out: *mut vk::FormatProperties2,
    ) {
        const WIDE: &str = "VK_VERSION_1_3|VK_KHR_format_feature_flags2";
        // Every driver may be asked about no format, and has no features for it.
        let format = if plans.answers_for(format) { vk::Format::UNDEFINED } else { format };
        // SAFETY: each `out` begins a valid chain of results, of structures that the driver knows.
        unsafe {
            let query = |out: *mut vk::FormatProperties2| {
                (self.queries.calls.get_physical_device_format_properties2)(device, format, out)
            };
            match plans.shown.has_any(WIDE) && !plans.driver.has_any(WIDE) {
                true => formats::query_wide_features(format, out, query),
                false => query(out),
            }
        }
    }
}

hooks!(
    /// It is handed out even where nothing beneath has it.
    unsafe fn get_physical_device_tool_properties(
        instance: &Instance,
        device: vk::PhysicalDevice,
        count: *mut u32,
        out: *mut vk::PhysicalDeviceToolProperties,
    ) -> VkResult<()> {
        // SAFETY: `device` is the instance's, and `out` is null or has room for `*count`.
        unsafe {
            let driver = &instance.plans(device)?.driver;
            match driver.api_version >= vk::API_VERSION_1_3
                || driver.has(Extension::VK_EXT_tooling_info)
            {
                true => {
                    (instance.queries.calls.get_physical_device_tool_properties)(device, count, out)
                        .result()
                }
                false => raw::enumerate(&[], count, out),
            }
        }
    }
);
