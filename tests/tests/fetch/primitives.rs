//! Order inside one draw, for every topology and every way to draw directly.
//!
//! Each draw is made twice: fetching, and with fixed-function blending that does the same sum. The
//! second is never cut, so equal pictures show that cutting kept what the shaders see. The trace
//! shows the order, which a software driver would get right unasked.

use vk::PrimitiveTopology as T;
use vkmend_tests::*;

use crate::draws::*;
use crate::profiles::*;
use crate::support::*;

const SIZE: u32 = 16;

const VERTEX: &str = "
    layout(location = 0) in vec2 pixel;
    layout(location = 1) in int per_instance;
    layout(location = 0) flat out ivec3 seen;
    void main() {
        gl_Position = vec4(pixel / 8.0 - 1.0, 0, 1);
        gl_PointSize = 5.0;
        seen = ivec3(gl_VertexIndex, gl_InstanceIndex * 8 + per_instance, 0);
        #ifdef BUILT_INS
        seen.z = gl_BaseVertex * 2 + gl_BaseInstance * 16 + gl_DrawID * 64;
        #endif
    }";

const FRAGMENT: &str = "
    #ifdef FETCH
    #extension GL_EXT_shader_tile_image : require
    layout(location = 0) tileImageEXT attachmentEXT last;
    #endif
    layout(location = 0) flat in ivec3 seen;
    layout(location = 0) out vec4 color;
    void main() {
        color = vec4(seen + 1, 0.5);
        #ifdef FACING
        color.x += gl_FrontFacing ? 32.0 : 0.0;
        #endif
        #ifdef BUILT_INS
        color.z += gl_PrimitiveID * 3;
        #endif
        #ifdef FETCH
        color += colorAttachmentReadEXT(last) * 0.5;
        #endif
    }";

/// The corners of overlapping triangles, which face both ways.
#[rustfmt::skip]
pub const CORNERS: [[f32; 2]; 14] = [
    [1., 2.], [15., 1.], [7., 15.], [2., 13.], [14., 12.], [6., 1.], [1., 8.],
    [13., 4.], [10., 14.], [3., 3.], [12., 9.], [5., 11.], [9., 2.], [4., 6.],
];

pub const LISTS: [T; 3] = [T::POINT_LIST, T::LINE_LIST, T::TRIANGLE_LIST];
pub const STRIPS: [T; 3] = [T::LINE_STRIP, T::TRIANGLE_STRIP, T::TRIANGLE_FAN];

pub fn plain_draws() -> Vec<Draw> {
    vec![
        direct(0, 7),
        Draw { instances: 2..4, ..direct(3, 6) },
        indexed(&[4, 1, 7, 0, 9, 2, 5]),
        Draw { instances: 1..3, index_bytes: 4, ..indexed(&[8, 3, 0, 6, 1, 11]) },
    ]
}

pub fn restarting_draws() -> Vec<Draw> {
    const R: u16 = RESTART;
    vec![
        indexed(&[4, 1, 7, 0, R, 9, 2, 5, 3, 8]),
        Draw { instances: 1..3, index_bytes: 4, ..indexed(&[R, 8, 3, 0, R, R, 6, R, 1, 11, 2, 5]) },
        direct(1, 5),
    ]
}

/// What the shaders use, as `#define`s, and the pipeline's other state.
#[derive(Clone, Copy)]
struct Variant {
    defines: &'static str,
    change: fn(&mut Graphics),
}

const PLAIN: Variant = Variant { defines: "", change: |_| {} };
const FACING: Variant = Variant { defines: "#define FACING\n", ..PLAIN };
const BUILT_INS: Variant = Variant { defines: "#define FACING\n#define BUILT_INS\n", ..PLAIN };

fn restarting(variant: Variant) -> Variant {
    Variant { change: |state| state.restart = true, ..variant }
}

/// Adds a colour whose alpha is one half to half of what is there.
pub fn halving(enable: bool) -> vk::PipelineColorBlendAttachmentState {
    vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(enable)
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .src_alpha_blend_factor(vk::BlendFactor::ONE)
        .dst_color_blend_factor(vk::BlendFactor::SRC_ALPHA)
        .dst_alpha_blend_factor(vk::BlendFactor::SRC_ALPHA)
        .color_write_mask(vk::ColorComponentFlags::RGBA)
}

fn state(topology: T, variant: Variant, fetch: bool) -> Graphics {
    let defines = format!("{}{}", variant.defines, if fetch { "#define FETCH\n" } else { "" });
    let mut state = Graphics::new(format!("{defines}{FRAGMENT}"))
        .vertex(format!("{}{VERTEX}", variant.defines))
        .attribute(vk::Format::R32G32_SFLOAT, 8, vk::VertexInputRate::VERTEX)
        .attribute(vk::Format::R32_SINT, 4, vk::VertexInputRate::INSTANCE)
        .topology(topology);
    state.blend = vec![halving(!fetch)];
    (variant.change)(&mut state);
    state
}

