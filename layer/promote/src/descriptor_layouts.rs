//! The layouts in descriptors, for the parts that serve synchronization2 and separate layouts. An
//! update that has nothing to lower reaches the driver as it came.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use vkmend_policy::Driver;
use vkmend_vk::log::Log;
use vkmend_vk::vk::{self, DescriptorImageInfo as ImageInfo, DescriptorType as Type};
use vkmend_vk::{Allocator, Arena, LiveMap, VkResult, commands, hooks, raw, service};

use crate::layouts::{Subject, is_generic};
use crate::part::{Beneath, Part, State};
use crate::{separate_layouts, synchronization2, version};

pub const PART: Part = Part {
    is_missing: |_, driver| is_needed(driver),
    is_used: |_, _, _| true,
    is_native: |beneath| !is_needed(beneath),
    ..version::part_with::<Descriptors>(&[HOOKS])
};

/// Whether `driver` has what `part` offers, and has it from the layer.
fn is_served(part: &Part, driver: &Driver) -> bool {
    part.feature.zip(part.extension).is_some_and(|(feature, (extension, _))| {
        driver.promoted_features.contains(&feature)
            && (driver.has(feature) || driver.has(extension))
    })
}

fn is_needed(driver: &Driver) -> bool {
    is_served(&synchronization2::PART, driver) || is_served(&separate_layouts::PART, driver)
}

commands! {
    struct Next {
        cmd_push_descriptor_set, cmd_push_descriptor_set_with_template,
        create_descriptor_update_template, create_image_view, destroy_descriptor_update_template,
        destroy_image_view, update_descriptor_set_with_template, update_descriptor_sets,
    }
}

struct Descriptors {
    next: Next,
    log: Arc<Log>,
    /// The driver has every depth or stencil image in the general layout.
    is_depth_general: bool,
    depth_stencil_views: LiveMap<()>,
    templates: LiveMap<Template>,
}

service!(Descriptors, log);

impl State for Descriptors {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        Ok(Self {
            next: Next::load(beneath.lookup),
            log: beneath.log.clone(),
            is_depth_general: is_served(&separate_layouts::PART, beneath.driver),
            depth_stencil_views: LiveMap::lasting(),
            templates: LiveMap::new(),
        })
    }
}

/// Where the data of a descriptor update template lies.
struct Template {
    /// The offsets of the descriptors that have a layout.
    images: Vec<usize>,
    /// The bytes of every descriptor. What lies between them need not be readable.
    descriptors: Vec<Range<usize>>,
}

impl Template {
    fn new(entries: &[vk::DescriptorUpdateTemplateEntry]) -> Self {
        let mut template = Self { images: Vec::new(), descriptors: Vec::new() };
        for entry in entries {
            let (kind, count) = (entry.descriptor_type, entry.descriptor_count as usize);
            let (count, size) = match kind {
                Type::INLINE_UNIFORM_BLOCK => (1, count),
                _ if kind == Type::SAMPLER || has_layout(kind) => (count, size_of::<ImageInfo>()),
                _ if (Type::UNIFORM_BUFFER..=Type::STORAGE_BUFFER_DYNAMIC).contains(&kind) => {
                    (count, size_of::<vk::DescriptorBufferInfo>())
                }
                _ => (count, size_of::<vk::BufferView>()),
            };
            let offsets = (0..count).map(|index| entry.offset + index * entry.stride);
            template.images.extend(offsets.clone().filter(|_| has_layout(kind)));
            template.descriptors.extend(offsets.map(|offset| offset..offset + size));
        }
        template
    }
}

fn has_layout(kind: Type) -> bool {
    matches!(
        kind,
        Type::COMBINED_IMAGE_SAMPLER
            | Type::SAMPLED_IMAGE
            | Type::STORAGE_IMAGE
            | Type::INPUT_ATTACHMENT
            | Type::SAMPLE_WEIGHT_IMAGE_QCOM
            | Type::BLOCK_MATCH_IMAGE_QCOM
    )
}

impl Descriptors {
    fn is_depth_stencil(&self, image: &ImageInfo) -> bool {
        // SAFETY: the map is a lasting one, and no view is destroyed during an update that names it.
        unsafe { self.depth_stencil_views.live(image.image_view) }.is_some()
    }

    fn needs_lowering(&self, image: &ImageInfo) -> bool {
        is_generic(image.image_layout) || self.is_depth_general && self.is_depth_stencil(image)
    }

    fn lowered(&self, image: ImageInfo) -> ImageInfo {
        image.image_layout(match self.is_depth_stencil(&image) {
            true if self.is_depth_general => vk::ImageLayout::GENERAL,
            true => Subject::DepthStencil.layout(image.image_layout),
            false => Subject::Color.layout(image.image_layout),
        })
    }

