//! `VK_KHR_maintenance4`: the memory requirements of a create info come from an object that is made
//! and destroyed for the purpose, and a pipeline layout lives as long as what was made with it.
//!
//! [`crate::shaders`] serves `LocalSizeId`, and a mend widens inputs to match wider outputs.

use std::ptr::null;
use std::sync::Arc;

use vkmend_policy::{Driver, Extension, Feature, Property};
use vkmend_vk::log::Log;
use vkmend_vk::stages::HasStages;
use vkmend_vk::vk::{self, Handle};
use vkmend_vk::{Allocator, HandleMap, VkResult, commands, hooks, log, raw, service};

use crate::part::{Beneath, Part, State};
use crate::version;

pub const PART: Part = Part {
    extension: Some((Extension::VK_KHR_maintenance4, 2)),
    feature: Some(Feature::maintenance4),
    // Asking for it turns on the lowering of shaders.
    can_serve: |driver| driver.has(Extension::VK_KHR_spirv_1_4),
    enable: |request, _| _ = request.extensions.insert(Extension::VK_KHR_spirv_1_4),
    show,
    brings: COMMANDS,
    ..version::part_with::<Maintenance4>(&[HOOKS])
};

const COMMANDS: &[hooks::Command] = &[
    commands::get_device_buffer_memory_requirements.command(),
    commands::get_device_image_memory_requirements.command(),
    commands::get_device_image_sparse_memory_requirements.command(),
];

fn show(driver: &mut Driver) {
    /// What Vulkan requires of both limits.
    const LEAST: u64 = 1 << 30;
    let largest = driver.property(Property::maxMemoryAllocationSize).max(LEAST);
    driver.properties.entry(Property::maxBufferSize).or_insert(largest);
    // Their pipelines would not hold their layouts.
    driver.hide_extension(Extension::VK_KHR_ray_tracing_pipeline);
    driver.hide_extension(Extension::VK_NV_ray_tracing);
}

commands! {
    struct Next {
        create_buffer, create_compute_pipelines, create_descriptor_update_template,
        create_graphics_pipelines, create_image, create_pipeline_layout, destroy_buffer,
        destroy_descriptor_update_template, destroy_image, destroy_pipeline, destroy_pipeline_layout,
        get_buffer_memory_requirements2, get_image_memory_requirements2,
        get_image_sparse_memory_requirements2,
    }
}

struct Maintenance4 {
    next: Next,
    log: Arc<Log>,
    /// Those that the application has not destroyed.
    layouts: HandleMap<Layout>,
    of_pipelines: HandleMap<Arc<Layout>>,
    of_templates: HandleMap<Arc<Layout>>,
}

service!(Maintenance4, log);

impl State for Maintenance4 {
    unsafe fn new(beneath: &Beneath) -> VkResult<Self> {
        Ok(Self {
            next: Next::load(beneath.lookup),
            log: beneath.log.clone(),
            layouts: HandleMap::new(),
            of_pipelines: HandleMap::new(),
            of_templates: HandleMap::new(),
        })
    }
}

/// A layout of the driver's. It may outlive the application's allocator, so it was made with none.
struct Layout {
    device: vk::Device,
    handle: vk::PipelineLayout,
    destroy: commands::destroy_pipeline_layout,
}

impl Drop for Layout {
    fn drop(&mut self) {
        // SAFETY: nothing that was made with `handle` is left, and the part goes before `device`.
        unsafe { (self.destroy)(self.device, self.handle, null()) }
    }
}

impl Maintenance4 {
    /// Has `create` make `count` pipelines, each of which then holds its layout.
    unsafe fn create_pipelines(
        &self,
        (infos, count, out): (*const impl HasStages, u32, *mut vk::Pipeline),
        create: impl FnOnce() -> vk::Result,
    ) -> VkResult<()> {
        // SAFETY: `infos` and `out` have `count` elements.
        let (result, made, infos) = unsafe {
            raw::null_handles(out, count);
            (create(), raw::slice(out, count), raw::slice(infos, count))
        };
        for (&pipeline, info) in made.iter().zip(infos).filter(|it| !it.0.is_null()) {
            self.layouts.get(info.layout()).map(|it| self.of_pipelines.insert(pipeline, it));
        }
        result.result()
    }

    /// Runs `query` on an image made from `info`.
    unsafe fn with_image(
        &self,
        device: vk::Device,
        info: *const vk::ImageCreateInfo,
        query: impl FnOnce(vk::Image),
    ) -> VkResult<()> {
        let mut image = vk::Image::null();
        // SAFETY: `info` is a valid create info, and nothing else has `image`.
        unsafe {
            (self.next.create_image)(device, info, null(), &mut image).result()?;
            query(image);
            (self.next.destroy_image)(device, image, null());
        }
        Ok(())
    }

    /// A query cannot fail. Where its object cannot be made, it asks for more memory than there is,
    /// so that the application's allocation fails as the object's creation would.
    fn unanswered(&self, error: vk::Result) -> vk::MemoryRequirements {
        log!(self.log, Debug, "a query of memory requirements could not make its object: {error}");
        vk::MemoryRequirements { size: 1 << 62, alignment: 1 << 16, memory_type_bits: 1 }
    }
}

