//! The geometry shader that a pipeline gets if it needs one and has none.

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
pub fn with_shader<T>(
    pipeline: &Editor,
    kind: Stages,
    ask: impl FnOnce(&Shader) -> vkmend::Result<T>,
) -> Result<Option<T>, Failure> {
    let (Some(given), Some(entry)) = (pipeline.stage(kind), entry(pipeline, kind)) else {
        return Ok(None);
    };
    let (stage, specialization) = (entry.stage, &given.constants());
    let answer = ask(&Shader { words: given.words(), entry, specialization });
    answer.map(Some).map_err(|error| Failure::in_stage(stage, error))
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

/// A geometry shader that hands on each primitive, and is not yet in its pipeline.
pub struct PassThrough {
    pub words: Vec<u32>,
    /// False if the varyings are so many that they lose bits on their way into it.
    pub is_exact: bool,
    before: Stages,
    /// What the stage before it must change.
    options: Options,
}

impl PassThrough {
    /// It will follow the stage `before`, and may take so many `locations` from that, beside
    /// built-ins. With `point_size` it hands that on too.
    pub fn new(
        pipeline: &Editor,
        before: Stages,
        input: Input,
        locations: u32,
        point_size: bool,
    ) -> Result<Self, Failure> {
        let reads = interface(pipeline, Stages::FRAGMENT)?;
        Self::for_reader(pipeline, before, &reads, input, locations, point_size)
    }

    /// As [`Self::new`], with all that `before` writes, since any of it may be captured.
    pub fn capturing(
        pipeline: &Editor,
        before: Stages,
        input: Input,
        locations: u32,
    ) -> Result<Self, Failure> {
        let all = interface(pipeline, before)?;
        Self::for_reader(pipeline, before, &all, input, locations, all.point_size)
    }

    fn for_reader(
        pipeline: &Editor,
        before: Stages,
        reads: &Interface,
        input: Input,
        locations: u32,
        point_size: bool,
    ) -> Result<Self, Failure> {
        let writes = interface(pipeline, before)?;
        let mut options = Options::new(Entry::new(Stage::Geometry, "main"), Mode::Line);
        let sent = [writes.layer, writes.viewport_index, writes.shading_rate];
        let room = locations.saturating_sub(sent.map(u32::from).iter().sum());
        let mut end = u128::BITS - writes.locations.0.leading_zeros();
        let (read, unread): (Vec<_>, _) =
            writes.components.iter().partition(|it| reads.components.contains(it));
        let is_exact = read.len() as u32 <= 4 * room;
        if end > room {
            end = (read.len() as u32).div_ceil(4).min(room);
            (options.packed, options.packed_locations) = (true, Some(end));
            (options.unread, options.flat) = (unread, reads.flat.clone());
        }
        let mut free = end..;
        [options.layer, options.viewport_index, options.shading_rate] =
            sent.map(|is_sent| is_sent.then(|| free.next()).flatten());
        options.point_size = point_size;
        let words = with_shader(pipeline, before, |before| {
            pass::pass_through_for(before, reads, input, locations, &options)
        })?;
        Ok(Self { words: words.ok_or("it has no vertex shader")?, is_exact, before, options })
    }

    pub fn add(self, pipeline: &mut Editor) -> Result<(), Failure> {
        let Self { words, before, options, .. } = self;
        pipeline.add_stage(Stages::GEOMETRY, words);
        match options.packed
            || options.layer.or(options.viewport_index).or(options.shading_rate).is_some()
        {
            true => rewrite(pipeline, before, &options),
            false => Ok(()),
        }
    }
}
