//! Blends that are drawn once for each of some components, so that the driver's blender keeps their
//! order. Lavapipe keeps the order of fetches too, so the tests also check that nothing has fetched.

use vk::ShaderStageFlags as Stages;
use vkmend_weak::Command;

use super::*;

const fn add(src: Factor, dst: Factor) -> Equation {
    (src, dst, BlendOp::ADD)
}

const TEXT: Equation = add(Factor::SRC1_COLOR, Factor::ONE_MINUS_SRC1_COLOR);
const OVER: Equation = add(Factor::SRC1_ALPHA, Factor::ONE_MINUS_SRC1_ALPHA);
const REPLACE: Equation = add(Factor::ONE, Factor::ZERO);
const KEEP: Equation = add(Factor::ZERO, Factor::ONE);

/// A Mali-G52, which has no rasterization order, and the reference.
fn gpus() -> [Gpu; 2] {
    let feedback = [vk::EXT_TRANSFORM_FEEDBACK_NAME];
    [phone("mali-g52"), Setup::lavapipe()].map(|it| Gpu::new(&it.extensions(&feedback)))
}

/// Lavapipe with its own extensions, but with no order and no second source.
fn unordered() -> Setup {
    Setup::lavapipe().weak(Config { no_order: true, ..Config::default() }.hide(FEATURES)).mend()
}

/// The ways of drawing two overlapping triangles.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    Direct,
    Indirect,
    ByteCount,
    Tessellated,
}

fn tessellated(state: Graphics) -> Graphics {
    let vertex = "layout(location = 0) out uint layer; void main() { layer = gl_VertexIndex / 3; }";
    let control = "layout(vertices = 3) out;
        layout(location = 0) in uint given[];
        layout(location = 0) patch out uint layer;
        void main() {
            layer = given[0];
            gl_TessLevelInner[0] = 1, gl_TessLevelOuter[gl_InvocationID] = 1;
        }";
    let evaluation = "layout(triangles) in;
        layout(location = 0) patch in uint given;
        layout(location = 0) flat out uint layer;
        void main() { layer = given, gl_Position = vec4(gl_TessCoord.xy * 4.0 - 1.0, 0, 1); }";
    (state.vertex(vertex).topology(vk::PrimitiveTopology::PATCH_LIST))
        .stage(Stages::TESSELLATION_CONTROL, control)
        .stage(Stages::TESSELLATION_EVALUATION, evaluation)
}

fn drawn(canvas: &Canvas, call: Call, state: &Graphics, extra: Extra) -> Vec<[f64; 1]> {
    let Canvas { gpu, pass, .. } = canvas;
    let state = if call == Call::Tessellated { tessellated(state.clone()) } else { state.clone() };
    let pipeline = pipeline(gpu, pass, &state, extra);
    let usage = vk::BufferUsageFlags::INDIRECT_BUFFER
        | vk::BufferUsageFlags::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT;
    let arguments = gpu.buffer_for(usage, &[6_u32, 1, 0, 0, 6 * 4]).handle;
    let table = ash::ext::transform_feedback::Device::new(&gpu.instance, &gpu.device);
    canvas.draw(|cmd| {
        cmd.bind(pipeline);
        match call {
            Call::Direct | Call::Tessellated => cmd.draw(0..6),
            Call::Indirect => record!(cmd, cmd_draw_indirect(arguments, 0, 1, 0)),
            // SAFETY: the buffer is recording, and the counter is the last word of `arguments`.
            Call::ByteCount => unsafe {
                (table.fp().cmd_draw_indirect_byte_count_ext)(cmd.handle, 1, 0, arguments, 16, 0, 4)
            },
        }
    })
}

/// Compares the two drivers, and counts the draws that the phone made after the background.
#[track_caller]
fn compare(canvases: &[Canvas; 2], call: Call, state: &Graphics, extra: Extra) -> usize {
    let gpu = canvases[0].gpu;
    let before = draws(gpu);
    let [drawn, expected] = canvases.each_ref().map(|it| drawn(it, call, state, extra));
    gpu.case((call, state.blend.first(), extra), || assert_close(&drawn, &expected, 2.0));
    draws(gpu) - before - 1
}

fn draws(gpu: &Gpu) -> usize {
    let is_draw = |it: &&Command| matches!(it, Command::Draw { .. } | Command::DrawIndirect { .. });
    gpu.probe().submitted().iter().filter(is_draw).count()
}

fn warnings(gpu: &Gpu) -> usize {
    gpu.log().matches("vkmend: warn").count()
}

