//! What a pipeline becomes whose pairing of clipping and clamping the driver lacks.

use vkmend::Options;
use vkmend::clipper::Depth;
use vkmend::depth_clip::{self as pass, Method};
use vkmend::raster::{Carried, Fragments};
use vkmend_runtime::vk::{DynamicState, ShaderStageFlags as Stages};
use vkmend_runtime::{DrawRules, Editor, Failure, PipelineRules, State};

use super::DepthClip;
use super::draws::{BIASED, Depths, has_all_depths, with_all_depths};
use crate::inexact;
use crate::raster;
use crate::raster::clipper::{self, Cut};

impl PipelineRules for DepthClip {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let (clips, clamps) = raster::clips_and_clamps(pipeline.state());
        let draws = Depths {
            method: None,
            awaits_bias: false,
            saturates: false,
            follows_topology: false,
            leaves_bias_unclamped: false,
            clamps,
            viewports: 1,
            format: pipeline.formats().depth,
        };
        let driver_clamps = self.driver_clamps && !clips;
        let mut it = Edit { mend: self, pipeline, key, draws, driver_clamps };
        if !it.pipeline.state().discards() && it.pipeline.stage(Stages::VERTEX).is_some() {
            let tests = raster::tests_depth(it.pipeline);
            match (clips, clamps) {
                (false, _) if !self.driver_clamps => it.unclip(tests)?,
                (false, false) if tests && !it.has_all_depths() => it.remap()?,
                (true, true) if tests => it.clip_and_clamp()?,
                _ => {}
            }
        }
        let Edit { pipeline, draws, driver_clamps, .. } = it;
        if self.driver_refuses(pipeline.state()) {
            let state = pipeline.state_mut();
            (state.depth_clip, state.rasterization.depth_clamp_enable) = (None, driver_clamps);
        }
        Ok(draws.are_needed().then(|| Box::new(draws) as _))
    }

    fn driver_refuses(&self, state: &State) -> bool {
        let clamps = state.rasterization.depth_clamp_enable;
        state.depth_clip.is_some() || clamps && !self.driver_clamps
    }
}

/// One pipeline, and what has been decided of it.
struct Edit<'e, 'p> {
    mend: &'e DepthClip,
    pipeline: &'e mut Editor<'p>,
    key: &'e [u64],
    draws: Depths,
    /// The driver clamps its depths, and does not clip them.
    driver_clamps: bool,
}

/// What the depth clip pass is to do.
#[derive(Clone, Copy, Default)]
struct Rewrite {
    method: Option<Method>,
    unclip: bool,
    flattened: bool,
    /// A computed depth is only for `FragCoord` to show.
    only_shown: bool,
}

impl From<Method> for Rewrite {
    fn from(method: Method) -> Self {
        Self { method: Some(method), ..Self::default() }
    }
}

impl Edit<'_, '_> {
    fn last(&self) -> Stages {
        raster::vertex_stages(self.pipeline).pop().unwrap_or(Stages::VERTEX)
    }

    fn has_all_depths(&self) -> bool {
        let state = self.pipeline.state();
        !state.has_dynamic_viewports() && state.viewports.iter().all(has_all_depths)
    }

    /// Neither clipped nor clamped, where the driver clamps.
    fn remap(&mut self) -> Result<(), Failure> {
        // Without room for this the driver clamps to the range, outside which depths are undefined.
        if self.rewrite(Method::Remap.into())? {
            let viewports = &mut self.pipeline.state_mut().viewports;
            viewports.iter_mut().for_each(|it| *it = with_all_depths(*it));
        }
        Ok(())
    }

