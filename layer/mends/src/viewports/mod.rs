//! `multiViewport`.

mod cover;
mod turns;

use std::sync::Arc;

use vkmend::Options;
use vkmend::raster::Carried;
use vkmend::viewports::{self as pass, LOCATIONS, MOST};
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Extension, Feature, Property, Settings};
use vkmend_runtime::vk::{self, DynamicState, ShaderStageFlags as Stages};
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Request, Rules, Services, State,
};

use self::cover::Cover;
use self::turns::Turns;
use crate::inexact;
use crate::raster::{self, Rasterizer};

const VIEWPORTS: Setting = Setting::switch("viewports");
const FEATURE: Feature = Feature::multiViewport;

/// Each has state of its own for every viewport.
const PER_VIEWPORT: [Extension; 8] = [
    Extension::VK_NV_clip_space_w_scaling,
    Extension::VK_NV_inherited_viewport_scissor,
    Extension::VK_NV_scissor_exclusive,
    Extension::VK_NV_shading_rate_image,
    Extension::VK_NV_viewport_array2,
    Extension::VK_NV_viewport_swizzle,
    Extension::VK_NVX_multiview_per_view_attributes,
    Extension::VK_QCOM_multiview_per_view_viewports,
];

pub const MEND: Mend = Mend { name: "viewports", settings: &[VIEWPORTS], totals: &[], plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lack = (!driver.has(FEATURE)).then(|| FEATURE.into());
    let user_planes = vk::PointClippingBehavior::USER_CLIP_PLANES_ONLY.as_raw() as u64;
    let keeps_points = driver.property(Property::pointClippingBehavior) == user_planes;
    let offer = Viewports { rasterizer: Rasterizer::new(driver), keeps_points };
    let is_on = settings.is_on(&VIEWPORTS, lack.is_some()) && raster::can_serve(driver);
    Plan { offer: is_on.then(|| Box::new(offer) as _), lack, ..Plan::default() }
}

#[derive(Clone, Copy)]
struct Viewports {
    rasterizer: Rasterizer,
    /// The driver draws a point whose centre is outside the view volume.
    keeps_points: bool,
}

impl Offer for Viewports {
    fn how(&self) -> String {
        format!("shaders draw {MOST} viewports through the driver's one")
    }

    fn services(&self) -> Services {
        Services::DESCRIPTORS
    }

    fn show(&self, shown: &mut Driver) {
        shown.features.insert(FEATURE);
        shown.limits.max_viewports = MOST;
        raster::hide_other_stages(shown);
        raster::hide_other_depths(shown);
        raster::hide_other_primitives(shown);
        PER_VIEWPORT.into_iter().for_each(|name| shown.hide_extension(name));
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        let is_used = request.features.remove(&FEATURE);
        if is_used {
            self.rasterizer.enable(request);
            rules.pipelines.push(Arc::new(*self));
        }
        is_used
    }
}

impl PipelineRules for Viewports {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let Some(&last) = raster::vertex_stages(pipeline).last() else { return Ok(None) };
        let [vertex, fragment] = [last, Stages::FRAGMENT]
            .map(|kind| raster::ask_if(pipeline, kind, pass::needed, pass::uses));
        let (vertex, fragment, state) = (vertex?, fragment?, pipeline.state());
        let has_several = state.viewport.viewport_count > 1
            || state.is_dynamic(DynamicState::VIEWPORT_WITH_COUNT);
        let chooses = vertex.writes && !state.discards();
        let captures_position =
            chooses && raster::ask(pipeline, last, |it| Ok(it.captures_position()))?;
        let copies = u32::from(vertex.captures) + u32::from(captures_position);

