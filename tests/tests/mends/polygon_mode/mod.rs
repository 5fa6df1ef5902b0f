//! `fillModeNonSolid`: wireframes and points on phones, against lavapipe's own.

mod limits;
mod vertex_shader;

use rspirv::spirv::Capability;
use vk::{CullModeFlags as Cull, FrontFace, PolygonMode, ShaderStageFlags as Stage};
use vkmend_tests::*;

use crate::plot::Plot;
use crate::scene::{Call, Depth, Pair, Scene, Stages, Topology};
use crate::streams::captures::{Captures, StreamQueries};
use crate::streams::with_feedback;

const FEATURE: &str = "fillModeNonSolid";
/// It has libraries and all dynamic state, which no phone without geometry shaders has.
pub const WITHOUT_GEOMETRY: &str =
    "hide=fillModeNonSolid+geometryShader+tessellationShader+VK_EXT_transform_feedback";
const WHITE: &str = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }";
const RGBA8: vk::Format = vk::Format::R8G8B8A8_UNORM;

fn wireframe() -> Scene {
    Scene { mode: PolygonMode::LINE, built_ins: true, ..Scene::default() }
}

fn points() -> Scene {
    Scene { mode: PolygonMode::POINT, ..wireframe() }
}

fn g52() -> Pair {
    Pair::new(Config::phone("mali-g52"))
}

/// It has libraries, and real clip distances and viewports.
fn without_the_feature() -> Config {
    Config::default().hide(&[FEATURE])
}

fn lines(mut state: Graphics) -> Graphics {
    state.rasterization.polygon_mode = PolygonMode::LINE;
    state
}

#[test]
fn every_topology_keeps_its_facing_its_flat_inputs_and_its_primitive_ids() {
    use Topology::*;
    let pair = g52();
    for (seed, topology) in (0..).zip([List, Strip, Fan, AdjacentList, AdjacentStrip]) {
        for (indexed, last_provokes) in [(false, false), (true, false), (true, true)] {
            pair.check(Scene { seed, topology, indexed, last_provokes, ..wireframe() });
        }
        pair.check(Scene { seed, topology, call: Call::Indirect, ..points() });
    }
}

#[test]
fn triangles_are_culled_by_their_winding_in_the_framebuffer() {
    let pair = g52();
    for cull in [Cull::FRONT, Cull::BACK] {
        for front in [FrontFace::CLOCKWISE, FrontFace::COUNTER_CLOCKWISE] {
            for flipped in [false, true] {
                let (topology, dynamic) = (Topology::Strip, flipped);
                pair.check(Scene { topology, cull, front, flipped, dynamic, ..wireframe() });
            }
        }
    }
    assert_eq!(pair.compare(Scene { cull: Cull::FRONT_AND_BACK, ..wireframe() }), Ok(0));
}

#[test]
fn after_geometry_and_tessellation_shaders() {
    let pair = g52();
    for stages in [Stages::Geometry, Stages::LongGeometry, Stages::Tessellation] {
        pair.check(Scene { stages, ..wireframe() });
        pair.check(Scene { stages, last_provokes: true, cull: Cull::BACK, ..wireframe() });
        pair.check(Scene { stages, ..points() });
    }
}

#[test]
fn depth_bias_follows_the_slope_of_the_triangle() {
    let pair = g52();
    for (depth, bias) in [
        (Depth::Unorm, [0.0, 0.0, 0.5]),
        (Depth::Unorm, [-900.0, 0.0, 0.0]),
        (Depth::Float, [300_000.0, 0.0, 0.0]),
        (Depth::Float, [0.0, -0.02, -3.0]),
        (Depth::Float, [0.0, 0.02, 3.0]),
    ] {
        for scene in [wireframe(), Scene { dynamic: true, flipped: true, ..points() }] {
            pair.check(Scene { depth, bias: Some(bias), ..scene });
        }
    }
}

#[test]
fn each_face_gets_its_own_stencil_test() {
    let pair = Pair::new(Config::phone("mali-g720"));
    for scene in [wireframe(), points()] {
        let scene = Scene { two_sided: true, topology: Topology::Strip, ..scene };
        pair.check(scene);
        pair.check(Scene { dynamic: true, flipped: true, ..scene });
        pair.check(Scene { cull: Cull::FRONT, front: FrontFace::CLOCKWISE, ..scene });
    }
}

#[test]
fn every_way_in_with_dynamic_state_and_all_sets_taken() {
    for pair in [Config::phone("mali-g720"), without_the_feature()].map(Pair::new) {
        let scene = Scene { dynamic: true, four_sets: true, cull: Cull::BACK, ..wireframe() };
        for way in pair.ways() {
            pair.check(Scene { way, bias: Some([0.0, 0.02, 2.0]), ..scene });
            pair.check(Scene { way, topology: Topology::AdjacentStrip, ..scene });
        }
    }
}

