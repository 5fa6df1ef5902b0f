//! `shaderTessellationAndGeometryPointSize` on phones, against lavapipe's own.

use rspirv::spirv::Capability;
use vk::ShaderStageFlags as Stage;
use vkmend_tests::*;

use crate::plot::{Picture, Plot, SIDE, assert_like, phone, plotting};
use crate::streams::captures::Captures;
use crate::streams::with_feedback;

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

/// Points of sizes 1 to 4. No side of one passes through a pixel's centre.
const POINTS: &str = "layout(location = 0) out float tag;
    void main() {
        vec2 texel = vec2[](vec2(1.3, 2.3), vec2(5.8, 4.2), vec2(11.3, 5.7), vec2(7.1, 12.2))[gl_VertexIndex];
        gl_Position = vec4(texel / 8 - 1, 0.25, 1) * (1 + gl_VertexIndex);
        gl_PointSize = 1 + gl_VertexIndex;
        tag = gl_VertexIndex;
    }";

const SHADES_POINTS: &str = "layout(location = 0) in float tag; layout(location = 0) out vec4 color;
    void main() { color = vec4(round(gl_PointCoord * 120), round(tag * 8) + gl_FragCoord.z, gl_FrontFacing); }";

/// Emits each point, and a wider one beside it. It may emit `most`.
fn doubling(most: u32) -> String {
    format!(
        "layout(points) in; layout(points, max_vertices = {most}) out;
        layout(location = 0) in float given[];
        layout(location = 0) out float tag;
        void main() {{
            for (int i = 0; i < 2; i++) {{
                gl_Position = gl_in[0].gl_Position + vec4(0.25 * i * gl_in[0].gl_Position.w, 0, 0, 0);
                gl_PointSize = gl_in[0].gl_PointSize + 2 * i;
                tag = given[0] + 0.5 * i;
                EmitVertex();
            }}
        }}"
    )
}

fn points() -> Graphics {
    Graphics::new(SHADES_POINTS).vertex(POINTS).topology(vk::PrimitiveTopology::POINT_LIST)
}

/// The first three points as the corners of a triangle, which `layout` says what to make of.
fn tessellated(layout: &str) -> Graphics {
    let control = "layout(vertices = 3) out;
        layout(location = 0) in float given[]; layout(location = 0) out float tags[];
        void main() {
            tags[gl_InvocationID] = given[gl_InvocationID];
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            gl_out[gl_InvocationID].gl_PointSize = gl_in[gl_InvocationID].gl_PointSize;
            gl_TessLevelOuter[gl_InvocationID] = gl_TessLevelInner[0] = 1;
        }";
    let evaluation = format!(
        "layout({layout}) in;
        layout(location = 0) in float tags[]; layout(location = 0) out float tag;
        void main() {{
            int corner = int(dot(gl_TessCoord, vec3(0.1, 1.1, 2.1)));
            gl_Position = gl_in[corner].gl_Position;
            gl_PointSize = gl_in[corner].gl_PointSize;
            tag = tags[corner];
        }}"
    );
    points()
        .topology(vk::PrimitiveTopology::PATCH_LIST)
        .stage(Stage::TESSELLATION_CONTROL, control)
        .stage(Stage::TESSELLATION_EVALUATION, evaluation)
}

/// The picture, which must have a point that is wider than a pixel.
fn draw_large(plot: &Plot, state: &Graphics) -> Picture {
    let pipeline = plot.pipeline(state);
    let picture = plot.draw(|cmd| {
        cmd.bind(pipeline);
        cmd.draw(0..4);
    });
    assert!(on_real_driver() || picture.iter().filter(|it| it[3] >= 0.0).count() > 8);
    picture
}

#[test]
fn points_have_their_size_and_coordinates_and_are_never_culled() {
    let mut hostile = points().stage(Stage::GEOMETRY, doubling(2));
    hostile.rasterization = hostile
        .rasterization
        .cull_mode(vk::CullModeFlags::FRONT_AND_BACK)
        .front_face(vk::FrontFace::CLOCKWISE);
    let side = SIDE as f32;
    hostile.viewport =
        Some(vk::Viewport::default().y(side).width(side).height(-side).max_depth(1.0));
    let states = [
        points().stage(Stage::GEOMETRY, doubling(2)),
        // Its squares need several invocations.
        points().stage(Stage::GEOMETRY, doubling(100)),
        hostile,
        tessellated("triangles, point_mode"),
    ];
    assert_like(Setup::lavapipe(), ["mali-g52", "adreno-740"].map(phone), |plot| {
        states.iter().map(|state| draw_large(plot, state)).collect()
    });
}

