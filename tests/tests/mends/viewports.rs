//! Several viewports on a driver with one, against lavapipe's own.

use vk::{PrimitiveTopology as Topology, ShaderStageFlags as Stage};
use vkmend_tests::*;

use crate::raster::*;

const BY_INDEX: &str = "layout(location = 0) out vec4 color;
    void main() { color = vec4(gl_ViewportIndex + 1, 16.0 * gl_FragCoord.z, gl_FrontFacing, 16) / 16.0; }";

/// They overlap, and one is upside down. Each has its own scissor and depth range.
fn four() -> Vec<(vk::Viewport, vk::Rect2D)> {
    let viewport = |[x, y, width, height, min_depth, max_depth]: [f32; 6]| vk::Viewport {
        x,
        y,
        width,
        height,
        min_depth,
        max_depth,
    };
    vec![
        (viewport([0.0, 0.0, 8.0, 8.0, 0.0, 1.0]), rectangle(1, 0, 16, 6)),
        (viewport([6.0, 12.0, 8.0, -8.0, 0.25, 0.5]), rectangle(0, 0, 16, 16)),
        (viewport([-4.0, 9.0, 8.0, 16.0, 0.75, 0.125]), rectangle(0, 10, 3, 5)),
        (viewport([8.0, 0.0, 8.0, 8.0, 0.5, 1.0]), rectangle(0, 0, 0, 0)),
    ]
}

/// A geometry shader that draws its triangle into each of `count` viewports.
pub fn into_each(declarations: &str, count: usize, body: &str) -> String {
    format!(
        "layout(triangles, invocations = {count}) in; layout(triangle_strip, max_vertices = 3) out;
        {declarations}
        void main() {{
            for (int i = 0; i < 3; i++) {{
                gl_Position = gl_in[i].gl_Position;
                gl_ViewportIndex = gl_InvocationID;
                {body}
                EmitVertex();
            }}
        }}"
    )
}

/// Its depths run past both ends of the view volume.
fn chosen(fragment: impl Into<Shader>) -> Draw {
    let draw = Draw::new(vertex("", "(at.x - 2.125) / 12.0", ""), fragment);
    draw.stage(Stage::GEOMETRY, into_each("", 4, "")).with(|it| it.viewports = four())
}

fn unchosen() -> Draw {
    let fragment = "layout(location = 0) out vec4 color; void main() { color = vec4(0.5); }";
    Draw::new(vertex("", "0.25", ""), fragment).with(|it| it.viewports = four())
}

#[test]
fn it_is_offered_unless_turned_off() {
    let (features, limits) = shown(&driver("mali-g78").mend());
    assert_eq!((features.multi_viewport, limits.max_viewports), (vk::TRUE, 16));
    let (features, limits) = shown(&driver("mali-g78").mend().set("viewports", "false"));
    assert_eq!((features.multi_viewport, limits.max_viewports), (vk::FALSE, 1));
}

#[test]
fn where_nothing_chooses_the_first_is_used_at_no_cost() {
    let pair = Pair::on("mali-g78");
    for states in [States::Fixed, States::Dynamic] {
        pair.costs_nothing("unchosen", &unchosen(), Way::states(states));
    }
    let reading = unchosen().stage(Stage::FRAGMENT, BY_INDEX);
    assert_same(
        &render(&pair.mended, &[reading], Way::default()).colors[1..2],
        &[[16, 64, 0, 255]],
    );
}

#[test]
fn each_has_its_own_scissor_and_depth_range() {
    for phone in ["mali-g52", "mali-g78"] {
        let pair = Pair::on(phone);
        for way in [Way::default(), Way::states(States::Dynamic), Way::multisampled()] {
            pair.agree_in_part(phone, &[chosen(BY_INDEX)], way);
        }
        let way = Way::states(States::Dynamic);
        pair.agree_in_part(
            "depth only, then the first",
            &[chosen(WHITE).depth_only(), unchosen()],
            way,
        );
        let writing = "layout(location = 0) out vec4 color;
            void main() { color = vec4(1); gl_FragDepth = gl_FragCoord.y / 16.0; }";
        for (fragment, clips) in [(WHITE, false), (writing, false), (writing, true)] {
            let clamped = chosen(fragment).with(|it| {
                (it.state.rasterization.depth_clamp_enable, it.depth_clip) = (1, Some(clips));
            });
            pair.agree_in_part(("clamped", clips), &[clamped], way);
        }
    }
}