#[test]
fn distances_and_viewports_apply_to_the_triangle() {
    let pair = Pair::new(without_the_feature());
    for stages in [Stages::Vertex, Stages::Geometry] {
        let scene = Scene { stages, topology: Topology::Strip, ..wireframe() };
        pair.check(Scene { cull_distance: true, ..scene });
        pair.check(Scene { clip_distance: true, ..scene });
        pair.check(Scene { clip_distance: true, mode: PolygonMode::POINT, ..scene });
        pair.check(Scene { clip_distance: true, two_sided: true, ..scene });
    }
    pair.check(Scene { clip_distance: true, depth: Depth::Tested, ..wireframe() });
    pair.check(Scene {
        stages: Stages::Geometry,
        viewports: true,
        cull: Cull::BACK,
        ..wireframe()
    });
}

/// Draws three vertices into two layers.
fn picture(gpu: &Gpu, state: &Graphics) -> Vec<[u8; 4]> {
    let image = gpu.image(target(RGBA8, 16, 16).array_layers(2));
    let pass = gpu.pass_from(PassInfo::new(Api::RenderPass, &[image]).clear(0, Default::default()));
    let pipeline = gpu.pipeline(&pass, state);
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            cmd.draw(0..3);
        })
    });
    gpu.read(&image)
}

#[test]
fn layers_cull_distances_and_vertices_behind_the_eye_reach_the_fragment_shader() {
    let vertex = "#extension GL_ARB_shader_viewport_layer_array : require
        layout(constant_id = 0) const int LENGTH = 1;
        layout(constant_id = 1) const float W = 1;
        layout(location = 1) out float tags[LENGTH];
        void main() {
            const vec4 corners[] = {{-0.7, -0.6, 0.5, 1}, {0.8, -0.3, 0.5, 1}, {0.1, 0.7, 0.5, 1}};
            gl_Position = corners[gl_VertexIndex];
            if (gl_VertexIndex == 2) gl_Position.zw = vec2(0.5 * W, W);
            gl_Layer = 1;
            gl_CullDistance[0] = gl_VertexIndex == 0 ? 0.5 : -0.5;
            tags[LENGTH - 1] = 0.25 * (gl_VertexIndex + 1);
        }";
    let fragment = "layout(constant_id = 0) const int LENGTH = 1;
        layout(location = 1) flat in float tags[LENGTH];
        layout(location = 0) out vec4 color;
        in float gl_CullDistance[1];
        void main() { color = vec4(gl_CullDistance[0] + 0.5, tags[LENGTH - 1], gl_FrontFacing, 1); }";
    // Validation matches the stages by their arrays' lengths before specialization.
    let setup = Setup::lavapipe().allow("VUID-RuntimeSpirv-OpEntryPoint-08743");
    let [bare, mended] =
        [setup.clone(), setup.mend().set("polygon_mode", "true")].map(|it| Gpu::new(&it));
    let mut state = lines(Graphics::new(fragment).vertex(vertex));
    state.constants = vec![3, 1_f32.to_bits()];
    let expected = picture(&bare, &state);
    assert!(expected[256..].iter().any(|it| it[3] != 0));
    assert_close(&picture(&mended, &state), &expected, 1.0);
    assert!(mended.probe().capabilities().contains(&(Capability::Geometry as u32)));

    // Clipping moves the ends of two edges, so only the facing is compared.
    state.constants[1] = (-0.5_f32).to_bits();
    for front in [FrontFace::CLOCKWISE, FrontFace::COUNTER_CLOCKWISE] {
        state.rasterization.front_face = front;
        let facing = |gpu| picture(gpu, &state).iter().find(|it| it[3] != 0).unwrap()[2];
        assert_eq!(facing(&mended), facing(&bare));
    }
}

/// A triangle whose corners have these `outputs`, given their number `n`.
fn triangle(declarations: &str, outputs: &str) -> String {
    format!(
        "{declarations}
        void main() {{
            const vec4 corners[] = {{{{-0.83, -0.71, 0.5, 1}}, {{1.7, -0.4, 1, 2}}, {{0.11, 0.58, 0.3, 0.7}}}};
            int n = gl_VertexIndex;
            gl_Position = corners[n];
            {outputs}
        }}"
    )
}

/// Fails unless `gpu` draws something, and within `steps` of what lavapipe does.
#[track_caller]
fn assert_like_lavapipe(gpu: &Gpu, state: &Graphics, steps: f64) {
    let expected =
        picture(&Gpu::new(&Setup { weak: None, mend: false, ..gpu.setup().clone() }), state);
    assert!(expected.iter().any(|it| it[3] != 0));
    assert_close(&picture(gpu, state), &expected, steps);
}