#[test]
fn any_draw_is_blended_in_order_by_the_driver() {
    let gpus = gpus();
    let canvases = pair(&gpus, RGBA8, 1);
    for call in [Call::Direct, Call::Indirect, Call::ByteCount, Call::Tessellated] {
        for (blend, times) in [(blending(OVER, REPLACE), 2), (blending(TEXT, KEEP), 3)] {
            assert_eq!(compare(&canvases, call, &two_sources(15, blend), Extra::default()), times);
        }
    }
    assert!(!has_fetched(&gpus[0]) && warnings(&gpus[0]) == 0, "{}", gpus[0].log());
}

#[test]
fn other_factors_formats_and_samples() {
    let gpus = gpus();
    let by_source = (Factor::SRC1_COLOR, Factor::ONE_MINUS_SRC_COLOR, BlendOp::REVERSE_SUBTRACT);
    let by_constant = add(Factor::CONSTANT_COLOR, Factor::SRC1_COLOR);
    let by_stored = add(Factor::DST_ALPHA, Factor::SRC1_COLOR);
    for (format, samples, blend, times) in [
        (RGBA8, 4, blending(by_source, add(Factor::SRC1_ALPHA, Factor::ONE)), 4),
        (Format::R5G6B5_UNORM_PACK16, 1, blending(by_constant, TEXT), 3),
        (Format::B8G8R8A8_SRGB, 1, blending(by_stored, KEEP), 3),
        (Format::R8_UNORM, 1, text(), 1),
    ] {
        let (canvases, state) = (pair(&gpus, format, samples), two_sources(15, blend));
        assert_eq!(compare(&canvases, Call::Indirect, &state, Extra::default()), times);
    }
    assert!(!has_fetched(&gpus[0]) && warnings(&gpus[0]) == 0, "{}", gpus[0].log());
}

#[test]
fn the_blender_inverts() {
    let gpus = gpus();
    let extra = Extra { logic_op: Some(vk::LogicOp::INVERT), ..Extra::default() };
    let state = noisy("layout(location = 0) out vec4 color; void main() { color = vec4(0.3); }");
    for format in [RGBA8, Format::R5G6B5_UNORM_PACK16, Format::R16G16_UNORM] {
        let canvases = pair(&gpus, format, 1);
        let [inverted, expected] = canvases.each_ref().map(|it| it.blend(&state, extra, 3));
        assert_same(&inverted, &expected);
        assert_eq!(compare(&canvases, Call::Indirect, &state, extra), 1);
    }
    assert!(!has_fetched(&gpus[0]) && warnings(&gpus[0]) == 0, "{}", gpus[0].log());
}

/// Only a driver with a second source of its own is left with dynamic equations.
#[test]
fn a_dynamic_equation_does_not_change_an_inversion() {
    let weak = Setup::lavapipe().weak(Config::default().hide(&["logicOp"])).mend();
    let gpus = [weak, Setup::lavapipe()]
        .map(|it| Gpu::new(&it.extensions(&[vk::EXT_EXTENDED_DYNAMIC_STATE3_NAME])));
    let extra = Extra { logic_op: Some(vk::LogicOp::INVERT), ..Extra::default() };
    let mut state =
        noisy("layout(location = 0) out vec4 color; void main() { color = vec4(0.3); }");
    state.dynamic = vec![vk::DynamicState::COLOR_BLEND_EQUATION_EXT];
    let [drawn, expected] = pair(&gpus, RGBA8, 1).map(|canvas| {
        let Canvas { gpu, pass, .. } = &canvas;
        let commands = ash::ext::extended_dynamic_state3::Device::new(&gpu.instance, &gpu.device);
        let pipeline = pipeline(gpu, pass, &state, extra);
        canvas.draw(|cmd| {
            cmd.bind(pipeline);
            record!(cmd, commands => cmd_set_color_blend_equation(0, &[Default::default()]));
            cmd.draw(0..3);
        })
    });
    assert_same(&drawn, &expected);
}