    /// Only a written or a biased depth can leave the range once the primitive is clipped.
    fn clip_and_clamp(&mut self) -> Result<(), Failure> {
        let (rasterizer, state) = (&self.mend.rasterizer, self.pipeline.state());
        if raster::replaces_depth(self.pipeline)? {
            return self.rewrite_or_warn(Method::Clamp.into());
        }
        let saturates = self.mend.saturation.holds_for(self.draws.format);
        if !raster::may_bias(state) || saturates && self.has_all_depths() {
            return Ok(());
        }
        (self.draws.saturates, self.draws.viewports) = (saturates, self.viewports()?);
        let is_early = rasterizer.needs_early_tests(self.pipeline)?;
        if is_early && !self.mend.driver_clamps {
            self.draws.leaves_bias_unclamped = true;
            return Ok(());
        }
        let draws_differ = state.is_dynamic(DynamicState::DEPTH_BIAS_ENABLE)
            || saturates && state.has_dynamic_viewports();
        // No pipeline may be bound during transform feedback.
        self.draws.awaits_bias = self.key.first().is_none_or(|key| key & BIASED == 0)
            && draws_differ
            && self.pipeline.can_have_variants()
            && !raster::ask(self.pipeline, self.last(), |it| Ok(it.captures()))?;
        if self.draws.awaits_bias {
            self.draws.follows_topology = clipper::would_follow_topology(self.pipeline);
        } else if self.mend.driver_clamps {
            self.driver_clamps = self.has_spare_distances()?
                && self.rewrite(Method::Planes.into())?
                || !is_early && self.rewrite(Method::Clip.into())?
                || self.cut(Cut { depth: Some(Depth::Clip), ..Cut::default() }, None)?;
            if !self.driver_clamps {
                let cause = if is_early { &inexact::EARLY_TESTS } else { &inexact::NO_ROOM };
                self.pipeline.warn_inexact(cause);
            }
        } else {
            rasterizer.shade_each_sample(self.pipeline);
            self.rewrite_or_warn(Method::Clamp.into())?;
        }
        Ok(())
    }

    /// Whether the last stage can write two more clip distances, which nothing else would see.
    fn has_spare_distances(&mut self) -> Result<bool, Failure> {
        use vkmend::clip_distance::{needed, uses};
        if !self.mend.has_distances {
            return Ok(false);
        }
        let (last, rasterizer) = (self.last(), &self.mend.rasterizer);
        let [own, read] =
            [last, Stages::FRAGMENT].map(|kind| raster::ask_if(self.pipeline, kind, needed, uses));
        let (own, limits) = (own?, rasterizer.limits());
        let clip = own.clip.written.count_ones() + 2;
        Ok(read?.clip.read == 0
            && own.captured_locations == 0
            && clip <= limits.max_clip_distances
            && clip + own.cull.written.count_ones() <= limits.max_combined_clip_and_cull_distances
            && rasterizer
                .find_locations(self.pipeline, (last, Some(Stages::FRAGMENT)), 1, Carried::Other)?
                .is_some())
    }

    /// Not clipped, where the driver can only clip. `tests` says that the depth test may be on.
    fn unclip(&mut self, tests: bool) -> Result<(), Failure> {
        let rasterizer = &self.mend.rasterizer;
        let reads = raster::ask(self.pipeline, Stages::FRAGMENT, |it| it.reads_depth())?;
        let replaces = raster::replaces_depth(self.pipeline)?;
        let is_early = tests && rasterizer.needs_early_tests(self.pipeline)?;
        let is_biased = tests && raster::may_bias(self.pipeline.state());
        let mut cut = Cut { depth: Some(Depth::Flatten), ..Cut::default() };

        // Where the rasterizer's depth is tested, it must be that of a pass which clips.
        if tests && (reads || !replaces) {
            let leaves_range = !self.draws.clamps && !self.has_all_depths();
            let writes = !is_early && (replaces || is_biased || leaves_range);
            let compute =
                Rewrite { flattened: true, only_shown: !writes, ..Method::Compute.into() };
            cut.spare_outputs = (reads || writes).into();
            if self.cut(cut, (reads || writes).then_some(compute))? {
                self.draws.leaves_bias_unclamped = is_early && is_biased;
                return Ok(());
            }
        }
        let method = match (tests, reads) {
            (false, false) => None,
            (true, false) if replaces => Some(Method::Clamp),
            _ => Some(Method::Compute),
        };
        if is_early || !self.rewrite(Rewrite { method, unclip: true, ..Rewrite::default() })? {
            let cause = if is_early { &inexact::EARLY_TESTS } else { &inexact::NO_ROOM };
            self.pipeline.warn_inexact(cause);
            if let Some(clipper) = rasterizer.vertex_clipper(self.pipeline, cut) {
                rasterizer.cut(self.pipeline, clipper)?;
            }
        } else if tests && !replaces {
            // A computed depth may differ in its last bits from that of a pass which clips.
            self.pipeline.warn_inexact(&inexact::NO_ROOM);
        }
        Ok(())
    }

