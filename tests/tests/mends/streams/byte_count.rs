//! Draws by byte count, against lavapipe's own.

use ash::ext::transform_feedback::Device as Table;
use vk::BufferUsageFlags as Usage;
use vkmend_tests::*;

use super::captures::{Captures, StreamQueries};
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
        self.by_byte_count(cmd, instances, offset);
    }

    fn by_byte_count(&self, cmd: Cmd, instances: std::ops::Range<u32>, offset: u32) {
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
    let setups =
        [phone("mali-g52"), phone("mali-g720"), with_fetch, phone("adreno-610")].map(setup);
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

/// What lets a draw by byte count read the vertices and the counter that were just captured.
pub fn after_capture(subpasses: [u32; 2]) -> vk::SubpassDependency {
    use vk::{AccessFlags as Access, PipelineStageFlags as Stages};

    let counter = Access::TRANSFORM_FEEDBACK_COUNTER_READ_EXT | Access::INDIRECT_COMMAND_READ;
    vk::SubpassDependency::default()
        .src_subpass(subpasses[0])
        .dst_subpass(subpasses[1])
        .src_stage_mask(Stages::TRANSFORM_FEEDBACK_EXT)
        .src_access_mask(
            Access::TRANSFORM_FEEDBACK_WRITE_EXT | Access::TRANSFORM_FEEDBACK_COUNTER_WRITE_EXT,
        )
        .dst_stage_mask(Stages::DRAW_INDIRECT | Stages::VERTEX_INPUT)
        .dst_access_mask(counter | Access::VERTEX_ATTRIBUTE_READ)
}

/// Records the barrier that a subpass's dependency on itself allows.
pub fn barrier(cmd: Cmd, it: vk::SubpassDependency) {
    let memory = vk::MemoryBarrier::default().src_access_mask(it.src_access_mask);
    let (memory, none) = ([memory.dst_access_mask(it.dst_access_mask)], Default::default());
    record!(
        cmd,
        cmd_pipeline_barrier(it.src_stage_mask, it.dst_stage_mask, none, &memory, &[], &[])
    );
}

fn self_dependent(gpu: &Gpu) -> Plot<'_> {
    let dependencies = vec![after_capture([0, 0])];
    Plot { gpu, pass: gpu.pass_from(PassInfo { dependencies, ..Plot::info(gpu, Api::RenderPass) }) }
}

fn without_the_draw() -> [Setup; 4] {
    let forced = phone("").set("streams", "true").validation(Validation::Synchronization);
    let stores = phone("").set("transform_feedback", "true");
    [phone("mali-g52"), phone("adreno-740,hide=transformFeedbackDraw"), forced, stores]
        .map(with_feedback)
}

#[test]
fn a_counter_is_read_as_its_own_pass_has_left_it() {
    assert_like(with_feedback(Setup::lavapipe()), without_the_draw(), |other| {
        let plot = self_dependent(other.gpu);
        let feedback = Feedback::new(&plot, 1);
        let draws = |cmd: Cmd| {
            for (row, vertices) in [(1, 3), (2, 9), (3, 5)] {
                feedback.capture(cmd, vertices);
                barrier(cmd, after_capture([0, 0]));
                feedback.draw(cmd, row..row + 1, 4);
            }
        };
        vec![plot.draw(draws), plot.draw_in_secondary(draws)]
    });
}

/// Without a dependency the draw races with the capture, and lavapipe lets it win.
#[test]
fn a_counter_is_read_in_a_pass_that_allows_no_barrier() {
    assert_like(with_feedback(Setup::lavapipe()), [with_feedback(phone("mali-g720"))], |plot| {
        let (feedback, none) = (Feedback::new(plot, 1), vk::Framebuffer::null());
        let capture = plot.gpu.secondary(&plot.pass, 0, none, |cmd| feedback.capture(cmd, 4));
        let draw = plot.gpu.secondary(&plot.pass, 0, none, |cmd| feedback.draw(cmd, 1..2, 0));
        plot.gpu.run(|cmd| cmd.execute(&plot.pass, &[capture, draw]));
        vec![plot.picture()]
    });
}

