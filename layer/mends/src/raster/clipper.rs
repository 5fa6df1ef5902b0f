//! Whether a pipeline's primitives can be cut before the rasterizer, and in which stage.

use vkmend::clipper::{self as pass, Depth};
use vkmend::polygon_mode::Input;
use vkmend::raster::{Carried, Interpolation, Shader};
use vkmend::{Entry, Options, Stage};
use vkmend_runtime::draw::Call;
use vkmend_runtime::vk::{
    self, DynamicState, PrimitiveTopology as Topology, ShaderStageFlags as Stages,
};
use vkmend_runtime::{DrawRules, Editor, Failure, Recorder, Resolved};

use super::pass_through::{PassThrough, has_adjacency};
use super::{Rasterizer, ask, constants, entry, vertex_stages};
use crate::inexact;

/// The bit of a variant's key for a dynamic topology that has adjacency where the pipeline's own
/// has none, or the other way round. A geometry shader takes only one of the two.
const OTHER_ADJACENCY: u64 = 1 << 63;

/// What is to be cut.
#[derive(Clone, Copy, Default)]
pub struct Cut {
    /// A bit for each clip distance. With it, the cull distances apply too.
    pub distances: Option<u8>,
    pub depth: Option<Depth>,
    /// The locations that the mend will yet take before the geometry shader, and after it.
    pub spare_inputs: u32,
    pub spare_outputs: u32,
}

/// A cut that can be made, in a stage that the pipeline now has.
pub struct Clipper {
    pub stage: Stages,
    options: pass::Options,
    /// Its draws must choose a variant by [`topology_key`].
    pub follows_topology: bool,
}

/// The vertices of each primitive that reaches the rasterizer.
pub fn corners(pipeline: &Editor) -> Result<u32, Failure> {
    let of = |kind| ask(pipeline, kind, |it| Ok(it.corners()));
    let tessellated = [of(Stages::TESSELLATION_CONTROL)?, of(Stages::TESSELLATION_EVALUATION)?];
    let assembled = match pipeline.state().assembly.topology {
        Topology::POINT_LIST => 1,
        Topology::LINE_LIST
        | Topology::LINE_STRIP
        | Topology::LINE_LIST_WITH_ADJACENCY
        | Topology::LINE_STRIP_WITH_ADJACENCY => 2,
        _ => 3,
    };
    Ok(of(Stages::GEOMETRY)?.or(tessellated.into_iter().flatten().min()).unwrap_or(assembled))
}

/// Leaves transform feedback and the queries that count primitives to a draw of their own. False if
/// the device cannot, so that the `last` stage would capture whatever the mend emits.
pub fn stop_capturing(pipeline: &mut Editor, last: Stages) -> Result<bool, Failure> {
    pipeline.capture_apart()?;
    Ok(!ask(pipeline, last, |it| Ok(it.captures()))?)
}

/// Whether a geometry shader that the layer added would depend on dynamic state.
pub fn would_follow_topology(pipeline: &Editor) -> bool {
    vertex_stages(pipeline) == [Stages::VERTEX]
        && pipeline.state().is_dynamic(DynamicState::PRIMITIVE_TOPOLOGY)
}

/// The bits that a draw's topology adds to the key of its variant.
pub fn topology_key(state: Resolved) -> u64 {
    let [own, drawn] = [state.pipeline, state.of(DynamicState::PRIMITIVE_TOPOLOGY)]
        .map(|it| has_adjacency(it.assembly.topology));
    if own == drawn { 0 } else { OTHER_ADJACENCY }
}

/// The draw rules of a mend that needs nothing but the variant for each draw's topology.
pub struct FollowTopology;

impl DrawRules for FollowTopology {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let key = topology_key(recorder.state());
        if key != 0 {
            recorder.use_variant(&[key])?;
        }
        recorder.draw(call)
    }
}

impl Rasterizer {
    /// Those that cut nothing.
    pub(super) fn clipper_options(&self, pipeline: &Editor, kind: Stages) -> Option<pass::Options> {
        Some(pass::Options {
            specialization: constants(pipeline, kind),
            last_provokes: pipeline.state().last_provokes,
            limits: Some(self.geometry_limits()),
            ..pass::Options::new(entry(pipeline, kind)?)
        })
    }

