//! Primitives that are cut before the rasterizer, against lavapipe's own clipping and clamping.

use vk::{CompareOp, PrimitiveTopology as Topology, ShaderStageFlags as Stage};
use vkmend_tests::*;

use crate::clip_distance::TWO_PLANES;
use crate::depth_clip::ramp;
use crate::raster::*;
use crate::streams::captures::StreamQueries;
use crate::streams::with_feedback;

/// Its depths run past both ends of the view volume.
const RAMP: &str = "(at.x - 3.0625) / 10.0";

fn early(declarations: &str, body: &str) -> Draw {
    Draw::new(vertex(declarations, RAMP, body), needing_early_tests()).tested(CompareOp::LESS)
}

#[test]
fn early_tests_see_only_what_distances_and_depth_planes_leave() {
    let bodies = [
        "atomicAdd(counts[pixel()], 1);",
        "if (gl_FragCoord.y > 9.0) discard;",
        "gl_SampleMask[0] = int(gl_FragCoord.y) & 1;",
        "gl_FragDepth = 0.0;",
    ];
    for phone in ["mali-g52", "mali-g78"] {
        let pair = Pair::on(phone);
        for body in bodies {
            let fragment =
                shading(&format!("{EARLY} {COUNTS}"), &format!("{body} color = vec4(1);"));
            let draw = early("", TWO_PLANES).stage(Stage::FRAGMENT, fragment);
            pair.agree_in_part((phone, body), &[draw], Way::default());
        }
        for (planes, pairing) in [(TWO_PLANES, (false, true)), ("", (false, true))] {
            pair.agree_in_part(
                (phone, planes),
                &[early("", planes).paired(pairing)],
                Way::default(),
            );
        }
    }
}

#[test]
fn every_way_in() {
    let pair = Pair::on(MODERN);
    for way in every_way(&pair.mended) {
        pair.agree_in_part("both", &[early("", TWO_PLANES).paired((false, true))], way);
    }
}

#[test]
fn a_bias_under_early_tests_is_clamped_by_a_driver_that_can() {
    let draw = ramp(&needing_early_tests(), (true, true)).biased(0.0, 2.0, 0.0);
    let pair = Pair::on("mali-g720");
    for states in [States::Fixed, States::WithCount] {
        pair.agree_in_part("biased", std::slice::from_ref(&draw), Way::states(states));
    }
    // Any other draws the same fragments, with depths that the bias may take out of the range.
    let expected = render(&pair.reference, std::slice::from_ref(&draw), Way::default());
    let drawn = Pair::on("mali-g52").is_inexact("early-tests", &[draw], Way::default());
    assert_same(&drawn.counts, &expected.counts);
}

#[test]
fn each_part_keeps_its_inputs_its_facing_and_its_primitive() {
    let declared = "layout(location = 0) WAY float smooth_;
        layout(location = 1) WAY Block { noperspective vec2 linear; flat float tag; flat int id; } block;";
    // Lavapipe gets NoPerspective wrong where it clips a triangle to the sides.
    let body = "at = at / 2.125 + 0.25; gl_Position = place(at, (at.x - 3.0625) / 7.0);
        smooth_ = at.x / 32.0; block.linear = at / 32.0;
        block.tag = gl_VertexIndex / 4.0 + 0.25; block.id = gl_VertexIndex;";
    let shown = "color = vec4(smooth_, block.linear.x + block.linear.y, block.tag + block.id / 8.0,
        (gl_PrimitiveID + int(gl_FrontFacing) + gl_FragCoord.z + 1.0) / 8.0);";
    let draw = Draw::new(
        vertex(&declared.replace("WAY", "out"), RAMP, body),
        shading(&declared.replace("WAY", "in"), shown),
    );
    let pair = Pair::new(driver("mali-g52").mend().optional(&[vk::EXT_PROVOKING_VERTEX_NAME]));
    for last in [false, true] {
        let draw = draw.clone().paired((false, false)).with(|it| {
            it.state.provoking_last = last;
            it.viewports[0].0 = it.viewports[0].0.min_depth(0.25).max_depth(0.625);
        });
        pair.agree(last, &[draw], Way::default());
    }
}

