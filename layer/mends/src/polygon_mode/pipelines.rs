//! What a pipeline with a polygon mode becomes.

use vkmend::polygon_mode::{self as pass, Input, Interface, Mode, Options};
use vkmend::{Entry, Stage};
use vkmend_runtime::vk::{self, DynamicState as Dynamic, ShaderStageFlags as Stages};
use vkmend_runtime::{DrawRules, Editor, Failure, PipelineRules, Resolved, State};

use super::PolygonMode;
use super::draws::{PolygonDraws, VariantKey, is_triangles};
use crate::raster::pass_through::{PassThrough, interface, rewrite, take};

/// The most that any driver or mend offers.
const MAX_VIEWPORTS: u32 = 16;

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
        let state = pipeline.state_mut();
        state.rasterization.polygon_mode = vk::PolygonMode::FILL;
        let discards = state.rasterization.rasterizer_discard_enable != 0
            && !state.is_dynamic(Dynamic::RASTERIZER_DISCARD_ENABLE);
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
        if pipeline.formats().view_mask != 0 && !self.multiview {
            return Err("a polygon mode in a multiview pass needs multiviewGeometryShader".into());
        }
        pipeline.capture_apart()?;
        self.serve(pipeline, mode, last, &writes, key)
    }

    fn driver_refuses(&self, state: &State) -> bool {
        mode(state).is_some()
    }
}

impl PolygonMode {
    fn serve(
        &self,
        pipeline: &mut Editor,
        mode: Mode,
        last: Stages,
        writes: &Interface,
        key: &[u64],
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let (reads, state) = (interface(pipeline, FRAGMENT)?, pipeline.state());
        let mut draws = PolygonDraws {
            first: VariantKey::default(),
            follows_topology: last == VERTEX,
            has_stencil: pipeline.formats().stencil != vk::Format::UNDEFINED,
            depth_format: pipeline.formats().depth,
            viewports: match writes.viewport_index {
                false => 1,
                true if state.is_dynamic(Dynamic::VIEWPORT_WITH_COUNT) => MAX_VIEWPORTS,
                true => state.viewport.viewport_count.max(1),
            },
        };
        // The pipeline's own topology is the best guess of a dynamic one.
        let guess = State { assembly: state.assembly, ..State::default() };
        draws.first = draws.variant(Resolved { pipeline: state, command_buffer: &guess });
        let key = VariantKey::from_words(key).unwrap_or(draws.first);

        let depth_bias = state.rasterization.depth_bias_enable != 0
            || state.is_dynamic(Dynamic::DEPTH_BIAS_ENABLE);
        let culls =
            !state.rasterization.cull_mode.is_empty() || state.is_dynamic(Dynamic::CULL_MODE);
        let needs_data = culls || depth_bias || reads.front_facing || key.quads;
        let has_rules = needs_data || draws.may_vary(state);
        let mut options = Options {
            quads: key.quads,
            flat: reads.flat.clone(),
            last_provokes: key.last_provokes,
            viewports: Some(draws.viewports),
            depth_bias,
            point_size: self.point_size,
            limits: Some(self.limits),
            ..Options::new(Entry::new(Stage::Geometry, "main"), mode)
        };
        if needs_data {
            let bytes = pass::data_bytes(draws.viewports);
            options.data = Some(pipeline.draw_data(Stages::GEOMETRY, bytes)?);
        }
        // A driver may add it to lines too, and by their own slopes.
        pipeline.state_mut().rasterization.depth_bias_enable = vk::FALSE;

        let mut taken = writes.locations | reads.locations;
        if last != GEOMETRY {
            let input = Input { lines: false, adjacency: key.adjacency };
            PassThrough::new(pipeline, last, input, self.input_locations)?.add(pipeline)?;
        }
        options.front_facing = take(&mut taken, reads.front_facing.into(), self.output_locations)?;
        options.cull_distances = take(&mut taken, reads.cull_distances, self.output_locations)?
            .map(|location| [location, reads.cull_distances]);
        rewrite(pipeline, GEOMETRY, &options)?;
        if reads.front_facing || reads.cull_distances > 0 {
            rewrite(pipeline, FRAGMENT, &options)?;
        }
        Ok(has_rules.then(|| Box::new(draws) as _))
    }
}
