//! Room for the layer's varyings: locations between two stages, and a geometry shader's output.

use vkmend::module::Locations;
use vkmend::raster::Carried;
use vkmend::{Options, clipper, pack};
use vkmend_runtime::vk::ShaderStageFlags as Stages;
use vkmend_runtime::{Editor, Failure};

use super::{Rasterizer, ask, constants, entry, read};
use crate::inexact;

/// A stage, and the next if the pipeline has one.
pub type Between = (Stages, Option<Stages>);

impl Rasterizer {
    /// How many locations leave a stage.
    fn output_locations(&self, kind: Stages) -> u32 {
        let it = &self.limits;
        let components = match kind {
            Stages::VERTEX => it.max_vertex_output_components,
            Stages::TESSELLATION_CONTROL => {
                it.max_tessellation_control_per_vertex_output_components
            }
            Stages::TESSELLATION_EVALUATION => it.max_tessellation_evaluation_output_components,
            _ => it.max_geometry_output_components,
        };
        components / 4
    }

    /// How many locations enter a stage.
    pub fn input_locations(&self, kind: Stages) -> u32 {
        let it = &self.limits;
        let components = match kind {
            Stages::TESSELLATION_CONTROL => it.max_tessellation_control_per_vertex_input_components,
            Stages::TESSELLATION_EVALUATION => it.max_tessellation_evaluation_input_components,
            Stages::GEOMETRY => it.max_geometry_input_components,
            _ => it.max_fragment_input_components,
        };
        components / 4
    }

    /// The first of `count` locations in a row that are free as the shaders stand. Built-ins count
    /// against the same limits, so all locations must lie below what those leave.
    fn first_free(
        &self,
        pipeline: &Editor,
        (from, to): Between,
        count: u32,
        carried: Carried,
    ) -> Result<Option<u32>, Failure> {
        let (mut taken, built_ins) =
            ask(pipeline, from, |it| Ok((it.outputs()?, it.output_built_ins(carried))))?;
        let mut limit = self.output_locations(from).saturating_sub(built_ins);
        if let Some(to) = to {
            let has_samples = self.samples(pipeline.state()) > 1;
            let (read, built_ins) = ask(pipeline, to, |it| {
                Ok((it.inputs()?, it.input_built_ins(carried, has_samples)))
            })?;
            taken = taken | read;
            // A fragment shader that is yet to be added will have built-ins too.
            let built_ins = if pipeline.stage(to).is_some() { built_ins } else { 2 };
            limit = limit.min(self.input_locations(to).saturating_sub(built_ins));
        }
        let is_within = taken.0 & !Locations::range(0, limit).0 == 0;
        Ok(taken.first_free(count, limit).filter(|_| is_within))
    }

    /// The first of `count` free locations in a row. The two stages are packed if they have none.
    pub fn find_locations(
        &self,
        pipeline: &mut Editor,
        between: Between,
        count: u32,
        carried: Carried,
    ) -> Result<Option<u32>, Failure> {
        if let Some(first) = self.first_free(pipeline, between, count, carried)? {
            return Ok(Some(first));
        }
        let (from, to) = between;
        let next = to.map(|to| read(pipeline, to)).transpose()?.flatten();
        let Some(moves) = ask(pipeline, from, |it| pack::plan(it, next.as_ref()))? else {
            return Ok(None);
        };
        drop(next);
        for kind in [Some(from), to].into_iter().flatten() {
            let pack = entry(pipeline, kind).map(|entry| pack::Options {
                entry,
                specialization: constants(pipeline, kind),
                inputs: kind != from,
                moves: moves.clone(),
                // Any other stage's block must match the next one's.
                built_ins: kind == from && to.is_none_or(|to| to == Stages::FRAGMENT),
            });
            pipeline.rewrite(kind, &Options { pack, ..Options::default() })?;
        }
        self.first_free(pipeline, between, count, carried)
    }

    /// Rewrites a stage. A geometry shader that would then emit too much gets more invocations.
    pub fn rewrite(
        &self,
        pipeline: &mut Editor,
        kind: Stages,
        passes: &Options,
    ) -> Result<(), Failure> {
        pipeline.rewrite(kind, passes)?;
        let most = self.limits.max_geometry_total_output_components;
        if kind != Stages::GEOMETRY || ask(pipeline, kind, |it| it.emitted_components())? <= most {
            return Ok(());
        }
        let Some(options) = self.clipper_options(pipeline, kind) else { return Ok(()) };
        if !ask(pipeline, kind, |it| Ok(clipper::fits(it, &options)))? {
            pipeline.warn_inexact(&inexact::NO_ROOM);
        }
        Ok(pipeline.rewrite(kind, &Options { clipper: Some(options), ..Options::default() })?)
    }
}