    /// Takes each vertex for a point. That needs no geometry shader, and is exact only for points.
    pub fn vertex_clipper(&self, pipeline: &Editor, cut: Cut) -> Option<Clipper> {
        let stage = vertex_stages(pipeline).pop()?;
        let options = pass::Options {
            distances: cut.distances,
            depth: cut.depth,
            by_vertex: true,
            ..self.clipper_options(pipeline, stage)?
        };
        Some(Clipper { stage, options, follows_topology: false })
    }

    /// Gives the pipeline a geometry shader if it needs one for `cut`. `None`, with no stage added,
    /// if the cut cannot be made.
    pub fn clipper(
        &self,
        pipeline: &mut Editor,
        cut: Cut,
        key: &[u64],
    ) -> Result<Option<Clipper>, Failure> {
        let corners = corners(pipeline)?;
        let Some(mut clipper) = self.vertex_clipper(pipeline, cut) else { return Ok(None) };
        if corners == 1 {
            return Ok(Some(clipper));
        }
        let (last, state) = (clipper.stage, pipeline.state());
        // The edges of the parts would show, and each part would start the stipple anew.
        let parts_show = match corners {
            2 => state.stippled || state.is_dynamic(DynamicState::LINE_STIPPLE_ENABLE_EXT),
            _ => {
                state.rasterization.polygon_mode != vk::PolygonMode::FILL
                    || state.is_dynamic(DynamicState::POLYGON_MODE_EXT)
            }
        };
        if parts_show || !self.has_geometry || !stop_capturing(pipeline, last)? {
            return Ok(None);
        }
        clipper.options.by_vertex = false;
        clipper.options.spare = Some(4 * cut.spare_outputs);
        if last == Stages::GEOMETRY {
            let fits = ask(pipeline, last, |it| Ok(pass::fits(it, &clipper.options)))?;
            return Ok(fits.then_some(clipper));
        }

        clipper.follows_topology = would_follow_topology(pipeline);
        if !self.can_add_geometry_shader(pipeline)
            || clipper.follows_topology && !pipeline.can_have_variants()
        {
            return Ok(None);
        }
        let is_other = key.first().is_some_and(|key| key & OTHER_ADJACENCY != 0);
        let adjacency = has_adjacency(pipeline.state().assembly.topology) != is_other;
        // The position takes a location's worth of the limit.
        let locations = self.input_locations(Stages::GEOMETRY).saturating_sub(1 + cut.spare_inputs);
        let input = Input { corners, adjacency };
        let added = PassThrough::new(pipeline, last, input, locations, false);
        let Some(added) = added.ok().filter(|it| it.is_exact) else { return Ok(None) };
        (clipper.stage, clipper.options.entry) =
            (Stages::GEOMETRY, Entry::new(Stage::Geometry, "main"));
        clipper.options.specialization.clear();
        let shader = Shader::specialized(&added.words, &clipper.options.entry, &[]);
        if !shader.is_ok_and(|shader| pass::fits(&shader, &clipper.options)) {
            return Ok(None);
        }
        added.add(pipeline)?;
        Ok(Some(clipper))
    }

    /// Makes the cut.
    pub fn cut(&self, pipeline: &mut Editor, clipper: Clipper) -> Result<(), Failure> {
        let Clipper { stage, mut options, .. } = clipper;
        if !options.by_vertex {
            (options.flat, options.no_perspective) = ask(pipeline, Stages::FRAGMENT, |it| {
                let [flat, linear] = [Interpolation::Flat, Interpolation::NoPerspective]
                    .map(|how| it.inputs_with(how));
                Ok((flat?, linear?))
            })?;
        } else if ask(pipeline, stage, |it| Ok(it.captures_position()))? {
            let between = (stage, Some(Stages::FRAGMENT));
            options.capture = self.find_locations(pipeline, between, 1, Carried::Other)?;
            if options.capture.is_none() {
                pipeline.warn_inexact(&inexact::NO_ROOM);
                return Ok(());
            }
        }
        self.rewrite(pipeline, stage, &Options { clipper: Some(options), ..Options::default() })
    }
}
