//! Transform feedback, during which no pipeline may be bound.

use vk::PrimitiveTopology as T;
use vkmend_tests::*;

use crate::draws::*;
use crate::primitives::plain_draws;
use crate::profiles::*;
use crate::support::*;

const VERTEX: &str = "
    layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out int captured;
    void main() {
        captured = gl_VertexIndex + 100 * gl_BaseVertex + 1000 * gl_InstanceIndex;
        captured += 10000 * gl_BaseInstance;
        gl_Position = vec4(0, 0, 0, 1);
    }";

fn with_feedback() -> Vec<Setup> {
    let setups = ["no-order", "no-local-read", "no-order,no-local-read"].map(lavapipe);
    changed(setups.into(), |setup| {
        setup.extensions(&[vk::EXT_TRANSFORM_FEEDBACK_NAME]).features(|_| {})
    })
}

/// What a draw leaves in the buffer.
fn captured(gpu: &Gpu, pass: &Pass, state: &Graphics, draw: &Draw) -> Vec<i32> {
    let table = ash::ext::transform_feedback::Device::new(&gpu.instance, &gpu.device);
    let pipeline = gpu.pipeline(pass, state);
    let buffer = gpu.buffer_for(vk::BufferUsageFlags::TRANSFORM_FEEDBACK_BUFFER_EXT, &[-1; 256]);
    let (table, none) = (table.fp(), std::ptr::null());
    let draw = |cmd: Cmd| {
        cmd.bind(pipeline);
        cmd.push(pipeline, &[0]);
        // SAFETY: one buffer is bound, and there are no counters.
        unsafe {
            let bind = table.cmd_bind_transform_feedback_buffers_ext;
            bind(cmd.handle, 0, 1, &buffer.handle, &0, &buffer.size);
            (table.cmd_begin_transform_feedback_ext)(cmd.handle, 0, 0, none, none.cast());
            draw.record(cmd);
            (table.cmd_end_transform_feedback_ext)(cmd.handle, 0, 0, none, none.cast());
        }
    };
    gpu.run(|cmd| cmd.render(pass, || draw(cmd)));
    gpu.read_buffer(&buffer).into_iter().filter(|&index: &i32| index >= 0).collect()
}

/// `with_stages` adds the shaders that capture. Each draw must come to single primitives.
fn captures_alike(topologies: &[T], with_stages: impl Fn(Graphics) -> Graphics) {
    on(with_feedback(), |gpu, api| {
        let pass = gpu.pass(api, &[canvas(gpu)]);
        for (&topology, draw) in
            topologies.iter().flat_map(|it| plain_draws().into_iter().map(move |draw| (it, draw)))
        {
            let [plain, fetching] =
                [filler(), mixer()].map(|it| with_stages(it.topology(topology)));
            let expected = captured(gpu, &pass, &plain, &draw);
            assert!(expected.len() >= 6);
            let trace = traced(gpu, || {
                assert_eq!(
                    captured(gpu, &pass, &fetching, &draw),
                    expected,
                    "{topology:?} {draw:?}"
                );
            });
            if !has_order(gpu) {
                trace.assert_barrier_before_each();
                assert!(trace.draws.iter().all(|it| (it.count, it.instances) == (Some(3), 1)));
            }
        }
    });
}

#[test]
fn a_fetching_draw_captures_what_a_plain_one_does() {
    captures_alike(&[T::TRIANGLE_LIST, T::TRIANGLE_STRIP, T::TRIANGLE_FAN], |it| it.vertex(VERTEX));
}

fn capturing_geometry(state: Graphics, output: &str) -> Graphics {
    let geometry = format!(
        "layout(triangles, invocations = 2) in; layout({output}, max_vertices = 4) out;
        layout(location = 0) in int vertex[];
        layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out int captured;
        void main() {{
            for (int n = 0; n < 3; n++) {{
                captured = vertex[n] + 100 * gl_PrimitiveIDIn + 1000 * gl_InvocationID;
                gl_Position = vec4(0, 0, 0, 1);
                EmitVertex();
            }}
        }}"
    );
    let vertex = "layout(location = 0) out int vertex; void main() { vertex = gl_VertexIndex; }";
    state.vertex(vertex).stage(vk::ShaderStageFlags::GEOMETRY, geometry)
}

#[test]
fn a_geometry_shader_that_is_repeated_captures_each_primitive_once() {
    captures_alike(&[T::TRIANGLE_STRIP], |state| capturing_geometry(state, "line_strip"));
}

/// An odd triangle by itself would be captured with the wrong winding.
#[test]
fn a_geometry_shaders_triangle_strips_are_captured_uncut() {
    let gpu = &Gpu::new(&with_feedback()[0]);
    let pass = gpu.pass(Api::RenderPass, &[canvas(gpu)]);
    let [plain, fetching] = [filler(), mixer()]
        .map(|it| captured(gpu, &pass, &capturing_geometry(it, "triangle_strip"), &direct(0, 6)));
    assert!(plain.len() == 12 && fetching == plain, "{fetching:?}");
    assert_inexact(gpu, "fetch-order");
}

#[test]
fn a_pipeline_left_bound_by_a_pass_that_fetched_captures_in_the_next() {
    on(with_feedback(), |gpu, api| {
        let table = ash::ext::transform_feedback::Device::new(&gpu.instance, &gpu.device);
        let pass = gpu.pass(api, &[canvas(gpu)]);
        let [fetching, plain] =
            [mixer(), filler().vertex(VERTEX)].map(|it| gpu.pipeline(&pass, &it));
        let buffer = gpu.buffer_for(vk::BufferUsageFlags::TRANSFORM_FEEDBACK_BUFFER_EXT, &[-1; 3]);
        let (table, none) = (table.fp(), std::ptr::null());
        gpu.run(|cmd| {
            cmd.render(&pass, || [fetching, plain].into_iter().for_each(|it| paint(cmd, it, 0)));
            // SAFETY: one buffer is bound, and there are no counters.
            cmd.render(&pass, || unsafe {
                let bind = table.cmd_bind_transform_feedback_buffers_ext;
                bind(cmd.handle, 0, 1, &buffer.handle, &0, &buffer.size);
                (table.cmd_begin_transform_feedback_ext)(cmd.handle, 0, 0, none, none.cast());
                cmd.draw(0..3);
                (table.cmd_end_transform_feedback_ext)(cmd.handle, 0, 0, none, none.cast());
            });
        });
        assert_eq!(gpu.read_buffer::<i32>(&buffer), [0, 1, 2]);
    });
}

#[test]
fn a_pipeline_that_only_captures_in_a_program_that_fetches() {
    on(with_feedback(), |gpu, api| {
        gpu.pipeline(&gpu.pass(api, &[canvas(gpu)]), &mixer());
        // The image gives only the size.
        let info = PassInfo::new(api, &[canvas(gpu)]).subpasses(vec![Subpass::default()]);
        let mut state = Graphics::new("void main() {}").vertex(VERTEX);
        state.stages.truncate(1);
        state.rasterization.rasterizer_discard_enable = vk::TRUE;
        assert_eq!(captured(gpu, &gpu.pass_from(info), &state, &direct(0, 6)), [0, 1, 2, 3, 4, 5]);
    });
}
