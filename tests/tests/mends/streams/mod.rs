//! Geometry streams, their queries, and draws by byte count.

pub mod byte_count;
pub mod captures;
mod queries;

pub use byte_count::captures_and_draws;
use captures::{Captures, StreamQueries};
use rspirv::spirv::Capability;
use vk::{DynamicState, ShaderStageFlags as Stage};
use vkmend_tests::*;

use crate::plot::*;

pub fn with_feedback(setup: Setup) -> Setup {
    let optional = [
        vk::EXT_CONDITIONAL_RENDERING_NAME,
        vk::EXT_PRIMITIVES_GENERATED_QUERY_NAME,
        vk::EXT_VERTEX_INPUT_DYNAMIC_STATE_NAME,
    ];
    // Validation forgets the attachments that a pipeline with rasterizer discard was made for:
    // https://github.com/KhronosGroup/Vulkan-ValidationLayers/issues/7858
    let setup = setup.allow("VUID-vkCmdDraw-colorAttachmentCount-06179");
    let setup = setup.allow("VUID-vkCmdDrawIndirect-colorAttachmentCount-06179");
    let setup = setup.allow("VUID-vkCmdDrawIndexed-colorAttachmentCount-06179");
    let setup = setup.allow("VUID-vkCmdDrawIndirectCount-colorAttachmentCount-06179");
    let setup = setup.allow("VUID-vkCmdDrawIndexedIndirect-colorAttachmentCount-06179");
    let setup = setup.allow("VUID-vkCmdDrawIndexedIndirectCount-colorAttachmentCount-06179");
    let setup = setup.allow("WARNING-Shader-OutputNotConsumed");
    setup.extensions(&[vk::EXT_TRANSFORM_FEEDBACK_NAME]).optional(&optional)
}

fn forced() -> Setup {
    with_feedback(phone("")).set("streams", "true").validation(Validation::Synchronization)
}

/// The last two have all of transform feedback from vkmend.
fn phones() -> [Setup; 5] {
    let [first, second, adreno] =
        ["mali-g52", "mali-g720", "adreno-610"].map(|it| with_feedback(phone(it)));
    [first, second, forced(), adreno, crate::transform_feedback::forced()]
}

fn plot(gpu: &Gpu) -> Plot<'_> {
    Plot::new(gpu, *gpu.apis().last().unwrap())
}

/// The buffers that each stream of [`four_streams`] is captured to.
const BUFFERS: [&[usize]; 4] = [&[1], &[0, 3], &[], &[2]];

/// Each vertex has a value: its attribute, plus a push constant, plus a uniform. Stream `s` gets
/// `s + 1` points for it, each with ten times the value plus `s`, and in a row of its own.
fn four_streams() -> Graphics {
    let inputs = "layout(location = 0) in float value;
        layout(push_constant) uniform Push { float pushed; };
        layout(set = 3, binding = 0) uniform Last { float last; };";
    let geometry = "layout(points) in; layout(points, max_vertices = 10) out;
        layout(location = 0) flat in vec4 given[];
        layout(location = 0) flat out vec4 seen;
        layout(location = 1, stream = 0, xfb_buffer = 1, xfb_offset = 0) out int zero;
        layout(location = 2, stream = 1, xfb_buffer = 0, xfb_offset = 0) out int one;
        layout(location = 3, stream = 1, xfb_buffer = 3, xfb_offset = 0) out Block { int again; };
        layout(location = 4, stream = 3, xfb_buffer = 2, xfb_offset = 0) out int three;
        #define EMIT(s) for (int n = 0; n <= s; n++) { \\
            zero = one = again = three = int(given[0].x) * 10 + s; seen = vec4(s); gl_PointSize = 1; \\
            gl_Position = gl_in[0].gl_Position + vec4(0, s / 8.0, 0, 0); EmitStreamVertex(s); }
        void main() { EMIT(2) EMIT(0) EMIT(3) EMIT(1) }";
    plotting(inputs, "vec4(value + pushed + last)").stage(Stage::GEOMETRY, geometry).attribute(
        vk::Format::R32_SFLOAT,
        4,
        vk::VertexInputRate::VERTEX,
    )
}

