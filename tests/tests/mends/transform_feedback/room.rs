//! Pipelines that leave the layer no varying, no storage buffer beyond its reserve, or little memory.

use vk::ShaderStageFlags as Stage;
use vkmend_tests::*;

use super::{numbering, on};
use crate::plot::Plot;
use crate::streams::captures::Captures;

/// With the position, 31 locations fill all that two stages of an Adreno have between them.
const FULL: &str = "struct Full { ivec4 all[31]; };";
const SUMMED: &str = "layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out int sum;
    void add(Full full) {
        sum = 0;
        for (int at = 0; at < 31; at++) sum += full.all[at].x + full.all[at].y + full.all[at].z + full.all[at].w;
    }";

/// Vertex `v` of instance `i` has 124 components of `v + 100 i`, and a geometry shader sums them.
fn full_varyings() -> Graphics {
    let vertex = format!(
        "{FULL} out gl_PerVertex {{ vec4 gl_Position; }}; layout(location = 0) out Full full;
        void main() {{
            for (int at = 0; at < 31; at++) full.all[at] = ivec4(gl_VertexIndex + 100 * gl_InstanceIndex);
            gl_Position = vec4(1);
        }}"
    );
    let geometry = format!(
        "{FULL} {SUMMED} layout(lines) in; layout(line_strip, max_vertices = 2) out;
        in gl_PerVertex {{ vec4 gl_Position; }} gl_in[]; out gl_PerVertex {{ vec4 gl_Position; }};
        layout(location = 0) in Full given[];
        void main() {{
            for (int at = 0; at < 2; at++) add(given[at]), gl_Position = gl_in[at].gl_Position, EmitVertex();
        }}"
    );
    let mut state = Graphics::new("void main() {}").vertex(vertex).stage(Stage::GEOMETRY, geometry);
    state.blend.push(Default::default());
    state.topology(vk::PrimitiveTopology::LINE_LIST)
}

#[test]
fn with_no_varying_free_one_instance_is_in_order_and_several_are_all_there() {
    let gpu = Gpu::new(&on("adreno-610"));
    let plot = Plot::new(&gpu, Api::RenderPass);
    let pipeline = plot.pipeline(&full_varyings());
    let capture = |instances| {
        let captures = Captures::new(&gpu, [200; 4]);
        gpu.run(|cmd| {
            cmd.render(&plot.pass, || {
                cmd.bind(pipeline);
                captures.start(cmd, || record!(cmd, cmd_draw(60, instances, 0, 0)));
            })
        });
        Vec::from_iter(captures.read()[0].iter().map(|it| it / 124))
    };
    assert_eq!(capture(1), Vec::from_iter(0..60));
    let mut lines = Vec::from(capture(2).as_chunks::<2>().0);
    lines.sort();
    assert_eq!(lines.concat(), Vec::from_iter((0..60).chain(100..160)));
    assert!(gpu.log().contains("inexact (no-room)"));
}

/// These are the limits of the Adreno 505 to 540. A divisor in an indirect draw wants a storage buffer
/// too, and must not take one of those that are kept for the capture.
#[test]
fn a_layout_with_every_storage_buffer_that_is_shown_can_capture() {
    let limits = "maxPerStageDescriptorStorageBuffers=24,maxDescriptorSetStorageBuffers=24";
    let lacks = "geometryShader+tessellationShader+VK_EXT_vertex_attribute_divisor";
    let gpu = Gpu::new(&on(&format!("adreno-610,{limits},maxPerStageResources=158,hide={lacks}")));
    let shown = gpu.limits.max_descriptor_set_storage_buffers;
    assert!(shown.min(gpu.limits.max_per_stage_descriptor_storage_buffers) >= 12);

    let (plot, captures) = (Plot::new(&gpu, Api::RenderPass), Captures::new(&gpu, [8; 4]));
    let buffer = gpu.buffer(&[0_f32; 4]);
    let sets = [shown - 3, 1, 1, 1]
        .map(|count| gpu.set(&Vec::from_iter((0..count).map(|_| Binding::storage(&buffer)))));
    let outputs = "layout(location = 1, xfb_buffer = 0, xfb_offset = 0) out int number;
        layout(location = 0) in float first; layout(location = 1) in float second;";
    let mut state =
        crate::plot::plotting(outputs, "vec4(number = gl_VertexIndex + int(first + second))");
    for binding in 0..2 {
        state = state.attribute(vk::Format::R32_SFLOAT, 4, vk::VertexInputRate::INSTANCE);
        state.divisors.push(vk::VertexInputBindingDivisorDescriptionKHR { binding, divisor: 2 });
    }
    let pipeline = plot.pipeline(&state.layout(gpu.layout(&sets.map(|it| it.layout))));
    plot.draw(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &sets, &[]);
        cmd.bind_vertices(&[buffer; 2]);
        captures.start(cmd, || cmd.draw(4..7));
    });
    assert_eq!(captures.read()[0], [4, 5, 6]);
}

/// Only the GPU knows how few of them an indirect draw reads.
#[test]
fn an_index_buffer_may_be_larger_than_any_descriptor() {
    let gpu = Gpu::new(&on("adreno-610,maxStorageBufferRange=1048576"));
    let (plot, captures) =
        (Plot::new(&gpu, Api::RenderPass), Captures::new(&gpu, [200_000, 1, 1, 1]));
    let (pipeline, indices) =
        (plot.pipeline(&numbering()), gpu.buffer(&Vec::from_iter(0..400_000)));
    let arguments = gpu.buffer(&[3, 1, 5, 0, 0]);
    plot.draw(|cmd| {
        cmd.bind(pipeline);
        record!(cmd, cmd_bind_index_buffer(indices.handle, 4, vk::IndexType::UINT32));
        captures.start(cmd, || {
            record!(cmd, cmd_draw_indexed_indirect(arguments.handle, 0, 1, 0));
            record!(cmd, cmd_draw_indexed(2, 1, 399_990, 0, 0));
        });
    });
    assert_eq!(captures.read()[0], [6, 7, 8, 399_991, 399_992]);
}
