//! Transform feedback on drivers that have none, against lavapipe's own. The tests of
//! [`streams`](crate::streams) run on such drivers too.

mod barriers;
mod differential;
mod pipeline;
mod room;
mod scene;

use rspirv::spirv::Capability;
use vk::PrimitiveTopology as Topology;
use vkmend_tests::capturing::{Capturer, CapturingFrame};
use vkmend_tests::*;
use vkmend_weak::Command as Traced;

use self::scene::{Call, Command, Geometry, Level, Other, Pause, Scene};
use crate::plot::{Plot, phone, plotting};
use crate::streams::captures::{Captures, StreamQueries};
use crate::streams::with_feedback;

fn for_scenes(setup: Setup) -> Setup {
    let optional = [
        vk::KHR_DRAW_INDIRECT_COUNT_NAME,
        vk::EXT_PROVOKING_VERTEX_NAME,
        vk::EXT_SHADER_VIEWPORT_INDEX_LAYER_NAME,
    ];
    let required = [
        vk::EXT_EXTENDED_DYNAMIC_STATE_NAME,
        vk::EXT_EXTENDED_DYNAMIC_STATE2_NAME,
        vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME,
    ];
    let setup = with_feedback(setup).extensions(&required).optional(&optional);
    // The harness enables updates after binding, which Turnip 25 forbids beside robust access.
    if on_real_driver() { setup } else { setup.extensions(&[vk::EXT_ROBUSTNESS2_NAME]) }
}

fn on(name: &str) -> Setup {
    for_scenes(phone(name))
}

pub fn forced() -> Setup {
    on("").set("transform_feedback", "true").validation(Validation::Synchronization)
}

/// An Adreno that lacks all that each [`Other`] uses, and whose vertex shaders can choose a viewport.
fn with_every_mend() -> Setup {
    let lacks = "fillModeNonSolid+shaderClipDistance+shaderCullDistance+depthClamp+dualSrcBlend";
    let more = "VK_EXT_vertex_attribute_divisor+multiDrawIndirect";
    on(&format!("adreno-610,hide={lacks}+{more},give=VK_EXT_shader_viewport_index_layer"))
}

/// Lavapipe with its own transform feedback, and a driver that has it from vkmend.
struct Pair {
    reference: Gpu,
    mended: Gpu,
}

impl Pair {
    fn new(setup: Setup) -> Self {
        Self { reference: Gpu::new(&for_scenes(Setup::lavapipe())), mended: Gpu::new(&setup) }
    }

    /// Returns how many primitives stream 0 has captured, if that was counted.
    fn compare(&self, scene: &Scene) -> Result<u32, String> {
        let [expected, got] = [&self.reference, &self.mended].map(|gpu| scene.draw(gpu));
        if on_real_driver() {
            return Ok(1);
        }
        if let Some(line) = self.mended.log().lines().find(|it| it.contains("is lost")) {
            return Err(line.into());
        }
        let [numbers, wanted] = [&got, &expected].map(|it| (&it.queries, &it.counters));
        if numbers != wanted {
            return Err(format!("queries and counters are {numbers:?}, not {wanted:?}"));
        }
        for (buffer, (got, expected)) in got.buffers.iter().zip(&expected.buffers).enumerate() {
            if let Some(at) = got.iter().zip(expected).position(|(a, b)| a != b) {
                let [got, expected] = [got, expected].map(|it| &it[at..it.len().min(at + 12)]);
                return Err(format!("word {at} of buffer {buffer}: {got:?}, not {expected:?}"));
            }
        }
        let written = got.queries[0].first().copied().unwrap_or(0);
        (got.picture == expected.picture).then_some(written).ok_or("the pictures differ".into())
    }

    #[track_caller]
    fn check(&self, scene: Scene) {
        let written = self.compare(&scene).unwrap_or_else(|why| panic!("{why}\n{scene:?}"));
        assert_ne!(written, 0, "{scene:?}");
    }
}

const DIRECT: Command =
    Command { pause: Pause::None, call: Call::Direct, indices: None, vertices: 14, instances: 2 };
