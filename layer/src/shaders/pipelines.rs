//! Modules that come inline in the stages of a pipeline or a library.

use super::{Shaders, with_shaders};
use crate::frame::{Arena, VkResult, raw, stages};
use crate::vk::{self, Handle};

type Stage<'a> = vk::PipelineShaderStageCreateInfo<'a>;

/// Rewrites the inline modules of a batch, and returns its create infos: the application's own
/// where nothing changed. One refusal fails the whole batch, before the driver has made any of it.
unsafe fn rewrite_batch<'a, Info: Copy>(
    shaders: &Shaders,
    arena: &Arena,
    (infos, count, out): (*const Info, u32, *mut vk::Pipeline),
    stages_of: impl Fn(&Info) -> &[Stage<'a>],
    set_stages: impl Fn(&mut Info, *const Stage<'a>),
) -> VkResult<*const Info> {
    // SAFETY: valid usage.
    unsafe {
        raw::null_handles(out, count);
        let originals = raw::slice(infos, count);
        let mut copy = None;
        for (index, info) in originals.iter().enumerate() {
            let rewritten = stages::rewrite_inline(arena, stages_of(info), |words, name| {
                shaders.rewrite(words, name)
            })?;
            if let Some(rewritten) = rewritten {
                set_stages(
                    &mut copy.get_or_insert_with(|| arena.keep_all(originals))[index],
                    rewritten,
                );
            }
        }
        Ok(copy.map_or(infos, |copy| copy.as_ptr()))
    }
}

macro_rules! create_pipelines {
    ($name:ident, $info:ty, $stages_of:expr, $set_stages:expr) => {
        pub unsafe extern "system" fn $name(
            device: vk::Device,
            cache: vk::PipelineCache,
            count: u32,
            infos: *const $info,
            allocator: *const vk::AllocationCallbacks,
            out: *mut vk::Pipeline,
        ) -> vk::Result {
            // SAFETY: valid usage.
            unsafe {
                with_shaders(device, |shaders| {
                    let (arena, batch) = (Arena::default(), (infos, count, out));
                    let infos = rewrite_batch(shaders, &arena, batch, $stages_of, $set_stages)?;
                    (shaders.next.$name)(device, cache, count, infos, allocator, out).result()
                })
            }
        }
    };
}

create_pipelines!(
    create_graphics,
    vk::GraphicsPipelineCreateInfo,
    |info| stages::graphics_stages(info),
    |info, stages| info.p_stages = stages
);
create_pipelines!(
    create_compute,
    vk::ComputePipelineCreateInfo,
    |info| std::slice::from_ref(&info.stage),
    |info, stages| info.stage = *stages
);
create_pipelines!(
    create_ray_tracing_nv,
    vk::RayTracingPipelineCreateInfoNV,
    |info| raw::slice(info.p_stages, info.stage_count),
    |info, stages| info.p_stages = stages
);

pub unsafe extern "system" fn create_ray_tracing(
    device: vk::Device,
    operation: vk::DeferredOperationKHR,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::RayTracingPipelineCreateInfoKHR,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Pipeline,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_shaders(device, |shaders| {
            let arena = Arena::default();
            let rewritten = rewrite_batch(
                shaders,
                &arena,
                (infos, count, out),
                |info| raw::slice(info.p_stages, info.stage_count),
                |info, stages| info.p_stages = stages,
            )?;
            let create = |operation| {
                (shaders.next.create_ray_tracing)(
                    device, operation, cache, count, rewritten, allocator, out,
                )
            };
            if rewritten == infos || operation.is_null() {
                return create(operation).result();
            }
            // The copies end with this call, so the work cannot be deferred.
            create(vk::DeferredOperationKHR::null()).result()?;
            Err(vk::Result::OPERATION_NOT_DEFERRED_KHR)
        })
    }
}
