//! The geometry shader that a pipeline gets if it needs one and has none.

use vkmend::module::Locations;
use vkmend::polygon_mode::{self as pass, Input, Interface, Mode, Options, Shader};
use vkmend::{Entry, Stage};
use vkmend_runtime::vk::{PrimitiveTopology as Topology, ShaderStageFlags as Stages};
use vkmend_runtime::{Editor, Failure};

use super::{constants, entry};

pub fn has_adjacency(topology: Topology) -> bool {
    (Topology::LINE_LIST_WITH_ADJACENCY..=Topology::TRIANGLE_STRIP_WITH_ADJACENCY)
        .contains(&topology)
}

/// `None` if the pipeline has no such stage.
fn with_shader<T>(
    pipeline: &Editor,
    kind: Stages,
    ask: impl FnOnce(&Shader) -> vkmend::Result<T>,
) -> Result<Option<T>, Failure> {
    let (Some(given), Some(entry)) = (pipeline.stage(kind), entry(pipeline, kind)) else {
        return Ok(None);
    };
    let (stage, specialization) = (entry.stage, &given.constants());
    let answer = ask(&Shader { words: given.words(), entry, specialization });
    answer.map(Some).map_err(|error| Failure::Refused(format!("its {stage:?} stage: {error}")))
}

pub fn interface(pipeline: &Editor, kind: Stages) -> Result<Interface, Failure> {
    Ok(with_shader(pipeline, kind, |shader| shader.interface())?.unwrap_or_default())
}

/// Runs the polygon mode pass over a stage.
pub fn rewrite(pipeline: &mut Editor, kind: Stages, options: &Options) -> Result<(), Failure> {
    let specialization = constants(pipeline, kind);
    let polygon_mode =
        entry(pipeline, kind).map(|entry| Options { entry, specialization, ..options.clone() });
    Ok(pipeline.rewrite(kind, &vkmend::Options { polygon_mode, ..Default::default() })?)
}

/// The first of `count` locations that were free, unless that is none.
pub fn take(taken: &mut Locations, count: u32, limit: u32) -> Result<Option<u32>, Failure> {
    if count == 0 {
        return Ok(None);
    }
    let first = taken.first_free(count, limit);
    let first =
        first.ok_or("its polygon mode needs a location, and its shaders leave none free")?;
    *taken = *taken | Locations::range(first, count);
    Ok(Some(first))
}

/// A geometry shader that hands on each primitive, and is not yet in its pipeline.
pub struct PassThrough {
    pub words: Vec<u32>,
    before: Stages,
    /// What the stage before it must change.
    options: Options,
}

impl PassThrough {
    /// It will follow the stage `before`, and may take so many `locations` from that.
    pub fn new(
        pipeline: &Editor,
        before: Stages,
        input: Input,
        locations: u32,
    ) -> Result<Self, Failure> {
        let (writes, reads) =
            (interface(pipeline, before)?, interface(pipeline, Stages::FRAGMENT)?);
        let mut options = Options::new(Entry::new(Stage::Geometry, "main"), Mode::Line);
        options.packed = writes.locations.0.checked_shr(locations).is_some_and(|it| it != 0);
        let mut inputs = match options.packed {
            true => Locations::range(0, writes.locations.0.count_ones()),
            false => writes.locations,
        };
        options.layer = take(&mut inputs, writes.layer.into(), locations)?;
        options.viewport_index = take(&mut inputs, writes.viewport_index.into(), locations)?;
        let words = with_shader(pipeline, before, |before| {
            pass::pass_through_for(before, &reads, input, locations, &options)
        })?;
        Ok(Self { words: words.ok_or("it has no vertex shader")?, before, options })
    }

    pub fn add(self, pipeline: &mut Editor) -> Result<(), Failure> {
        let Self { words, before, options } = self;
        pipeline.add_stage(Stages::GEOMETRY, words);
        match options.packed || options.layer.or(options.viewport_index).is_some() {
            true => rewrite(pipeline, before, &options),
            false => Ok(()),
        }
    }
}
