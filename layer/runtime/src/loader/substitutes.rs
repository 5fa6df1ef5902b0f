//! What physical-device queries say where some formats have substitutes: such an image is neither
//! partly resident nor external, and only a queue that can compute may copy.

use vkmend_policy::{Driver, Extension};
use vkmend_vk::{Arena, VkResult, chain};

use super::instance::Instance;
use super::mend::Plans;
use crate::gpu::Services;
use crate::vk;

pub fn hide_what_bypasses_substitutes(shown: &mut Driver) {
    // They fill or view an image through no command that the layer hooks.
    shown.hide_extension(Extension::VK_NV_copy_memory_indirect);
    shown.hide_extension_named("VK_KHR_device_address_commands");
    shown.hide_extension(Extension::VK_EXT_descriptor_heap);
    shown.hide_extension(Extension::VK_EXT_zero_initialize_device_memory);
    // Its structures would override the flags and the usage that each part gets.
    shown.hide_extension_named("VK_KHR_extended_flags");
}

impl Plans {
    pub(super) fn substitute_format(&self, format: vk::Format) -> Option<vk::Format> {
        self.offers().find_map(|(_, offer)| offer.substitute_format(format))
    }

    /// Edits the chain of a question about an image.
    pub(super) unsafe fn ask_about_substitute(
        &self,
        arena: &Arena,
        info: &mut vk::PhysicalDeviceImageFormatInfo2,
    ) -> VkResult<()> {
        if self.substitute_format(info.format).is_none() {
            return Ok(());
        }
        // SAFETY: `info` has a valid chain.
        unsafe {
            let external = chain::find::<vk::PhysicalDeviceExternalImageFormatInfo>(info.p_next);
            if external.is_some_and(|it| !it.handle_type.is_empty()) {
                return Err(vk::Result::ERROR_FORMAT_NOT_SUPPORTED);
            }
            // The driver is asked about each part, and these hold for none as they are.
            chain::remove::<vk::ImageFormatListCreateInfo>(arena, &mut info.p_next)?;
            chain::remove::<vk::ImageCompressionControlEXT>(arena, &mut info.p_next).map(drop)
        }
    }

    /// Vulkan promises of a compressed format that host copies cost its images nothing.
    pub(super) unsafe fn answer_for_substitute(
        &self,
        format: vk::Format,
        out: *mut vk::ImageFormatProperties2,
    ) {
        let tag = vk::StructureType::HOST_IMAGE_COPY_DEVICE_PERFORMANCE_QUERY_EXT;
        // SAFETY: `out` begins a valid chain of results, which is there to be written.
        unsafe {
            let found = chain::nodes((*out).p_next).find(|&node| (*node).s_type == tag);
            if let Some(node) = found.filter(|_| self.substitute_format(format).is_some()) {
                let answer = node.cast::<vk::HostImageCopyDevicePerformanceQueryEXT>().cast_mut();
                (*answer).optimal_device_access = vk::TRUE;
                (*answer).identical_memory_layout = vk::FALSE;
            }
        }
    }
}

impl Instance {
    unsafe fn is_never_sparse(&self, device: vk::PhysicalDevice, format: vk::Format) -> bool {
        // SAFETY: `device` is this instance's.
        unsafe { self.plans(device) }
            .is_ok_and(|it| it.substitute_format(format).is_some() || it.answers_for(format))
    }

    /// A family that cannot compute keeps its number, and loses what would let it copy.
    unsafe fn show_family(
        &self,
        device: vk::PhysicalDevice,
        family: &mut vk::QueueFamilyProperties,
    ) {
        let computes_to_copy = |plans: &Plans| {
            plans.offers().any(|(_, offer)| offer.services().contains(Services::SUBSTITUTES))
        };
        // SAFETY: `device` is this instance's.
        let plans = || unsafe { self.plans(device) };
        _ = plans().map(|plans| plans.show_family(family));
        let flags = &mut family.queue_flags;
        if !flags.contains(vk::QueueFlags::COMPUTE) && plans().is_ok_and(|it| computes_to_copy(&it))
        {
            *flags &= !(vk::QueueFlags::TRANSFER | vk::QueueFlags::GRAPHICS);
        }
    }
}

hooks!(
    unsafe fn get_physical_device_queue_family_properties(
        instance: &Instance,
        device: vk::PhysicalDevice,
        count: *mut u32,
        out: *mut vk::QueueFamilyProperties,
    ) {
        // SAFETY: `out` is null, or the driver has written `*count` families to it.
        unsafe {
            (instance.queries.calls.get_physical_device_queue_family_properties)(
                device, count, out,
            );
            for index in (0..*count as usize).filter(|_| !out.is_null()) {
                instance.show_family(device, &mut *out.add(index));
            }
        }
    }

    unsafe fn get_physical_device_queue_family_properties2(
        instance: &Instance,
        device: vk::PhysicalDevice,
        count: *mut u32,
        out: *mut vk::QueueFamilyProperties2,
    ) {
        // SAFETY: `out` is null, or the driver has written `*count` families to it.
        unsafe {
            (instance.queries.calls.get_physical_device_queue_family_properties2)(
                device, count, out,
            );
            for index in (0..*count as usize).filter(|_| !out.is_null()) {
                let family = &mut (*out.add(index)).queue_family_properties;
                instance.show_family(device, family);
            }
        }
    }

    unsafe fn get_physical_device_sparse_image_format_properties(
        instance: &Instance,
        device: vk::PhysicalDevice,
        format: vk::Format,
        kind: vk::ImageType,
        samples: vk::SampleCountFlags,
        usage: vk::ImageUsageFlags,
        tiling: vk::ImageTiling,
        count: *mut u32,
        out: *mut vk::SparseImageFormatProperties,
    ) {
        let next = instance.queries.calls.get_physical_device_sparse_image_format_properties;
        // SAFETY: `count` is there to be written, or goes down with `out` as they came.
        unsafe {
            match instance.is_never_sparse(device, format) {
                true => count.write(0),
                false => next(device, format, kind, samples, usage, tiling, count, out),
            }
        }
    }

    unsafe fn get_physical_device_sparse_image_format_properties2(
        instance: &Instance,
        device: vk::PhysicalDevice,
        info: *const vk::PhysicalDeviceSparseImageFormatInfo2,
        count: *mut u32,
        out: *mut vk::SparseImageFormatProperties2,
    ) {
        // SAFETY: `info` is valid; `count` is there to be written, or goes down with `out`.
        unsafe {
            match instance.is_never_sparse(device, (*info).format) {
                true => count.write(0),
                false => {
                    (instance.queries.calls.get_physical_device_sparse_image_format_properties2)(
                        device, info, count, out,
                    )
                }
            }
        }
    }
);
