//! From a recipe to a variant.

use std::borrow::Cow;
use std::fmt::Display;
use std::ptr::null;
use std::sync::Arc;

use vkmend::fetch::Input;
use vkmend::{Options, cut};

use super::inputs::{self, Mapping, Served};
use super::recipe::{Recipe, Stage};
use super::{Key, Module, Pieces, Program, Variant, state};
use crate::fetch::descriptors::Extended;
use crate::fetch::next::Owned;
use crate::fetch::pass::{Formats, Place, Subpass, convert, local_read};
use crate::fetch::{Fetch, deep};
use crate::frame::{Arena, VkResult, chain, raw};
use crate::vk::{self, ImageAspectFlags as Aspects, PipelineCreateFlags2KHR as Flags};

/// What the application passed to the call that makes the first variant.
#[derive(Clone, Copy)]
pub struct Call {
    pub cache: vk::PipelineCache,
    pub allocator: *const vk::AllocationCallbacks<'static>,
    pub feedback: Option<vk::PipelineCreationFeedbackCreateInfo<'static>>,
}

/// # Safety
///
/// The recipe must be whole, or the call that it came in still running.
pub unsafe fn build(
    fetch: &Fetch,
    recipe: &Recipe,
    program: Option<&Program>,
    key: &Key,
    pipeline: &dyn Display,
    call: Option<Call>,
) -> VkResult<Variant> {
    let arena = Arena::default();
    let mut info = vk::GraphicsPipelineCreateInfo::default().base_pipeline_index(-1);
    // SAFETY: a recipe holds its arenas.
    info.p_next = unsafe { deep::link(&arena, &recipe.chain) };

    let formats = key.formats.as_deref().unwrap_or(&recipe.formats);
    let render_pass = match key.converted {
        true => Some((convert::compatible(fetch, formats)?, 0)),
        false => recipe.render_pass.clone(),
    };
    let mut variant = Variant { key: key.clone(), ..Variant::default() };
    let drawn = match &render_pass {
        Some((render_pass, index)) => {
            info = info.render_pass(render_pass.object.handle).subpass(*index);
            render_pass.subpasses[*index as usize].clone()
        }
        None => {
            let rendering = vk::PipelineRenderingCreateInfo::default()
                .view_mask(recipe.formats.view_mask)
                .color_attachment_formats(&recipe.formats.colors)
                .depth_attachment_format(recipe.formats.depth)
                .stencil_attachment_format(recipe.formats.stencil);
            chain::push(&arena, &mut info.p_next, rendering);
            Arc::new(local_read::subpass(formats, |_| vk::ImageLayout::GENERAL))
        }
    };
    let used = if recipe.render_pass.is_some() {
        (*drawn).clone()
    } else {
        common(&drawn, [formats, &recipe.formats])
    };
    for place in [Place::Depth, Place::Stencil] {
        if key.converted && drawn.target(place) != used.target(place) {
            variant.silenced |= place.aspect();
        }
    }

    let mut served = Vec::new();
    let fragment =
        recipe.stage(vk::ShaderStageFlags::FRAGMENT).and_then(|stage| stage.module.as_deref());
    if let Some((program, module)) = program.zip(fragment) {
        let refuse = |why: &dyn Display| {
            module.refuse_use(fetch, &format_args!("{pipeline} cannot fetch: {why}"))
        };
        // SAFETY: the chain was just linked.
        let mapping = render_pass.is_none().then(|| unsafe { Mapping::new(info.p_next) });
        served = inputs::serve(&program.usage, &used, mapping.as_ref(), fetch.setup.order)
            .map_err(|why| refuse(&why))?;
        variant.reads = served.iter().map(|served| served.read).collect();
        if !served.is_empty() {
            let layout =
                recipe.layout.as_ref().ok_or_else(|| refuse(&"it has no pipeline layout"))?;
            let extended = layout.extended(fetch)?.map_err(|why| refuse(&why))?;
            let (needed, room) = (served.len(), extended.own.room.inputs);
            if needed > room as usize {
                return Err(refuse(&format_args!(
                    "it reads {needed} attachments, and maxPerStageDescriptorInputAttachments \
                     leaves its layout room for {room}"
                )));
            }
            variant.extended = Some(extended.clone());
        }
    }
    let own_layout = variant.extended.as_ref().map(|extended| extended.object.handle);
    info.layout = own_layout
        .or(recipe.layout.as_ref().map(|layout| layout.object.handle))
        .unwrap_or_default();

    // The modules are needed only until the pipeline is made.
    let (mut modules, mut stages) = (Vec::new(), Vec::new());
    for stage in recipe
        .stages
        .iter()
        .filter(|stage| !recipe.discards() || stage.info.stage != vk::ShaderStageFlags::FRAGMENT)
    {
        let code = |module| {
            code(
                fetch,
                stage,
                module,
                program.map(|_| &served[..]),
                variant.extended.as_deref(),
                key.pieces,
            )
        };
        let module =
            stage.module.as_deref().map(|module| make_module(fetch, &code(module)?)).transpose()?;
        stages.push(
            stage.info.module(module.as_ref().map(|module| module.handle).unwrap_or_default()),
        );
        modules.push(module);
    }
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&recipe.dynamic);
    info = info.stages(&stages).dynamic_state(&dynamic);
    // SAFETY: as the caller promises.
    unsafe { set_state(&arena, &mut info, recipe, &variant, &drawn, &used) }?;
    set_flags(&arena, &mut info, recipe.flags, call);

    let (cache, allocator) =
        call.map_or((vk::PipelineCache::null(), null()), |call| (call.cache, call.allocator));
    // SAFETY: all that `info` points to is alive, and as valid as the application's was.
    unsafe {
        (fetch.next.create_pipelines)(fetch.device, cache, 1, &info, allocator, &mut variant.handle)
    }
    .result()?;
    Ok(variant)
}