#[test]
fn an_index_past_the_sixteenth_draws_into_the_first_and_is_read_as_written() {
    let gpu = Gpu::new(&driver("mali-g78").mend());
    for (index, red) in [(-1, 0), (2048, 255)] {
        let geometry = into_each("", 1, &format!("gl_ViewportIndex = {index};"));
        let drawn =
            render(&gpu, &[chosen(BY_INDEX).stage(Stage::GEOMETRY, geometry)], Way::default());
        assert_eq!((drawn.samples_passed, drawn.colors[1][0]), (36, red));
    }
}

#[test]
fn nothing_is_drawn_into_a_viewport_that_is_not_set() {
    let gpu = Gpu::new(&driver(MODERN).mend());
    for states in [States::Fixed, States::Dynamic, States::WithCount] {
        for count in [1, 2] {
            let [set, all] = [count, 16].map(|chosen_from| {
                let draw = chosen(BY_INDEX).stage(Stage::GEOMETRY, into_each("", chosen_from, ""));
                render(&gpu, &[draw.with(|it| it.viewports.truncate(count))], Way::states(states))
            });
            assert_same(&all.colors, &set.colors);
            assert_same(&[all.samples_passed], &[set.samples_passed]);
        }
    }
}

#[test]
fn a_geometry_shader_with_no_room_for_more_output_gets_more_invocations() {
    let pair = Pair::on("mali-g52");
    // Each invocation draws its viewport's rows one by one, in as many vertices as fit without vkmend.
    let rows =
        "layout(triangles, invocations = 4) in; layout(triangle_strip, max_vertices = 204) out;
        void main() {
            for (int i = 0; i < 204; i++) {
                gl_Position = vec4(i % 2 == 0 ? -1 : 0.5, i / 2 / 50.5 - 1.0, 0.5, 1);
                gl_ViewportIndex = gl_InvocationID;
                EmitVertex();
            }
        }";
    let draw = chosen(BY_INDEX).stage(Stage::GEOMETRY, rows);
    pair.agree_in_part("shared", std::slice::from_ref(&draw), Way::default());
    let whole = render(&pair.reference, std::slice::from_ref(&draw), Way::default());
    let first = Pair::on("mali-g52,maxGeometryShaderInvocations=4").is_inexact(
        "no-room",
        &[draw],
        Way::default(),
    );
    assert!((1..whole.samples_passed).contains(&first.samples_passed));
}

#[test]
fn with_early_tests_each_viewport_gets_a_draw() {
    let fragment = needing_early_tests().replace("vec4(1)", "vec4(gl_ViewportIndex + 1) / 4.0");
    let overlapping = chosen(fragment).tested(vk::CompareOp::LESS);
    let apart = overlapping.clone().with(|it| it.viewports[1].1 = rectangle(5, 6, 11, 10));
    for (weak, states) in
        [("mali-g52", States::Fixed), ("mali-g78", States::Dynamic), (MODERN, States::WithCount)]
    {
        let (pair, way) = (Pair::on(weak), Way::states(states));
        pair.agree_in_part(weak, &[apart.clone(), unchosen()], way);
        pair.agree_in_part("clamped", &[apart.clone().paired((false, true))], way);
        pair.is_inexact("early-tests", std::slice::from_ref(&overlapping), way);
    }
}

