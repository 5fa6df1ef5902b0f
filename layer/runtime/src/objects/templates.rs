//! Descriptor update templates, kept to know which descriptors an update reaches.

use vkmend_vk::{Allocator, VkResult, raw};

use super::Objects;
use crate::vk;

pub struct Template {
    pub entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Meaningful for push descriptors only.
    pub bind_point: vk::PipelineBindPoint,
}

/// The driver takes a template for pushes only if it can push that set. The layer reads such a
/// template's data itself, so one for updates serves as its handle.
fn for_driver<'a>(
    objects: &Objects,
    info: vk::DescriptorUpdateTemplateCreateInfo<'a>,
) -> vk::DescriptorUpdateTemplateCreateInfo<'a> {
    let is_for_pushes =
        info.template_type == vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR;
    let layout = is_for_pushes.then(|| objects.layouts.get(info.pipeline_layout)).flatten();
    match layout.as_ref().and_then(|it| it.set(info.set as usize)) {
        Some(set) if set.is_too_large_to_push => info
            .template_type(vk::DescriptorUpdateTemplateType::DESCRIPTOR_SET)
            .descriptor_set_layout(set.object.handle),
        _ => info,
    }
}

hooks!(
    unsafe fn create_descriptor_update_template(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::DescriptorUpdateTemplateCreateInfo,
        allocator: Allocator,
        out: *mut vk::DescriptorUpdateTemplate,
    ) -> VkResult<()> {
        // SAFETY: `info` has as many entries as it counts, and the driver writes `out`.
        unsafe {
            (objects.gpu.calls.create_descriptor_update_template)(
                device,
                &for_driver(objects, *info),
                allocator,
                out,
            )
            .result()?;
            let entries = raw::slice(
                (*info).p_descriptor_update_entries,
                (*info).descriptor_update_entry_count,
            );
            let template =
                Template { entries: entries.to_vec(), bind_point: (*info).pipeline_bind_point };
            objects.templates.insert(*out, template);
        }
        Ok(())
    }

    unsafe fn destroy_descriptor_update_template(
        objects: &Objects,
        device: vk::Device,
        template: vk::DescriptorUpdateTemplate,
        allocator: Allocator,
    ) {
        objects.templates.remove(template);
        // SAFETY: `template` and `allocator` go down as they came.
        unsafe {
            (objects.gpu.calls.destroy_descriptor_update_template)(device, template, allocator)
        };
    }
);