hooks!(
    unsafe fn get_device_buffer_memory_requirements(
        part: &Maintenance4,
        device: vk::Device,
        info: *const vk::DeviceBufferMemoryRequirements,
        out: *mut vk::MemoryRequirements2,
    ) {
        let mut buffer = vk::Buffer::null();
        // SAFETY: `info` has a valid create info, nothing else has `buffer`, and `out` is there to be
        // written.
        unsafe {
            let made =
                (part.next.create_buffer)(device, (*info).p_create_info, null(), &mut buffer);
            if let Err(error) = made.result() {
                return (*out).memory_requirements = part.unanswered(error);
            }
            let query = vk::BufferMemoryRequirementsInfo2::default().buffer(buffer);
            (part.next.get_buffer_memory_requirements2)(device, &query, out);
            (part.next.destroy_buffer)(device, buffer, null());
        }
    }

    unsafe fn get_device_image_memory_requirements(
        part: &Maintenance4,
        device: vk::Device,
        info: *const vk::DeviceImageMemoryRequirements,
        out: *mut vk::MemoryRequirements2,
    ) {
        // SAFETY: `info` has a valid create info, and `out` is there to be written.
        unsafe {
            let create_info = (*info).p_create_info;
            let answered = part.with_image(device, create_info, |image| {
                let mut plane = vk::ImagePlaneMemoryRequirementsInfo::default()
                    .plane_aspect((*info).plane_aspect);
                let mut query = vk::ImageMemoryRequirementsInfo2::default().image(image);
                if (*create_info).flags.contains(vk::ImageCreateFlags::DISJOINT) {
                    query = query.push_next(&mut plane);
                }
                (part.next.get_image_memory_requirements2)(device, &query, out);
            });
            if let Err(error) = answered {
                (*out).memory_requirements = part.unanswered(error);
            }
        }
    }

    unsafe fn get_device_image_sparse_memory_requirements(
        part: &Maintenance4,
        device: vk::Device,
        info: *const vk::DeviceImageMemoryRequirements,
        count: *mut u32,
        out: *mut vk::SparseImageMemoryRequirements2,
    ) {
        // SAFETY: `info` has a valid create info; `count` and `out` go down as they came.
        unsafe {
            let answered = part.with_image(device, (*info).p_create_info, |image| {
                let query = vk::ImageSparseMemoryRequirementsInfo2::default().image(image);
                (part.next.get_image_sparse_memory_requirements2)(device, &query, count, out);
            });
            if answered.is_err() {
                count.write(0);
            }
        }
    }

    unsafe fn create_pipeline_layout(
        part: &Maintenance4,
        device: vk::Device,
        info: *const vk::PipelineLayoutCreateInfo,
        _allocator: Allocator,
        out: *mut vk::PipelineLayout,
    ) -> VkResult<()> {
        // SAFETY: `info` goes down as it came, and the driver has written `out` once it succeeds.
        let handle = unsafe {
            (part.next.create_pipeline_layout)(device, info, null(), out).result()?;
            *out
        };
        part.layouts
            .insert(handle, Layout { device, handle, destroy: part.next.destroy_pipeline_layout });
        Ok(())
    }

    unsafe fn destroy_pipeline_layout(
        part: &Maintenance4,
        _device: vk::Device,
        layout: vk::PipelineLayout,
        _allocator: Allocator,
    ) {
        part.layouts.remove(layout);
    }

    unsafe fn create_graphics_pipelines(
        part: &Maintenance4,
        device: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> VkResult<()> {
        let next = part.next.create_graphics_pipelines;
        // SAFETY: `infos` and `out` have `count` elements, and go down as they came.
        unsafe {
            part.create_pipelines((infos, count, out), || {
                next(device, cache, count, infos, allocator, out)
            })
        }
    }

    unsafe fn create_compute_pipelines(
        part: &Maintenance4,
        device: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::ComputePipelineCreateInfo,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> VkResult<()> {
        let next = part.next.create_compute_pipelines;
        // SAFETY: `infos` and `out` have `count` elements, and go down as they came.
        unsafe {
            part.create_pipelines((infos, count, out), || {
                next(device, cache, count, infos, allocator, out)
            })
        }
    }

    unsafe fn destroy_pipeline(
        part: &Maintenance4,
        device: vk::Device,
        pipeline: vk::Pipeline,
        allocator: Allocator,
    ) {
        let _layout = part.of_pipelines.remove(pipeline);
        // SAFETY: `pipeline` and `allocator` go down as they came.
        unsafe { (part.next.destroy_pipeline)(device, pipeline, allocator) }
    }

    unsafe fn create_descriptor_update_template(
        part: &Maintenance4,
        device: vk::Device,
        info: *const vk::DescriptorUpdateTemplateCreateInfo,
        allocator: Allocator,
        out: *mut vk::DescriptorUpdateTemplate,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and the driver has written `out` once it succeeds.
        unsafe {
            (part.next.create_descriptor_update_template)(device, info, allocator, out).result()?;
            if (*info).template_type == vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR
                && let Some(layout) = part.layouts.get((*info).pipeline_layout)
            {
                part.of_templates.insert(*out, layout);
            }
        }
        Ok(())
    }

    unsafe fn destroy_descriptor_update_template(
        part: &Maintenance4,
        device: vk::Device,
        template: vk::DescriptorUpdateTemplate,
        allocator: Allocator,
    ) {
        let _layout = part.of_templates.remove(template);
        // SAFETY: `template` and `allocator` go down as they came.
        unsafe { (part.next.destroy_descriptor_update_template)(device, template, allocator) }
    }
);
