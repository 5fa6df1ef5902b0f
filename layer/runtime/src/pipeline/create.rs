//! `vkCreateGraphicsPipelines`: which pipelines the layer builds, and which it only remembers.

use std::sync::Arc;

use vkmend::inner_lengths::has_open_length;
use vkmend_vk::{Allocator, Arena, LOST, VkResult, chain, raw};

use super::build::Creation;
use super::description::Description;
use super::dynamic::DynamicStates as States;
use super::variants::{Pipeline, Variant, VariantKey};
use super::{Pipelines, inline_modules, stages};
use crate::gpu::Services;
use crate::vk::{self, Handle, PipelineCreateFlags2KHR as Flags};

type Info<'a> = vk::GraphicsPipelineCreateInfo<'a>;

hooks!(
    unsafe fn create_graphics_pipelines(
        pipelines: &Pipelines,
        device: vk::Device,
        cache: vk::PipelineCache,
        count: u32,
        infos: *const Info,
        allocator: Allocator,
        out: *mut vk::Pipeline,
    ) -> VkResult<()> {
        let arena = Arena::default();
        // SAFETY: `infos` has `count` valid create infos, and `out` room for their handles.
        unsafe {
            let handles = raw::null_handles(out, count);
            let infos = arena.keep_all(raw::slice(infos.cast::<Info<'static>>(), count));
            for it in infos.iter_mut() {
                (it.render_pass, it.subpass) =
                    pipelines.objects.piece_of(it.render_pass, it.subpass);
            }
            let result = if pipelines.keeps_graphics() {
                let creation = Creation { cache, allocator: allocator.cast(), feedback: None };
                pipelines.create_each(infos, creation, handles)
            } else {
                let (mended, mut stand_ins) = (arena.keep_all(infos), Vec::new());
                for info in mended.iter_mut() {
                    let given = std::slice::from_ref(&*info);
                    let is_lost =
                        stages::graphics_stages(info).iter().any(|it| pipelines.is_lost(it));
                    *info = match inline_modules::rewrite(&arena, given, |words, name| {
                        pipelines.mend(words, name)
                    }) {
                        Ok(mended) if !is_lost => mended[0],
                        Ok(_) | Err(LOST) => {
                            pipelines.drawing_nothing(&arena, *info, &mut stand_ins)?
                        }
                        Err(error) => return Err(error),
                    };
                }
                let infos = mended.as_ptr();
                let create = pipelines.gpu.calls.create_graphics_pipelines;
                create(device, cache, count, infos, allocator, handles.as_mut_ptr()).result()
            };
            for (info, &made) in infos.iter().zip(&*handles) {
                pipelines.note_stores(made, stages::graphics_stages(info), stages::libraries(info));
            }
            result
        }
    }
);

impl Pipelines {
    unsafe fn create_each(
        &self,
        infos: &[Info<'static>],
        mut creation: Creation,
        handles: &mut [vk::Pipeline],
    ) -> VkResult<()> {
        let mut result = vk::Result::SUCCESS;
        for (index, &(mut info)) in infos.iter().enumerate() {
            // SAFETY: `info` has a valid chain.
            let (flags, feedback) =
                unsafe { (stages::flags(&info), chain::find(info.p_next).copied()) };
            let base =
                usize::try_from(info.base_pipeline_index).ok().and_then(|base| handles.get(base));
            if let Some(&base) = base.filter(|_| flags.contains(Flags::DERIVATIVE)) {
                if base.is_null() {
                    continue;
                }
                info = info.base_pipeline_handle(base).base_pipeline_index(-1);
            }
            creation.feedback = feedback;
            // SAFETY: `info` is the application's, with its base named by handle.
            let made = match unsafe { self.create_one(&info, creation) } {
                Err(LOST) if self.gpu.services.contains(Services::DRAWS) => {
                    self.create_lost(creation)
                }
                // SAFETY: `info` is the application's.
                Err(LOST) => unsafe { self.create_drawing_nothing(info, creation) },
                made => made,
            };
            match made {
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
    }

    unsafe fn create_one(
        &self,
        given: &Info<'static>,
        creation: Creation,
    ) -> VkResult<vk::Pipeline> {
        let arena = Arena::default();
        // SAFETY: `given` is valid until this returns, so its copy need not be whole; but what the
        // copies of its libraries point to may be gone, so those must.
        unsafe {
            let given = &[self.with_default_robustness(&arena, *given, |it| &mut it.p_next)?];
            let given =
                &inline_modules::rewrite(&arena, given, |words, name| self.mend(words, name))?[0];
            let libraries: Vec<_> =
                stages::libraries(given).iter().filter_map(|&it| self.graphics.get(it)).collect();
            // Without a library's state, there is no telling which pointers of `given` are ignored.
            if libraries.iter().any(|it| it.first.is_lost) {
                return Err(LOST);
            }
            let linked: Vec<_> = libraries.iter().filter_map(|it| it.info.as_deref()).collect();
            let mut info = self.describe(given, &linked)?;
            if info.stages.iter().any(|it| it.module.is_lost) {
                return Err(LOST);
            }
            info.cache = self.objects.caches.used(creation.cache);
            if self.baked.contains(States::VERTEX_INPUT_BINDING_STRIDE) {
                Arc::make_mut(&mut info.state).sized_vertex_buffers = true;
            }
            let is_library = info.flags.contains(Flags::LIBRARY);
            if !is_library && info.state.dynamic.intersects(self.baked) {
                return self.create_template(info, creation);
            }
            let refused = info.names_baked_state
                || self.converts(&info)
                || (is_library || !libraries.is_empty())
                    && info.stages.iter().any(|it| has_open_length(it.words()))
                || info.layout.as_ref().is_some_and(|it| it.has_moved_binding())
                || self.rules.iter().any(|rules| rules.driver_refuses(&info.state));
            let first = if is_library {
                let handle = if refused {
                    self.create_empty_library(creation)
                } else {
                    self.create_as_given(given, creation)
                };
                Variant { handle: handle?, ..Variant::default() }
            } else {
                let (editor, rules) =
                    self.edit(&info, &VariantKey::default(), &"a new pipeline")?;
                // The driver must not be told of a base that it never got.
                let base = self.graphics.get(given.base_pipeline_handle);
                let is_orphan = info.flags.contains(Flags::DERIVATIVE)
                    && base.is_some_and(|it| it.first.is_lost);
                if refused || is_orphan || editor.changed || editor.layout.is_some() {
                    linked
                        .iter()
                        .zip(&libraries)
                        .try_for_each(|(info, library)| info.check_whole(&self.gpu, library))?;
                    editor.build(rules, Some(creation))?
                } else {
                    let handle = self.create_as_given(given, creation)?;
                    Variant { handle, rules, dynamic: info.state.dynamic, ..Variant::default() }
                }
            };
            self.keep(info, first, creation)
        }
    }

    /// Notes a new pipeline, and builds the variants that it foresees. On failure it is destroyed.
    ///
    /// # Safety
    ///
    /// `first` must have just been made, with the allocator of `creation`.
    pub(super) unsafe fn keep(
        &self,
        info: Description,
        first: Variant,
        creation: Creation,
    ) -> VkResult<vk::Pipeline> {
        let (gpu, handle) = (&self.gpu, first.handle);
        let builds_again = info.flags.contains(Flags::LIBRARY)
            || self.converts(&info)
            || self.objects.captures_arguments()
            || first.streams.is_some()
            || first.has_rules_for_any_call()
            || self.objects.rules.passes.is_some();
        let may_compile = !info.flags.contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED);
        let pipeline = Pipeline::new(builds_again.then_some(info), first);
        if may_compile {
            // SAFETY: nothing has used `handle`, which was made with this allocator.
            pipeline.build_foreseen(self).inspect_err(|_| unsafe {
                (gpu.calls.destroy_pipeline)(gpu.device, handle, creation.allocator)
            })?;
        }
        self.graphics.insert(handle, pipeline);
        Ok(handle)
    }

    pub(super) unsafe fn create_as_given(
        &self,
        info: &Info,
        creation: Creation,
    ) -> VkResult<vk::Pipeline> {
        let (arena, mut handle) = (Arena::default(), vk::Pipeline::null());
        let (create, infos) =
            (self.gpu.calls.create_graphics_pipelines, std::slice::from_ref(info));
        // SAFETY: `info` is a valid create info, and stays one with placeholder modules.
        unsafe {
            let info = inline_modules::rewrite(&arena, infos, |words, name| {
                self.placeholder_module(words, name)
            })?;
            create(
                self.gpu.device,
                creation.cache,
                1,
                info.as_ptr(),
                creation.allocator,
                &mut handle,
            )
            .result()?;
        }
        Ok(handle)
    }

    /// It only gives the application a handle: the driver never links it.
    fn create_empty_library(&self, creation: Creation) -> VkResult<vk::Pipeline> {
        let mut parts = vk::GraphicsPipelineLibraryCreateInfoEXT::default()
            .flags(stages::Parts::VERTEX_INPUT_INTERFACE);
        let (input, assembly) = Default::default();
        let mut feedback =
            creation.feedback.map(|it| it.pipeline_stage_creation_feedbacks(&mut []));
        let mut info = Info::default()
            .flags(vk::PipelineCreateFlags::LIBRARY_KHR)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .push_next(&mut parts);
        if let Some(feedback) = &mut feedback {
            feedback.p_next = std::ptr::null();
            info = info.push_next(feedback);
        }
        // SAFETY: `info` points to the locals above, and to the application's feedback.
        unsafe { self.create_as_given(&info, creation) }
    }
}