#[test]
fn each_repeat_has_the_dynamic_constants_and_the_condition() {
    let gpus = [unordered(), Setup::lavapipe()]
        .map(|it| Gpu::new(&it.extensions(&[vk::EXT_CONDITIONAL_RENDERING_NAME])));
    let mut state =
        two_sources(15, blending(add(Factor::CONSTANT_COLOR, Factor::SRC1_COLOR), KEEP));
    state.dynamic = vec![vk::DynamicState::BLEND_CONSTANTS];
    let [drawn, expected] = pair(&gpus, RGBA8, 1).map(|canvas| {
        let Canvas { gpu, pass, .. } = &canvas;
        let table = ash::ext::conditional_rendering::Device::new(&gpu.instance, &gpu.device);
        let pipeline = pipeline(gpu, pass, &state, Extra::default());
        let conditions =
            gpu.buffer_for(vk::BufferUsageFlags::CONDITIONAL_RENDERING_EXT, &[1_u32, 0, 1]);
        canvas.draw(|cmd| {
            cmd.bind(pipeline);
            for (at, constants) in (0..).zip([CONSTANTS, [1.0; 4], [0.6, 0.2, -1.0, 0.4]]) {
                let condition = vk::ConditionalRenderingBeginInfoEXT::default()
                    .buffer(conditions.handle)
                    .offset(4 * at);
                record!(cmd, cmd_set_blend_constants(&constants));
                // SAFETY: `cmd` is recording, and `condition` names a word of a live buffer.
                unsafe {
                    (table.fp().cmd_begin_conditional_rendering_ext)(cmd.handle, &condition);
                    cmd.draw(0..6);
                    (table.fp().cmd_end_conditional_rendering_ext)(cmd.handle);
                }
            }
        })
    });
    assert_close(&drawn, &expected, 2.0);
    assert!(!has_fetched(&gpus[0]));
}

#[test]
fn an_alpha_with_two_values_fetches_and_is_inexact_where_it_cannot_be_cut() {
    let gpus = gpus();
    let (canvases, state) = (pair(&gpus, RGBA8, 1), two_sources(15, text()));
    assert_eq!(compare(&canvases, Call::Direct, &state, Extra::default()), 2);
    assert_eq!(warnings(&gpus[0]), 0);
    for call in [Call::Indirect, Call::Tessellated] {
        assert_eq!(compare(&canvases, call, &state, Extra::default()), 4);
    }
    let xor = Extra { logic_op: Some(vk::LogicOp::XOR), ..Extra::default() };
    assert_eq!(compare(&canvases, Call::Indirect, &state, xor), 1);
    assert!(warnings(&gpus[0]) == 1 && gpus[0].log().contains("inexact (fetch-order)"));
}

/// The result of the occlusion query that `commands` make, the first of their pool.
fn occlusion(gpu: &Gpu, commands: impl FnOnce(Cmd, vk::QueryPool)) -> u32 {
    let info =
        vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(1);
    // SAFETY: the create info is valid.
    let pool = unsafe { gpu.device.create_query_pool(&info, None) }.unwrap();
    gpu.own(pool, ash::Device::destroy_query_pool);
    gpu.run(|cmd| {
        record!(cmd, cmd_reset_query_pool(pool, 0, 1));
        commands(cmd, pool)
    });
    let mut samples = [0_u32];
    // SAFETY: the query has been submitted.
    unsafe { gpu.device.get_query_pool_results(pool, 0, &mut samples, vk::QueryResultFlags::WAIT) }
        .unwrap();
    samples[0]
}

/// Lavapipe counts such a query without claiming `inheritedQueries`, which validation would ask for.
#[test]
fn a_query_around_a_secondary_counts_each_fragment_once() {
    let gpu = &Gpu::new(&unordered().validation(Validation::Off));
    let Canvas { pass, .. } = &Canvas::new(gpu, Api::RenderPass, RGBA8, 1);
    let pipeline = pipeline(gpu, pass, &two_sources(15, blending(TEXT, KEEP)), Extra::default());
    let inheritance = vk::CommandBufferInheritanceInfo::default()
        .render_pass(pass.handle)
        .occlusion_query_enable(true)
        .query_flags(vk::QueryControlFlags::PRECISE);
    let begin = vk::CommandBufferBeginInfo::default()
        .flags(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE)
        .inheritance_info(&inheritance);
    let handle = gpu.command_buffer(vk::CommandBufferLevel::SECONDARY);
    let secondary = gpu.record_into(handle, &begin, |cmd| {
        cmd.bind(pipeline);
        cmd.draw(0..6);
    });
    let samples = occlusion(gpu, |cmd, pool| {
        record!(cmd, cmd_begin_query(pool, 0, vk::QueryControlFlags::PRECISE));
        cmd.execute(pass, &[secondary.unwrap()]);
        record!(cmd, cmd_end_query(pool, 0));
    });
    assert_eq!(samples, 2 * SIZE * SIZE);
}