    /// `writes`, or a copy of them in `arena`.
    unsafe fn lowered_writes<'a>(
        &self,
        arena: &'a Arena,
        writes: *const vk::WriteDescriptorSet<'a>,
        count: u32,
    ) -> *const vk::WriteDescriptorSet<'a> {
        let images = |write: &vk::WriteDescriptorSet| match has_layout(write.descriptor_type) {
            // SAFETY: a write of such a type has as many images as it counts.
            true => unsafe { raw::slice(write.p_image_info, write.descriptor_count) },
            false => &[],
        };
        // SAFETY: `writes` has `count` elements.
        let all = unsafe { raw::slice(writes, count) };
        if !all.iter().flat_map(images).any(|it| self.needs_lowering(it)) {
            return writes;
        }
        let lower = |write: &vk::WriteDescriptorSet<'a>| {
            let images = arena.collect(images(write).iter().map(|&it| self.lowered(it)));
            vk::WriteDescriptorSet { p_image_info: images.as_ptr(), ..*write }
        };
        arena.collect(all.iter().map(lower)).as_ptr()
    }

    /// `data`, or a copy of it in `arena`.
    unsafe fn lowered_data(
        &self,
        arena: &Arena,
        template: vk::DescriptorUpdateTemplate,
        data: *const c_void,
    ) -> *const c_void {
        // SAFETY: `template` is alive, and `data` has a descriptor at each of its offsets, which need not
        // be aligned. The copy covers the same offsets.
        unsafe {
            let Some(Template { images, descriptors }) = self.templates.live(template) else {
                return data;
            };
            let read =
                |&at: &usize| data.wrapping_byte_add(at).cast::<ImageInfo>().read_unaligned();
            if !images.iter().map(read).any(|it| self.needs_lowering(&it)) {
                return data;
            }
            let start = descriptors.iter().map(|it| it.start).min().unwrap_or(0) & !7;
            let end = descriptors.iter().map(|it| it.end).max().unwrap_or(0);
            let copy = arena.zeroed(end - start).as_mut_ptr().cast::<u8>().wrapping_sub(start);
            for bytes in descriptors {
                let from = data.wrapping_byte_add(bytes.start).cast();
                copy.wrapping_add(bytes.start).copy_from_nonoverlapping(from, bytes.len());
            }
            for at in images {
                copy.wrapping_add(*at).cast::<ImageInfo>().write_unaligned(self.lowered(read(at)));
            }
            copy.cast()
        }
    }
}

hooks!(
    unsafe fn create_image_view(
        part: &Descriptors,
        device: vk::Device,
        info: *const vk::ImageViewCreateInfo,
        allocator: Allocator,
        out: *mut vk::ImageView,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and the driver has written `out` once it succeeds.
        unsafe {
            (part.next.create_image_view)(device, info, allocator, out).result()?;
            if Subject::of_aspects((*info).subresource_range.aspect_mask) != Subject::Color {
                part.depth_stencil_views.insert(*out, ());
            }
        }
        Ok(())
    }

    unsafe fn destroy_image_view(
        part: &Descriptors,
        device: vk::Device,
        view: vk::ImageView,
        allocator: Allocator,
    ) {
        part.depth_stencil_views.remove(view);
        // SAFETY: `view` and `allocator` go down as they came.
        unsafe { (part.next.destroy_image_view)(device, view, allocator) }
    }

    unsafe fn update_descriptor_sets(
        part: &Descriptors,
        device: vk::Device,
        count: u32,
        writes: *const vk::WriteDescriptorSet,
        copy_count: u32,
        copies: *const vk::CopyDescriptorSet,
    ) {
        let arena = Arena::default();
        // SAFETY: `writes` has `count` elements, and `copies` goes down as it came.
        unsafe {
            let writes = part.lowered_writes(&arena, writes, count);
            (part.next.update_descriptor_sets)(device, count, writes, copy_count, copies);
        }
    }

    unsafe fn cmd_push_descriptor_set(
        part: &Descriptors,
        handle: vk::CommandBuffer,
        bind_point: vk::PipelineBindPoint,
        layout: vk::PipelineLayout,
        set: u32,
        count: u32,
        writes: *const vk::WriteDescriptorSet,
    ) {
        let arena = Arena::default();
        // SAFETY: `writes` has `count` elements.
        unsafe {
            let writes = part.lowered_writes(&arena, writes, count);
            (part.next.cmd_push_descriptor_set)(handle, bind_point, layout, set, count, writes);
        }
    }

    unsafe fn update_descriptor_set_with_template(
        part: &Descriptors,
        device: vk::Device,
        set: vk::DescriptorSet,
        template: vk::DescriptorUpdateTemplate,
        data: *const c_void,
    ) {
        let arena = Arena::default();
        // SAFETY: `data` is laid out as `template` says.
        unsafe {
            let data = part.lowered_data(&arena, template, data);
            (part.next.update_descriptor_set_with_template)(device, set, template, data);
        }
    }

    unsafe fn cmd_push_descriptor_set_with_template(
        part: &Descriptors,
        handle: vk::CommandBuffer,
        template: vk::DescriptorUpdateTemplate,
        layout: vk::PipelineLayout,
        set: u32,
        data: *const c_void,
    ) {
        let arena = Arena::default();
        // SAFETY: `data` is laid out as `template` says.
        unsafe {
            let data = part.lowered_data(&arena, template, data);
            (part.next.cmd_push_descriptor_set_with_template)(handle, template, layout, set, data);
        }
    }

    unsafe fn create_descriptor_update_template(
        part: &Descriptors,
        device: vk::Device,
        info: *const vk::DescriptorUpdateTemplateCreateInfo,
        allocator: Allocator,
        out: *mut vk::DescriptorUpdateTemplate,
    ) -> VkResult<()> {
        // SAFETY: `info` has as many entries as it counts, and the driver writes `out`.
        unsafe {
            (part.next.create_descriptor_update_template)(device, info, allocator, out).result()?;
            let entries = raw::slice(
                (*info).p_descriptor_update_entries,
                (*info).descriptor_update_entry_count,
            );
            part.templates.insert(*out, Template::new(entries));
        }
        Ok(())
    }

    unsafe fn destroy_descriptor_update_template(
        part: &Descriptors,
        device: vk::Device,
        template: vk::DescriptorUpdateTemplate,
        allocator: Allocator,
    ) {
        part.templates.remove(template);
        // SAFETY: `template` and `allocator` go down as they came.
        unsafe { (part.next.destroy_descriptor_update_template)(device, template, allocator) }
    }
);
