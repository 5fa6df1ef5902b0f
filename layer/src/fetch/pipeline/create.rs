//! `vkCreateGraphicsPipelines`: which pipelines the layer builds, and which it only remembers.

use std::sync::{Arc, OnceLock};

use super::build::{Call, build, make_module};
use super::recipe::{Recipe, Stage};
use super::{Key, Link, Pipeline, Program, Variant};
use crate::fetch::offer::Dynamic;
use crate::fetch::pass::convert;
use crate::fetch::{Fetch, with_fetch};
use crate::frame::{VkResult, chain, raw, stages};
use crate::vk::{self, Handle, PipelineCreateFlags2KHR as Flags};

type Info = vk::GraphicsPipelineCreateInfo<'static>;

pub unsafe extern "system" fn create_pipelines(
    device: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::GraphicsPipelineCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::Pipeline,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            let batch = raw::slice(infos.cast::<Info>(), count);
            if !batch.iter().any(|info| may_concern_fetch(fetch, info)) {
                return (fetch.next.create_pipelines)(device, cache, count, infos, allocator, out)
                    .result();
            }
            let (handles, mut result) = (raw::null_handles(out, count), vk::Result::SUCCESS);
            for (index, &(mut info)) in batch.iter().enumerate() {
                let flags = stages::flags(&info);
                let base = usize::try_from(info.base_pipeline_index)
                    .ok()
                    .and_then(|base| handles.get(base));
                if let Some(&base) = base.filter(|_| flags.contains(Flags::DERIVATIVE)) {
                    if base.is_null() {
                        continue;
                    }
                    info = info.base_pipeline_handle(base).base_pipeline_index(-1);
                }
                let feedback =
                    chain::find::<vk::PipelineCreationFeedbackCreateInfo>(info.p_next).copied();
                match create_one(
                    fetch,
                    &info,
                    Call { cache, allocator: allocator.cast(), feedback },
                ) {
                    Ok(handle) => handles[index] = handle,
                    Err(failure) => {
                        // An error outranks `VK_PIPELINE_COMPILE_REQUIRED`.
                        if result.as_raw() >= 0 {
                            result = failure;
                        }
                        if flags.contains(Flags::EARLY_RETURN_ON_FAILURE) {
                            break;
                        }
                    }
                }
            }
            result.result()
        })
    }
}

unsafe fn may_concern_fetch(fetch: &Fetch, info: &Info) -> bool {
    // SAFETY: valid usage.
    unsafe {
        let fetches = |stage: &vk::PipelineShaderStageCreateInfo| match stages::inline_words(stage)
        {
            Some(words) => vkmend::fetch::needed(words, fetch.setup.inout),
            None => fetch.modules.get(stage.module).is_some_and(|module| module.fetches),
        };
        stages::flags(info).contains(Flags::LIBRARY)
            || !stages::libraries(info).is_empty()
            || (info.render_pass.is_null()
                && matches!(fetch.setup.dynamic, Dynamic::RenderPasses { .. }))
            || stages::graphics_stages(info).iter().any(fetches)
    }
}

unsafe fn create_as_given(fetch: &Fetch, info: &Info, call: Call) -> VkResult<Variant> {
    let mut variant = Variant::default();
    // SAFETY: valid usage.
    unsafe {
        (fetch.next.create_pipelines)(
            fetch.device,
            call.cache,
            1,
            info,
            call.allocator,
            &mut variant.handle,
        )
    }
    .result()?;
    Ok(variant)
}

unsafe fn create_one(fetch: &Fetch, info: &Info, call: Call) -> VkResult<vk::Pipeline> {
    const WHAT: &str = "a new pipeline";

    // SAFETY: valid usage.
    unsafe {
        let recipe = Recipe::new(fetch, info)?;
        // An identifier says nothing of whether the module fetches, and cannot be compiled again.
        // Whoever uses one must be ready for this answer.
        if recipe.stages.iter().any(|stage| stage.module.is_none()) {
            return Err(vk::Result::PIPELINE_COMPILE_REQUIRED);
        }
        let dynamic = recipe.render_pass.is_none();
        let fetches = recipe.stages.iter().any(Stage::fetches) && !(dynamic && fetch.setup.native);
        let convertible = dynamic && matches!(fetch.setup.dynamic, Dynamic::RenderPasses { .. });
        let mut program = None;
        let variant = if recipe.flags.contains(Flags::LIBRARY) {
            create_library(fetch, info, &recipe, fetches, call)?
        } else if fetches || (convertible && convert::is_on(fetch)) {
            // The application's own structures are still there, but its libraries' may be gone.
            for library in
                stages::libraries(info).iter().filter_map(|&library| fetch.pipelines.get(library))
            {
                library.recipe.check_whole(fetch, library)?;
            }
            program = Program::new(fetch, &recipe)?;
            if convertible && program.is_some() && !convert::is_on(fetch) {
                return Err(fetch.context.refuse(format_args!(
                    "{WHAT} cannot fetch: without local read, dynamic rendering cannot serve both \
                     fetch and shader objects"
                )));
            }
            let converted = convertible && convert::is_on(fetch);
            let formats = (converted || (dynamic && program.is_some())).then(|| {
                let fixed = !recipe.dynamic.contains(&vk::DynamicState::RASTERIZATION_SAMPLES_EXT);
                let samples =
                    recipe.multisample.filter(|_| fixed).map(|state| state.rasterization_samples);
                Arc::new(recipe.formats.clone().with_samples(samples.unwrap_or_default()))
            });
            build(
                fetch,
                &recipe,
                program.as_ref(),
                &Key { formats, converted, ..Key::default() },
                &WHAT,
                Some(call),
            )?
        } else if convertible {
            create_as_given(fetch, info, call)?
        } else {
            return Ok(create_as_given(fetch, info, call)?.handle);
        };

        let handle = variant.handle;
        let first = Link { variant, _owned: None, next: OnceLock::new() };
        fetch.pipelines.insert(
            handle,
            Pipeline { name: Default::default(), recipe, program, first, reported: false.into() },
        );
        Ok(handle)
    }
}

/// The driver's library serves the links that do not fetch. One that does fetch is never linked by
/// the driver, and only has to be valid.
unsafe fn create_library(
    fetch: &Fetch,
    info: &Info,
    recipe: &Recipe,
    fetches: bool,
    call: Call,
) -> VkResult<Variant> {
    // SAFETY: valid usage. A recipe's own stages come first.
    unsafe {
        let (mut stages, mut modules) = (stages::graphics_stages(info).to_vec(), Vec::new());
        for (given, stage) in stages.iter_mut().zip(&recipe.stages) {
            if let Some(module) = stage.module.as_ref().filter(|module| fetches && module.fetches) {
                let module = make_module(fetch, &module.plain(fetch)?)?;
                *given = stage.info.module(module.handle);
                modules.push(module);
            }
        }
        let mut info = *info;
        if !modules.is_empty() {
            info.p_stages = stages.as_ptr();
        }
        create_as_given(fetch, &info, call)
    }
}

pub unsafe extern "system" fn destroy_pipeline(
    device: vk::Device,
    pipeline: vk::Pipeline,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: valid usage. Any of its variants was in use only while the pipeline was.
    unsafe {
        with_fetch(device, |fetch| {
            let _kept_past_the_first_variant = fetch.pipelines.remove(pipeline);
            (fetch.next.destroy_pipeline)(device, pipeline, allocator);
        });
    }
}