    /// Cuts the primitives, after a rewrite that must see them whole. False if they cannot be cut.
    fn cut(&mut self, cut: Cut, first: Option<Rewrite>) -> Result<bool, Failure> {
        let rasterizer = &self.mend.rasterizer;
        let Some(clipper) = rasterizer.clipper(self.pipeline, cut, self.key)? else {
            return Ok(false);
        };
        self.draws.follows_topology = clipper.follows_topology;
        first.map(|it| self.rewrite_or_warn(it)).transpose()?;
        rasterizer.cut(self.pipeline, clipper)?;
        Ok(true)
    }

    fn rewrite_or_warn(&mut self, rewrite: Rewrite) -> Result<(), Failure> {
        if !self.rewrite(rewrite)? {
            self.pipeline.warn_inexact(&inexact::NO_ROOM);
        }
        Ok(())
    }

    /// How many viewports the shaders choose from.
    fn viewports(&self) -> Result<u32, Failure> {
        use vkmend::viewports::{needed, uses};
        let chooses = raster::ask_if(self.pipeline, self.last(), needed, uses)?.writes;
        Ok(raster::viewports(self.pipeline, chooses))
    }

    /// Runs the pass over both stages. False if they leave no room for its varyings.
    fn rewrite(&mut self, rewrite: Rewrite) -> Result<bool, Failure> {
        let Rewrite { method, unclip, flattened, only_shown } = rewrite;
        let (last, viewports, rasterizer) = (self.last(), self.viewports()?, &self.mend.rasterizer);
        let pipeline = &mut *self.pipeline;
        let readers = match method {
            Some(Method::Clamp | Method::Compute) => Some(Stages::FRAGMENT),
            Some(Method::Remap) => Some(last),
            _ => None,
        };
        let carries = matches!(method, Some(Method::Clip | Method::Compute));
        let in_fragments = carries || method == Some(Method::Clamp);
        let moves = unclip || carries || method == Some(Method::Remap);
        let copies = moves && raster::ask(pipeline, last, |it| Ok(it.captures_position()))?;
        let count = u32::from(carries) + u32::from(copies);
        let between = (last, Some(Stages::FRAGMENT));
        let location = match in_fragments || copies {
            true => rasterizer.find_locations(pipeline, between, count, Carried::Other)?,
            false => Some(0),
        };
        let Some(location) = location else { return Ok(false) };

        if in_fragments {
            raster::ensure_fragment_shader(pipeline);
        }
        let all = rasterizer.fragments(pipeline);
        let fragments = Fragments { depth_test: all.depth_test && !only_shown, ..all };
        let data =
            readers.map(|it| pipeline.draw_data(it, pass::data_bytes(viewports))).transpose()?;
        for kind in [last, Stages::FRAGMENT] {
            let depth_clip = raster::entry(pipeline, kind).map(|entry| pass::Options {
                entry,
                method,
                unclip,
                flattened,
                location: carries.then_some(location),
                capture: copies.then_some(location + u32::from(carries)),
                data,
                viewports: (viewports > 1).then_some(viewports),
                fragments: in_fragments.then_some(fragments),
            });
            rasterizer.rewrite(pipeline, kind, &Options { depth_clip, ..Options::default() })?;
        }
        (self.draws.method, self.draws.viewports) = (method, viewports);
        Ok(true)
    }
}
