//! From a create info, through each mend's edits, to a variant.

use std::fmt::Display;
use std::ptr::null;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use vkmend_vk::{Allocator, Arena, VkResult, chain};

use super::description::Description;
use super::dynamic::DynamicStates;
use super::editor::Editor;
use super::state::State;
use super::variants::{DrawnPass, MendDraws, Ordering, Role, Variant, VariantKey};
use super::{Owner, Pipelines};
use crate::gpu::Services;
use crate::objects::attachments::{Formats, Place, aspects};
use crate::objects::{caches, fingerprint};
use crate::vk::{self, Handle, ImageAspectFlags as Aspects, PipelineCreateFlags2KHR as Flags};

/// What the application passed to the call that makes the first variant.
#[derive(Clone, Copy)]
pub struct Creation {
    pub cache: vk::PipelineCache,
    pub allocator: Allocator<'static>,
    pub feedback: Option<vk::PipelineCreationFeedbackCreateInfo<'static>>,
}

impl Creation {
    /// For a pipeline that the layer makes in no call of the application's.
    pub(super) const LATE: Self =
        Self { cache: vk::PipelineCache::null(), allocator: null(), feedback: None };
}

impl Pipelines {
    /// Whether it is for dynamic rendering, which the driver is not to see.
    pub(super) fn converts(&self, info: &Description) -> bool {
        self.objects.converts_rendering() && info.render_pass.is_none()
    }

    pub(super) fn edit<'a>(
        &'a self,
        info: &'a Description,
        key: &VariantKey,
        name: &'a dyn Display,
    ) -> VkResult<(Editor<'a>, Vec<MendDraws>)> {
        let stages = info.stages.iter().cloned();
        let target = match &key.target {
            DrawnPass::AsGiven if self.converts(info) => {
                DrawnPass::Converted(Arc::new(info.formats.clone()))
            }
            target => target.clone(),
        };
        let mut editor = Editor {
            pipelines: self,
            info,
            name,
            target,
            stages: stages
                .filter(|it| !info.state.discards() || it.kind != vk::ShaderStageFlags::FRAGMENT)
                .collect(),
            state: info.state.clone(),
            owner: Owner::RUNTIME,
            changed: false,
            layout: None,
            inputs: Vec::new(),
            data_bytes: 0,
            fixes_vertex_input: false,
            circumstances: key.circumstances,
            is_before_pass: false,
            role: key.role,
            streams: None,
        };
        editor.fix_lengths()?;
        match key.role {
            Role::Rasterizing => {}
            Role::Capturing(_) => editor.only_capture()?,
            Role::Arguments => {
                editor.capture_arguments();
                return Ok((editor, Vec::new()));
            }
        }
        let mut all = Vec::new();
        for (mend, rules) in self.rules.iter().enumerate() {
            let key: Vec<_> = key.words.iter().filter(|it| it.0 == mend).map(|it| it.1).collect();
            let (state, start) = (editor.state.clone(), editor.data_bytes as usize / 4);
            editor.owner = self.owners[mend];
            let draws = rules.edit(&mut editor, &key).map_err(|it| it.report(&self.gpu, name))?;
            if draws.is_some() {
                editor.owner.require(Services::DRAWS, "draw rules");
            }
            let data = start..editor.data_bytes as usize / 4;
            all.extend(draws.map(|draws| MendDraws { mend, draws, state, data }));
        }
        editor.fit_data_to_layout()?;
        Ok((editor, all))
    }
}

