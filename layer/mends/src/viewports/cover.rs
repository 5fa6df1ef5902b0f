//! One draw for all viewports, through one that covers them.

use vkmend::viewports::{self as pass, MOST};
use vkmend_runtime::draw::{Call, Change, Viewport};
use vkmend_runtime::{DrawRules, Failure, Recorder, State, vk};

use crate::raster;

/// Gives the driver a viewport and a scissor that cover all of the application's.
#[derive(Clone, Copy)]
pub struct Cover {
    /// The driver's largest viewport, which is no smaller than any framebuffer.
    most: [f32; 2],
}

/// Where a viewport starts along x and y, and its size there, which may be negative.
pub fn axes(it: &vk::Viewport) -> [[f32; 2]; 2] {
    [[it.x, it.width], [it.y, it.height]]
}

impl Cover {
    pub fn new(limits: &vk::PhysicalDeviceLimits) -> Self {
        Self { most: limits.max_viewport_dimensions.map(|most| most as f32) }
    }

    /// Covers those of a pipeline's viewports and scissors that are not dynamic.
    pub fn replace_fixed(self, state: &mut State) {
        if !state.has_dynamic_viewports() {
            state.viewports = vec![self.viewport(&state.viewports)];
        }
        if !state.has_dynamic_scissors() {
            state.scissors = vec![bounds(&state.scissors)];
        }
    }

    fn viewport(self, all: &[vk::Viewport]) -> vk::Viewport {
        let [[x, width], [y, height]] = [0, 1].map(|axis| {
            let edges = all.iter().map(|it| axes(it)[axis]).flat_map(|[at, size]| [at, at + size]);
            let mut start = edges.clone().reduce(f32::min).unwrap_or(0.0).floor();
            let mut end = edges.reduce(f32::max).unwrap_or(0.0).ceil();
            if end - start > self.most[axis] {
                (start, end) = (0.0, self.most[axis]);
            }
            [start, (end - start).max(1.0)]
        });
        vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 }
    }
}

/// A scissor's left, top, right and bottom.
pub fn edges(&vk::Rect2D { offset, extent }: &vk::Rect2D) -> [i32; 4] {
    let [right, bottom] = [(offset.x, extent.width), (offset.y, extent.height)]
        .map(|(start, size)| start.saturating_add_unsigned(size));
    [offset.x, offset.y, right, bottom]
}

fn bounds(scissors: &[vk::Rect2D]) -> vk::Rect2D {
    let both =
        |a: [i32; 4], b: [i32; 4]| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])];
    let [x, y, right, bottom] = scissors.iter().map(edges).reduce(both).unwrap_or_default();
    let extent = vk::Extent2D { width: right.abs_diff(x), height: bottom.abs_diff(y) };
    vk::Rect2D { offset: vk::Offset2D { x, y }, extent }
}

/// `viewport` as a part of `cover`.
fn within(cover: &vk::Viewport, viewport: &vk::Viewport, scissor: &vk::Rect2D) -> pass::Viewport {
    let [[x_scale, x], [y_scale, y]] = [0, 1].map(|axis| {
        let ([start, size], [whole_start, whole]) = (axes(viewport)[axis], axes(cover)[axis]);
        [size / whole, (2.0 * (start - whole_start) + size - whole) / whole]
    });
    pass::Viewport {
        scale: [x_scale, y_scale, viewport.max_depth - viewport.min_depth],
        offset: [x, y, viewport.min_depth],
        depths: raster::depths(viewport),
        scissor: edges(scissor).map(|edge| edge as f32),
    }
}

impl DrawRules for Cover {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let state = recorder.state();
        let (cover, scissor) = (self.viewport(state.viewports()), bounds(state.scissors()));
        let each = state.viewports().iter().zip(state.scissors());
        let each = each.map(|(own, scissor)| within(&cover, own, scissor));
        let each = each.chain(std::iter::repeat(pass::Viewport::UNSET)).take(MOST as usize);
        let data: Vec<_> = each.flat_map(pass::Viewport::words).collect();
        let changes = [
            state.pipeline.has_dynamic_viewports().then_some(Change::Viewport(0, Viewport(cover))),
            state.pipeline.has_dynamic_scissors().then_some(Change::FirstScissor(scissor)),
        ];
        changes.into_iter().flatten().for_each(|change| recorder.change(change));
        recorder.set_data(&data);
        recorder.draw(call)
    }
}