const INDEXED: Command = Command { indices: Some(vk::IndexType::UINT16), vertices: 31, ..DIRECT };
const STRIPS: Geometry = Geometry { output: "triangle_strip", invocations: 2, streams: true };

#[test]
fn each_topology_is_taken_apart_with_its_provoking_vertex_in_place() {
    let pair = Pair::new(on("adreno-610,give=VK_EXT_provoking_vertex"));
    for topology in (0..10).map(Topology::from_raw) {
        let is_strip = [2, 4, 5, 7, 9].contains(&topology.as_raw());
        let orders =
            if [4, 5, 9].contains(&topology.as_raw()) { &[false, true][..] } else { &[false] };
        for &last_provokes in orders {
            let commands = vec![DIRECT, INDEXED];
            pair.check(Scene {
                topology,
                restart: is_strip,
                last_provokes,
                commands,
                ..Scene::default()
            });
        }
    }
}

#[test]
fn each_stage_captures_whole_primitives_until_a_buffer_is_full() {
    let pair = Pair::new(on("adreno-610"));
    let commands = vec![
        DIRECT,
        Command { pause: Pause::InPass, call: Call::Indirect, ..INDEXED },
        Command { pause: Pause::NewPass, call: Call::Count, ..DIRECT },
    ];
    for tessellation in [None, Some("triangles")] {
        for geometry in [None, Some(STRIPS)] {
            let (commands, room) = (commands.clone(), [1 << 16, 1000, 2, 700]);
            pair.check(Scene { tessellation, geometry, commands, room, ..Scene::default() });
        }
    }
    let capabilities = pair.mended.probe().capabilities();
    for capability in [Capability::TransformFeedback, Capability::GeometryStreams] {
        assert!(!capabilities.contains(&(capability as u32)));
    }
}

#[test]
fn other_mends_leave_what_is_captured_as_it_is() {
    let pair = Pair::new(with_every_mend());
    let commands = vec![DIRECT, INDEXED, Command { call: Call::Indirect, ..INDEXED }];
    for other in Other::ALL {
        let is_points = other == Other::LargePoints;
        let topology = if is_points { Topology::POINT_LIST } else { Topology::TRIANGLE_STRIP };
        let output = if is_points { "points" } else { STRIPS.output };
        for geometry in [None, Some(Geometry { output, ..STRIPS })] {
            let (commands, others) = (commands.clone(), vec![other]);
            pair.check(Scene {
                topology,
                geometry,
                commands,
                others,
                divisor: 2,
                ..Scene::default()
            });
        }
    }
}

/// Whether a pass reads its attachments is asked of the variant that captures nothing.
#[test]
fn a_draw_that_captures_is_repeated_for_a_second_source_as_any_other_is() {
    let pair = Pair::new(on("powervr-ge8320"));
    let (commands, others) = (vec![DIRECT, INDEXED], vec![Other::DualSource]);
    pair.compare(&Scene { commands, others, counts: false, ..Scene::default() }).unwrap();
    assert!(!pair.mended.log().contains("inexact"), "{}", pair.mended.log());
}

#[test]
fn a_geometry_shader_captures_in_a_pass_that_a_secondary_begins() {
    // The first has its passes converted, and the second has dynamic rendering itself.
    for setup in [on("adreno-610"), forced()] {
        let (commands, level) = (vec![DIRECT, INDEXED], Level::PassInSecondary);
        let scene = Scene { geometry: Some(STRIPS), commands, level, ..Scene::default() };
        Pair::new(setup).compare(&scene).unwrap();
    }
}

/// The draws and the compute pipelines that reach the driver for `scene`.
fn work(gpu: &Gpu, scene: impl Fn(Cmd)) -> [usize; 2] {
    gpu.probe().clear();
    gpu.run(scene);
    let all = gpu.probe().submitted();
    let count = |is_it: fn(&&Traced) -> bool| all.iter().filter(is_it).count();
    [
        count(|it| matches!(it, Traced::Draw { .. } | Traced::DrawIndexed { .. })),
        count(|it| {
            matches!(it, Traced::BindPipeline { bind_point: vk::PipelineBindPoint::COMPUTE, .. })
        }),
    ]
}

