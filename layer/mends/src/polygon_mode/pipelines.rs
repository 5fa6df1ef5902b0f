//! What a pipeline with a polygon mode becomes.

use vkmend::polygon_mode::{self as pass, Input, Interface, Mode, Options};
use vkmend::raster::{Carried, Interpolation};
use vkmend::{Entry, Stage};
use vkmend_runtime::vk::{self, DynamicState as Dynamic, ShaderStageFlags as Stages};
use vkmend_runtime::{DrawRules, Editor, Failure, PipelineRules, Resolved, State};

use super::PolygonMode;
use super::assembler::Assembler;
use super::draws::{PolygonDraws, PolygonKey, is_triangles};
use crate::inexact;
use crate::raster::pass_through::{PassThrough, interface, rewrite, with_shader};
use crate::raster::{ask, viewports};

const VERTEX: Stages = Stages::VERTEX;
const CONTROL: Stages = Stages::TESSELLATION_CONTROL;
const EVALUATION: Stages = Stages::TESSELLATION_EVALUATION;
const GEOMETRY: Stages = Stages::GEOMETRY;
const FRAGMENT: Stages = Stages::FRAGMENT;

fn mode(state: &State) -> Option<Mode> {
    match state.rasterization.polygon_mode {
        vk::PolygonMode::LINE => Some(Mode::Line),
        vk::PolygonMode::POINT => Some(Mode::Point),
        _ => None,
    }
}

impl PipelineRules for PolygonMode {
    fn edit(
        &self,
        pipeline: &mut Editor,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let Some(mode) = mode(pipeline.state()) else { return Ok(None) };
        let maker = if self.needs_assembler(pipeline) { VERTEX } else { GEOMETRY };
        let state = pipeline.state_mut();
        state.rasterization.polygon_mode = vk::PolygonMode::FILL;
        let discards = state.discards();
        let last = [GEOMETRY, EVALUATION].into_iter().find(|&it| pipeline.stage(it).is_some());
        let last = last.unwrap_or(VERTEX);
        if discards || last == VERTEX && !is_triangles(pipeline.state().assembly.topology) {
            return Ok(None);
        }
        let writes = interface(pipeline, last)?;
        if writes.makes_lines_or_points
            || last == EVALUATION && interface(pipeline, CONTROL)?.makes_lines_or_points
        {
            return Ok(None);
        }
        if maker == VERTEX && !(self.assembles && last == VERTEX && Assembler::can_serve(pipeline)?)
        {
            pipeline.warn_inexact(&inexact::WIREFRAME);
            return Ok(None);
        }
        pipeline.capture_apart()?;
        self.serve(pipeline, mode, [last, maker], &writes, key)
    }

    fn driver_refuses(&self, state: &State) -> bool {
        mode(state).is_some()
    }
}

impl PolygonMode {
    /// Whether a pipeline has a polygon mode, and can have no geometry shader.
    pub(super) fn needs_assembler(&self, pipeline: &Editor) -> bool {
        mode(pipeline.state()).is_some()
            && (!self.geometry || pipeline.formats().view_mask != 0 && !self.multiview)
    }