fn has_warned(gpu: &Gpu) -> bool {
    gpu.log().contains("past what the driver's geometry shaders can do")
}

#[test]
fn two_clip_distances_add_their_edges_and_the_corner_where_they_meet() {
    let varyings = "layout(location = 0) WAY float shade;
        layout(location = 1) noperspective WAY float x; layout(location = 2) flat WAY int tag;";
    let vertex = triangle(
        &varyings.replace("WAY", "out"),
        "shade = 0.5 * n, x = gl_Position.x / gl_Position.w * 8 + 8, tag = 9 + n, gl_PointSize = 1;
        gl_ClipDistance[0] = 0.33 * gl_Position.w - gl_Position.x;
        gl_ClipDistance[1] = 0.21 * gl_Position.w - gl_Position.y;",
    );
    let coloring = |color: &str, mode| {
        let output =
            format!("layout(location = 0) out vec4 color; void main() {{ color = {color}; }}");
        let mut state = Graphics::new(varyings.replace("WAY", "in") + &output).vertex(&*vertex);
        state.rasterization.polygon_mode = mode;
        state
    };
    each(["mali-g52", "hide=fillModeNonSolid", "powervr-ge8320"].map(crate::plot::phone), |gpu| {
        for mode in [PolygonMode::LINE, PolygonMode::POINT] {
            assert_like_lavapipe(gpu, &coloring("vec4(shade, 0, tag / 16.0, 1)", mode), 6.0);
            // Lavapipe's own added edges lose such an input.
            let far = picture(gpu, &coloring("vec4(abs(x - gl_FragCoord.x) > 1)", mode));
            assert_all(&far, [0; 4]);
        }
    });
}

/// The back has a stencil state of its own, so the layer draws quads.
fn two_sided_picture(gpu: &Gpu, state: &Graphics) -> Vec<[u8; 4]> {
    let images = [RGBA8, vk::Format::D32_SFLOAT_S8_UINT].map(|it| gpu.image(target(it, 32, 32)));
    let info = PassInfo::new(Api::RenderPass, &images).clear(0, Default::default());
    let pass = gpu.pass_from(info.clear(1, Default::default()));
    let mut state = state.clone().stencil(vk::StencilOp::REPLACE, 1);
    state.depth_stencil.back.reference = 2;
    let pipeline = gpu.pipeline(&pass, &state);
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            cmd.draw(0..3);
        })
    });
    gpu.read(&images[0])
}

#[test]
fn points_get_the_size_that_was_written() {
    let mut state = Graphics::new(WHITE).vertex(triangle("", "gl_PointSize = 2 + n;"));
    state.rasterization.polygon_mode = PolygonMode::POINT;
    let reference = Gpu::new(&Setup::lavapipe());
    let g52 = crate::plot::phone("mali-g52");
    let unasked = Setup { only_features: Some(vec![FEATURE]), ..g52.clone() };
    let others = ["hide=fillModeNonSolid", WITHOUT_GEOMETRY].map(crate::plot::phone);
    each([g52, unasked].into_iter().chain(others), |gpu| {
        assert_same(&two_sided_picture(gpu, &state), &two_sided_picture(&reference, &state));
        // The cull mode is the triangle's, and must spare the squares of those that it keeps.
        for cull in [Cull::NONE, Cull::FRONT, Cull::BACK] {
            let rasterization = state.rasterization.cull_mode(cull);
            let state = Graphics { rasterization, ..state.clone() };
            assert_same(&picture(gpu, &state), &picture(&reference, &state));
        }
    });
}

#[test]
fn a_bresenham_line_with_a_stencil_state_for_each_face_has_one_pixel_in_each_column() {
    let vertex = "void main() {
        gl_Position = vec4(vec2[](vec2(-0.9, -0.7), vec2(0.9, 0.8), vec2(0, 9e3))[gl_VertexIndex], 0, 1);
    }";
    let mut state = lines(Graphics::new(WHITE).vertex(vertex));
    let lines = vk::PipelineRasterizationLineStateCreateInfoKHR::default();
    state.lines = Some(lines.line_rasterization_mode(vk::LineRasterizationModeKHR::BRESENHAM));
    let gpu =
        Gpu::new(&crate::plot::phone("mali-g52").extensions(&[vk::EXT_LINE_RASTERIZATION_NAME]));
    let picture = two_sided_picture(&gpu, &state);
    let covered =
        |column: usize| picture[column..].iter().step_by(32).filter(|it| it[3] != 0).count();
    assert_eq!(Vec::from_iter((3..29).map(covered)), [1; 26]);
}

