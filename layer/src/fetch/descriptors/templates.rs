//! Descriptor update templates, kept to know which descriptors an update reaches.

use crate::fetch::with_fetch;
use crate::frame::{VkResult, raw};
use crate::vk;

pub struct Template {
    pub entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Meaningful for push descriptors only.
    pub bind_point: vk::PipelineBindPoint,
}

pub unsafe extern "system" fn create(
    device: vk::Device,
    info: *const vk::DescriptorUpdateTemplateCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::DescriptorUpdateTemplate,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| -> VkResult<()> {
            (fetch.next.create_template)(device, info, allocator, out).result()?;
            let entries = raw::slice(
                (*info).p_descriptor_update_entries,
                (*info).descriptor_update_entry_count,
            );
            fetch.templates.insert(
                *out,
                Template { entries: entries.to_vec(), bind_point: (*info).pipeline_bind_point },
            );
            Ok(())
        })
    }
}

pub unsafe extern "system" fn destroy(
    device: vk::Device,
    template: vk::DescriptorUpdateTemplate,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            fetch.templates.remove(template);
            (fetch.next.destroy_template)(device, template, allocator);
        });
    }
}