    /// `last` is the application's last stage before rasterization, and `maker` makes the pieces.
    fn serve(
        &self,
        pipeline: &mut Editor,
        mode: Mode,
        [last, maker]: [Stages; 2],
        writes: &Interface,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let state = pipeline.state();
        let mut draws = PolygonDraws {
            first: PolygonKey::default(),
            follows_topology: last == VERTEX && maker == GEOMETRY,
            has_stencil: pipeline.formats().stencil != vk::Format::UNDEFINED,
            depth_format: pipeline.formats().depth,
            viewports: viewports(pipeline, writes.viewport_index),
            largest_point: (mode == Mode::Point)
                .then_some(self.rasterizer.limits().point_size_range[1]),
            counts: [1; 2],
            assembler: None,
        };
        // The pipeline's own topology is the best guess of a dynamic one.
        let guess = State { assembly: state.assembly, ..State::default() };
        draws.first = draws.variant(Resolved { pipeline: state, command_buffer: &guess });
        let key = PolygonKey::from_words(key).unwrap_or(draws.first);
        let depth_bias =
            state.rasterization.depth_bias_enable || state.is_dynamic(Dynamic::DEPTH_BIAS_ENABLE);
        let culls =
            !state.rasterization.cull_mode.is_empty() || state.is_dynamic(Dynamic::CULL_MODE);
        let may_vary = draws.may_vary(state);
        // A driver may add it to lines too, and by their own slopes.
        pipeline.state_mut().rasterization.depth_bias_enable = false;

        let mut options = Options {
            quads: key.quads,
            last_provokes: key.last_provokes,
            viewports: Some(draws.viewports),
            depth_bias,
            point_size: self.point_size,
            limits: Some(self.rasterizer.geometry_limits()),
            ..Options::new(Entry::new(Stage::Geometry, "main"), mode)
        };
        if last != maker {
            self.add_geometry_shader(pipeline, last, writes, &options, key.adjacency)?;
        }
        let lacks_location = self.link_fragment_shader(pipeline, maker, &mut options)?;
        options.quads |= lacks_location;
        // The rules of the first variant serve them all.
        let variants = [lacks_location, true].map(|quads| Options { quads, ..options.clone() });
        if maker == VERTEX {
            draws.assembler = Some(Assembler::new(pipeline, &variants, &mut options)?);
        } else {
            for (count, options) in draws.counts.iter_mut().zip(&variants) {
                *count = with_shader(pipeline, GEOMETRY, |it| it.draws(options))?.unwrap_or(1);
            }
        }
        let is_repeated = draws.counts[usize::from(key.quads)] > 1;
        if is_repeated {
            pipeline.warn_inexact(&inexact::WIREFRAME);
        }
        if culls || depth_bias || options.front_facing.is_some() || options.quads || is_repeated {
            let bytes = pass::data_bytes(draws.viewports);
            options.data = Some(pipeline.draw_data(maker, bytes)?);
        }
        rewrite(pipeline, maker, &options)?;
        if options.front_facing.is_some() || options.cull_distances.is_some() {
            rewrite(pipeline, FRAGMENT, &options)?;
        }
        Ok((options.data.or(options.assembly).is_some() || may_vary).then(|| Box::new(draws) as _))
    }

    fn add_geometry_shader(
        &self,
        pipeline: &mut Editor,
        last: Stages,
        writes: &Interface,
        options: &Options,
        adjacency: bool,
    ) -> Result<(), Failure> {
        let has_size = options.mode == Mode::Point && options.point_size && writes.point_size;
        // Built-ins count against the limit, as do the locations that later mends carry them in.
        let distances = [writes.clip_distances, writes.cull_distances].map(|it| it.div_ceil(4));
        let reads = interface(pipeline, FRAGMENT)?;
        // Four vertices always fit in one invocation. More may take `InvocationId`.
        let emits_more = options.quads || reads.front_facing || has_size || distances[0] > 0;
        let has_ids = emits_more || reads.primitive_id;
        let built_ins = 1 + u32::from(has_size) + u32::from(has_ids) + distances[0] + distances[1];
        let locations = self.rasterizer.input_locations(GEOMETRY).saturating_sub(built_ins);
        let input = Input { corners: 3, adjacency };
        let added = PassThrough::new(pipeline, last, input, locations, has_size)?;
        if !added.is_exact {
            pipeline.warn_inexact(&inexact::WIREFRAME);
        }
        added.add(pipeline)
    }

    /// Finds locations for what the fragment shader must learn of the triangle, and notes how it
    /// interpolates its inputs. True if none is free for `FrontFacing`: quads then take the place
    /// of lines and points, since they face as their triangle does.
    fn link_fragment_shader(
        &self,
        pipeline: &mut Editor,
        maker: Stages,
        options: &mut Options,
    ) -> Result<bool, Failure> {
        let reads = interface(pipeline, FRAGMENT)?;
        let mut find = |count| match count {
            0 => Ok(None),
            _ => self.rasterizer.find_locations(
                pipeline,
                (maker, Some(FRAGMENT)),
                count,
                Carried::Other,
            ),
        };
        let (facing, distances) = (reads.front_facing, reads.cull_distances.div_ceil(4));
        let mut first = find(distances + u32::from(facing))?;
        options.front_facing = first.filter(|_| facing).map(|first| first + distances);
        let lacks_location = facing && first.is_none();
        if lacks_location {
            first = find(distances)?;
        }
        if distances > 0 {
            options.cull_distances = first.map(|first| [first, reads.cull_distances]);
            if first.is_none() {
                pipeline.warn_inexact(&inexact::WIREFRAME);
            }
        }
        // Finding locations may have moved the others.
        options.flat = interface(pipeline, FRAGMENT)?.flat;
        options.no_perspective =
            ask(pipeline, FRAGMENT, |it| it.inputs_with(Interpolation::NoPerspective))?;
        Ok(lacks_location)
    }
}
