//! `shaderClipDistance` and `shaderCullDistance`.

use std::sync::Arc;

use vkmend::Options;
use vkmend::clip_distance::{self as pass, Distances, Link, MOST, Uses};
use vkmend::raster::Carried;
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Feature, Settings};
use vkmend_runtime::draw::{Call, MappedUniform};
use vkmend_runtime::vk::{self, ShaderStageFlags as Stages};
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Recorder, Request, Rules,
    Services,
};

use crate::attributes::pulling;
use crate::inexact;
use crate::raster::clipper::{self, Cut, FollowTopology};
use crate::raster::{self, Rasterizer};

const CLIP_DISTANCE: Setting =
    Setting::one_of("clip_distance", &["auto", "true", "false", "ignore"], "auto");
const FEATURES: [Feature; 2] = [Feature::shaderClipDistance, Feature::shaderCullDistance];

/// The key of the variant for draws in which one of DXVK's planes may be on.
const WITH_PLANES: u64 = 1;

pub const MEND: Mend =
    Mend { name: "clip-distance", settings: &[CLIP_DISTANCE], totals: &[], plan };

/// Whether the driver's own distances are in use, so that a shader may keep them.
pub fn are_the_drivers(settings: &Settings, driver: &Driver) -> bool {
    let Plan { lack, offer, .. } = plan(settings, driver);
    lack.is_none() && offer.is_none()
}

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacking: Vec<_> =
        FEATURES.into_iter().filter(|it| !driver.has(it)).map(Feature::name).collect();
    let lack = (!lacking.is_empty()).then(|| lacking.join(" and "));
    let ignores = settings.is(&CLIP_DISTANCE, "ignore");
    let is_on =
        ignores || settings.is_on(&CLIP_DISTANCE, lack.is_some()) && raster::can_serve(driver);
    let has_dynamic_topology =
        driver.api_version >= vk::API_VERSION_1_3 || driver.has(Feature::extendedDynamicState);
    let (is_for_dxvk, rasterizer) = (driver.engine == "DXVK", Rasterizer::new(driver));
    let offer = ClipDistance { ignores, has_dynamic_topology, is_for_dxvk, rasterizer };
    Plan { offer: is_on.then(|| Box::new(offer) as _), lack, ..Plan::default() }
}

#[derive(Clone, Copy)]
struct ClipDistance {
    ignores: bool,
    /// The clipper's geometry shader then depends on each draw.
    has_dynamic_topology: bool,
    /// That client writes Direct3D 9's planes before it records their draws, and then leaves them.
    is_for_dxvk: bool,
    rasterizer: Rasterizer,
}

impl Offer for ClipDistance {
    fn how(&self) -> String {
        match self.ignores {
            true => "distances are dropped, so nothing is clipped or culled".into(),
            false => format!("fragment shaders apply up to {MOST} distances"),
        }
    }

    fn services(&self) -> Services {
        match (self.ignores, self.has_dynamic_topology) {
            (true, _) => Services::SHADERS,
            _ if self.is_for_dxvk => Services::MAPPINGS,
            (false, false) => Services::PIPELINES,
            (false, true) => Services::DRAWS,
        }
    }

    fn show(&self, shown: &mut Driver) {
        shown.features.extend(FEATURES);
        let limits = &mut shown.limits;
        (limits.max_clip_distances, limits.max_cull_distances) = (MOST, MOST);
        limits.max_combined_clip_and_cull_distances = MOST;
        if !self.ignores {
            raster::hide_other_stages(shown);
            raster::hide_other_primitives(shown);
        }
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        if FEATURES.map(|feature| request.features.remove(&feature)) == [false; 2] {
            return false;
        }
        if self.ignores {
            rules.module_passes.clip_distance = Some(pass::Options::default());
        } else {
            self.rasterizer.enable(request);
            rules.pipelines.push(Arc::new(*self));
        }
        true
    }
}

impl PipelineRules for ClipDistance {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let mut stages = survey(pipeline)?;
        let mut draws = None;
        if let Some(planes) = self.planes(pipeline, &stages)?.filter(|_| key.is_empty()) {
            (stages[0].1.clip.negative, draws) = (0, Some(Box::new(FollowPlanes(planes)) as _));
        }
        if let Some(clipper) = self.clipper(pipeline, &stages, key)? {
            draws = clipper.follows_topology.then(|| Box::new(FollowTopology) as _);
            let last = clipper.stage;
            self.rasterizer.cut(pipeline, clipper)?;
            stages = survey(pipeline)?;
            for (_, uses) in stages.iter_mut().filter(|it| it.0 == last) {
                (uses.clip.negative, uses.cull.negative) = (0, 0);
            }
        }
        self.carry(pipeline, &stages)?;
        Ok(draws)
    }

    fn placeholder_passes(&self, words: &[u32], passes: &mut Options) {
        passes.clip_distance = pass::needed(words).then(pass::Options::default);
    }
}

/// The draw rules of a pipeline whose first variant takes every plane to be off.
struct FollowPlanes(MappedUniform);

impl DrawRules for FollowPlanes {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        if !recorder.holds_zeros(&self.0) {
            recorder.use_variant(&[WITH_PLANES])?;
        }
        recorder.draw(call)
    }
}

/// The stages that run, in their order, and what each does with distances.
fn survey(pipeline: &Editor) -> Result<Vec<(Stages, Uses)>, Failure> {
    let mut kinds = raster::vertex_stages(pipeline);
    kinds.extend((!pipeline.state().discards()).then_some(Stages::FRAGMENT));
    let uses = |kind| Ok((kind, raster::ask_if(pipeline, kind, pass::needed, pass::uses)?));
    kinds.into_iter().map(uses).collect()
}