/// The attachments of `subpass` that both the pass and the pipeline name.
fn common(subpass: &Subpass, both: [&Formats; 2]) -> Subpass {
    let named = |format: fn(&Formats, usize) -> Option<vk::Format>, index| {
        both.iter().all(|formats| {
            format(formats, index).is_some_and(|format| format != vk::Format::UNDEFINED)
        })
    };
    let colors = subpass.colors.iter().enumerate();
    Subpass {
        colors: colors
            .map(|(index, color)| {
                color.filter(|_| named(|it, at| it.colors.get(at).copied(), index))
            })
            .collect(),
        depth: subpass.depth.filter(|_| named(|it, _| Some(it.depth), 0)),
        stencil: subpass.stencil.filter(|_| named(|it, _| Some(it.stencil), 0)),
        view_mask: subpass.view_mask,
    }
}

/// The code that the driver gets for one stage.
fn code<'a>(
    fetch: &Fetch,
    stage: &Stage,
    module: &'a Module,
    served: Option<&[Served]>,
    extended: Option<&Extended>,
    pieces: Pieces,
) -> VkResult<Cow<'a, [u32]>> {
    let kind = match stage.info.stage {
        vk::ShaderStageFlags::VERTEX => Some(cut::Stage::Vertex),
        vk::ShaderStageFlags::FRAGMENT => Some(cut::Stage::Fragment),
        _ => None,
    };
    let fragment = kind == Some(cut::Stage::Fragment);
    let cut =
        kind.zip(extended).filter(|_| pieces != Pieces::Nothing).and_then(|(kind, extended)| {
            Some(cut::Options {
                stage: kind,
                entry_point: stage.entry_point.clone(),
                set: extended.set as u32,
                binding: extended.own.piece_binding()?,
                offset: 0,
                select: fragment && pieces == Pieces::Selection,
            })
        });
    let served = served.filter(|_| fragment);
    if served.is_none() && cut.is_none() {
        return module.plain(fetch);
    }
    let inputs = served.zip(extended).into_iter().flat_map(|(served, extended)| {
        (extended.own.first_input..).zip(served).map(
            |(binding, &Served { attachment, index, multisampled, .. })| Input {
                attachment,
                set: extended.set as u32,
                binding,
                index,
                multisampled,
            },
        )
    });
    let options = vkmend::fetch::Options {
        inout: fetch.setup.inout && fragment,
        inputs: Some(inputs.collect()),
    };
    let options = Options { fetch: module.fetches.then_some(options), cut, ..Options::default() };
    fetch.context.rewrite(&module.words, &options, module.name().as_deref())
}

pub fn make_module(fetch: &Fetch, words: &[u32]) -> VkResult<Owned<vk::ShaderModule>> {
    // SAFETY: the passes keep a valid module valid.
    unsafe {
        fetch.make(fetch.next.create_module, &vk::ShaderModuleCreateInfo::default().code(words))
    }
}

