//! `multiViewport`.

use std::sync::Arc;

use vkmend::Options;
use vkmend::viewports::{self as pass, LOCATIONS, MOST};
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Settings};
use vkmend_runtime::draw::{Call, Change, Viewport};
use vkmend_runtime::vk::{self, DynamicState, ShaderStageFlags as Stages};
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Recorder, Request, Rules,
    Services, State,
};

use crate::raster::{self, Rasterizer};

const VIEWPORTS: Setting = Setting::switch("viewports");
const FEATURE: &str = "multiViewport";

/// Each has state of its own for every viewport.
const PER_VIEWPORT: [&str; 8] = [
    "VK_NV_clip_space_w_scaling",
    "VK_NV_inherited_viewport_scissor",
    "VK_NV_scissor_exclusive",
    "VK_NV_shading_rate_image",
    "VK_NV_viewport_array2",
    "VK_NV_viewport_swizzle",
    "VK_NVX_multiview_per_view_attributes",
    "VK_QCOM_multiview_per_view_viewports",
];

pub const MEND: Mend = Mend { name: "viewports", settings: &[VIEWPORTS], totals: &[], plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lack = (!driver.has_feature(FEATURE)).then(|| FEATURE.to_owned());
    let offer = Viewports(Rasterizer::new(driver));
    let is_on = settings.is_on(&VIEWPORTS, lack.is_some());
    Plan { offer: is_on.then(|| Box::new(offer) as _), lack, ..Plan::default() }
}

#[derive(Clone, Copy)]
struct Viewports(Rasterizer);

impl Offer for Viewports {
    fn how(&self) -> String {
        format!("shaders draw {MOST} viewports through the driver's one")
    }

    fn services(&self) -> Services {
        Services::FIRST_VIEWPORT | Services::DESCRIPTORS
    }

    fn show(&self, shown: &mut Driver) {
        shown.features.insert(FEATURE);
        shown.limits.max_viewports = MOST;
        raster::hide_other_stages(shown);
        raster::hide_other_depths(shown);
        PER_VIEWPORT.into_iter().for_each(|name| shown.hide_extension(name));
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        let is_used = request.features.remove(FEATURE);
        if is_used {
            self.0.enable(request);
            rules.pipelines.push(Arc::new(*self));
        }
        is_used
    }
}

impl PipelineRules for Viewports {
    fn edit(
        &self,
        pipeline: &mut Editor,
        _: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let Some(&last) = raster::vertex_stages(pipeline).last() else { return Ok(None) };
        let [vertex, fragment] = [last, Stages::FRAGMENT]
            .map(|kind| raster::ask_if(pipeline, kind, pass::needed, pass::uses));
        let (vertex, fragment, state) = (vertex?, fragment?, pipeline.state());
        let has_several = state.viewport.viewport_count > 1
            || state.is_dynamic(DynamicState::VIEWPORT_WITH_COUNT);
        let chooses = vertex.writes && has_several && raster::rasterizes(state);

        let mut options = pass::Options::default();
        let mut draws = None;
        if chooses {
            options = self.options(pipeline, last)?;
            let it = self.0.limits().max_viewport_dimensions;
            let cover = Cover { most: it.map(|most| most as f32) };
            let state = pipeline.state_mut();
            if !state.has_dynamic_viewports() {
                state.viewports = vec![cover.viewport(&state.viewports)];
            }
            if !state.has_dynamic_scissors() {
                state.scissors = vec![bounds(&state.scissors)];
            }
            draws = Some(Box::new(cover) as _);
        } else if vertex.captures {
            options.capture =
                Some(self.0.free_locations(pipeline, (last, Some(Stages::FRAGMENT)), 1)?);
        }
        if self.driver_refuses(pipeline.state()) {
            let counts = &mut pipeline.state_mut().viewport;
            counts.viewport_count = counts.viewport_count.min(1);
            counts.scissor_count = counts.scissor_count.min(1);
        }
        // Any other stage only loses its index, as its stand-in has.
        for (kind, is_needed) in [(last, vertex.captures), (Stages::FRAGMENT, fragment.reads)] {
            if chooses || is_needed {
                let own = pass::Options { entry: raster::entry(pipeline, kind), ..options.clone() };
                self.0.rewrite(
                    pipeline,
                    kind,
                    &Options { viewports: Some(own), ..Options::default() },
                )?;
            }
        }
        Ok(draws)
    }

    fn stand_in(&self, words: &[u32], passes: &mut Options) {
        passes.viewports = pass::needed(words).then(pass::Options::default);
    }

    fn driver_refuses(&self, state: &State) -> bool {
        state.viewport.viewport_count.max(state.viewport.scissor_count) > 1
    }
}

impl Viewports {
    /// The options of both stages, where the `last` before rasterization chooses the viewport.
    fn options(&self, pipeline: &mut Editor, last: Stages) -> Result<pass::Options, Failure> {
        let fragments = self.0.fragments(pipeline)?;
        let replaces = raster::ask(pipeline, Stages::FRAGMENT, |it| it.replaces_depth())?;
        let (clip_depth, clamps) = raster::clips_and_clamps(pipeline.state());
        let may_leave = !clip_depth || replaces || raster::may_bias(pipeline.state());
        let clamp_depth = clamps && may_leave && fragments.depth_test;
        if clamp_depth && fragments.samples > 1 && !replaces {
            // Each sample has a depth of its own, and one invocation can write only one.
            let state = &mut pipeline.state_mut().multisample;
            *state = state.sample_shading_enable(true).min_sample_shading(1.0);
        }
        let copies = raster::ask(pipeline, last, |it| {
            Ok(u32::from(it.captures_position()) + u32::from(pass::uses(it)?.captures))
        })?;
        let between = (last, Some(Stages::FRAGMENT));
        let location = self.0.free_locations(pipeline, between, LOCATIONS + copies)?;
        Ok(pass::Options {
            entry: None,
            data: Some(pipeline.draw_data(last | Stages::FRAGMENT, pass::Viewport::DATA_BYTES)?),
            location: Some(location),
            capture: Some(location + LOCATIONS),
            clip_depth,
            clamp_depth,
            fragments: Some(fragments),
        })
    }
}

/// Gives the driver a viewport and a scissor that cover all of the application's.
#[derive(Clone, Copy)]
struct Cover {
    /// The driver's largest viewport, which is no smaller than any framebuffer.
    most: [f32; 2],
}

/// Where a viewport starts along x and y, and its size there, which may be negative.
fn axes(it: &vk::Viewport) -> [[f32; 2]; 2] {
    [[it.x, it.width], [it.y, it.height]]
}

impl Cover {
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
fn edges(&vk::Rect2D { offset, extent }: &vk::Rect2D) -> [i32; 4] {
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
        let each = each.clone().chain(each.take(1).cycle()).take(MOST as usize);
        let data: Vec<_> =
            each.flat_map(|(own, scissor)| within(&cover, own, scissor).words()).collect();
        let changes = [
            state.pipeline.has_dynamic_viewports().then_some(Change::Viewport(0, Viewport(cover))),
            state.pipeline.has_dynamic_scissors().then_some(Change::FirstScissor(scissor)),
        ];
        changes.into_iter().flatten().for_each(|change| recorder.change(change));
        recorder.set_data(&data);
        recorder.draw(call)
    }
}