impl ClipDistance {
    /// Direct3D 9's planes, if they are all that clips, and each draw can tell whether any is on.
    fn planes(
        &self,
        pipeline: &Editor,
        stages: &[(Stages, Uses)],
    ) -> Result<Option<MappedUniform>, Failure> {
        let [(Stages::VERTEX, Uses { clip, cull, .. }), (Stages::FRAGMENT, _)] = *stages else {
            return Ok(None);
        };
        let only_clips = clip.negative != 0 && cull.negative == 0;
        // Early tests would take the clipper, which has keys of its own.
        if !(self.is_for_dxvk && only_clips)
            || pulling::is_decided_now(pipeline)
            || self.rasterizer.needs_early_tests(pipeline)?
        {
            return Ok(None);
        }
        let found = raster::ask(pipeline, Stages::VERTEX, pass::planes)?;
        Ok(found.and_then(|it| pipeline.mapped_uniform(it.binding, it.bytes)))
    }

    /// What cuts the primitives, if the fragment shader cannot apply the distances.
    fn clipper(
        &self,
        pipeline: &mut Editor,
        stages: &[(Stages, Uses)],
        key: &[u64],
    ) -> Result<Option<clipper::Clipper>, Failure> {
        let [.., (last, from), (Stages::FRAGMENT, to)] = *stages else { return Ok(None) };
        if from.clip.negative | from.cull.negative == 0 {
            return Ok(None);
        }
        let is_early = self.rasterizer.needs_early_tests(pipeline)?;
        if !is_early {
            // The way to a new geometry shader would need the locations that are missing.
            let can_help = last == Stages::GEOMETRY || clipper::corners(pipeline)? == 1;
            let count = link(&from, Stages::FRAGMENT, &to).locations() + from.captured_locations;
            let between = (last, Some(Stages::FRAGMENT));
            if !can_help
                || self
                    .rasterizer
                    .find_locations(pipeline, between, count, Carried::Distances)?
                    .is_some()
            {
                return Ok(None);
            }
        }
        let all = Link { clip: from.clip.written, cull: from.cull.written, ..Link::default() };
        let cut = Cut {
            distances: Some(from.clip.negative),
            spare_inputs: all.locations(),
            ..Cut::default()
        };
        let clipper = self.rasterizer.clipper(pipeline, cut, key)?;
        if clipper.is_none() && is_early {
            pipeline.warn_inexact(&inexact::EARLY_TESTS);
        }
        Ok(clipper)
    }

    /// Has the distances travel from stage to stage, and the fragment shader apply them.
    fn carry(&self, pipeline: &mut Editor, stages: &[(Stages, Uses)]) -> Result<(), Failure> {
        let mut input = None;
        for (index, &(kind, own)) in stages.iter().enumerate() {
            let next = stages.get(index + 1);
            let mut options = pass::Options { input: input.take(), ..Default::default() };
            let mut output = next.map_or(Link::default(), |(next, uses)| link(&own, *next, uses));
            let count = output.locations() + own.captured_locations;
            if count != 0 {
                let between = (kind, next.map(|it| it.0));
                let found =
                    self.rasterizer.find_locations(pipeline, between, count, Carried::Distances)?;
                if let Some(location) = found {
                    output.location = location;
                    options.capture = Some(location + output.locations());
                    options.output = (output.locations() != 0).then_some(output);
                } else {
                    pipeline.warn_inexact(&inexact::NO_ROOM);
                    if own.captured_locations != 0 {
                        // The pass would need the copies' locations, so the stage only loses its distances.
                        continue;
                    }
                }
                // What a control shader only reads back goes no further.
                let goes_on = |(kind, it): &(Stages, Uses)| {
                    *kind == Stages::FRAGMENT || it.clip.read | it.cull.read != 0
                };
                input = options.output.filter(|_| next.is_some_and(goes_on));
            }
            if kind == Stages::FRAGMENT && options.input.is_some() {
                let (_, Uses { clip, cull, .. }) = stages[index - 1];
                if clip.negative | cull.negative != 0 {
                    raster::ensure_fragment_shader(pipeline);
                    options.fragments = Some(self.rasterizer.fragments(pipeline));
                }
            }
            // Any other stage only loses its distances, as its placeholder module has.
            if options.input.is_some() || count != 0 {
                options.entry = raster::entry(pipeline, kind);
                let passes = Options { clip_distance: Some(options), ..Default::default() };
                self.rasterizer.rewrite(pipeline, kind, &passes)?;
            }
        }
        Ok(())
    }
}

/// What must travel from one stage to the `next`.
fn link(from: &Uses, next: Stages, to: &Uses) -> Link {
    let read = |from: Distances, to: Distances| from.written & to.read | from.read_back;
    let rasterized = |from: Distances| if next == Stages::FRAGMENT { from.negative } else { 0 };
    // Only a tessellation control shader reads what other invocations wrote.
    let [clip, cull] = [from.clip, from.cull].map(|it| match next {
        Stages::TESSELLATION_EVALUATION => it,
        _ => Distances { read_back: 0, ..it },
    });
    Link {
        location: 0,
        clip: read(clip, to.clip) | rasterized(clip),
        cull: read(cull, to.cull),
        culling: rasterized(cull),
    }
}
