//! Modules that come inline in the stages of a pipeline or a library.

use std::borrow::Cow;

use vkmend_vk::{Allocator, Arena, LOST, VkResult, chain, raw};

use super::Pipelines;
use super::stages::{self, HasStages};
use crate::vk::{self, Handle};

/// The create infos of a batch with their inline modules rewritten: the application's own where
/// nothing changed. One refusal fails the whole batch, before the driver has made any of it.
pub(super) unsafe fn rewrite<'a, Info: HasStages>(
    arena: &'a Arena,
    infos: &'a [Info],
    rewrite: impl for<'w> Fn(&'w [u32], Option<&str>) -> VkResult<Cow<'w, [u32]>>,
) -> VkResult<&'a [Info]> {
    let mut copy = None;
    for (index, info) in infos.iter().enumerate() {
        // SAFETY: `info` is a valid create info, so its stages have valid chains.
        unsafe {
            let (given, mut stages) = (info.stages(), None);
            for (index, stage) in given.iter().enumerate() {
                let Some(words) = stages::inline_words(stage) else { continue };
                let name = stages::chained_name(stage.p_next);
                let Cow::Owned(words) = rewrite(words, name.as_deref())? else { continue };
                let stage = &mut stages.get_or_insert_with(|| arena.keep_all(given))[index];
                if let Some(module) =
                    chain::edit::<vk::ShaderModuleCreateInfo>(arena, &mut stage.p_next)?
                {
                    *module = module.code(arena.keep_all(&words));
                }
            }
            if let Some(stages) = stages {
                copy.get_or_insert_with(|| arena.keep_all(infos))[index].set_stages(stages);
            }
        }
    }
    Ok(copy.map_or(infos, |copy| copy))
}

impl Pipelines {
    /// The create infos with their inline modules as the driver may have them.
    pub(super) unsafe fn mend_inline<'a, Info: HasStages>(
        &self,
        arena: &'a Arena,
        infos: &'a [Info],
    ) -> VkResult<&'a [Info]> {
        // SAFETY: `infos` are valid create infos, and so are their copies.
        unsafe {
            let mended = rewrite(arena, infos, |words, name| self.mend(words, name))?;
            rewrite(arena, mended, |words, name| self.placeholder_module(words, name))
        }
    }
}

hooks!(
    unsafe fn create_compute_pipelines(
        pipelines: &Pipelines,
        device: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::ComputePipelineCreateInfo,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `infos` and `out` have `count` elements, and so has the copy in `arena`.
        unsafe {
            raw::null_handles(out, count);
            let given = raw::slice(infos, count);
            let (infos, mut modules) = (arena.keep_all(given), Vec::new());
            for info in &mut *infos {
                *info = pipelines.with_default_robustness(&arena, *info, |it| &mut it.p_next)?;
                modules.extend(pipelines.edit_compute(&arena, info)?);
            }
            let create = pipelines.gpu.calls.create_compute_pipelines;
            let result = create(device, cache, count, infos.as_ptr(), allocator, out);
            for (info, &made) in given.iter().zip(raw::slice(out, count)) {
                pipelines.note_stores(made, &[info.stage], &[]);
            }
            result.result()
        }
    }

    unsafe fn create_ray_tracing_pipelines_khr(
        pipelines: &Pipelines,
        device: vk::Device,
        operation: vk::DeferredOperationKHR,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const vk::RayTracingPipelineCreateInfoKHR,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> VkResult<()> {
        let (arena, create) =
            (Arena::default(), pipelines.gpu.calls.create_ray_tracing_pipelines_khr);
        // SAFETY: `infos` and `out` have `count` elements. The copy in `arena` ends with this call,
        // so work on it is not deferred.
        unsafe {
            raw::null_handles(out, count);
            let given = raw::slice(infos, count);
            if given.iter().flat_map(|it| it.stages()).any(|it| pipelines.is_lost(it)) {
                return Err(LOST);
            }
            let rewritten = pipelines.mend_inline(&arena, given)?.as_ptr();
            if rewritten == infos || operation.is_null() {
                return create(device, operation, cache, count, rewritten, allocator, out).result();
            }
            create(device, Default::default(), cache, count, rewritten, allocator, out).result()?;
        }
        Err(vk::Result::OPERATION_NOT_DEFERRED_KHR)
    }
);
