//! `shaderTessellationAndGeometryPointSize` on phones, against lavapipe's own.

use vk::ShaderStageFlags as Stage;
use vkmend_tests::*;

use crate::plot::{Plot, assert_like, phone, plotting};

const SIZED: &str = "void main() { gl_Position = vec4(0); gl_PointSize = 2 + gl_VertexIndex; }";

const CONTROL: &str = "layout(vertices = 3) out;
    patch out layout(location = 0) float neighbour;
    void main() {
        gl_out[gl_InvocationID].gl_PointSize = 10 * gl_in[gl_InvocationID].gl_PointSize;
        barrier();
        if (gl_InvocationID == 0) neighbour = gl_out[2].gl_PointSize;
        gl_TessLevelOuter[gl_InvocationID] = gl_TessLevelInner[0] = 1;
    }";

const EVALUATION: &str = "layout(triangles) in;
    patch in layout(location = 0) float neighbour;
    void main() { gl_PointSize = gl_in[1].gl_PointSize + 100 * neighbour; }";

/// Covers the target with what it reads, and writes a size that no triangle has a use for.
const SHOWS_SIZES: &str = "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
    layout(location = 0) flat out vec4 seen;
    void main() {
        for (int i = 0; i < 3; i++) {
            seen = vec4(gl_in[0].gl_PointSize, gl_in[1].gl_PointSize, gl_in[2].gl_PointSize, 1);
            gl_Position = vec4(4 * (i & 1) - 1, 2 * (i & 2) - 1, 0, 1);
            gl_PointSize = 7;
            EmitVertex();
        }
    }";

fn triangles() -> Graphics {
    let state = plotting("", "vec4(0)").vertex(SIZED).stage(Stage::GEOMETRY, SHOWS_SIZES);
    state.topology(vk::PrimitiveTopology::TRIANGLE_LIST)
}

#[test]
fn each_stage_reads_the_sizes_that_the_one_before_wrote() {
    let patches = triangles()
        .topology(vk::PrimitiveTopology::PATCH_LIST)
        .stage(Stage::TESSELLATION_CONTROL, CONTROL)
        .stage(Stage::TESSELLATION_EVALUATION, EVALUATION);
    assert_like(Setup::lavapipe(), ["mali-g52", "mali-g720"].map(phone), |plot| {
        let pictures = [triangles(), patches.clone()].map(|state| {
            let pipeline = plot.pipeline(&state);
            plot.draw(|cmd| {
                cmd.bind(pipeline);
                cmd.draw(0..3);
            })
        });
        assert_eq!(
            [pictures[0][0], pictures[1][0]],
            [[2.0, 3.0, 4.0, 1.0], [4030.0, 4030.0, 4030.0, 1.0]]
        );
        pictures.into()
    });
}

#[test]
fn with_the_mend_off_the_phone_refuses_a_size_in_a_geometry_shader() {
    let gpu = Gpu::new(&phone("mali-g52").set("point_size", "false"));
    assert_eq!(gpu.features.shader_tessellation_and_geometry_point_size, vk::FALSE);
    assert!(gpu.try_pipeline(&Plot::new(&gpu, Api::RenderPass).pass, &triangles()).is_err());
    assert!(!gpu.probe().take_violations().is_empty());
}
