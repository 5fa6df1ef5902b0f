//! The bindings through which each shader module and pipeline may store to images.
//!
//! A descriptor that no shader uses may name an image in any layout, or one that is about to be
//! destroyed. So being bound does not suffice for a block-texel view to be decoded.

use vkmend_vk::{Allocator, VkResult, raw};

use super::Substitutes;
use crate::objects::substitutes::views::ImageStores;
use crate::pipeline::stages;
use crate::vk::{self, Handle};

fn stores_in(words: &[u32]) -> ImageStores {
    vkmend::module::writable_images(words).map_or(ImageStores::Anywhere, ImageStores::At)
}

impl Substitutes {
    /// Takes note of a new `pipeline`, which is null if the driver did not make it.
    unsafe fn note_pipeline(
        &self,
        pipeline: vk::Pipeline,
        stages: &[vk::PipelineShaderStageCreateInfo],
        libraries: &[vk::Pipeline],
    ) {
        let (known, mut all) = (&self.objects.block_views.pipelines, ImageStores::At(Vec::new()));
        for stage in stages {
            // SAFETY: `stage` is of the application's current call, and has a valid chain.
            match unsafe { stages::inline_words(stage) } {
                Some(words) => all.add(&stores_in(words)),
                // The stage names its code by an identifier.
                None if stage.module.is_null() => all = ImageStores::Anywhere,
                None => self.modules.get(stage.module).iter().for_each(|it| all.add(it)),
            }
        }
        libraries.iter().filter_map(|&it| known.get(it)).for_each(|it| all.add(&it));
        if !all.is_empty() && !pipeline.is_null() {
            known.insert(pipeline, all);
        }
    }
}

hooks!(
    unsafe fn create_shader_module(
        substitutes: &Substitutes,
        device: vk::Device,
        info: *const vk::ShaderModuleCreateInfo,
        allocator: Allocator,
        out: *mut vk::ShaderModule,
    ) -> VkResult<()> {
        // SAFETY: `info` has `codeSize` bytes of code, and `out` is written once the call succeeds.
        unsafe {
            (substitutes.next.create_shader_module)(device, info, allocator, out).result()?;
            let stores = stores_in(stages::words((*info).p_code, (*info).code_size));
            (!stores.is_empty()).then(|| substitutes.modules.insert(*out, stores));
        }
        Ok(())
    }

    unsafe fn destroy_shader_module(
        substitutes: &Substitutes,
        device: vk::Device,
        module: vk::ShaderModule,
        allocator: Allocator,
    ) {
        substitutes.modules.remove(module);
        // SAFETY: `module` and `allocator` go down as they came.
        unsafe { (substitutes.next.destroy_shader_module)(device, module, allocator) };
    }

    unsafe fn create_graphics_pipelines(
        substitutes: &Substitutes,
        device: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> VkResult<()> {
        let next = substitutes.next.create_graphics_pipelines;
        // SAFETY: `infos` has `count` valid elements, and even a failure writes a handle for each.
        unsafe {
            let result = next(device, cache, count, infos, allocator, out);
            for (info, &made) in raw::slice(infos, count).iter().zip(raw::slice(out, count)) {
                let (own, libraries) = (stages::graphics_stages(info), stages::libraries(info));
                substitutes.note_pipeline(made, own, libraries);
            }
            result.result()
        }
    }

    unsafe fn create_compute_pipelines(
        substitutes: &Substitutes,
        device: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::ComputePipelineCreateInfo,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> VkResult<()> {
        let next = substitutes.next.create_compute_pipelines;
        // SAFETY: `infos` has `count` valid elements, and even a failure writes a handle for each.
        unsafe {
            let result = next(device, cache, count, infos, allocator, out);
            for (info, &made) in raw::slice(infos, count).iter().zip(raw::slice(out, count)) {
                substitutes.note_pipeline(made, &[info.stage], &[]);
            }
            result.result()
        }
    }

    unsafe fn destroy_pipeline(
        substitutes: &Substitutes,
        device: vk::Device,
        pipeline: vk::Pipeline,
        allocator: Allocator,
    ) {
        substitutes.objects.block_views.pipelines.remove(pipeline);
        // SAFETY: `pipeline` and `allocator` go down as they came.
        unsafe { (substitutes.next.destroy_pipeline)(device, pipeline, allocator) };
    }
);
