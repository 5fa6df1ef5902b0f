//! Draws by byte count, against lavapipe's own.

use ash::ext::transform_feedback::Device as Table;
use vk::BufferUsageFlags as Usage;
use vkmend_tests::*;

use super::with_feedback;
use crate::plot::*;

/// A buffer that one pipeline captures floats in, and another draws from by its counter.
struct Feedback {
    table: Table,
    captured: Buffer,
    /// The counter is its second word.
    counter: Buffer,
    capturing: Pipeline,
    drawing: Pipeline,
}

impl Feedback {
    fn new(plot: &Plot, divisor: u32) -> Self {
        let gpu = plot.gpu;
        let output = "layout(location = 1, xfb_buffer = 0, xfb_offset = 0) out float captured;";
        let consuming =
            "layout(location = 0) flat in vec4 seen; layout(location = 1) in float captured;
            layout(location = 0) out vec4 color; void main() { color = seen + captured; }";
        let capturing = plotting(output, "vec4(captured = gl_VertexIndex * 3 + 1)")
            .stage(vk::ShaderStageFlags::FRAGMENT, consuming);
        let inputs = "layout(location = 0) in float value; layout(location = 1) in float slow;";
        let mut drawing = plotting(inputs, "vec4(value, slow, gl_BaseInstance, 0)")
            .attribute(vk::Format::R32_SFLOAT, 4, vk::VertexInputRate::VERTEX)
            .attribute(vk::Format::R32_SFLOAT, 4, vk::VertexInputRate::INSTANCE);
        let divisor = vk::VertexInputBindingDivisorDescriptionKHR { binding: 1, divisor };
        drawing.divisors.extend(Some(divisor).filter(|it| it.divisor != 1));
        let (vertices, counts) = (Usage::VERTEX_BUFFER, Usage::INDIRECT_BUFFER);
        Self {
            table: Table::new(&gpu.instance, &gpu.device),
            captured: gpu.buffer_for(vertices | Usage::TRANSFORM_FEEDBACK_BUFFER_EXT, &[0_f32; 32]),
            counter: gpu.buffer_for(counts | Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT, &[0; 2]),
            capturing: plot.pipeline(&capturing),
            drawing: plot.pipeline(&drawing),
        }
    }

    fn capture(&self, cmd: Cmd, vertices: u32) {
        let (table, Buffer { handle, size, .. }) = (self.table.fp(), self.captured);
        cmd.bind(self.capturing);
        // SAFETY: there is one buffer, and at the end one counter.
        unsafe {
            (table.cmd_bind_transform_feedback_buffers_ext)(cmd.handle, 0, 1, &handle, &0, &size);
            let none = std::ptr::null();
            (table.cmd_begin_transform_feedback_ext)(cmd.handle, 0, 0, none, none.cast());
            cmd.draw(0..vertices);
            (table.cmd_end_transform_feedback_ext)(cmd.handle, 0, 1, &self.counter.handle, &4);
        }
    }

    fn draw(&self, cmd: Cmd, instances: std::ops::Range<u32>, offset: u32) {
        cmd.bind(self.drawing);
        cmd.bind_vertices(&[self.captured; 2]);
        let (draw, count) =
            (self.table.fp().cmd_draw_indirect_byte_count_ext, instances.len() as u32);
        // SAFETY: the counter is an indirect buffer, and a vertex has four bytes.
        unsafe { draw(cmd.handle, count, instances.start, self.counter.handle, 4, offset, 4) };
    }
}

pub fn captures_and_draws(plot: &Plot, divisor: u32) -> Vec<Picture> {
    let (feedback, gpu) = (Feedback::new(plot, divisor), plot.gpu);
    let draws = |cmd: Cmd| {
        feedback.draw(cmd, 0..1, 0);
        feedback.draw(cmd, 2..7, 8);
    };
    gpu.run(|cmd| {
        cmd.render(&plot.pass, || feedback.capture(cmd, 6));
        cmd.barrier();
        cmd.render(&plot.pass, || draws(cmd));
    });
    let first = plot.picture();
    plot.draw(|cmd| feedback.capture(cmd, 11));
    vec![first, plot.draw_in_secondary(draws)]
}

#[test]
fn a_draw_by_byte_count_draws_what_was_captured() {
    let setup = |setup| with_feedback(setup).extensions(&[vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME]);
    let with_fetch = phone("mali-g78").extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]);
    let setups = [phone("mali-g52"), phone("mali-g720"), with_fetch].map(setup);
    assert_like(setup(Setup::lavapipe()), setups, |plot| {
        [captures_and_draws(plot, 1), captures_and_draws(plot, 2)].concat()
    });
}

#[test]
fn an_offset_past_the_counter_draws_nothing() {
    let gpu = Gpu::new(&with_feedback(phone("mali-g52")));
    let plot = Plot::new(&gpu, Api::RenderPass);
    let feedback = Feedback::new(&plot, 1);
    plot.draw(|cmd| feedback.capture(cmd, 3));
    let one = plot.draw(|cmd| feedback.draw(cmd, 0..1, 0));
    let both = plot.draw(|cmd| {
        feedback.draw(cmd, 0..1, 0);
        feedback.draw(cmd, 1..2, 16);
    });
    assert_same(&both, &one);
}

#[test]
fn a_counter_that_the_same_pass_has_written_is_refused() {
    let gpu = Gpu::new(&with_feedback(phone("mali-g52")));
    let plot = Plot::new(&gpu, Api::RenderPass);
    let feedback = Feedback::new(&plot, 1);
    let (capture, draw) =
        (|cmd: Cmd| feedback.capture(cmd, 3), |cmd: Cmd| feedback.draw(cmd, 0..1, 0));
    plot.assert_refused("the pass itself may write it", |cmd| {
        capture(cmd);
        draw(cmd);
    });
    let none = vk::Framebuffer::null();
    let both =
        [gpu.secondary(&plot.pass, 0, none, capture), gpu.secondary(&plot.pass, 0, none, draw)];
    assert!(gpu.record(|cmd| cmd.execute(&plot.pass, &both)).is_err());
    // Written after it is read, the counter is no obstacle.
    assert!(gpu.record(|cmd| cmd.execute(&plot.pass, &[both[1], both[0]])).is_ok());
}
