//! One draw for each viewport, by a variant that drops the primitives of the others. It needs no
//! varying, and leaves the fragment shader's tests where they are.

use vkmend_runtime::draw::{Call, Change, Viewport};
use vkmend_runtime::vk::{self, ShaderStageFlags as Stages};
use vkmend_runtime::{DrawRules, Editor, Failure, Inexact, Recorder, State};

use super::cover::{axes, edges};
use crate::raster;

/// Whether the stages before rasterization leave no trace when they run again.
pub fn can_repeat(pipeline: &mut Editor, last: Stages) -> Result<bool, Failure> {
    for kind in raster::vertex_stages(pipeline) {
        if raster::ask(pipeline, kind, |it| it.stores())? {
            return Ok(false);
        }
    }
    Ok(pipeline.can_have_variants() && raster::clipper::stop_capturing(pipeline, last)?)
}

/// Puts first the fixed viewport and scissor that a variant's key numbers.
pub fn take_turn(state: &mut State, key: &[u64]) {
    let index = key.first().map_or(0, |&it| it as usize);
    state.viewports.drain(..index.min(state.viewports.len().saturating_sub(1)));
    state.scissors.drain(..index.min(state.scissors.len().saturating_sub(1)));
}

pub struct Turns {
    /// Where two viewports overlap, their primitives do not come in the application's order.
    pub if_overlapping: &'static Inexact,
}

/// Where a viewport and its scissor both start and end, along x and along y.
type Area = [[f32; 2]; 2];

fn area(viewport: &vk::Viewport, scissor: &vk::Rect2D) -> Area {
    [0, 1].map(|axis| {
        let ([at, size], edges) = (axes(viewport)[axis], edges(scissor));
        [at.min(at + size).max(edges[axis] as f32), at.max(at + size).min(edges[axis + 2] as f32)]
    })
}

fn overlap(a: &Area, b: &Area) -> bool {
    a.iter().zip(b).all(|(a, b)| a[0].max(b[0]) < a[1].min(b[1]))
}

impl DrawRules for Turns {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let state = recorder.state();
        let all: Vec<_> =
            state.viewports().iter().copied().zip(state.scissors().iter().copied()).collect();
        let (viewports, scissors) =
            (state.pipeline.has_dynamic_viewports(), state.pipeline.has_dynamic_scissors());
        let areas: Vec<_> = all.iter().map(|(viewport, scissor)| area(viewport, scissor)).collect();
        if (1..areas.len()).any(|at| areas[..at].iter().any(|it| overlap(it, &areas[at]))) {
            recorder.warn_inexact(self.if_overlapping);
        }
        for (index, (viewport, scissor)) in (0..).zip(all) {
            if index != 0 {
                recorder.use_variant(&[index])?;
                let changes = [
                    viewports.then_some(Change::Viewport(0, Viewport(viewport))),
                    scissors.then_some(Change::FirstScissor(scissor)),
                ];
                changes.into_iter().flatten().for_each(|change| recorder.change(change));
            }
            recorder.draw(call)?;
        }
        Ok(())
    }
}
