//! Outputs that are longer than their inputs, which `maintenance4` allows.

use vk::ShaderStageFlags as Stages;
use vkmend_tests::*;

use crate::plot::{Plot, phone, plotting};

const GEOMETRY: &str = "layout(points) in; layout(points, max_vertices = 1) out;
    layout(location = 0) in vec3 given[]; layout(location = 0) flat out vec4 seen;
    void main() { seen = given[0].zyxx; gl_Position = gl_in[0].gl_Position; EmitVertex(); }";
const FRAGMENT: &str =
    "layout(location = 0) flat in vec2 seen; layout(location = 0) out vec4 color;
    void main() { color = vec4(seen, seen[int(gl_FragCoord.x)], 9); }";

/// Validation beneath the layer reports each pair of vectors that differ.
#[test]
fn each_stage_reads_the_first_components_of_a_longer_output() {
    let gpu = Gpu::new(&phone("mali-g52").extensions(&[vk::KHR_MAINTENANCE4_NAME]));
    let plot = Plot::new(&gpu, Api::RenderPass);
    let state = plotting("", "vec4(1, 2, 3, 4)").stage(Stages::FRAGMENT, FRAGMENT);
    let with_geometry = state.clone().stage(Stages::GEOMETRY, GEOMETRY);
    for (state, expected) in [(state, [1.0, 2.0, 1.0, 9.0]), (with_geometry, [3.0, 2.0, 3.0, 9.0])]
    {
        let pipeline = plot.pipeline(&state);
        let picture = plot.draw(|cmd| {
            cmd.bind(pipeline);
            cmd.draw(0..1);
        });
        assert_eq!(picture[0], expected);
    }
}
