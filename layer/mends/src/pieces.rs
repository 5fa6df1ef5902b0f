//! For mends that make several draws of one: the vertex shader's built-ins keep their values.

use vkmend::cut::{self, Piece, Uses};
use vkmend::{Options, Stage};
use vkmend_runtime::vk::ShaderStageFlags as Stages;
use vkmend_runtime::{Editor, Failure};

/// The built-ins that the vertex shader lists.
pub fn vertex_uses(pipeline: &Editor) -> Result<Uses, Failure> {
    let Some(stage) = pipeline.stage(Stages::VERTEX) else { return Ok(Uses::default()) };
    cut::uses(stage.words(), Stage::Vertex, &stage.entry_point).map_err(Failure::from)
}

/// Has the vertex shader add a [`Piece`] to its built-ins, from the mend's share of per-draw data.
pub fn correct_built_ins(pipeline: &mut Editor) -> Result<(), Failure> {
    let Some(stage) = pipeline.stage(Stages::VERTEX) else { return Ok(()) };
    let entry_point = stage.entry_point.clone();
    let data = pipeline.draw_data(Stages::VERTEX, size_of::<Piece>() as u32)?;
    let cut = cut::Options {
        stage: Stage::Vertex,
        entry_point,
        set: data.set,
        binding: data.binding,
        offset: data.offset,
        select: false,
    };
    Ok(pipeline.rewrite(Stages::VERTEX, &Options { cut: Some(cut), ..Options::default() })?)
}