#[test]
fn queries_and_stores_count_each_fragment_once() {
    let gpu = &Gpu::new(&phone("mali-g52"));
    let (canvas, counter) = (Canvas::new(gpu, Api::RenderPass, RGBA8, 1), gpu.buffer(&[0_u32]));
    let set = gpu.set(&[Binding::storage(&counter)]);
    let plain = two_sources(15, blending(TEXT, KEEP));
    let storing = Graphics::new(
        "layout(location = 0, index = 0) out vec4 color;
        layout(location = 0, index = 1) out vec4 second;
        layout(binding = 0) buffer Counter { uint count; };
        void main() { atomicAdd(count, 1); color = second = vec4(0.5); }",
    );
    let storing =
        Graphics { blend: plain.blend.clone(), ..storing.layout(gpu.layout(&[set.layout])) };
    let [plain, storing] =
        [plain, storing].map(|it| pipeline(gpu, &canvas.pass, &it, Extra::default()));
    let samples = occlusion(gpu, |cmd, pool| {
        cmd.render(&canvas.pass, || {
            cmd.bind(storing);
            cmd.bind_sets(storing, 0, &[set], &[]);
            cmd.draw(0..6);
            cmd.bind(plain);
            record!(cmd, cmd_begin_query(pool, 0, vk::QueryControlFlags::PRECISE));
            cmd.draw(0..6);
            record!(cmd, cmd_end_query(pool, 0));
            cmd.draw(0..6);
        })
    });
    assert_eq!([samples, gpu.read_buffer::<u32>(&counter)[0]], [2 * SIZE * SIZE; 2]);
    assert_eq!(draws(gpu), 2 + 2 + 3);
}

#[test]
fn a_draw_is_cut_if_its_own_writes_could_change_its_repeats() {
    let gpus = gpus();
    let state = two_sources(15, blending(TEXT, KEEP));
    // An attachment that is an input too is in the general layout.
    for (state, inputs, times) in [
        (state.clone().depth(vk::CompareOp::LESS), &[][..], 2),
        (state.clone().depth(vk::CompareOp::ALWAYS), &[], 3),
        (state.clone().stencil(vk::StencilOp::INVERT, 0), &[], 2),
        (state.clone().depth(vk::CompareOp::ALWAYS), &[1], 2),
        (state, &[0], 2),
    ] {
        // The view of an input attachment has one aspect.
        let depth = if inputs == [1] { Format::D16_UNORM } else { Format::D24_UNORM_S8_UINT };
        let canvases = gpus.each_ref().map(|gpu| {
            let [picture, tests] = [RGBA8, depth].map(|format| {
                let info = target(format, SIZE, SIZE);
                gpu.image(info.usage(info.usage | vk::ImageUsageFlags::INPUT_ATTACHMENT))
            });
            let mut info = PassInfo::new(Api::RenderPass, &[picture, tests]);
            info.subpasses[0].inputs = inputs.to_vec();
            Canvas::of(gpu, info.clear(1, clear_depth_stencil(1.0, 0)), picture)
        });
        assert_eq!(compare(&canvases, Call::Direct, &state, Extra::default()), times);
    }
}

/// No input attachment can name such a view, whether or not the driver orders its reads.
#[test]
fn a_slice_of_a_3d_image_is_blended() {
    let gpus = [phone("mali-g720"), Setup::lavapipe()].map(|it| Gpu::new(&it));
    let state = two_sources(15, blending(OVER, REPLACE));
    for api in [Api::RenderPass, Api::Dynamic] {
        let [drawn, expected] = gpus.each_ref().map(|gpu| {
            let info = target(RGBA8, SIZE, SIZE).image_type(vk::ImageType::TYPE_3D);
            let volume = gpu.image(info.flags(vk::ImageCreateFlags::TYPE_2D_ARRAY_COMPATIBLE));
            let view = gpu.view(volume.view_info().view_type(vk::ImageViewType::TYPE_2D));
            let info = PassInfo::new(api, &[Image { view, ..volume }]);
            Canvas::of(gpu, info, volume).blend(&state, Extra::default(), 2)
        });
        assert_close(&drawn, &expected, 2.0);
    }
    assert_eq!(warnings(&gpus[0]), 0);
}

/// A secondary cannot know of queries or layouts until it is executed.
#[test]
fn an_indirect_draw_in_a_secondary_is_repeated() {
    let (gpus, state) = (gpus(), two_sources(15, blending(TEXT, KEEP)));
    let [drawn, expected] = pair(&gpus, RGBA8, 1).map(|canvas| {
        let Canvas { gpu, pass, .. } = &canvas;
        let pipeline = pipeline(gpu, pass, &state, Extra::default());
        let arguments = gpu.buffer(&[6_u32, 1, 0, 0]).handle;
        let secondary = gpu.secondary(pass, 0, vk::Framebuffer::null(), |cmd| {
            canvas.record(cmd, |cmd| {
                cmd.bind(pipeline);
                record!(cmd, cmd_draw_indirect(arguments, 0, 1, 0));
            })
        });
        gpu.run(|cmd| cmd.execute(pass, &[secondary]));
        canvas.read()
    });
    assert_close(&drawn, &expected, 2.0);
    assert_eq!(warnings(&gpus[0]), 0);
}
