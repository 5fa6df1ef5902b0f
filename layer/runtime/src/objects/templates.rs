//! Descriptor update templates, kept to know which descriptors an update reaches.

use vkmend_vk::{Allocator, VkResult, raw};

use super::Objects;
use super::layouts::{SetLayout, may_be_null};
use super::writes::{element_bytes, is_buffer, is_image};
use crate::vk::{self, DescriptorType as Type};

pub struct Template {
    pub entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Meaningful for push descriptors only.
    pub bind_point: vk::PipelineBindPoint,
    /// Present if it updates sets in which the layer replaces null descriptors.
    pub packed: Option<Packed>,
}

/// The driver's template has the application's entries as plain arrays, one after another. The layer
/// reads each descriptor anyway, and so can put dummies into that copy of the data.
#[derive(Default)]
pub struct Packed {
    pub images: Vec<Move>,
    pub buffers: Vec<Move>,
    /// Texel buffers and acceleration structures.
    pub handles: Vec<Move>,
    /// What cannot be null, each with its length in bytes.
    pub plain: Vec<(Move, usize)>,
    /// The length of the packed data, in units of 8 bytes.
    pub units: usize,
}

/// One descriptor of a template.
#[derive(Clone, Copy)]
pub struct Move {
    pub kind: vk::DescriptorType,
    /// Its offsets in the application's data and in the packed data.
    pub from: usize,
    pub to: usize,
    /// Its place in a size table, or one past the end of any.
    pub word: u32,
}

impl Packed {
    /// Also gives the driver's entries.
    fn new(
        objects: &Objects,
        info: &vk::DescriptorUpdateTemplateCreateInfo,
        entries: &[vk::DescriptorUpdateTemplateEntry],
    ) -> Option<(Self, Vec<vk::DescriptorUpdateTemplateEntry>)> {
        let is_for_sets = info.template_type == vk::DescriptorUpdateTemplateType::DESCRIPTOR_SET;
        let layout = is_for_sets.then(|| objects.set_layouts.get(info.descriptor_set_layout))??;
        let has_nulls = entries.iter().any(|it| may_be_null(it.descriptor_type));
        if !objects.has_size_tables() || layout.size_table.is_none() && !has_nulls {
            return None;
        }
        let mut packed = Self::default();
        let for_driver = entries.iter().map(|entry| packed.add(&layout, entry)).collect();
        Some((packed, for_driver))
    }

    fn add(
        &mut self,
        layout: &SetLayout,
        entry: &vk::DescriptorUpdateTemplateEntry,
    ) -> vk::DescriptorUpdateTemplateEntry {
        let (kind, binding) = (entry.descriptor_type, layout.driver_number(entry.dst_binding));
        let (start, count, stride) = (self.units * 8, entry.descriptor_count, element_bytes(kind));
        let first_word = layout.word(binding, entry.dst_array_element).unwrap_or(u32::MAX);
        let moves = (0..count).map(|at| Move {
            kind,
            from: entry.offset.wrapping_add(at as usize * entry.stride),
            to: start + at as usize * stride,
            word: first_word.saturating_add(at),
        });
        match kind {
            // Its count is in bytes, and its stride is ignored.
            Type::INLINE_UNIFORM_BLOCK => {
                self.plain.extend(moves.take(1).map(|it| (it, count as usize)))
            }
            _ if !may_be_null(kind) => self.plain.extend(moves.map(|it| (it, stride))),
            _ if is_image(kind) => self.images.extend(moves),
            _ if is_buffer(kind) => self.buffers.extend(moves),
            _ => self.handles.extend(moves),
        }
        self.units += (count as usize * stride).div_ceil(8);
        entry.dst_binding(binding).offset(start).stride(stride)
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
            let (packed, moved) = Packed::new(objects, &info, entries).unzip();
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