#[test]
fn a_draw_for_each_viewport_captures_once() {
    let block =
        "layout(xfb_buffer = 0) out gl_PerVertex { layout(xfb_offset = 0) vec4 gl_Position; };";
    let draw = chosen(needing_early_tests()).stage(Stage::GEOMETRY, into_each(block, 4, ""));
    let draw = draw.with(|it| it.viewports[1].1 = rectangle(5, 6, 11, 10));
    let way = Way { captures: true, ..Way::states(States::Dynamic) };
    Pair::on("mali-g78").agree_in_part("captured", &[draw], way);
}

#[test]
fn with_no_free_location_each_viewport_gets_a_draw() {
    let others = "layout(location = 0) WAY vec4 others[30];";
    let fill = "for (int j = 0; j < 30; j++) others[j] = vec4(j + gl_InvocationID) / 40.0;";
    let geometry = into_each(&others.replace("WAY", "out"), 4, fill);
    let draw = chosen(shading(&others.replace("WAY", "in"), "color = others[29];"))
        .stage(Stage::GEOMETRY, geometry)
        .with(|it| it.viewports[1].1 = rectangle(5, 6, 11, 10));
    Pair::on("mali-g78").agree_in_part("full", &[draw], Way::states(States::Dynamic));
}

#[test]
fn every_way_in() {
    // With fetch enabled, each pass is recorded late.
    for extensions in [&[][..], &[vk::EXT_SHADER_TILE_IMAGE_NAME]] {
        let pair = Pair::new(driver(MODERN).mend().optional(extensions));
        for way in every_way(&pair.mended) {
            pair.agree_in_part("chosen, then not", &[chosen(BY_INDEX), unchosen()], way);
            pair.agree_in_part("unchosen", &[unchosen()], way);
        }
    }
}

#[test]
fn a_vertex_shader_chooses_among_sixteen() {
    let pair =
        Pair::new(driver(MODERN).mend().extensions(&[vk::EXT_SHADER_VIEWPORT_INDEX_LAYER_NAME]));
    let cells = (0..16).map(|cell| rectangle(cell % 4 * 4, cell / 4 * 4, 4, 3));
    let cells = cells.map(|it| (viewport(it).x(it.offset.x as f32).y(it.offset.y as f32), it));
    let extension = "#extension GL_ARB_shader_viewport_layer_array : require";
    let triangles = "gl_ViewportIndex = gl_VertexIndex / 3;";
    // Every third point lies outside its own viewport, and inside another.
    let points = "gl_Position = vec4(at / 25.0 - vec2(0.25, 0.0), 0.5, 1.0); gl_PointSize = 1.0;";
    for (topology, body) in [(Topology::TRIANGLE_LIST, ""), (Topology::POINT_LIST, points)] {
        let draw = Draw::new(vertex(extension, "0.25", &format!("{triangles} {body}")), BY_INDEX);
        let draw = draw.with(|it| {
            (it.state.topology, it.vertices, it.viewports) =
                (topology, 48, cells.clone().collect());
            it.state.stages[1].1 = BY_INDEX.replace("gl_FrontFacing", "0").into();
        });
        pair.agree_in_part(topology, &[draw], Way::states(States::WithCount));
    }
}

#[test]
fn stores_and_transform_feedback_happen_once_and_distances_still_clip() {
    let block = "layout(xfb_buffer = 0, xfb_stride = 16) out gl_PerVertex {
        layout(xfb_offset = 0) vec4 gl_Position; float gl_ClipDistance[1];
    };";
    let geometry =
        into_each(block, 4, "gl_ClipDistance[0] = gl_Position.y + 0.51 * gl_Position.w;");
    let counting = format!(
        "{COUNTS} layout(location = 0) out vec4 color;
        void main() {{ atomicAdd(counts[pixel()], 1 << 4 * gl_ViewportIndex); color = fwidth(gl_FragCoord.xyxy); }}"
    );
    let draw = chosen(counting).stage(Stage::GEOMETRY, geometry);
    let way = Way { captures: true, ..Way::states(States::Dynamic) };
    let outcome = Pair::on("mali-g78").agree_in_part("all", &[draw], way);
    assert_eq!(outcome.captured[4..6], [[6.0], [-2.0]]);
}
