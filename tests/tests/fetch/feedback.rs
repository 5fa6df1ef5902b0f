//! Transform feedback, during which no pipeline may be bound.

use vk::PrimitiveTopology as T;
use vkmend_tests::*;

use crate::profiles::*;
use crate::support::*;

const VERTEX: &str = "
    layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out int captured;
    void main() { captured = gl_VertexIndex; gl_Position = vec4(0, 0, 0, 1); }";

fn with_feedback() -> Vec<Setup> {
    let setups = ["no-order", "no-local-read", "no-order,no-local-read"].map(lavapipe);
    changed(setups.into(), |setup| setup.extensions(&[vk::EXT_TRANSFORM_FEEDBACK_NAME]))
}

/// The vertex indices that a draw of six vertices leaves in the buffer.
fn captured(gpu: &Gpu, pass: &Pass, state: Graphics) -> Vec<i32> {
    let table = ash::ext::transform_feedback::Device::new(&gpu.instance, &gpu.device);
    let pipeline = gpu.pipeline(pass, &state.vertex(VERTEX));
    let buffer = gpu.buffer_for(vk::BufferUsageFlags::TRANSFORM_FEEDBACK_BUFFER_EXT, &[-1; 32]);
    let (table, none) = (table.fp(), std::ptr::null());
    let draw = |cmd: Cmd| {
        cmd.bind(pipeline);
        cmd.push(pipeline, &[0]);
        // SAFETY: one buffer is bound, and there are no counters.
        unsafe {
            let bind = table.cmd_bind_transform_feedback_buffers_ext;
            bind(cmd.handle, 0, 1, &buffer.handle, &0, &buffer.size);
            (table.cmd_begin_transform_feedback_ext)(cmd.handle, 0, 0, none, none.cast());
            cmd.draw(0..6);
            (table.cmd_end_transform_feedback_ext)(cmd.handle, 0, 0, none, none.cast());
        }
    };
    gpu.run(|cmd| cmd.render(pass, || draw(cmd)));
    gpu.read_buffer(&buffer).into_iter().filter(|&index: &i32| index >= 0).collect()
}

#[test]
fn a_fetching_draw_captures_what_a_plain_one_does() {
    captures_alike("exact", &[T::TRIANGLE_LIST, T::TRIANGLE_FAN]);
    captures_alike("draws", &[T::TRIANGLE_STRIP]);
}

fn captures_alike(order: &str, topologies: &[T]) {
    each(changed(with_feedback(), |setup| setup.set("order", order)), |gpu| {
        both_ways(gpu, |api| {
            let pass = gpu.pass(api, &[canvas(gpu)]);
            for &topology in topologies {
                let [plain, fetching] =
                    [filler(), mixer()].map(|state| captured(gpu, &pass, state.topology(topology)));
                assert!(plain.contains(&5));
                assert_eq!(fetching, plain, "{topology:?}");
            }
        });
    });
}

#[test]
fn a_pipeline_that_only_captures_in_a_program_that_fetches() {
    on(with_feedback(), |gpu, api| {
        gpu.pipeline(&gpu.pass(api, &[canvas(gpu)]), &mixer());
        // The image gives only the size.
        let info = PassInfo::new(api, &[canvas(gpu)]).subpasses(vec![Subpass::default()]);
        let mut state = Graphics::new("void main() {}");
        state.stages.truncate(1);
        state.rasterization.rasterizer_discard_enable = vk::TRUE;
        assert_eq!(captured(gpu, &gpu.pass_from(info), state), [0, 1, 2, 3, 4, 5]);
    });
}