fn check(gpu: &Gpu, topologies: &[T], variant: Variant, draws: &[Draw]) {
    let api = *gpu.apis().last().unwrap();
    let image = gpu.image(target(RGBA32F, SIZE, SIZE));
    let pass = gpu.pass_from(PassInfo::new(api, &[image]).clear(0, clear_color([0.; 4])));
    let vertices = [gpu.buffer(&CORNERS), gpu.buffer(&[5, 1, 6, 3, 7, 0, 2, 4])];
    for &topology in topologies {
        let states = [false, true].map(|fetch| state(topology, variant, fetch));
        let [blending, fetching] = [0, 1].map(|at| gpu.pipeline(&pass, &baked(&states[at])));
        let restart = states[0].restart;
        for draw in draws {
            let picture = |pipeline: Pipeline, record: fn(&Draw, Cmd)| {
                gpu.run(|cmd| {
                    cmd.bind(pipeline);
                    cmd.bind_vertices(&vertices);
                    set_dynamic_state(cmd, &states[0]);
                    // The second time shows that whatever vkmend changed was put back.
                    cmd.render(&pass, || (0..2).for_each(|_| record(draw, cmd)));
                });
                gpu.read::<[f32; 4]>(&image)
            };
            gpu.case((topology, variant.defines, restart, draw), || {
                // Lavapipe's own multi-draw numbers primitives on from one part to the next.
                let whole = if draw.parts.len() > 1 { Draw::record_indirect } else { Draw::record };
                let expected = picture(blending, whole);
                assert!(expected.iter().any(|texel| texel[3] > 0.5), "nothing overlaps");
                let trace =
                    traced(gpu, || assert_close(&picture(fetching, Draw::record), &expected, 1e-4));
                let repeats = states[0].lines.is_some() && topology == T::LINE_STRIP;
                assert_order(gpu, &trace, topology, draw, repeats);
            });
        }
    }
    assert_eq!(errors(gpu), [""; 0]);
}

fn assert_order(gpu: &Gpu, trace: &Trace, topology: T, draw: &Draw, repeats: bool) {
    if has_order(gpu) {
        assert_eq!((trace.draws.len(), trace.barriers), (2 * draw.parts.len(), 0));
        return;
    }
    trace.assert_barrier_before_each();
    assert!(trace.draws.len() >= 2 * draw.primitives(topology), "too few draws: {trace:?}");
    for piece in &trace.draws {
        assert_eq!(piece.instances, 1);
        // Where the draw is repeated, the shader picks one primitive out of each piece.
        assert!(repeats || primitives(topology, piece.count.unwrap()) <= 1, "{trace:?}");
    }
}

/// The pipeline gets other values than those that [`set_dynamic_state`] will set.
fn baked(state: &Graphics) -> Graphics {
    let mut state = state.clone();
    if !state.dynamic.is_empty() {
        (state.topology, state.restart) = (T::TRIANGLE_LIST, false);
        state.rasterization.cull_mode = vk::CullModeFlags::NONE;
    }
    state
}

fn set_dynamic_state(cmd: Cmd, state: &Graphics) {
    if !state.dynamic.is_empty() {
        record!(cmd, cmd_set_front_face(vk::FrontFace::CLOCKWISE));
        record!(cmd, cmd_set_cull_mode(state.rasterization.cull_mode));
        record!(cmd, cmd_set_primitive_topology(state.topology));
        record!(cmd, cmd_set_primitive_restart_enable(state.restart));
    }
}

pub fn with_built_ins() -> Vec<Setup> {
    let mut setups = featureful(on_lavapipe(without_order()));
    setups.retain(|setup| !weakness(setup).no_geometry_shader);
    setups
}

fn enabling(extension: &'static std::ffi::CStr) -> Vec<Setup> {
    changed(with_built_ins(), |setup| setup.extensions(&[extension]))
}

#[test]
fn lists_strips_and_fans() {
    each(all(), |gpu| check(gpu, &[LISTS, STRIPS].concat(), FACING, &plain_draws()));
}

#[test]
fn primitive_restart() {
    each(all(), |gpu| {
        check(gpu, &STRIPS, restarting(PLAIN), &restarting_draws());
        check(gpu, &STRIPS[1..], restarting(FACING), &restarting_draws());
    });
}

#[test]
fn primitive_restart_in_lists() {
    each(enabling(vk::EXT_PRIMITIVE_TOPOLOGY_LIST_RESTART_NAME), |gpu| {
        check(gpu, &LISTS, restarting(BUILT_INS), &restarting_draws());
    });
}

#[test]
fn primitive_id_and_draw_parameters() {
    each(with_built_ins(), |gpu| {
        check(gpu, &[LISTS, STRIPS].concat(), BUILT_INS, &plain_draws());
        check(gpu, &STRIPS, restarting(BUILT_INS), &restarting_draws());
    });
}