#[test]
fn a_triangle_that_reaches_behind_the_eye_is_flattened() {
    // A floor, seen through a near plane at 1 and a far plane at 3.
    let floor = "vec2 p = vec2[](vec2(-40, -2), vec2(40, -2), vec2(0, 30))[gl_VertexIndex];
        gl_Position = vec4(p.x, 0.55, 1.5 * (p.y - 1.0), p.y);";
    let draw = Draw::new(
        vertex("", "0.0", floor),
        shading(COUNTS, "atomicAdd(counts[pixel()], 1); color = vec4(1);"),
    );
    let outcome =
        Pair::on("mali-g52").agree_in_part("floor", &[draw.paired((false, true))], Way::default());
    assert!(on_real_driver() || [[0.0], [1.0]].iter().all(|it| outcome.depths.contains(it)));
}

#[test]
fn parts_and_neighbours_cover_each_sample_once() {
    // A fan of slanted triangles over the whole target, cut at both planes and either side of a third.
    let fan = |sign: &str| {
        let body = format!(
            "int i = gl_VertexIndex; float angle = (i - 1) % 11 * 6.2831853 / 11.0;
            vec2 p = i == 0 ? vec2(0.13, -0.21) : 3.0 * vec2(cos(angle), sin(angle));
            gl_Position = vec4(p, 0.4 + 1.3 * p.x + 0.9 * p.y, 1) * (1.0 + 0.2 * p.x);
            gl_ClipDistance[0] = {sign}(gl_Position.y - 0.7 * gl_Position.x);"
        );
        let draw = early("", &body).tested(CompareOp::ALWAYS).paired((false, true));
        draw.with(|it| (it.state.topology, it.vertices) = (Topology::TRIANGLE_FAN, 13))
    };
    let gpu = Gpu::new(&driver("mali-g52").mend());
    assert_all(&render(&gpu, &[fan(""), fan("-")], Way::default()).counts, 1);
}

/// Rows of two vertices, which cross the near plane, the far plane and a distance.
fn rows(index: &str) -> Draw {
    let body = format!(
        "int i = {index};
        at = vec2(i % 2 == 0 ? 0.5 : 15.5, i / 2 + 0.5);
        gl_Position = vec4(at / 8.0 - 1.0, (at.x - 3.125 - i / 2) / 8.0, 1.0);
        gl_PointSize = 1.0;
        gl_ClipDistance[0] = 17.25 - at.x - i / 2;
        gl_CullDistance[0] = i / 2 == 4 ? -1.0 : 1.0;"
    );
    early("", &body).tested(CompareOp::ALWAYS).paired((false, true)).with(|it| it.vertices = 20)
}

#[test]
fn lines_are_cut_and_points_need_no_geometry_shader() {
    let pair = Pair::on("mali-g52");
    for topology in [Topology::POINT_LIST, Topology::LINE_LIST] {
        let draw = rows("gl_VertexIndex").with(|it| it.state.topology = topology);
        pair.agree_in_part(topology, &[draw], Way::default());
        assert_eq!(pair.got_geometry_shader(), topology == Topology::LINE_LIST);
    }
}

#[test]
fn a_dynamic_topology_may_have_adjacency() {
    let pair = Pair::on(MODERN);
    let lines = rows("gl_VertexIndex / 2").with(|it| it.state.topology = Topology::LINE_LIST);
    let triangles = |planes| {
        let body = format!(
            "at = corner(gl_VertexIndex / 2); gl_Position = place(at, {RAMP}); w = gl_Position.w; {planes}"
        );
        early("", &body).paired((false, true)).with(|it| it.vertices = 6)
    };
    for (draw, topology) in [
        (lines, Topology::LINE_LIST_WITH_ADJACENCY),
        (triangles(""), Topology::TRIANGLE_LIST_WITH_ADJACENCY),
        (triangles(TWO_PLANES), Topology::TRIANGLE_LIST_WITH_ADJACENCY),
    ] {
        pair.agree_in_part(topology, &[draw], Way { topology: Some(topology), ..Way::default() });
    }
}

