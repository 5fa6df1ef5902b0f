//! What draws need to know of a pipeline that fetches.

use std::sync::atomic::Ordering::Relaxed;

use vkmend::cut::{self, Uses};
use vkmend::fetch::{Attachment, Read, Usage};

use super::recipe::Recipe;
use super::state::{DrawState, Instanced, keeps};
use crate::fetch::Fetch;
use crate::frame::{VkResult, chain, raw};
use crate::vk::{self, ShaderStageFlags as Stages};

pub struct Program {
    pub usage: Usage,
    /// The built-ins that its vertex and fragment shaders read, or why its draws cannot be cut.
    pub uses: Result<Uses, &'static str>,
    pub state: DrawState,
    pub instanced: Vec<Instanced>,
    /// Its draws may be cut, and may be fans or have restarts.
    pub may_need_lists: bool,
}

impl Program {
    /// `None` if the fragment shader fetches nothing.
    pub fn new(fetch: &Fetch, recipe: &Recipe) -> VkResult<Option<Self>> {
        let stage =
            recipe.stage(Stages::FRAGMENT).filter(|stage| stage.fetches() && !recipe.discards());
        let Some((stage, module)) = stage.and_then(|stage| Some((stage, stage.module.as_ref()?)))
        else {
            return Ok(None);
        };
        let usage = module.usage(fetch, &stage.entry_point)?;
        let not_color = |read: &Read| !matches!(read.attachment, Attachment::Color(_));
        if !fetch.setup.depth_stencil && usage.reads.iter().any(not_color) {
            let why = "neither the shaderTileImageDepthReadAccess nor the \
                shaderTileImageStencilReadAccess feature is enabled";
            return Err(module.refuse_use(fetch, &why));
        }
        // SAFETY: a recipe's pointers are valid.
        let (state, instanced) = unsafe { (static_state(recipe), instanced(recipe)) };
        let assembly =
            [vk::DynamicState::PRIMITIVE_TOPOLOGY, vk::DynamicState::PRIMITIVE_RESTART_ENABLE];
        let may_need_lists = fetch.setup.cuts
            && usage.reads.iter().any(|read| read.coherent)
            && (state.restart
                || state.topology == vk::PrimitiveTopology::TRIANGLE_FAN
                || assembly.iter().any(|state| recipe.dynamic.contains(state)));
        fetch.has_listing_pipeline.fetch_or(may_need_lists, Relaxed);
        Ok((!usage.reads.is_empty()).then(|| Self {
            usage,
            uses: uses(recipe),
            state,
            instanced,
            may_need_lists,
        }))
    }
}

fn uses(recipe: &Recipe) -> Result<Uses, &'static str> {
    for (kind, why) in [
        (Stages::MESH_EXT, "a mesh shader makes its primitives"),
        (Stages::GEOMETRY, "a geometry shader makes its primitives"),
        (Stages::TESSELLATION_EVALUATION, "tessellation makes its primitives"),
    ] {
        if recipe.stage(kind).is_some() {
            return Err(why);
        }
    }
    let of = |kind, stage| {
        let given = recipe.stage(kind)?;
        cut::uses(&given.module.as_ref()?.words, stage, &given.entry_point).ok()
    };
    let (vertex, fragment) = of(Stages::VERTEX, cut::Stage::Vertex)
        .zip(of(Stages::FRAGMENT, cut::Stage::Fragment))
        .ok_or("the layer cannot read its shaders")?;
    let Uses { primitive_id, front_facing, barycentrics, .. } = fragment;
    Ok(Uses { primitive_id, front_facing, barycentrics, ..vertex })
}

unsafe fn static_state(recipe: &Recipe) -> DrawState {
    let assembly = recipe.input_assembly.unwrap_or_default();
    let raster = recipe.rasterization.unwrap_or_default();
    let tests = recipe.depth_stencil.unwrap_or_default();
    let blend = recipe.color_blend.unwrap_or_default();
    // SAFETY: a recipe's pointers are valid.
    unsafe {
        let lines = chain::find::<vk::PipelineRasterizationLineStateCreateInfoKHR>(raster.p_next);
        let provoking = chain::find::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>(
            raster.p_next,
        );
        let mut state = DrawState {
            last_provokes: provoking.is_some_and(|it| {
                it.provoking_vertex_mode == vk::ProvokingVertexModeEXT::LAST_VERTEX
            }),
            topology: assembly.topology,
            restart: assembly.primitive_restart_enable != 0,
            front_face: raster.front_face,
            cull: raster.cull_mode,
            stippled: lines.is_some_and(|lines| lines.stippled_line_enable != 0),
            depth_test: tests.depth_test_enable != 0,
            depth_write: tests.depth_write_enable != 0,
            stencil_test: tests.stencil_test_enable != 0,
            stencil_masks: [tests.front, tests.back].map(|face| face.write_mask),
            stencil_keeps: [tests.front, tests.back]
                .map(|face| keeps([face.fail_op, face.pass_op, face.depth_fail_op])),
            ..DrawState::default()
        };
        let attachments = raw::slice(blend.p_attachments, blend.attachment_count);
        state.set_color_masks(0, attachments.iter().map(|attachment| attachment.color_write_mask));
        if let Some(enables) = chain::find::<vk::PipelineColorWriteCreateInfoEXT>(blend.p_next) {
            state.set_color_enables(raw::slice(
                enables.p_color_write_enables,
                enables.attachment_count,
            ));
        }
        state
    }
}

unsafe fn instanced(recipe: &Recipe) -> Vec<Instanced> {
    let input = recipe.vertex_input.unwrap_or_default();
    // SAFETY: a recipe's pointers are valid.
    let (bindings, divisors) = unsafe {
        let divisors =
            chain::find::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>(input.p_next);
        (
            raw::slice(input.p_vertex_binding_descriptions, input.vertex_binding_description_count),
            divisors.map_or(&[][..], |it| {
                raw::slice(it.p_vertex_binding_divisors, it.vertex_binding_divisor_count)
            }),
        )
    };
    let instanced =
        bindings.iter().filter(|binding| binding.input_rate == vk::VertexInputRate::INSTANCE);
    instanced
        .map(|&vk::VertexInputBindingDescription { binding, stride, .. }| {
            let divisor =
                divisors.iter().find(|it| it.binding == binding).map_or(1, |it| it.divisor);
            Instanced { binding, stride, divisor }
        })
        .collect()
}