        let (mut options, mut draws) = (None, None);
        if chooses && has_several {
            (options, draws) = self.serve_several(pipeline, (last, copies), key)?;
        }
        let options = match options {
            Some(options) => Some(options),
            None => {
                let only = chooses.then(|| key.first().map_or(0, |&it| it as u32));
                let capture = match copies {
                    0 => None,
                    _ => self.find_locations(pipeline, last, copies)?,
                };
                let has_room = copies == 0 || capture.is_some();
                has_room.then(|| pass::Options { only, capture, ..Default::default() })
            }
        };
        if self.driver_refuses(pipeline.state()) {
            let counts = &mut pipeline.state_mut().viewport;
            counts.viewport_count = counts.viewport_count.min(1);
            counts.scissor_count = counts.scissor_count.min(1);
        }
        let Some(options) = options else {
            pipeline.warn_inexact(&inexact::NO_ROOM);
            return Ok(draws);
        };
        // Any other stage only loses its index, as its placeholder module has.
        for (kind, is_needed) in [
            (last, chooses || vertex.captures),
            (Stages::FRAGMENT, options.data.is_some() || fragment.reads),
        ] {
            if is_needed {
                let own = pass::Options { entry: raster::entry(pipeline, kind), ..options.clone() };
                let passes = Options { viewports: Some(own), ..Options::default() };
                self.rasterizer.rewrite(pipeline, kind, &passes)?;
            }
        }
        Ok(draws)
    }

    fn placeholder_passes(&self, words: &[u32], passes: &mut Options) {
        passes.viewports = pass::needed(words).then(pass::Options::default);
    }

    fn driver_refuses(&self, state: &State) -> bool {
        state.viewport.viewport_count.max(state.viewport.scissor_count) > 1
    }
}

/// The options of both stages if they draw through one viewport that covers all, and the draw rules.
type Served = (Option<pass::Options>, Option<Box<dyn DrawRules>>);

impl Viewports {
    fn find_locations(
        &self,
        pipeline: &mut Editor,
        last: Stages,
        count: u32,
    ) -> Result<Option<u32>, Failure> {
        let between = (last, Some(Stages::FRAGMENT));
        self.rasterizer.find_locations(pipeline, between, count, Carried::ViewportIndex)
    }

    /// The `last` stage before rasterization chooses among several viewports. Transform feedback
    /// needs so many `copies` of its built-ins.
    fn serve_several(
        &self,
        pipeline: &mut Editor,
        (last, copies): (Stages, u32),
        key: &[u64],
    ) -> Result<Served, Failure> {
        let is_early = self.rasterizer.needs_early_tests(pipeline)?;
        let location = self.find_locations(pipeline, last, LOCATIONS + copies)?;
        if is_early || location.is_none() {
            let cause = if location.is_some() { &inexact::EARLY_TESTS } else { &inexact::NO_ROOM };
            if turns::can_repeat(pipeline, last)? {
                turns::take_turn(pipeline.state_mut(), key);
                return Ok((None, Some(Box::new(Turns { if_overlapping: cause }))));
            }
            pipeline.warn_inexact(cause);
        }
        let Some(location) = location else { return Ok((None, None)) };

        raster::ensure_fragment_shader(pipeline);
        let (fragments, replaces) =
            (self.rasterizer.fragments(pipeline), raster::replaces_depth(pipeline)?);
        let (clip_depth, clamps) = raster::clips_and_clamps(pipeline.state());
        let may_leave = !clip_depth || replaces || raster::may_bias(pipeline.state());
        let clamp_depth = clamps && may_leave && fragments.depth_test && !is_early;
        if clamp_depth && !replaces {
            self.rasterizer.shade_each_sample(pipeline);
        }
        let options = pass::Options {
            data: Some(pipeline.draw_data(last | Stages::FRAGMENT, pass::Viewport::DATA_BYTES)?),
            open_sides: self.keeps_points && raster::clipper::corners(pipeline)? == 1,
            location: Some(location),
            capture: Some(location + LOCATIONS),
            clip_depth,
            clamp_depth,
            fragments: Some(fragments),
            ..Default::default()
        };
        let cover = Cover::new(self.rasterizer.limits());
        cover.replace_fixed(pipeline.state_mut());
        Ok((Some(options), Some(Box::new(cover))))
    }
}