/// `drawn` is what the driver's subpass has, and `used` what the application's pipeline draws to.
unsafe fn set_state<'a>(
    arena: &'a Arena,
    info: &mut vk::GraphicsPipelineCreateInfo<'a>,
    recipe: &Recipe,
    variant: &Variant,
    drawn: &Subpass,
    used: &Subpass,
) -> VkResult<()> {
    fn keep<T: Copy>(arena: &Arena, state: Option<T>) -> *const T {
        state.map_or(null(), |state| arena.keep(state))
    }
    let Recipe { mut rasterization, mut multisample, mut depth_stencil, mut color_blend, .. } =
        *recipe;
    let ordered = |aspect| {
        variant.reads.iter().any(|read| read.driver_orders && read.place.aspect() == aspect)
    };

    if let Some(state) = rasterization.as_mut().filter(|_| variant.key.flipped) {
        state.front_face = state::flipped(state.front_face);
    }
    if let Some((state, formats)) = multisample.as_mut().zip(variant.key.formats.as_ref())
        && recipe.dynamic.contains(&vk::DynamicState::RASTERIZATION_SAMPLES_EXT)
    {
        state.rasterization_samples = formats.samples;
    }
    if drawn.depth.or(drawn.stencil).is_some() && !recipe.discards() {
        use vk::PipelineDepthStencilStateCreateFlags as Flags;

        let state = depth_stencil.get_or_insert_default();
        if variant.silenced.contains(Aspects::DEPTH) {
            *state = state
                .depth_test_enable(false)
                .depth_write_enable(false)
                .depth_bounds_test_enable(false);
        }
        if variant.silenced.contains(Aspects::STENCIL) {
            *state = state.stencil_test_enable(false);
        }
        if ordered(Aspects::DEPTH) {
            state.flags |= Flags::RASTERIZATION_ORDER_ATTACHMENT_DEPTH_ACCESS_EXT;
        }
        if ordered(Aspects::STENCIL) {
            state.flags |= Flags::RASTERIZATION_ORDER_ATTACHMENT_STENCIL_ACCESS_EXT;
        }
    }
    let in_object = variant.key.converted || recipe.render_pass.is_some();
    let colors = if in_object { drawn.colors.len() } else { recipe.formats.colors.len() };
    if colors > 0 && !recipe.discards() {
        let state = color_blend.get_or_insert_default();
        // SAFETY: a recipe's pointers are valid.
        let mut attachments =
            unsafe { raw::slice(state.p_attachments, state.attachment_count) }.to_vec();
        // Without `independentBlend` all must be alike, those of unused attachments too.
        attachments.resize(colors, attachments.first().copied().unwrap_or_default());
        for (index, attachment) in attachments.iter_mut().enumerate() {
            if variant.key.converted
                && used.target(Place::Color(index)) != drawn.target(Place::Color(index))
            {
                *attachment = Default::default();
            }
        }
        *state = state.attachments(arena.keep_all(&attachments));
        // SAFETY: as above.
        let chained =
            unsafe { chain::edit::<vk::PipelineColorWriteCreateInfoEXT>(arena, &mut state.p_next) };
        if let Some(chained) = chained? {
            // SAFETY: as above.
            let mut enables =
                unsafe { raw::slice(chained.p_color_write_enables, chained.attachment_count) }
                    .to_vec();
            enables.resize(colors, vk::TRUE);
            *chained = chained.color_write_enables(arena.keep_all(&enables));
        }
        if ordered(Aspects::COLOR) {
            state.flags |=
                vk::PipelineColorBlendStateCreateFlags::RASTERIZATION_ORDER_ATTACHMENT_ACCESS_EXT;
        }
    }

    info.p_vertex_input_state = keep(arena, recipe.vertex_input);
    info.p_input_assembly_state = keep(arena, recipe.input_assembly);
    info.p_tessellation_state = keep(arena, recipe.tessellation);
    info.p_viewport_state = keep(arena, recipe.viewport);
    info.p_rasterization_state = keep(arena, rasterization);
    info.p_multisample_state = keep(arena, multisample);
    info.p_depth_stencil_state = keep(arena, depth_stencil);
    info.p_color_blend_state = keep(arena, color_blend);
    Ok(())
}

fn set_flags(
    arena: &Arena,
    info: &mut vk::GraphicsPipelineCreateInfo,
    mut flags: Flags,
    call: Option<Call>,
) {
    flags &= !(Flags::DERIVATIVE
        | Flags::EARLY_RETURN_ON_FAILURE
        | Flags::LINK_TIME_OPTIMIZATION_EXT
        | Flags::RETAIN_LINK_TIME_OPTIMIZATION_INFO_EXT);
    if call.is_none() {
        flags &= !Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED;
    }
    match u32::try_from(flags.as_raw()) {
        Ok(flags) => info.flags = vk::PipelineCreateFlags::from_raw(flags),
        Err(_) => drop(chain::push(
            arena,
            &mut info.p_next,
            vk::PipelineCreateFlags2CreateInfoKHR::default().flags(flags),
        )),
    }
    if let Some(mut feedback) = call.and_then(|call| call.feedback) {
        // A link has more stages than the application made room for.
        if feedback.pipeline_stage_creation_feedback_count != info.stage_count {
            feedback.pipeline_stage_creation_feedback_count = 0;
        }
        chain::push(arena, &mut info.p_next, feedback);
    }
}
