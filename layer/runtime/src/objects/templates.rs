//! Descriptor update templates, kept to know which descriptors an update reaches.

use vkmend_vk::{Allocator, VkResult, raw};

use super::Objects;
use super::writes::element_bytes;
use crate::vk;

pub struct Template {
    pub entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Meaningful for push descriptors only.
    pub bind_point: vk::PipelineBindPoint,
    /// Present if it updates sets in which the layer replaces null descriptors.
    pub packed: Option<Packed>,
}

/// The driver's template has the application's entries as plain arrays, one after another. The layer
/// reads each descriptor anyway, and so can put dummies into that copy of the data.
pub struct Packed {
    pub entries: Vec<PackedEntry>,
    pub bytes: usize,
}

pub struct PackedEntry {
    /// It has the driver's number for its binding.
    pub given: vk::DescriptorUpdateTemplateEntry,
    /// Where its array begins in the packed data.
    pub offset: usize,
    /// Where its descriptors are in a size table.
    pub first_word: Option<u32>,
}

impl Packed {
    fn new(
        objects: &Objects,
        info: &vk::DescriptorUpdateTemplateCreateInfo,
        entries: &[vk::DescriptorUpdateTemplateEntry],
    ) -> Option<Self> {
        let is_for_sets = info.template_type == vk::DescriptorUpdateTemplateType::DESCRIPTOR_SET;
        let layout = is_for_sets.then(|| objects.set_layouts.get(info.descriptor_set_layout))??;
        let has_structures = entries
            .iter()
            .any(|it| it.descriptor_type == vk::DescriptorType::ACCELERATION_STRUCTURE_KHR);
        if !objects.has_size_tables() || layout.size_table.is_none() && !has_structures {
            return None;
        }
        let mut bytes = 0;
        let entries = entries.iter().map(|&given| {
            let (given, offset) =
                (given.dst_binding(layout.driver_number(given.dst_binding)), bytes);
            bytes += (given.descriptor_count as usize * element_bytes(given.descriptor_type))
                .next_multiple_of(8);
            PackedEntry {
                given,
                offset,
                first_word: layout.word(given.dst_binding, given.dst_array_element),
            }
        });
        Some(Self { entries: entries.collect(), bytes })
    }

    fn for_driver(&self) -> Vec<vk::DescriptorUpdateTemplateEntry> {
        let moved = |it: &PackedEntry| {
            it.given.offset(it.offset).stride(element_bytes(it.given.descriptor_type))
        };
        self.entries.iter().map(moved).collect()
    }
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
            let info = *info;
            let entries =
                raw::slice(info.p_descriptor_update_entries, info.descriptor_update_entry_count);
            let packed = Packed::new(objects, &info, entries);
            let moved = packed.as_ref().map(Packed::for_driver);
            let down = for_driver(objects, info)
                .descriptor_update_entries(moved.as_deref().unwrap_or(entries));
            (objects.gpu.calls.create_descriptor_update_template)(device, &down, allocator, out)
                .result()?;
            let template = Template {
                entries: entries.to_vec(),
                bind_point: info.pipeline_bind_point,
                packed,
            };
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
