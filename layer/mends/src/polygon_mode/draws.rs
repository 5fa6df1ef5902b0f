//! What each draw of such a pipeline needs: a variant, and the rasterizer's state as data.

use vkmend::polygon_mode::{Rasterizer, Viewport};
use vkmend_runtime::draw::{Call, Change};
use vkmend_runtime::vk::{self, DynamicState as Dynamic, PrimitiveTopology as Topology};
use vkmend_runtime::{DrawRules, Failure, Recorder, Resolved, State};

use super::assembler::Assembler;

const ADJACENCY: [Topology; 2] =
    [Topology::TRIANGLE_LIST_WITH_ADJACENCY, Topology::TRIANGLE_STRIP_WITH_ADJACENCY];

const STENCIL_STATES: [Dynamic; 5] = [
    Dynamic::STENCIL_TEST_ENABLE,
    Dynamic::STENCIL_OP,
    Dynamic::STENCIL_COMPARE_MASK,
    Dynamic::STENCIL_WRITE_MASK,
    Dynamic::STENCIL_REFERENCE,
];

pub fn is_triangles(topology: Topology) -> bool {
    [Topology::TRIANGLE_LIST, Topology::TRIANGLE_STRIP, Topology::TRIANGLE_FAN].contains(&topology)
        || ADJACENCY.contains(&topology)
}

/// What is compiled into the shader that makes the edges or corners.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct PolygonKey {
    pub adjacency: bool,
    pub last_provokes: bool,
    /// Lines and points always face front, so the back's stencil state takes triangles.
    pub quads: bool,
}

impl PolygonKey {
    pub fn from_words(words: &[u64]) -> Option<Self> {
        let [adjacency, last_provokes, quads] =
            words.first().map(|it| [1, 2, 4].map(|bit| it & bit != 0))?;
        Some(Self { adjacency, last_provokes, quads })
    }

    fn word(self) -> u64 {
        u64::from(self.adjacency) | u64::from(self.last_provokes) << 1 | u64::from(self.quads) << 2
    }
}

pub struct PolygonDraws {
    /// The variant that the application holds.
    pub first: PolygonKey,
    /// The geometry shader is the layer's, and comes straight after the vertex shader.
    pub follows_topology: bool,
    pub has_stencil: bool,
    pub depth_format: vk::Format,
    /// How many the data has room for.
    pub viewports: u32,
    /// Present if it draws points.
    pub largest_point: Option<f32>,
    /// How many draws share the edges of one, in a variant without quads and in one with them.
    pub counts: [u32; 2],
    /// Present if the vertex shader makes the edges or corners.
    pub assembler: Option<Assembler>,
}

impl PolygonDraws {
    /// Whether dynamic state can ask for another variant.
    pub fn may_vary(&self, state: &State) -> bool {
        state.is_dynamic(Dynamic::PROVOKING_VERTEX_MODE_EXT)
            || self.follows_topology && state.is_dynamic(Dynamic::PRIMITIVE_TOPOLOGY)
            || self.has_stencil && STENCIL_STATES.into_iter().any(|it| state.is_dynamic(it))
    }

    pub fn variant(&self, state: Resolved) -> PolygonKey {
        let topology = state.of(Dynamic::PRIMITIVE_TOPOLOGY).assembly.topology;
        PolygonKey {
            adjacency: self.follows_topology && ADJACENCY.contains(&topology),
            last_provokes: state.of(Dynamic::PROVOKING_VERTEX_MODE_EXT).last_provokes,
            quads: self.has_stencil && back_has_its_own_stencil_test(state),
        }
    }

    fn rasterizer(&self, state: Resolved) -> Rasterizer {
        let of = |dynamic| &state.of(dynamic).rasterization;
        let bresenham = state.of(Dynamic::LINE_RASTERIZATION_MODE_EXT).bresenham;
        let width = of(Dynamic::LINE_WIDTH).line_width;
        let width = if bresenham { width.round().max(1.0) } else { width };
        let mut rasterizer = Rasterizer {
            cull_mode: of(Dynamic::CULL_MODE).cull_mode.as_raw(),
            clockwise: of(Dynamic::FRONT_FACE).front_face == vk::FrontFace::CLOCKWISE,
            bresenham,
            line_width: self.largest_point.unwrap_or(width),
            ..Rasterizer::default()
        };
        if of(Dynamic::DEPTH_BIAS_ENABLE).depth_bias_enable {
            let bias = of(Dynamic::DEPTH_BIAS);
            // The specification's minimum resolvable difference, at the most that it allows.
            let (term, exponent) =
                match vkmend_runtime::FormatFacts::of(self.depth_format).depth_bits {
                    16 => (&mut rasterizer.constant_bias, -15),
                    32 => (&mut rasterizer.relative_bias, -23),
                    _ => (&mut rasterizer.constant_bias, -23),
                };
            *term = bias.depth_bias_constant_factor * 2_f32.powi(exponent);
            rasterizer.slope_bias = bias.depth_bias_slope_factor;
            rasterizer.bias_clamp = bias.depth_bias_clamp;
        }
        rasterizer
    }
}

fn back_has_its_own_stencil_test(state: Resolved) -> bool {
    let [enable, ops, compare_mask, write_mask, reference] =
        STENCIL_STATES.map(|dynamic| &state.of(dynamic).depth_stencil);
    let ops_of = |it: vk::StencilOpState| (it.fail_op, it.pass_op, it.depth_fail_op, it.compare_op);
    let culled = state.of(Dynamic::CULL_MODE).rasterization.cull_mode;
    enable.stencil_test_enable
        && !culled.contains(vk::CullModeFlags::BACK)
        && (ops_of(ops.front) != ops_of(ops.back)
            || (compare_mask.front.compare_mask ^ compare_mask.back.compare_mask
                | write_mask.front.write_mask ^ write_mask.back.write_mask
                | reference.front.reference ^ reference.back.reference)
                & 0xff
                != 0)
}

impl DrawRules for PolygonDraws {
    fn may_run_steps(&self) -> bool {
        self.assembler.is_some()
    }

    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let state = recorder.state();
        let (key, rasterizer) = (self.variant(state), self.rasterizer(state));
        if state.pipeline.is_dynamic(Dynamic::DEPTH_BIAS_ENABLE) {
            recorder.change(Change::DepthBias(false));
        }
        if key != self.first {
            recorder.use_variant(&[key.word()])?;
        }
        let (mut words, assembled) = (Vec::new(), self.assembler.as_ref());
        let assembled =
            assembled.map(|it| it.prepare(call, recorder, key, &mut words)).transpose()?;
        let Some(call) = assembled.as_ref().map_or(Some(call), Option::as_ref) else {
            return Ok(());
        };
        let start = words.len();
        let viewport = |it: &vk::Viewport| -> Viewport {
            [it.width / 2.0, it.height / 2.0, it.min_depth, it.max_depth - it.min_depth]
        };
        (0..self.counts[usize::from(key.quads)]).try_for_each(|draw| {
            let viewports = recorder.state().viewports().iter().take(self.viewports as usize);
            let viewports = viewports.flat_map(viewport).map(f32::to_bits);
            words.truncate(start);
            words.extend(Rasterizer { draw, ..rasterizer }.words().into_iter().chain(viewports));
            recorder.set_data(&words);
            recorder.draw(call)
        })
    }
}