fn numbering() -> Graphics {
    let output = "layout(location = 1, xfb_buffer = 0, xfb_offset = 0) out int number;";
    plotting(output, "vec4(number = gl_VertexIndex)")
}

#[test]
fn a_direct_draw_from_a_vertex_shader_takes_no_other_draw_or_dispatch() {
    let gpu = Gpu::new(&on("adreno-610"));
    let (plot, captures) = (Plot::new(&gpu, Api::RenderPass), Captures::new(&gpu, [8; 4]));
    let pipeline = plot.pipeline(&numbering());
    let work = work(&gpu, |cmd| {
        cmd.render(&plot.pass, || {
            cmd.bind(pipeline);
            captures.start(cmd, || cmd.draw(0..2));
            captures.append(cmd, || cmd.draw(5..8));
        })
    });
    assert_eq!(work, [2, 0]);
    assert_eq!(captures.read()[0], [0, 1, 5, 6, 7]);
}

/// The mend's page has these figures.
#[test]
fn indices_take_one_dispatch_and_a_geometry_shader_takes_two_with_two_draws() {
    let gpu = Gpu::new(&on("adreno-610"));
    for (capturer, expected) in [(Capturer::IndexedVertex, [1, 1]), (Capturer::Geometry, [2, 2])] {
        let frame = CapturingFrame::new(&gpu, capturer, 100, |pass, it| gpu.pipeline(pass, it));
        assert_eq!(work(&gpu, |cmd| frame.record(cmd)), expected);
        frame.check(&gpu);
    }
}

#[test]
fn a_pipeline_that_captures_nothing_keeps_its_shaders() {
    let gpu = Gpu::new(&with_feedback(phone("adreno-610")));
    let (plot, state) = (Plot::new(&gpu, Api::RenderPass), plotting("", "vec4(1)"));
    let pipeline = plot.pipeline(&state);
    plot.draw(|cmd| {
        cmd.bind(pipeline);
        cmd.draw(0..2);
    });
    let given = Vec::from_iter(state.stages.iter().map(|it| it.1.words(it.0)));
    assert!(gpu.probe().modules().ends_with(&given));
}

#[test]
fn an_index_with_many_uses_is_captured_at_each() {
    let gpu = Gpu::new(&on("powervr-ge8320"));
    let (plot, captures) =
        (Plot::new(&gpu, Api::RenderPass), Captures::new(&gpu, [30_000, 1, 1, 1]));
    let list = Vec::from_iter((0..30_000).map(|it| if it % 7 == 0 { it } else { 3 }));
    let (pipeline, indices) = (plot.pipeline(&numbering()), gpu.buffer(&list));
    plot.draw(|cmd| {
        cmd.bind(pipeline);
        record!(cmd, cmd_bind_index_buffer(indices.handle, 0, vk::IndexType::UINT32));
        captures.start(cmd, || record!(cmd, cmd_draw_indexed(30_000, 1, 0, 0, 0)));
    });
    assert!(captures.read()[0] == list);
}