/// What [`four_streams`] leaves in each buffer for vertices with these values.
fn captured(values: &[i32]) -> [Vec<i32>; 4] {
    [0, 1, 2, 3].map(|buffer| {
        let stream = BUFFERS.iter().position(|it| it.contains(&buffer)).unwrap();
        values.iter().flat_map(|value| vec![value * 10 + stream as i32; stream + 1]).collect()
    })
}

/// [`four_streams`] with all that it reads.
struct Scene<'a> {
    plot: Plot<'a>,
    pipeline: Pipeline,
    sets: [Set; 4],
    vertices: Buffer,
}

impl<'a> Scene<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        Self::with(gpu, |_| {}, None)
    }

    fn with(gpu: &'a Gpu, change: impl FnOnce(&mut Graphics), rasterized: Option<u32>) -> Self {
        let (plot, (layout, sets)) = (plot(gpu), four_sets(gpu));
        let mut state = four_streams().layout(layout);
        change(&mut state);
        let pipeline = rasterizing(&plot, &state, rasterized);
        Self { plot, pipeline, sets, vertices: gpu.buffer(&[1_f32, 2.0, 3.0]) }
    }

    /// The three vertices then have the values 101 to 103.
    fn bind(&self, cmd: Cmd) {
        cmd.bind(self.pipeline);
        cmd.bind_sets(self.pipeline, 0, &self.sets, &[]);
        cmd.bind_vertices(&[self.vertices]);
        cmd.push(self.pipeline, &[0_f32]);
    }

    /// Draws the three vertices in a pass of their own.
    fn capture(&self, cmd: Cmd, captures: &Captures) {
        cmd.render(&self.plot.pass, || {
            self.bind(cmd);
            captures.append(cmd, || cmd.draw(0..3));
        });
        cmd.barrier();
    }
}

fn rasterizing(plot: &Plot, state: &Graphics, stream: Option<u32>) -> Pipeline {
    let Some(stream) = stream else { return plot.pipeline(state) };
    let mut stream =
        vk::PipelineRasterizationStateStreamCreateInfoEXT::default().rasterization_stream(stream);
    let rasterization = state.rasterization.push_next(&mut stream);
    let create = |info: vk::GraphicsPipelineCreateInfo| {
        plot.gpu.pipeline_from(state.cache, info.rasterization_state(&rasterization))
    };
    state.with_info(plot.gpu, &plot.pass, create).unwrap()
}

/// The column and the row of each texel that the last pass drew, and its red.
fn drawn(plot: &Plot) -> Vec<(u32, u32, f32)> {
    let texels = (0..).zip(plot.gpu.read::<[f32; 4]>(&plot.pass.info.attachments[0].image));
    texels.filter(|it| it.1[0] != -7.0).map(|(at, it)| (at % SIDE, at / SIDE, it[0])).collect()
}

#[test]
fn each_stream_is_captured_to_its_buffers_with_the_state_of_each_draw() {
    each(phones(), |gpu| {
        let (scene, captures) = (Scene::new(gpu), Captures::new(gpu, [64; 4]));
        let (other, indices) = (gpu.buffer(&[7_f32, 8.0]), gpu.buffer(&[1_u32, 0]));
        let thousand = gpu.set(&[Binding::uniform(&gpu.buffer(&[1000_f32; 4]))]);
        let draws = |cmd: Cmd| {
            scene.bind(cmd);
            captures.append(cmd, || {
                cmd.draw(0..2);
                cmd.push(scene.pipeline, &[20_f32]);
                cmd.draw(2..3);
                cmd.bind_vertices(&[other]);
                cmd.bind_sets(scene.pipeline, 3, &[thousand], &[]);
                // SAFETY: the buffer has two indices.
                unsafe {
                    let kind = vk::IndexType::UINT32;
                    gpu.device.cmd_bind_index_buffer(cmd.handle, indices.handle, 0, kind);
                    gpu.device.cmd_draw_indexed(cmd.handle, 2, 1, 0, 0, 0);
                }
            });
            // Nothing is captured here.
            cmd.draw(0..1);
        };
        scene.plot.draw(draws);
        assert_eq!(drawn(&scene.plot), [0, 1, 2].map(|column| (column, 0, 0.0)));
        scene.plot.draw_in_secondary(draws);
        assert_eq!(captures.read(), captured(&[101, 102, 123, 1028, 1027].repeat(2)));
        assert!(!gpu.probe().capabilities().contains(&(Capability::GeometryStreams as u32)));
    });
}

