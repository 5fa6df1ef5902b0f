//! Points that may be larger than a pixel, drawn as two triangles each.

use vkmend::point_size::{self as pass, squares};
use vkmend::polygon_mode::Input;
use vkmend::raster::Carried;
use vkmend_runtime::draw::{Call, Change};
use vkmend_runtime::vk::{self, DynamicState as Dynamic, ShaderStageFlags as Stages};
use vkmend_runtime::{DrawRules, Editor, Failure, Recorder};

use super::PointSize;
use crate::inexact;
use crate::raster::pass_through::{PassThrough, interface};
use crate::raster::{self, ask};

const FRONT_FACE: vk::FrontFace = vk::FrontFace::COUNTER_CLOCKWISE;

impl PointSize {
    /// `None` if the points have to stay one pixel wide.
    pub(super) fn draw_squares(
        &self,
        pipeline: &mut Editor,
    ) -> Result<Option<Box<dyn DrawRules>>, Failure> {
        let rasterizer = &self.rasterizer;
        pipeline.capture_apart()?;
        if !self.ensure_geometry_shader(pipeline)? {
            pipeline.warn_inexact(&inexact::NO_ROOM);
            return Ok(None);
        }
        let mut options = squares::Options {
            constants: raster::constants(pipeline, Stages::GEOMETRY),
            viewports: raster::viewports(
                pipeline,
                interface(pipeline, Stages::GEOMETRY)?.viewport_index,
            ),
            clips_centers: self.clips_centers,
            limits: rasterizer.geometry_limits(),
            ..Default::default()
        };
        let reads_coordinate = ask(pipeline, Stages::FRAGMENT, pass::uses)?.reads_coordinate;
        if reads_coordinate {
            let between = (Stages::GEOMETRY, Some(Stages::FRAGMENT));
            options.coordinate = rasterizer.find_locations(pipeline, between, 1, Carried::Other)?;
        }
        let fits = ask(pipeline, Stages::GEOMETRY, |it| Ok(squares::fit(it, &options)))?;
        if !fits || reads_coordinate && options.coordinate.is_none() {
            pipeline.warn_inexact(&inexact::NO_ROOM);
            return Ok(None);
        }

        options.data =
            pipeline.draw_data(Stages::GEOMETRY, squares::data_bytes(options.viewports))?;
        let draws =
            Squares { range: rasterizer.limits().point_size_range, viewports: options.viewports };
        for kind in
            [Stages::GEOMETRY].into_iter().chain(reads_coordinate.then_some(Stages::FRAGMENT))
        {
            let (entry, squares) = (raster::entry(pipeline, kind), Some(options.clone()));
            let point_size = Some(pass::Options { entry, squares, ..Default::default() });
            pipeline.rewrite(kind, &vkmend::Options { point_size, ..Default::default() })?;
        }
        // A point faces front, is never culled, and need have no bias.
        let state = &mut pipeline.state_mut().rasterization;
        (state.polygon_mode, state.cull_mode) = (vk::PolygonMode::FILL, vk::CullModeFlags::NONE);
        (state.front_face, state.depth_bias_enable) = (FRONT_FACE, false);
        Ok(Some(Box::new(draws)))
    }

    /// Tessellated points get one that hands them on. False if they cannot.
    fn ensure_geometry_shader(&self, pipeline: &mut Editor) -> Result<bool, Failure> {
        if pipeline.stage(Stages::GEOMETRY).is_some() {
            return Ok(true);
        }
        if !self.rasterizer.can_add_geometry_shader(pipeline) {
            return Ok(false);
        }
        let (before, input) =
            (Stages::TESSELLATION_EVALUATION, Input { corners: 1, adjacency: false });
        let writes = interface(pipeline, before)?;
        // The position, the size, `PrimitiveId` and the distances count against the limit too.
        let built_ins = 3 + writes.clip_distances.div_ceil(4) + writes.cull_distances.div_ceil(4);
        let locations = self.rasterizer.input_locations(Stages::GEOMETRY).saturating_sub(built_ins);
        let added = PassThrough::new(pipeline, before, input, locations, true)?;
        let is_exact = added.is_exact;
        if is_exact {
            added.add(pipeline)?;
        }
        Ok(is_exact)
    }
}

struct Squares {
    /// The driver's `pointSizeRange`.
    range: [f32; 2],
    viewports: u32,
}

impl DrawRules for Squares {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let viewports = recorder.state().viewports().iter().take(self.viewports as usize);
        let words = squares::data(self.range, viewports.map(|it| [it.width, it.height]));
        recorder.set_data(&words);
        for (state, change) in [
            (Dynamic::CULL_MODE, Change::CullMode(vk::CullModeFlags::NONE)),
            (Dynamic::FRONT_FACE, Change::FrontFace(FRONT_FACE)),
            (Dynamic::DEPTH_BIAS_ENABLE, Change::DepthBias(false)),
        ] {
            if recorder.state().pipeline.is_dynamic(state) {
                recorder.change(change);
            }
        }
        recorder.draw(call)
    }
}
