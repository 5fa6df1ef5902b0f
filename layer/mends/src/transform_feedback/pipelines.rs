//! The pipeline that the application holds captures nothing. Its variant [`CAPTURING`] stores.

use vkmend::one_stream;
use vkmend::polygon_mode::Input;
use vkmend::raster::{Carried, Shader};
use vkmend::transform_feedback::{self as pass, Captures};
use vkmend::{DrawData, Options};
use vkmend_runtime::vk::ShaderStageFlags as Stages;
use vkmend_runtime::{DrawRules, Editor, Failure, PipelineRules, State};

use super::Stores;
use super::draws::Draws;
use crate::inexact::NO_ROOM;
use crate::raster::pass_through::PassThrough;
use crate::raster::{self, ask, ask_if};
use crate::streams;

/// The key of the variant that stores.
pub const CAPTURING: u64 = 1;

/// What a pipeline captures.
#[derive(Clone, Copy)]
pub struct Capturing {
    pub buffers: Captures,
    /// `None` if the vertex shader is the last stage.
    pub geometry: Option<Geometry>,
}

/// The geometry shader that captures: the application's, or one that follows its tessellation.
#[derive(Clone, Copy)]
pub struct Geometry {
    /// The vertices of each primitive that it emits.
    pub corners: u32,
    /// One more than the last stream that it emits to.
    pub streams: u32,
    /// Some stage changes a buffer or an image.
    pub stores: bool,
}

impl Capturing {
    /// `None` if the last stage has no `Xfb` execution mode.
    fn of(pipeline: &Editor) -> Result<Option<Self>, Failure> {
        let stages = raster::vertex_stages(pipeline);
        let Some(&last) = stages.last() else { return Ok(None) };
        let survey = |it: &Shader| it.captures().then(|| pass::survey(it)).transpose();
        let Some(buffers) = ask_if(pipeline, last, pass::needed, survey)? else { return Ok(None) };
        if last == Stages::VERTEX {
            return Ok(Some(Self { buffers, geometry: None }));
        }
        let mut geometry = Geometry { corners: 3, streams: 1, stores: false };
        // Either tessellation shader may name the primitives, and `PointMode` outweighs a domain.
        for &kind in &stages {
            let corners = ask(pipeline, kind, |it| Ok(it.corners()))?.unwrap_or(3);
            geometry.corners =
                if kind == Stages::GEOMETRY { corners } else { corners.min(geometry.corners) };
            geometry.stores |= ask(pipeline, kind, |it| it.stores())?;
        }
        if let Some(stage) = pipeline.stage(Stages::GEOMETRY) {
            let streams =
                one_stream::survey(stage.words(), &stage.entry_point, &stage.constants())?;
            geometry.streams = streams.iter().rposition(|it| it.is_emitted).unwrap_or(0) as u32 + 1;
        }
        Ok(Some(Self { buffers, geometry: Some(geometry) }))
    }

    /// One more than the last buffer that it writes.
    pub fn bindings(&self) -> usize {
        self.buffers.iter().rposition(Option::is_some).map_or(0, |last| last + 1)
    }

    /// The place of the per-draw data, and the binding of the record.
    fn reserve(&self, pipeline: &mut Editor, stages: Stages) -> Result<(DrawData, u32), Failure> {
        let count = 2 + self.bindings() as u32;
        Ok((pipeline.draw_data(stages, 8)?, pipeline.storage(stages, count)?))
    }
}

/// Runs the pass over a stage, whose entry of the table comes in and goes out at these locations.
fn rewrite(
    pipeline: &mut Editor,
    kind: Stages,
    (data, binding): (DrawData, u32),
    [input, output]: [Option<u32>; 2],
) -> Result<(), Failure> {
    let transform_feedback = raster::entry(pipeline, kind).map(|entry| pass::Options {
        entry,
        data,
        binding,
        input,
        output,
        tessellated: pipeline.stage(Stages::TESSELLATION_EVALUATION).is_some(),
        constant: raster::constants(pipeline, kind),
    });
    Ok(pipeline.rewrite(kind, &Options { transform_feedback, ..Options::default() })?)
}

impl Stores {
    fn capture_in_geometry(
        &self,
        pipeline: &mut Editor,
        capturing: &Capturing,
        corners: u32,
    ) -> Result<(), Failure> {
        pipeline.draw_before_pass()?;
        // This variant rasterizes no stream, and its shader must keep its one `OpEmitVertex`.
        pipeline.state_mut().stream = None;
        if pipeline.stage(Stages::GEOMETRY).is_none() {
            let (before, input) =
                (Stages::TESSELLATION_EVALUATION, Input { corners, adjacency: false });
            let locations = self.rasterizer.input_locations(Stages::GEOMETRY);
            let added = PassThrough::capturing(pipeline, before, input, locations)?;
            if !added.is_exact {
                return Err("it has more outputs than the limits allow".into());
            }
            added.add(pipeline)?;
        }
        let place = capturing.reserve(pipeline, Stages::VERTEX | Stages::GEOMETRY)?;
        let stages = raster::vertex_stages(pipeline);
        let mut locations = vec![None];
        for pair in stages.windows(2) {
            let between = (pair[0], Some(pair[1]));
            let found = self.rasterizer.find_locations(pipeline, between, 1, Carried::Other)?;
            let Some(found) = found else {
                pipeline.warn_inexact(&NO_ROOM);
                return rewrite(pipeline, Stages::GEOMETRY, place, [None; 2]);
            };
            locations.push(Some(found));
        }
        locations.push(None);
        let mut stages = stages.into_iter().zip(locations.windows(2));
        stages.try_for_each(|(kind, it)| rewrite(pipeline, kind, place, [it[0], it[1]]))
    }
}

impl PipelineRules for Stores {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let capturing = Capturing::of(pipeline)?;
        match capturing.filter(|_| key == [CAPTURING]) {
            Some(it @ Capturing { geometry: Some(geometry), .. }) => {
                self.capture_in_geometry(pipeline, &it, geometry.corners)?
            }
            Some(it) => {
                let place = it.reserve(pipeline, Stages::VERTEX)?;
                rewrite(pipeline, Stages::VERTEX, place, [None; 2])?
            }
            None => {}
        }
        let discards = streams::rasterize_one_stream(pipeline)?;
        for kind in raster::vertex_stages(pipeline) {
            let specialization = raster::constants(pipeline, kind);
            let one_stream = one_stream::Options { specialization, ..uncaptured() };
            pipeline
                .rewrite(kind, &Options { one_stream: Some(one_stream), ..Options::default() })?;
        }
        Ok(Some(Box::new(Draws { capturing, discards, indexing: self.indexing })))
    }

    fn placeholder_passes(&self, words: &[u32], passes: &mut Options) {
        if pass::needed(words) || vkmend::streams::needed(words) {
            passes.one_stream = Some(uncaptured());
        }
    }

    fn driver_refuses(&self, state: &State) -> bool {
        state.stream.is_some()
    }
}

/// What leaves a module with nothing of the extension's.
fn uncaptured() -> one_stream::Options {
    one_stream::Options { keep: Some(0), uncaptured: true, ..Default::default() }
}