#[test]
fn a_draw_from_an_earlier_subpass_is_captured_and_counted_with_its_dynamic_state() {
    use vk::DynamicState as D;

    each(without_the_draw().into_iter().skip(1), |gpu| {
        let mut info = Plot::info(gpu, Api::RenderPass);
        info.subpasses.push(info.subpasses[0].clone());
        let colors = vk::SubpassDependency::default().dst_subpass(1);
        let (stages, accesses) = attachment_scope();
        let colors = colors.src_stage_mask(stages).dst_stage_mask(stages);
        let colors = colors.src_access_mask(accesses).dst_access_mask(accesses);
        info.dependencies = vec![after_capture([0, 1]), colors];
        let plot = Plot { gpu, pass: gpu.pass_from(info) };
        let (feedback, captures) = (Feedback::new(&plot, 1), Captures::new(gpu, [16; 4]));
        let declarations = "layout(location = 0) in float value;
            layout(location = 1, xfb_buffer = 0, xfb_offset = 0) out int again;";
        let mut state = plotting(declarations, "vec4(again = int(value))").subpass(1);
        state = state.attribute(vk::Format::R32_SFLOAT, 0, vk::VertexInputRate::VERTEX);
        state.dynamic = vec![
            D::PRIMITIVE_TOPOLOGY,
            D::VERTEX_INPUT_BINDING_STRIDE,
            D::RASTERIZER_DISCARD_ENABLE,
        ];
        let (pipeline, queries) = (plot.pipeline(&state), StreamQueries::written(gpu));
        let picture = plot.draw(|cmd| {
            feedback.capture(cmd, 4);
            cmd.next_subpass(&plot.pass, vk::SubpassContents::INLINE);
            cmd.bind(pipeline);
            record!(cmd, cmd_set_primitive_topology(vk::PrimitiveTopology::POINT_LIST));
            record!(cmd, cmd_set_rasterizer_discard_enable(false));
            let vertices = [feedback.captured.handle];
            record!(cmd, cmd_bind_vertex_buffers2(0, &vertices, &[0], None, Some(&[4])));
            queries.count(cmd, &[0], || {
                captures.append(cmd, || {
                    cmd.draw(1..2);
                    feedback.by_byte_count(cmd, 1..2, 0);
                })
            });
        });
        assert_eq!(captures.read()[0], [4, 1, 4, 7, 10]);
        assert_eq!(queries.read()[0], [5, 5]);
        let row = picture[SIDE as usize..][..5].iter().map(|it| it[0]);
        assert_eq!(Vec::from_iter(row), [1.0, 4.0, 7.0, 10.0, -7.0]);
    });
}

/// A create info that is kept holds its layout.
#[test]
fn a_plain_pipelines_create_info_is_kept_only_for_draws_by_byte_count() {
    let features =
        ["geometryShader", "shaderTessellationAndGeometryPointSize", "transformFeedback"];
    for (name, is_kept) in [("adreno-650", false), ("mali-g52", true)] {
        let setup = Setup { only_features: Some(features.into()), ..phone(name) };
        let gpu = Gpu::new(&setup.extensions(&[vk::EXT_TRANSFORM_FEEDBACK_NAME]));
        let layouts = || gpu.probe().live().get(&vk::ObjectType::PIPELINE_LAYOUT).copied();
        let (plot, layout) = (Plot::new(&gpu, Api::RenderPass), gpu.layout(&[]));
        plot.pipeline(&plotting("", "vec4(1)").layout(layout));
        let before = layouts();
        gpu.destroy(layout);
        assert_eq!(layouts() == before, is_kept, "{name}");
    }
}

/// Only a shader could write the counter inside such a pass, and none does here.
#[test]
fn with_multiview_the_counter_is_read_before_a_pass_that_might_write_it() {
    let picture = |setup: Setup| {
        let gpu = Gpu::new(&with_feedback(setup));
        let plot = Plot::new(&gpu, Api::RenderPass);
        let captured = Feedback::new(&plot, 1);
        plot.draw(|cmd| captured.capture(cmd, 5));

        let stage = vk::PipelineStageFlags::VERTEX_SHADER;
        let dependency = vk::SubpassDependency::default()
            .src_stage_mask(stage)
            .dst_stage_mask(stage)
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ)
            .dependency_flags(vk::DependencyFlags::VIEW_LOCAL);
        let info = Plot::info(&gpu, Api::RenderPass).view_mask(1);
        let pass = gpu.pass_from(PassInfo { dependencies: vec![dependency], ..info });
        let plot = Plot { gpu: &gpu, pass };
        let pipeline = plot.pipeline(&plotting("", "vec4(gl_VertexIndex)"));
        let picture = plot.draw(|cmd| {
            cmd.bind(pipeline);
            captured.by_byte_count(cmd, 1..3, 4);
        });
        assert_eq!(gpu.log().contains("inexact (capture-order)"), gpu.setup().mend);
        picture
    };
    assert_same(&picture(phone("mali-g52")), &picture(Setup::lavapipe()));
}
