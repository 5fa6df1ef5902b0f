//! `shaderClipDistance` and `shaderCullDistance`.

use std::sync::Arc;

use vkmend::Options;
use vkmend::clip_distance::{self as pass, Distances, Link, MOST, Uses};
use vkmend_policy::settings::Setting;
use vkmend_policy::{Driver, Settings};
use vkmend_runtime::vk::ShaderStageFlags as Stages;
use vkmend_runtime::{
    DrawRules, Editor, Failure, Mend, Offer, PipelineRules, Plan, Request, Rules, Services,
};

use crate::raster::{self, Rasterizer};

const CLIP_DISTANCE: Setting =
    Setting::one_of("clip_distance", &["auto", "true", "false", "ignore"], "auto");
const FEATURES: [&str; 2] = ["shaderClipDistance", "shaderCullDistance"];

pub const MEND: Mend =
    Mend { name: "clip-distance", settings: &[CLIP_DISTANCE], totals: &[], plan };

fn plan(settings: &Settings, driver: &Driver) -> Plan {
    let lacking: Vec<_> = FEATURES.into_iter().filter(|it| !driver.has_feature(it)).collect();
    let lack = (!lacking.is_empty()).then(|| lacking.join(" and "));
    let ignores = settings.is(&CLIP_DISTANCE, "ignore");
    let is_on = ignores || settings.is_on(&CLIP_DISTANCE, lack.is_some());
    let offer = ClipDistance { ignores, rasterizer: Rasterizer::new(driver) };
    Plan { offer: is_on.then(|| Box::new(offer) as _), lack, ..Plan::default() }
}

#[derive(Clone, Copy)]
struct ClipDistance {
    ignores: bool,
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
        if self.ignores { Services::SHADERS } else { Services::PIPELINES }
    }

    fn show(&self, shown: &mut Driver) {
        shown.features.extend(FEATURES);
        let limits = &mut shown.limits;
        (limits.max_clip_distances, limits.max_cull_distances) = (MOST, MOST);
        limits.max_combined_clip_and_cull_distances = MOST;
        if !self.ignores {
            raster::hide_other_stages(shown);
        }
    }

    fn enable(&self, request: &mut Request, rules: &mut Rules) -> bool {
        if FEATURES.map(|feature| request.features.remove(feature)) == [false; 2] {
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
        _: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let mut kinds = raster::vertex_stages(pipeline);
        kinds.extend(raster::rasterizes(pipeline.state()).then_some(Stages::FRAGMENT));
        let uses =
            kinds.iter().map(|&kind| raster::ask_if(pipeline, kind, pass::needed, pass::uses));
        let uses = uses.collect::<Result<Vec<_>, _>>()?;

        let mut input = None;
        for (index, (&kind, own)) in kinds.iter().zip(&uses).enumerate() {
            let next = kinds.get(index + 1).copied();
            let mut options = pass::Options { input: input.take(), ..Default::default() };
            let mut output = next.map_or(Link::default(), |next| link(own, next, &uses[index + 1]));
            let count = output.locations() + own.captured_locations;
            if count != 0 {
                output.location = self.rasterizer.free_locations(pipeline, (kind, next), count)?;
                options.capture = Some(output.location + output.locations());
                options.output = (output.locations() != 0).then_some(output);
                // What a control shader only reads back goes no further.
                let is_read = |it: &Uses| it.clip.read | it.cull.read != 0;
                let goes_on =
                    next == Some(Stages::FRAGMENT) || uses.get(index + 1).is_some_and(is_read);
                input = options.output.filter(|_| goes_on);
            }
            if kind == Stages::FRAGMENT && options.input.is_some() {
                let Uses { clip, cull, .. } = uses[index - 1];
                let drops = clip.negative | cull.negative != 0;
                options.fragments =
                    drops.then(|| self.rasterizer.fragments(pipeline)).transpose()?;
            }
            // Any other stage only loses its distances, as its stand-in has.
            if options.input.is_some() || count != 0 {
                options.entry = raster::entry(pipeline, kind);
                self.rasterizer.rewrite(
                    pipeline,
                    kind,
                    &Options { clip_distance: Some(options), ..Default::default() },
                )?;
            }
        }
        Ok(None)
    }

    fn stand_in(&self, words: &[u32], passes: &mut Options) {
        passes.clip_distance = pass::needed(words).then(pass::Options::default);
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