/// No other mend has the layer hook this driver's draws.
#[test]
fn distances_alone_follow_a_dynamic_topology() {
    let body = format!(
        "at = corner(gl_VertexIndex / 2); gl_Position = place(at, 0.25); w = gl_Position.w; {TWO_PLANES}"
    );
    let way = Way { topology: Some(Topology::TRIANGLE_LIST_WITH_ADJACENCY), ..Way::default() };
    let pair = Pair::on("hide=shaderClipDistance+shaderCullDistance");
    pair.agree_in_part("adjacency", &[early("", &body).with(|it| it.vertices = 6)], way);
}

#[test]
fn the_pipelines_own_geometry_shader_is_cut() {
    let strip = format!(
        "layout(triangles) in; layout(triangle_strip, max_vertices = 64) out;
        {PLACE}
        void main() {{
            for (int i = 0; i < 34; i++) {{
                vec2 at = vec2(i % 2 * 16, i / 2);
                gl_Position = place(at, {RAMP});
                float w = gl_Position.w;
                {TWO_PLANES}
                EmitVertex();
            }}
        }}"
    );
    let draw = early("", "").stage(Stage::GEOMETRY, &*strip);
    let pair = Pair::on("mali-g52");
    pair.agree_in_part("distances", std::slice::from_ref(&draw), Way::default());
    pair.agree_in_part(
        "depth",
        &[draw.stage(Stage::GEOMETRY, strip.replace(TWO_PLANES, "")).paired((false, true))],
        Way::default(),
    );
}

#[test]
fn transform_feedback_captures_the_primitives_whole() {
    let block = "layout(xfb_buffer = 0, xfb_stride = 16) out gl_PerVertex {
        layout(xfb_offset = 0) vec4 gl_Position; float gl_ClipDistance[2];
    };";
    let draw = early(block, TWO_PLANES).paired((false, true));
    let way = Way { captures: true, ..Way::default() };
    Pair::on("mali-g52").agree_in_part("captured", &[draw], way);
}

#[test]
fn a_query_counts_each_primitive_once_however_it_is_cut_or_repeated() {
    let fragment = shading(EARLY, "if (gl_FragCoord.y > 9.0) discard; color = vec4(1);");
    let cut = early("", TWO_PLANES).stage(Stage::FRAGMENT, &*fragment);
    let halves = [0, 8].map(|y| (viewport(rectangle(0, 0, SIZE, SIZE)), rectangle(0, y, SIZE, 8)));
    let repeated = early("", "")
        .stage(Stage::FRAGMENT, fragment)
        .stage(Stage::GEOMETRY, crate::viewports::into_each("", 2, ""))
        .with(|it| it.viewports = halves.into());
    let gpu = Gpu::new(&with_feedback(driver("mali-g720").mend()));
    let (pass, _) = pass(&gpu, Way::default());
    for (draw, primitives) in [(cut, 1), (repeated, 2)] {
        let pipeline = pipeline(&gpu, &pass, &draw, Way::default()).unwrap();
        let queries = StreamQueries::generated(&gpu);
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                cmd.bind(pipeline);
                queries.count(cmd, &[0], || cmd.draw(0..3));
            })
        });
        assert_eq!(queries.read()[0], [primitives]);
    }
}

#[test]
fn without_geometry_shaders_early_tests_see_what_is_clipped() {
    let (pair, way) = (Pair::on("mali-g52,no-geometry-shader"), Way::default());
    let draws = [early("", TWO_PLANES)];
    let (drawn, expected) =
        (pair.is_inexact("early-tests", &draws, way), render(&pair.reference, &draws, way));
    assert_same(&drawn.colors, &expected.colors);
    assert_same(&drawn.counts, &expected.counts);

    // Each vertex is clamped, which is exact for a triangle that lies in one of the three parts.
    let beyond = early("", "gl_Position.z = -w * (1.0 + at.x);").paired((false, true));
    let draws = std::slice::from_ref(&beyond);
    assert_close(
        &render(&pair.mended, draws, way).depths,
        &render(&pair.reference, draws, way).depths,
        0.0,
    );
}