#[test]
fn dynamic_state_and_a_condition_hold_for_the_draws_that_they_held_for() {
    each(
        [forced(), crate::transform_feedback::forced()].map(|it| it.set("robustness", "false")),
        hold_state,
    );
}

fn hold_state(gpu: &Gpu) {
    let dynamic = [DynamicState::VERTEX_INPUT_EXT, DynamicState::RASTERIZER_DISCARD_ENABLE];
    let scene = Scene::with(gpu, |state| state.dynamic.extend(dynamic), None);
    let captures = Captures::new(gpu, [64; 4]);
    let input = ash::ext::vertex_input_dynamic_state::Device::new(&gpu.instance, &gpu.device);
    let conditions = ash::ext::conditional_rendering::Device::new(&gpu.instance, &gpu.device);
    let zero = gpu.buffer_for(vk::BufferUsageFlags::CONDITIONAL_RENDERING_EXT, &[0]);
    let never = vk::ConditionalRenderingBeginInfoEXT::default().buffer(zero.handle);
    // SAFETY: each structure is valid, and the vertex buffer has three floats.
    scene.plot.draw(|cmd| unsafe {
        let read_from = |offset| {
            let binding = vk::VertexInputBindingDescription2EXT::default().stride(4).divisor(1);
            let attribute = vk::VertexInputAttributeDescription2EXT::default().offset(offset);
            let attribute = attribute.format(vk::Format::R32_SFLOAT);
            input.cmd_set_vertex_input(cmd.handle, &[binding], &[attribute]);
        };
        scene.bind(cmd);
        read_from(0);
        gpu.device.cmd_set_rasterizer_discard_enable(cmd.handle, true);
        captures.append(cmd, || {
            cmd.draw(0..1);
            (conditions.fp().cmd_begin_conditional_rendering_ext)(cmd.handle, &never);
            cmd.draw(1..2);
            (conditions.fp().cmd_end_conditional_rendering_ext)(cmd.handle);
            read_from(8);
            cmd.draw(0..1);
            read_from(0);
            gpu.device.cmd_set_rasterizer_discard_enable(cmd.handle, false);
        });
        cmd.draw(2..3);
    });
    assert_eq!(captures.read(), captured(&[101, 103]));
    assert_eq!(drawn(&scene.plot), [(2, 0, 0.0)]);
}

#[test]
fn each_held_draw_is_captured_with_its_own_variant() {
    let gpu = Gpu::new(&with_feedback(phone("hide=geometryStreams,hide=scaled-vertex-formats")));
    let scene = Scene::with(&gpu, |state| state.dynamic.push(DynamicState::VERTEX_INPUT_EXT), None);
    let (captures, queries) = (Captures::new(&gpu, [64; 4]), StreamQueries::written(&gpu));
    let input = ash::ext::vertex_input_dynamic_state::Device::new(&gpu.instance, &gpu.device);
    let minus_two = gpu.buffer(&[-2_i32]);
    scene.plot.draw(|cmd| {
        let draw = |buffer, format| {
            let binding = vk::VertexInputBindingDescription2EXT::default().stride(4).divisor(1);
            let attribute = vk::VertexInputAttributeDescription2EXT::default().format(format);
            record!(cmd, input => cmd_set_vertex_input(&[binding], &[attribute]));
            cmd.bind_vertices(&[buffer]);
            cmd.draw(0..1);
        };
        scene.bind(cmd);
        queries.count(cmd, &[0, 1], || {
            captures.append(cmd, || {
                draw(minus_two, vk::Format::R8_SSCALED);
                draw(scene.vertices, vk::Format::R32_SFLOAT);
                draw(minus_two, vk::Format::R8_USCALED);
            });
        });
    });
    assert_eq!(captures.read(), captured(&[98, 101, 354]));
    assert_eq!(queries.read(), [&[3, 3][..], &[6, 6], &[], &[]]);
}