#[test]
fn a_pipeline_without_triangles_or_without_a_mode_keeps_its_shaders() {
    let gpu = Gpu::new(&Setup::lavapipe().weak(Config::phone("mali-g52")).mend());
    let filled = Graphics::new(WHITE);
    let strip = lines(filled.clone().topology(vk::PrimitiveTopology::LINE_STRIP));
    for state in [filled, strip] {
        gpu.probe().clear();
        picture(&gpu, &state);
        let given: Vec<_> = state.stages.iter().map(|(stage, it)| it.words(*stage)).collect();
        assert!(gpu.probe().modules().iter().all(|words| given.contains(words)));
    }
}

#[test]
fn transform_feedback_and_queries_get_the_triangles() {
    let output = "layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out int captured;";
    let position = "vec4(vec2(N & 1, N >> 1) * vec2(1.3, 0.6) - 0.7, 0, 1)";
    let vertex = format!(
        "#define N gl_VertexIndex
        {output} void main() {{ captured = N; gl_Position = {position}; }}"
    );
    let geometry = format!(
        "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out; {output}
        void main() {{
            for (int N = 0; N < 3; N++) {{ captured = 10 + N; gl_Position = {position}; EmitVertex(); }}
        }}"
    );
    let draw = |gpu: &Gpu, state: &Graphics| {
        let (plot, captures) = (Plot::new(gpu, Api::RenderPass), Captures::new(gpu, [32; 4]));
        let (written, generated) = (StreamQueries::written(gpu), StreamQueries::generated(gpu));
        let pipeline = plot.pipeline(state);
        let picture = plot.draw(|cmd| {
            cmd.bind(pipeline);
            generated.count(cmd, &[0], || {
                written.count(cmd, &[0], || {
                    captures.append(cmd, || [0..3, 3..6].into_iter().for_each(|it| cmd.draw(it)));
                });
                cmd.draw(1..4);
            });
        });
        assert_eq!([&written.read()[0][..], &generated.read()[0]], [&[2, 2][..], &[3]]);
        (picture, captures.read())
    };
    let reference = Gpu::new(&with_feedback(Setup::lavapipe()));
    let phone = with_feedback(crate::plot::phone("mali-g720"));
    each([phone.clone(), phone.set("streams", "false")], |gpu| {
        let state = lines(Graphics::new(WHITE));
        for state in [state.clone().vertex(&*vertex), state.stage(Stage::GEOMETRY, &*geometry)] {
            assert!(draw(gpu, &state) == draw(&reference, &state));
        }
    });
}

#[test]
fn it_is_offered_only_where_it_is_whole_and_with_the_mend_on() {
    let offers = |setup: Setup| Gpu::new(&setup).features.fill_mode_non_solid != 0;
    let on = |config| Setup::lavapipe().weak(config).mend();
    assert!(offers(on(without_the_feature())));
    assert!(!offers(on(without_the_feature()).set("polygon_mode", "false")));
    assert!(offers(on(Config::phone("powervr-ge8320"))));
    // Without geometry shaders, either of these would have draws that cannot be served.
    for hidden in ["tessellationShader", "VK_EXT_transform_feedback"] {
        assert!(!offers(on(without_the_feature().hide(&["geometryShader", hidden]))));
    }
}

#[test]
fn the_setting_forces_it_on_a_driver_with_the_feature() {
    let gpu = Gpu::new(&Setup::lavapipe().mend().set("polygon_mode", "true"));
    let mut state = lines(Graphics::new(WHITE));
    state.rasterization.cull_mode = Cull::FRONT_AND_BACK;
    state.rasterization.depth_bias_enable = vk::TRUE;
    assert_all(&picture(&gpu, &state), [0; 4]);
    assert!(gpu.probe().capabilities().contains(&(Capability::Geometry as u32)));
}

#[test]
fn what_it_cannot_serve_is_not_shown() {
    keep_drivers();
    for (setting, shown) in [("false", true), ("true", false)] {
        let gpu = Gpu::new(&Setup::lavapipe().mend().set("polygon_mode", setting));
        let mut dynamic = vk::PhysicalDeviceExtendedDynamicState3FeaturesEXT::default();
        let mut sizes = vk::PhysicalDeviceMaintenance5PropertiesKHR::default();
        let mut lines = vk::PhysicalDeviceLineRasterizationFeaturesKHR::default();
        let mut features =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut dynamic).push_next(&mut lines);
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut sizes);
        // SAFETY: `physical` is the instance's, and each chain outlives its call.
        unsafe {
            gpu.instance.get_physical_device_features2(gpu.physical, &mut features);
            gpu.instance.get_physical_device_properties2(gpu.physical, &mut properties);
        }
        assert_eq!(dynamic.extended_dynamic_state3_polygon_mode != 0, shown);
        assert_eq!(sizes.polygon_mode_point_size, vk::TRUE);
        assert_eq!(lines.stippled_bresenham_lines != 0, shown);
        assert_eq!(gpu.offers(vk::EXT_SHADER_OBJECT_NAME), shown);
    }
}