impl Editor<'_> {
    /// # Safety
    ///
    /// The description must be whole, or the call that it came in still running.
    pub(super) unsafe fn build(
        mut self,
        rules: Vec<MendDraws>,
        creation: Option<Creation>,
    ) -> VkResult<Variant> {
        let (arena, gpu, given) = (Arena::default(), &self.pipelines.gpu, self.info);
        let mut info = vk::GraphicsPipelineCreateInfo::default().base_pipeline_index(-1);
        info.p_next = given.chain.link(&arena);

        // An attachment is read for each pixel, and without these a fragment is one pixel.
        if !self.inputs.is_empty() {
            // SAFETY: `info` has the chain that was just linked.
            unsafe {
                let head = &mut info.p_next;
                chain::remove::<vk::PipelineFragmentShadingRateStateCreateInfoKHR>(&arena, head)?;
                chain::remove::<vk::PipelineFragmentShadingRateEnumStateCreateInfoNV>(
                    &arena, head,
                )?;
            }
        }

        let (own_pass, mut unattached) = (self.own_pass(&self.target)?, Aspects::empty());
        let given_pass =
            given.render_pass.as_ref().map(|(pass, index)| (pass.object.handle, *index));
        // The empty pass is dynamic rendering if the driver would get the application's as that.
        let is_object = given_pass.is_some() || own_pass.is_some();
        let empty = (self.is_before_pass && is_object).then(|| self.pipelines.meta.empty_pass());
        let empty = empty.transpose()?;
        let empty = empty.map(|it| (it.render_pass.handle, 0));
        match empty
            .or(own_pass.as_ref().map(|(pass, index)| (pass.object.handle, *index)))
            .or(given_pass)
        {
            Some((pass, index)) => info = info.render_pass(pass).subpass(index),
            None if self.is_before_pass => {}
            None => {
                let rendering = vk::PipelineRenderingCreateInfo::default()
                    .view_mask(given.formats.view_mask)
                    .color_attachment_formats(&given.formats.colors)
                    .depth_attachment_format(given.formats.depth)
                    .stencil_attachment_format(given.formats.stencil);
                chain::push(&arena, &mut info.p_next, rendering);
            }
        }
        let vertex_input = self.fixes_vertex_input.then(|| self.state.clone());
        let state = Arc::make_mut(&mut self.state);
        if vertex_input.is_some() {
            state.dynamic -= DynamicStates::VERTEX_INPUT_BINDING_STRIDE;
            state.dynamic |= DynamicStates::VERTEX_INPUT_EXT;
        }
        if let Some(drawn) = self.target.formats() {
            if state.is_dynamic(vk::DynamicState::RASTERIZATION_SAMPLES_EXT) {
                state.multisample.rasterization_samples = drawn.samples;
            }
            if own_pass.is_some() {
                unattached = fit_to_render_pass(state, &given.formats, drawn);
            }
        }
        for input in self.inputs.iter().filter(|input| input.ordering == Ordering::Driver) {
            use vk::{
                PipelineColorBlendStateCreateFlags as Blend,
                PipelineDepthStencilStateCreateFlags as Tests,
            };
            match input.place {
                Place::Color(_) => {
                    state.blend.flags |= Blend::RASTERIZATION_ORDER_ATTACHMENT_ACCESS_EXT
                }
                Place::Depth => {
                    state.depth_stencil.flags |=
                        Tests::RASTERIZATION_ORDER_ATTACHMENT_DEPTH_ACCESS_EXT
                }
                Place::Stencil => {
                    state.depth_stencil.flags |=
                        Tests::RASTERIZATION_ORDER_ATTACHMENT_STENCIL_ACCESS_EXT
                }
            }
        }
        state.write(&arena, given, &mut info);
        let private = self.layout.as_ref().map(|layout| layout.object.handle);
        info.layout =
            private.or(given.layout.as_ref().map(|it| it.object.handle)).unwrap_or_default();

        // The modules are needed only until the pipeline is made.
        let (mut modules, mut stages) = (Vec::new(), Vec::new());
        for stage in &self.stages {
            let name = stage.module.name.lock().clone();
            let module = gpu
                .make_module(&self.pipelines.placeholder_module(stage.words(), name.as_deref())?)?;
            stages.push(stage.write(&arena).module(module.handle));
            modules.push(module);
        }
        info = info.stages(&stages);
        set_flags(&arena, &mut info, given, creation);

        let (mut handle, allocator) =
            (vk::Pipeline::null(), creation.map_or(null(), |it| it.allocator));
        // SAFETY: `info` points into `arena`, the description and the locals above.
        let mut create = |cache| unsafe {
            (gpu.calls.create_graphics_pipelines)(
                gpu.device,
                cache,
                1,
                &info,
                allocator,
                &mut handle,
            )
        };
        match creation {
            Some(creation) => create(creation.cache),
            None => caches::through(given.cache.as_deref(), create),
        }
        .result()?;
        if !self.inputs.is_empty() {
            self.pipelines.has_reader.store(true, Relaxed);
        }
        let Self { target, layout, inputs, data_bytes, state, streams, .. } = self;
        let fenced = inputs.iter().filter(|it| it.ordering == Ordering::Barriers);
        Ok(Variant {
            input_order: fingerprint(&Vec::from_iter(inputs.iter().map(|it| it.place.bit()))),
            reads: inputs.iter().fold(0, |all, it| all | it.place.bit()),
            fenced: fenced.fold(Aspects::empty(), |all, it| all | it.place.aspect()),
            is_before_pass: self.is_before_pass,
            is_lost: false,
            _render_pass: own_pass.map(|it| it.0),
            handle,
            target,
            rules,
            layout,
            inputs,
            data_bytes,
            unattached,
            vertex_input,
            dynamic: state.dynamic,
            streams,
        })
    }
}