#[test]
fn the_pipeline_chooses_the_stream_that_is_rasterized() {
    each(phones(), |gpu| {
        for stream in 0..4 {
            let (scene, captures) =
                (Scene::with(gpu, |_| {}, Some(stream)), Captures::new(gpu, [64; 4]));
            gpu.run(|cmd| scene.capture(cmd, &captures));
            assert_eq!(drawn(&scene.plot), [0, 1, 2].map(|at| (at, stream, stream as f32)));
            assert_eq!(captures.read(), captured(&[101, 102, 103]));
        }
    });
}

#[test]
fn a_stream_that_no_shader_emits_to_is_rasterized_as_nothing() {
    let gpu = Gpu::new(&with_feedback(phone("mali-g720")));
    let (plot, mut state) = (plot(&gpu), plotting("", "vec4(5)"));
    for dynamic in [None, Some(DynamicState::RASTERIZER_DISCARD_ENABLE)] {
        state.dynamic.extend(dynamic);
        let [zero, two] = [0, 2].map(|stream| rasterizing(&plot, &state, Some(stream)));
        plot.draw(|cmd| {
            // SAFETY: the device has Vulkan 1.3.
            unsafe { gpu.device.cmd_set_rasterizer_discard_enable(cmd.handle, false) };
            cmd.bind(two);
            cmd.draw(0..1);
            cmd.bind(zero);
            cmd.draw(1..2);
        });
        assert_eq!(drawn(&plot), [(1, 0, 5.0)]);
    }
}

#[test]
fn streams_are_captured_from_libraries_and_in_a_pass_that_reads_its_attachments() {
    let extensions = [
        vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME,
        vk::EXT_SHADER_TILE_IMAGE_NAME,
        vk::KHR_PIPELINE_LIBRARY_NAME,
    ];
    let setups = ["hide=geometryStreams", "hide=geometryStreams,no-local-read"].map(phone);
    each(setups.map(|it| with_feedback(it).extensions(&extensions)), |gpu| {
        let (scene, captures) = (Scene::new(gpu), Captures::new(gpu, [64; 4]));
        let state = four_streams().layout(scene.pipeline.layout).stage(Stage::FRAGMENT, FETCHING);
        let pipeline =
            state.with_info(gpu, &scene.plot.pass, |info| gpu.linked_from(info)).unwrap();
        let scene = Scene { pipeline, ..scene };
        gpu.run(|cmd| scene.capture(cmd, &captures));
        assert_eq!(drawn(&scene.plot), [0, 1, 2].map(|column| (column, 0, -14.0)));
        assert_eq!(captures.read(), captured(&[101, 102, 103]));
    });
}

#[test]
fn a_counter_in_a_shader_counts_each_vertex_once() {
    each([forced(), crate::transform_feedback::forced()], count_in_shader);
}

fn count_in_shader(gpu: &Gpu) {
    let geometry = "layout(points) in; layout(points, max_vertices = 2) out;
        layout(constant_id = 0) const int STREAM = 0;
        layout(binding = 0) buffer Counter { uint count; };
        layout(location = 0) flat out vec4 seen;
        layout(location = 1, stream = 1, xfb_buffer = 0, xfb_offset = 0) out int one;
        void main() { atomicAdd(count, 1); one = 9; gl_PointSize = 1; EmitStreamVertex(STREAM); }";
    let (plot, counter, captures) = (plot(gpu), gpu.buffer(&[0_u32]), Captures::new(gpu, [8; 4]));
    let set = gpu.set(&[Binding::storage(&counter)]);
    let state = plotting("", "vec4(0)").stage(Stage::GEOMETRY, geometry);
    let state = Graphics { constants: vec![1], ..state.layout(gpu.layout(&[set.layout])) };
    let pipeline = plot.pipeline(&state);
    gpu.run(|cmd| {
        cmd.render(&plot.pass, || {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            captures.append(cmd, || cmd.draw(0..3));
        })
    });
    assert_eq!(captures.read()[0], [9; 3]);
    assert_eq!(gpu.read_buffer::<u32>(&counter), [3]);
}

