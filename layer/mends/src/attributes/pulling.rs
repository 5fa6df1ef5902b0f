//! Variants whose vertex shader reads some bindings from their buffers itself.

use vkmend::Options;
use vkmend::module::capabilities;
use vkmend::vertex_pull::{self as pass, Attribute, Source};
use vkmend_runtime::draw::Job;
use vkmend_runtime::vk::{self, BufferUsageFlags as Usage, ShaderStageFlags as Stages};
use vkmend_runtime::{BufferRange, Editor, Failure, Recorder, Rules, Stage};

use super::{Bound, end, fixed_stride, layouts, of_binding};
use crate::{inexact, raster};

/// SPIR-V's capability of that name.
const TRANSFORM_FEEDBACK: u32 = 53;

/// Lets the vertex shaders of a device read its vertex buffers.
pub fn enable(rules: &mut Rules) {
    rules.storage_inputs |= Usage::VERTEX_BUFFER;
    rules.job_inputs |= Usage::VERTEX_BUFFER;
    rules.jobs_in_any_pass = true;
}

/// Whether a draw could not change to a variant, so that the application's own pipeline must pull
/// whatever one might need. No pipeline may be bound while transform feedback is active.
pub fn is_decided_now(pipeline: &Editor) -> bool {
    let captures =
        |stage: &Stage| capabilities(stage.words()).any(|it| it.word(1) == TRANSFORM_FEEDBACK);
    let mut stages = raster::STAGES.iter().filter_map(|it| pipeline.stage(it.0));
    !pipeline.can_have_variants() || stages.any(captures)
}

/// Takes these bindings, each of which has an attribute, out of the pipeline's vertex input and into
/// its shader. Their data comes next in the mend's share.
pub fn edit(pipeline: &mut Editor, bindings: &[u32]) -> Result<(), Failure> {
    let Some(entry) = raster::entry(pipeline, Stages::VERTEX).filter(|_| !bindings.is_empty())
    else {
        return Ok(());
    };
    let (first, state) = (pipeline.vertex_storage(bindings.len() as u32)?, pipeline.state());
    let mut attribute = Vec::new();
    for (binding, &number) in (first..).zip(bindings) {
        let described = state.vertex_bindings.iter().find(|it| it.binding == number);
        let divisor = described.and_then(|it| it.divisor);
        for it in of_binding(state, number) {
            let unknown = || Failure::Invalid(format!("{:?} is no vertex format", it.format));
            let layout = layouts::of(it.format).ok_or_else(unknown)?;
            attribute.push(Attribute { location: it.location, binding, divisor, layout });
        }
    }
    let data = pipeline.draw_data(Stages::VERTEX, attribute.len() as u32 * 16)?;
    let state = pipeline.state_mut();
    state.vertex_bindings.retain(|it| !bindings.contains(&it.binding));
    state.vertex_attributes.retain(|it| !bindings.contains(&it.binding));
    let constant = super::constants(pipeline);
    let vertex_pull = Some(pass::Options { entry, data, attribute, constant });
    Ok(pipeline.rewrite(Stages::VERTEX, &Options { vertex_pull, ..Options::default() })?)
}

/// Gives a draw the buffers of the bindings that [`edit`] took, and adds their per-draw data.
pub fn supply(
    recorder: &mut dyn Recorder,
    bindings: &[u32],
    data: &mut impl Extend<u32>,
) -> Result<(), Failure> {
    for &number in bindings {
        let state = recorder.state().pipeline;
        let described = state.vertex_bindings.iter().find(|it| it.binding == number);
        let bound = described.and_then(|it| Bound::new(recorder, number, fixed_stride(state, it)));
        let reached = bound.filter(|it| it.bytes > 0).map(|it| reach(recorder, it)).transpose()?;
        let source = |attribute: &vk::VertexInputAttributeDescription| {
            reached.map_or(Source::default(), |(_, bound)| Source {
                start: (bound.buffer.offset as u32).wrapping_add(attribute.offset),
                stride: bound.stride as u32,
                elements: bound.elements(end(attribute)),
            })
        };
        data.extend(
            of_binding(recorder.state().pipeline, number).flat_map(|it| source(it).words()),
        );
        let range = reached.map_or_else(|| recorder.store(&[0]), |it| Ok(it.0))?;
        if !recorder.add_vertex_storage(range) {
            recorder.warn_inexact(&inexact::VERTEX_STORAGE);
        }
    }
    Ok(())
}

/// The storage buffer for a binding, and what is bound as a part of that.
pub fn reach(
    recorder: &mut dyn Recorder,
    mut bound: Bound,
) -> Result<(BufferRange, Bound), Failure> {
    let mut range = recorder.storage_range(bound.buffer.buffer, bound.buffer.offset);
    bound.buffer.offset -= range.offset;
    bound.bytes = bound.bytes.min(range.size.saturating_sub(bound.buffer.offset));
    // A shader cannot load the last word of a buffer that ends within it. The draws of a pass share
    // one padded copy.
    let whole = range.size & !3;
    if bound.buffer.offset + bound.bytes > whole {
        match recorder.job(Job::copy_of(range, whole as u32 + 4))? {
            Some(copy) => range = copy,
            None => recorder.warn_inexact(&inexact::VERTEX_STORAGE),
        }
    }
    Ok((range, bound))
}