/// A render pass object draws to every attachment, where dynamic rendering leaves out those that
/// the pass or the pipeline does not name. Returns the aspects whose tests this turned off.
fn fit_to_render_pass(state: &mut State, named: &Formats, drawn: &Formats) -> Aspects {
    // Without `independentBlend` all must be alike, those of unused attachments too.
    let first = state.blend_attachments.first().copied().unwrap_or_default();
    state.blend_attachments.resize(drawn.colors.len(), first);
    if !state.color_write_enables.is_empty() {
        state.color_write_enables.resize(drawn.colors.len(), true);
    }
    for (index, attachment) in state.blend_attachments.iter_mut().enumerate() {
        if drawn.has(Place::Color(index)) && !named.has(Place::Color(index)) {
            *attachment = Default::default();
        }
    }
    let (tests, mut unattached) =
        (&mut state.depth_stencil, aspects(drawn.depth) | aspects(drawn.stencil));
    for place in
        [Place::Depth, Place::Stencil].into_iter().filter(|&it| named.has(it) && drawn.has(it))
    {
        unattached &= !place.aspect();
    }
    if unattached.contains(Aspects::DEPTH) {
        (tests.depth_test_enable, tests.depth_write_enable) = (false, false);
        tests.depth_bounds_test_enable = false;
    }
    if unattached.contains(Aspects::STENCIL) {
        tests.stencil_test_enable = false;
    }
    unattached
}

fn set_flags(
    arena: &Arena,
    info: &mut vk::GraphicsPipelineCreateInfo,
    given: &Description,
    creation: Option<Creation>,
) {
    let mut flags = given.flags
        & !(Flags::DERIVATIVE
            | Flags::EARLY_RETURN_ON_FAILURE
            | Flags::LINK_TIME_OPTIMIZATION_EXT
            | Flags::RETAIN_LINK_TIME_OPTIMIZATION_INFO_EXT);
    if !info.render_pass.is_null() {
        flags &= !(Flags::RENDERING_FRAGMENT_SHADING_RATE_ATTACHMENT
            | Flags::RENDERING_FRAGMENT_DENSITY_MAP_ATTACHMENT_EXT);
    }
    if creation.is_none() {
        flags &= !Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED;
    }
    // Even among the low 32 bits, some have no meaning in the older type.
    if given.has_flags2 {
        chain::push(
            arena,
            &mut info.p_next,
            vk::PipelineCreateFlags2CreateInfoKHR::default().flags(flags),
        );
    } else {
        info.flags = vk::PipelineCreateFlags::from_raw(flags.as_raw() as u32);
    }
    if let Some(mut feedback) = creation.and_then(|it| it.feedback) {
        // A link has more stages than the application made room for.
        if feedback.pipeline_stage_creation_feedback_count != info.stage_count {
            feedback.pipeline_stage_creation_feedback_count = 0;
        }
        chain::push(arena, &mut info.p_next, feedback);
    }
}