#[test]
fn adjacency_without_a_geometry_shader() {
    let topologies = [
        T::LINE_LIST_WITH_ADJACENCY,
        T::LINE_STRIP_WITH_ADJACENCY,
        T::TRIANGLE_LIST_WITH_ADJACENCY,
        T::TRIANGLE_STRIP_WITH_ADJACENCY,
    ];
    let draws = [direct(1, 13), indexed(&[4, 1, 7, 0, 9, 2, 5, 11, 3, 8, 10, 6])];
    each(with_built_ins(), |gpu| check(gpu, &topologies, BUILT_INS, &draws));
}

#[test]
fn culling() {
    let culled = |state: &mut Graphics| state.rasterization.cull_mode = vk::CullModeFlags::BACK;
    let restarted = |state: &mut Graphics| {
        state.rasterization.cull_mode = vk::CullModeFlags::FRONT;
        state.restart = true;
    };
    each(without_order(), |gpu| {
        check(gpu, &STRIPS[1..], Variant { change: culled, ..PLAIN }, &plain_draws());
        check(gpu, &STRIPS[1..2], Variant { change: restarted, ..PLAIN }, &restarting_draws());
    });
}

#[test]
fn the_last_vertex_provokes() {
    let last = Variant { change: |state| state.provoking_last = true, ..BUILT_INS };
    let restarted =
        Variant { change: |state| (state.provoking_last, state.restart) = (true, true), ..last };
    each(enabling(vk::EXT_PROVOKING_VERTEX_NAME), |gpu| {
        check(gpu, &STRIPS, last, &plain_draws());
        check(gpu, &STRIPS, restarted, &restarting_draws());
    });
}

#[test]
fn multi_draw() {
    let parts = vec![(2, 4), (0, 0), (5, 5)];
    let draws = [direct(0, 0), indexed(&[4, 1, 7, 0, 9, 2, 5, 3])].map(|draw| Draw {
        parts: parts.clone(),
        instances: 1..3,
        vertex_offset: 2,
        ..draw
    });
    each(enabling(vk::EXT_MULTI_DRAW_NAME), |gpu| {
        check(gpu, &[T::TRIANGLE_LIST, T::TRIANGLE_STRIP, T::TRIANGLE_FAN], BUILT_INS, &draws);
    });
}

#[test]
fn indices_of_one_byte() {
    let draws = [Draw { index_bytes: 1, ..restarting_draws()[0].clone() }];
    each(enabling(vk::EXT_INDEX_TYPE_UINT8_NAME), |gpu| {
        check(gpu, &STRIPS[1..], restarting(FACING), &draws);
    });
}

#[test]
fn instance_divisors() {
    fn divided<const DIVISOR: u32>(state: &mut Graphics) {
        state.divisors =
            vec![vk::VertexInputBindingDivisorDescriptionKHR { binding: 1, divisor: DIVISOR }];
    }
    let draws = [0..5, 1..6].map(|instances| Draw { instances, ..direct(1, 3) });
    each(enabling(vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME), |gpu| {
        for change in [divided::<0>, divided::<2>] {
            check(gpu, &[T::TRIANGLE_LIST], Variant { change, ..BUILT_INS }, &draws);
        }
    });
}

#[test]
fn dynamic_facing_culling_topology_and_restart() {
    fn dynamic(state: &mut Graphics) {
        use vk::DynamicState as D;
        state.dynamic =
            vec![D::FRONT_FACE, D::CULL_MODE, D::PRIMITIVE_TOPOLOGY, D::PRIMITIVE_RESTART_ENABLE];
    }
    let culled = |state: &mut Graphics| {
        dynamic(state);
        state.rasterization.cull_mode = vk::CullModeFlags::BACK;
        state.restart = true;
    };
    let mut setups = modern();
    setups.retain(|setup| weakness(setup).no_order);
    each(setups, |gpu| {
        check(gpu, &STRIPS[1..], Variant { change: dynamic, ..FACING }, &plain_draws());
        check(gpu, &STRIPS[1..2], Variant { change: culled, ..PLAIN }, &restarting_draws());
    });
}

/// The pattern runs on from one segment of a strip to the next, so a strip is repeated, not cut.
/// Lavapipe restarts it once a shader reads `PrimitiveId`, so both pictures read that.
#[test]
fn stippled_lines() {
    fn stippled(state: &mut Graphics) {
        let lines = vk::PipelineRasterizationLineStateCreateInfoKHR::default()
            .line_rasterization_mode(vk::LineRasterizationModeKHR::BRESENHAM)
            .stippled_line_enable(true)
            .line_stipple_factor(1)
            .line_stipple_pattern(0x3e7d);
        state.lines = Some(lines);
    }
    each(enabling(vk::EXT_LINE_RASTERIZATION_NAME), |gpu| {
        check(
            gpu,
            &[T::LINE_LIST, T::LINE_STRIP],
            Variant { change: stippled, ..BUILT_INS },
            &plain_draws(),
        );
    });
}