/// Passes each point on through stream 0, as a small triangle.
fn through_stream_0() -> Graphics {
    let geometry = "layout(points) in; layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) flat in vec4 given[];
        layout(location = 0, stream = 0) flat out vec4 seen;
        void main() {
            for (int corner = 0; corner < 3; corner++) {
                seen = given[0] + 1;
                gl_Position = gl_in[0].gl_Position + vec4(vec2(corner & 1, corner >> 1) * 0.1 - 0.02, 0, 0);
                EmitStreamVertex(0);
            }
            EndStreamPrimitive(0);
        }";
    plotting("", "vec4(gl_VertexIndex)").stage(Stage::GEOMETRY, geometry)
}

#[test]
fn stream_0_is_drawn_once_whether_or_not_the_pipeline_names_it() {
    assert_like(with_feedback(Setup::lavapipe()), phones(), |plot| {
        let pictures = [None, Some(0)].map(|stream| {
            let pipeline = rasterizing(plot, &through_stream_0(), stream);
            let trace = plot.trace(|cmd| {
                cmd.bind(pipeline);
                cmd.draw(0..5);
            });
            let is_draw = |it: &&_| matches!(it, vkmend_weak::Command::Draw { .. });
            assert_eq!(trace.iter().filter(is_draw).count(), 1);
            plot.picture()
        });
        pictures.into()
    });
}

/// Once this fails, [`with_feedback`] can stop allowing the message.
#[test]
fn validation_misreads_a_valid_pipeline_that_discards() {
    let features = vec!["dynamicRendering"];
    let gpu = Gpu::new(&Setup { only_features: Some(features), ..Setup::lavapipe() });
    let (plot, mut state) = (Plot::new(&gpu, Api::Dynamic), plotting("", "vec4(1)"));
    state.rasterization.rasterizer_discard_enable = vk::TRUE;
    state.stages.retain(|it| it.0 == Stage::VERTEX);
    let pipeline = plot.pipeline(&state);
    _ = gpu.record(|cmd| {
        cmd.render(&plot.pass, || {
            cmd.bind(pipeline);
            cmd.draw(0..1);
        })
    });
    let messages = gpu.instance.take_messages();
    assert!(messages.iter().any(|it| it.contains("colorAttachmentCount-06179")), "{messages:?}");
}

#[test]
fn the_setting_forces_both() {
    assert_like(with_feedback(Setup::lavapipe()), [forced()], |plot| {
        plot.pipeline(&through_stream_0());
        captures_and_draws(plot, 1)
    });
}

#[test]
fn four_streams_are_shown_only_with_the_mend_on() {
    assert_eq!(shown(&Gpu::new(&with_feedback(phone("mali-g52")))), (1, 4, 1));
    let off = Gpu::new(&with_feedback(phone("mali-g52")).set("streams", "false"));
    assert_eq!(shown(&off), (0, 1, 0));
    assert!(off.try_module(&through_stream_0().stages[1].1.words(Stage::GEOMETRY)).is_err());
    assert_eq!(off.probe().take_violations().len(), 1);
}

/// `geometryStreams`, `maxTransformFeedbackStreams` and `transformFeedbackDraw`.
fn shown(gpu: &Gpu) -> (u32, u32, u32) {
    let mut features = vk::PhysicalDeviceTransformFeedbackFeaturesEXT::default();
    let mut limits = vk::PhysicalDeviceTransformFeedbackPropertiesEXT::default();
    // SAFETY: the device has the extension of both.
    unsafe {
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut features);
        gpu.instance.get_physical_device_features2(gpu.physical, &mut all);
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
        gpu.instance.get_physical_device_properties2(gpu.physical, &mut all);
    }
    (
        features.geometry_streams,
        limits.max_transform_feedback_streams,
        limits.transform_feedback_draw,
    )
}

#[test]
fn the_layers_shaders_are_built_from_their_sources() {
    assert_built_from_source("layer/mends/src/streams/byte_count.comp");
    assert_built_from_source("layer/runtime/src/command/queries/add_counts.comp");
    assert_built_from_source("layer/runtime/src/command/queries/copy_counts.comp");
    assert_built_from_source("layer/runtime/src/pipeline/arguments.vert");
}
