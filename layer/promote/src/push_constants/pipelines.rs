//! The shaders of pipelines with a large layout. One module may serve other layouts too, so it is
//! rewritten for each such pipeline.

use std::borrow::Cow;
use std::ptr::null;

use vkmend::push_overflow::{self, Options};
use vkmend_vk::stages::{self, HasStages};
use vkmend_vk::vk::{self, Handle};
use vkmend_vk::{Allocator, Arena, REFUSED, VkResult, chain, hooks, log, raw};

use super::{ADDRESS_OFFSET, PushConstants};

const OPTIONS: Options = Options { offset: ADDRESS_OFFSET };

/// The modules that one batch of pipelines is made with.
struct Rewritten<'a> {
    part: &'a PushConstants,
    device: vk::Device,
    modules: Vec<vk::ShaderModule>,
}

impl Drop for Rewritten<'_> {
    fn drop(&mut self) {
        for &module in &self.modules {
            // SAFETY: `module` is the part's own, and a pipeline needs it only while it is made.
            unsafe { (self.part.next.destroy_shader_module)(self.device, module, null()) };
        }
    }
}

impl Rewritten<'_> {
    /// Gives `stage` a module of its own, if its push constants reach the address.
    unsafe fn stage(
        &mut self,
        arena: &Arena,
        stage: &mut vk::PipelineShaderStageCreateInfo,
    ) -> VkResult<()> {
        let (part, kept) = (self.part, self.part.modules.get(stage.module));
        // SAFETY: `stage` has a valid chain.
        let inline = unsafe { stages::inline_words(stage) };
        let Some(words) = inline.or(kept.as_deref().map(|it| &it[..])) else { return Ok(()) };
        let passes = vkmend::Options { push_overflow: Some(OPTIONS), ..Default::default() };
        let rewritten = vkmend::rewrite(words, &passes).map_err(|error| {
            log!(part.log, Error, "a shader cannot have its push constants: {error}");
            REFUSED
        })?;
        let Cow::Owned(words) = rewritten.words else { return Ok(()) };
        let (info, mut module) =
            (vk::ShaderModuleCreateInfo::default().code(&words), Default::default());
        // SAFETY: `info` points to `words`, and `stage` has a valid chain.
        unsafe {
            (part.next.create_shader_module)(self.device, &info, null(), &mut module).result()?;
            self.modules.push(module);
            stage.module = module;
            chain::remove::<vk::ShaderModuleCreateInfo>(arena, &mut stage.p_next).map(drop)
        }
    }
}

impl PushConstants {
    /// Calls `create` with the create infos that the driver is to get. They are `infos` itself if no
    /// layout is large, and otherwise end with the call.
    unsafe fn with_infos<Info: HasStages>(
        &self,
        device: vk::Device,
        (infos, count, out): (*const Info, u32, *mut vk::Pipeline),
        create: impl FnOnce(*const Info) -> vk::Result,
    ) -> VkResult<()> {
        let is_large = |info: &Info| self.stages_with_address(info.layout()).is_some();
        // SAFETY: `infos` has `count` valid create infos, and `out` room for their handles.
        unsafe {
            if !raw::slice(infos, count).iter().any(is_large) {
                return create(infos).result();
            }
            raw::null_handles(out, count);
            let arena = Arena::default();
            let mut rewritten = Rewritten { part: self, device, modules: Vec::new() };
            let infos = arena.keep_all(raw::slice(infos, count));
            for info in &mut *infos {
                let given = *info;
                let Some(with_address) = self.stages_with_address(given.layout()) else { continue };
                let stages = arena.keep_all(given.stages());
                for stage in stages.iter_mut().filter(|it| with_address.contains(it.stage)) {
                    rewritten.stage(&arena, stage)?;
                }
                info.set_stages(stages);
            }
            create(infos.as_ptr()).result()
        }
    }
}

hooks!(
    unsafe fn create_shader_module(
        part: &PushConstants,
        device: vk::Device,
        info: *const vk::ShaderModuleCreateInfo,
        allocator: Allocator,
        out: *mut vk::ShaderModule,
    ) -> VkResult<()> {
        // SAFETY: `info` has `codeSize` bytes of code, and the driver has written `out` once it
        // succeeds.
        unsafe {
            (part.next.create_shader_module)(device, info, allocator, out).result()?;
            let words = stages::words((*info).p_code, (*info).code_size);
            if push_overflow::needed(words, &OPTIONS) {
                part.modules.insert(*out, words.into());
            }
        }
        Ok(())
    }

    unsafe fn destroy_shader_module(
        part: &PushConstants,
        device: vk::Device,
        module: vk::ShaderModule,
        allocator: Allocator,
    ) {
        part.modules.remove(module);
        // SAFETY: `module` and `allocator` go down as they came.
        unsafe { (part.next.destroy_shader_module)(device, module, allocator) }
    }

    unsafe fn create_graphics_pipelines(
        part: &PushConstants,
        device: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> VkResult<()> {
        // SAFETY: `infos` and `out` have `count` elements, and so has the copy.
        unsafe {
            part.with_infos(device, (infos, count, out), |infos| {
                (part.next.create_graphics_pipelines)(device, cache, count, infos, allocator, out)
            })
        }
    }

    unsafe fn create_compute_pipelines(
        part: &PushConstants,
        device: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::ComputePipelineCreateInfo,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> VkResult<()> {
        // SAFETY: `infos` and `out` have `count` elements, and so has the copy.
        unsafe {
            part.with_infos(device, (infos, count, out), |infos| {
                (part.next.create_compute_pipelines)(device, cache, count, infos, allocator, out)
            })
        }
    }

    unsafe fn create_ray_tracing_pipelines_khr(
        part: &PushConstants,
        device: vk::Device,
        operation: vk::DeferredOperationKHR,
        cache: vk::PipelineCache,
        count: u32,
        given: *const vk::RayTracingPipelineCreateInfoKHR,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> VkResult<()> {
        let create = part.next.create_ray_tracing_pipelines_khr;
        // SAFETY: `given` and `out` have `count` elements. A copy ends with this call, so work on it
        // is not deferred.
        unsafe {
            part.with_infos(device, (given, count, out), |infos| {
                if infos == given || operation.is_null() {
                    return create(device, operation, cache, count, infos, allocator, out);
                }
                match create(device, Default::default(), cache, count, infos, allocator, out) {
                    vk::Result::SUCCESS => vk::Result::OPERATION_NOT_DEFERRED_KHR,
                    other => other,
                }
            })
        }
    }
);