#[test]
fn dynamic_culling_spares_points_and_holds_for_the_next_draw() {
    let [mut points, mut triangle] = [points().stage(Stage::GEOMETRY, doubling(2)), triangles()];
    points.dynamic = vec![vk::DynamicState::CULL_MODE, vk::DynamicState::FRONT_FACE];
    triangle.dynamic = points.dynamic.clone();
    assert_like(Setup::lavapipe(), [phone("mali-g720")], |plot| {
        let [points, triangle] = [&points, &triangle].map(|it| plot.pipeline(it));
        vec![plot.draw(|cmd| {
            cmd.bind(points);
            record!(cmd, cmd_set_cull_mode(vk::CullModeFlags::FRONT_AND_BACK));
            record!(cmd, cmd_set_front_face(vk::FrontFace::CLOCKWISE));
            cmd.draw(0..4);
            cmd.bind(triangle);
            cmd.draw(0..3);
        })]
    });
}

#[test]
fn point_fill_has_sizes_with_the_driver_s_polygon_mode_and_with_the_mend_s() {
    let tags = "layout(location = 0) in float tag; layout(location = 0) out vec4 color;
        void main() { color = vec4(round(tag * 8)); }";
    let mut state = tessellated("triangles").stage(Stage::FRAGMENT, tags);
    state.rasterization.polygon_mode = vk::PolygonMode::POINT;
    assert_like(Setup::lavapipe(), ["mali-g52", "adreno-740"].map(phone), |plot| {
        vec![draw_large(plot, &state)]
    });
}

/// It would apply to the squares, and bring point fill after their shaders are compiled.
#[test]
fn a_dynamic_polygon_mode_is_hidden() {
    for (setting, is_shown) in [("false", vk::TRUE), ("true", vk::FALSE)] {
        let gpu = Gpu::new(&Setup::lavapipe().mend().set("point_size", setting));
        let mut states = vk::PhysicalDeviceExtendedDynamicState3FeaturesEXT::default();
        let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut states);
        // SAFETY: `features` and its chain are there to be written.
        unsafe { gpu.instance.get_physical_device_features2(gpu.physical, &mut features) };
        assert_eq!(states.extended_dynamic_state3_polygon_mode, is_shown);
    }
}

#[test]
fn the_setting_forces_it() {
    let state = points().stage(Stage::GEOMETRY, doubling(2));
    let forced = Setup::lavapipe().mend().set("point_size", "true");
    assert_like(Setup::lavapipe(), [forced.clone()], |plot| vec![draw_large(plot, &state)]);
    let gpu = Gpu::new(&forced);
    Plot::new(&gpu, Api::RenderPass).pipeline(&state);
    assert!(!gpu.probe().capabilities().contains(&(Capability::GeometryPointSize as u32)));
}

#[test]
fn transform_feedback_captures_each_point_once_with_its_size() {
    let block =
        "out gl_PerVertex { vec4 gl_Position; layout(xfb_offset = 0) float gl_PointSize; };";
    let state = points().stage(Stage::GEOMETRY, format!("{block} {}", doubling(2)));
    let phones = ["mali-g52", "adreno-740"].map(|it| with_feedback(phone(it)));
    assert_like(with_feedback(Setup::lavapipe()), phones, |plot| {
        let (pipeline, captures) = (plot.pipeline(&state), Captures::new(plot.gpu, [16, 1, 1, 1]));
        let picture = plot.draw(|cmd| {
            cmd.bind(pipeline);
            captures.append(cmd, || cmd.draw(0..4));
        });
        let sizes = [1, 3, 2, 4, 3, 5, 4, 6].map(|it| (it as f32).to_bits() as i32);
        assert_same(&captures.read()[0], &sizes);
        vec![picture]
    });
}