/// The layer's own pass binds other state before the application's pass begins.
#[test]
fn state_from_before_a_pass_holds_in_it() {
    use vk::DynamicState as D;

    let picture = |setup: Setup| {
        let gpu = Gpu::new(&setup);
        let (plot, captures) = (Plot::new(&gpu, Api::RenderPass), Captures::new(&gpu, [64; 4]));
        let inputs = "layout(location = 0) in float value; layout(push_constant) uniform P { float pushed; };";
        let mut first = plotting(inputs, "vec4(value, pushed, 1, 1)");
        first = first.attribute(vk::Format::R32_SFLOAT, 4, vk::VertexInputRate::VERTEX);
        let geometry = "layout(points) in; layout(points, max_vertices = 1) out;
            layout(location = 0) flat in vec4 given[]; layout(location = 0) flat out vec4 seen;
            layout(location = 1, xfb_buffer = 0, xfb_offset = 0) out int sum;
            void main() {
                sum = int(given[0].x + given[0].y), seen = given[0], gl_PointSize = 1;
                gl_Position = gl_in[0].gl_Position + vec4(0, 1, 0, 0), EmitVertex();
            }";
        let second = plot.pipeline(&first.clone().stage(vk::ShaderStageFlags::GEOMETRY, geometry));
        first.dynamic =
            vec![D::VIEWPORT, D::SCISSOR, D::LINE_WIDTH, D::BLEND_CONSTANTS, D::STENCIL_REFERENCE];
        let first = plot.pipeline(&first);
        let [ones, tens] = [[1_f32, 2.0], [10.0, 20.0]].map(|it| gpu.buffer(&it));
        gpu.run(|cmd| {
            cmd.bind(first);
            record!(cmd, cmd_set_viewport(0, &[viewport(plot.pass.info.area()).x(4.0)]));
            record!(cmd, cmd_set_scissor(0, &[plot.pass.info.area()]));
            record!(cmd, cmd_set_line_width(1.0));
            record!(cmd, cmd_set_blend_constants(&[0.0; 4]));
            record!(cmd, cmd_set_stencil_reference(vk::StencilFaceFlags::FRONT_AND_BACK, 0));
            cmd.bind_vertices(&[ones]);
            cmd.push(first, &[100_f32]);
            cmd.render(&plot.pass, || {
                cmd.draw(0..2);
                cmd.bind(second);
                cmd.bind_vertices(&[tens]);
                cmd.push(second, &[200_f32]);
                captures.append(cmd, || cmd.draw(0..2));
            });
        });
        assert_eq!(captures.read()[0], [210, 220]);
        plot.picture()
    };
    assert_same(&picture(on("adreno-610")), &picture(for_scenes(Setup::lavapipe())));
}

#[test]
fn the_host_can_wait_for_a_query_and_reset_it() {
    let gpu = Gpu::new(&forced());
    let (plot, captures) = (Plot::new(&gpu, Api::RenderPass), Captures::new(&gpu, [3; 4]));
    let (pipeline, queries) = (plot.pipeline(&numbering()), StreamQueries::written(&gpu));
    let commands = gpu.record(|cmd| {
        cmd.render(&plot.pass, || {
            cmd.bind(pipeline);
            queries.count(cmd, &[0], || captures.start(cmd, || cmd.draw(0..5)));
        })
    });
    let (commands, mut result) = ([commands.unwrap()], [[0_u32; 2]]);
    let batch = vk::SubmitInfo::default().command_buffers(&commands);
    // SAFETY: this thread has the queue, and `result` has room for one query.
    unsafe {
        gpu.device.queue_submit(gpu.queue, &[batch], vk::Fence::null()).unwrap();
        let wait = vk::QueryResultFlags::WAIT;
        gpu.device.get_query_pool_results(queries.pool, 0, &mut result, wait).unwrap();
        gpu.device.queue_wait_idle(gpu.queue).unwrap();
        gpu.device.reset_query_pool(queries.pool, 0, 1);
    }
    assert_eq!(result, [[3, 5]]);
    assert!(queries.read()[0].is_empty());
}

/// It has each of the layer's shaders, and each form of the pass.
#[test]
fn the_setting_forces_it() {
    let pair = Pair::new(forced());
    pair.check(Scene { commands: vec![DIRECT, INDEXED], ..Scene::default() });
    pair.check(Scene { geometry: Some(STRIPS), seed: 1, ..Scene::default() });
    pair.check(Scene {
        tessellation: Some("triangles"),
        commands: vec![INDEXED],
        ..Scene::default()
    });
}

#[test]
fn it_is_offered_only_with_the_mend_on_and_where_vertex_shaders_have_room_to_store() {
    let offers = |setup: Setup| Gpu::new(&setup).offers(vk::EXT_TRANSFORM_FEEDBACK_NAME);
    assert!(offers(phone("adreno-610")));
    assert!(!offers(phone("adreno-610").set("transform_feedback", "false")));
    assert!(!offers(phone("adreno-610,hide=vertexPipelineStoresAndAtomics")));
    assert!(!offers(phone("adreno-610,maxPerStageResources=128")));
}

#[test]
fn the_layers_shaders_are_built_from_their_sources() {
    for name in ["number_primitives", "place_vertices", "sum_counts"] {
        assert_built_from_source(&format!("layer/mends/src/transform_feedback/{name}.comp"));
    }
}
