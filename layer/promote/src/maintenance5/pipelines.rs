//! Pipelines with 64-bit flags, and with stages that carry their code in place of a module.

use std::ffi::c_void;
use std::ptr::null;

use vkmend_vk::stages::{HasStages, inline_words};
use vkmend_vk::vk::{self, Handle};
use vkmend_vk::{Allocator, Arena, VkResult, chain, hooks, raw};

use super::Maintenance5;
use crate::part::Made;

/// A create info's chain and its flags.
type Head<'a> = (&'a mut *const c_void, &'a mut vk::PipelineCreateFlags);

impl Maintenance5 {
    /// Gives `stage` a module, if it carries its code, and adds that to `made`.
    unsafe fn make_module(
        &self,
        arena: &Arena,
        stage: &mut vk::PipelineShaderStageCreateInfo,
        made: &mut Vec<vk::ShaderModule>,
    ) -> VkResult<()> {
        // SAFETY: `stage` has a valid chain, of which only copies are written.
        unsafe {
            if let Some(words) = inline_words(stage) {
                let info = vk::ShaderModuleCreateInfo::default().code(words);
                (self.calls.create_shader_module)(self.device, &info, null(), &mut stage.module)
                    .result()?;
                made.push(stage.module);
            }
            chain::remove::<vk::ShaderModuleCreateInfo>(arena, &mut stage.p_next)?;
            chain::remove::<vk::ShaderModuleValidationCacheCreateInfoEXT>(
                arena,
                &mut stage.p_next,
            )?;
            chain::remove::<vk::DebugUtilsObjectNameInfoEXT>(arena, &mut stage.p_next).map(drop)
        }
    }

    /// Has `create` make `count` pipelines from older copies of `infos`. The upper flags belong to
    /// extensions that need this one, or say again what a driver without it takes from elsewhere.
    unsafe fn create_pipelines<Info: HasStages>(
        &self,
        (infos, count, out): (*const Info, u32, *mut vk::Pipeline),
        head: fn(&mut Info) -> Head,
        create: impl FnOnce(*const Info) -> vk::Result,
    ) -> Made {
        let (arena, mut modules) = (Arena::default(), Vec::new());
        // SAFETY: `infos` and `out` have `count` elements, and a pipeline does not need its modules.
        unsafe {
            raw::null_handles(out, count);
            let infos = arena.keep_all(raw::slice(infos, count));
            let lowered = infos.iter_mut().try_for_each(|info| {
                let (next, flags) = head(info);
                if let Some(wide) =
                    chain::remove::<vk::PipelineCreateFlags2CreateInfoKHR>(&arena, next)?
                {
                    *flags = vk::PipelineCreateFlags::from_raw(wide.flags.as_raw() as u32);
                }
                let given = *info;
                let stages = arena.keep_all(given.stages());
                stages.iter_mut().try_for_each(|it| self.make_module(&arena, it, &mut modules))?;
                info.set_stages(stages);
                Ok(())
            });
            let result = lowered.and_then(|()| create(infos.as_ptr()).result());
            modules
                .into_iter()
                .for_each(|it| (self.calls.destroy_shader_module)(self.device, it, null()));
            Made(result)
        }
    }
}

hooks!(
    unsafe fn create_graphics_pipelines(
        part: &Maintenance5,
        device: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::GraphicsPipelineCreateInfo,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> Made {
        let next = part.calls.create_graphics_pipelines;
        // SAFETY: `infos` and `out` have `count` elements, as has the copy that goes down.
        unsafe {
            let create = |infos| next(device, cache, count, infos, allocator, out);
            part.create_pipelines((infos, count, out), |it| (&mut it.p_next, &mut it.flags), create)
        }
    }

    unsafe fn create_compute_pipelines(
        part: &Maintenance5,
        device: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::ComputePipelineCreateInfo,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> Made {
        let next = part.calls.create_compute_pipelines;
        // SAFETY: `infos` and `out` have `count` elements, as has the copy that goes down.
        unsafe {
            let create = |infos| next(device, cache, count, infos, allocator, out);
            part.create_pipelines((infos, count, out), |it| (&mut it.p_next, &mut it.flags), create)
        }
    }

    /// The copies and the modules end with the call, so it is never deferred.
    unsafe fn create_ray_tracing_pipelines_khr(
        part: &Maintenance5,
        device: vk::Device,
        deferred: vk::DeferredOperationKHR,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::RayTracingPipelineCreateInfoKHR,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> Made {
        let (next, now) =
            (part.calls.create_ray_tracing_pipelines_khr, vk::DeferredOperationKHR::null());
        // SAFETY: `infos` and `out` have `count` elements, as has the copy that goes down.
        unsafe {
            let create = |infos| match next(device, now, cache, count, infos, allocator, out) {
                vk::Result::SUCCESS if !deferred.is_null() => {
                    vk::Result::OPERATION_NOT_DEFERRED_KHR
                }
                result => result,
            };
            part.create_pipelines((infos, count, out), |it| (&mut it.p_next, &mut it.flags), create)
        }
    }
);
