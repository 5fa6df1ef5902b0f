//! Clip and cull distances on a driver without them, against lavapipe's own.

use vk::{PrimitiveTopology as Topology, ShaderStageFlags as Stage};
use vkmend_tests::*;

use crate::raster::*;

/// Both edges stay a sixteenth of a pixel from every sample.
pub const TWO_PLANES: &str = "
    gl_ClipDistance[0] = w * (at.x + 2.0 * at.y - 12.0625);
    gl_ClipDistance[1] = w * (at.y - at.x + 6.0625);";

fn clipped(fragment: impl Into<Shader>) -> Draw {
    Draw::new(vertex("", "at.x / 64.0", TWO_PLANES), fragment)
}

#[test]
fn it_is_offered_unless_turned_off() {
    let (features, limits) = shown(&driver("mali-g78").mend());
    assert_eq!([features.shader_clip_distance, features.shader_cull_distance], [vk::TRUE; 2]);
    let most = limits.max_combined_clip_and_cull_distances;
    assert_eq!([limits.max_clip_distances, limits.max_cull_distances, most], [8; 3]);
    let (features, limits) = shown(&driver("mali-g78").mend().set("clip_distance", "false"));
    assert_eq!((features.shader_clip_distance, limits.max_clip_distances), (vk::FALSE, 0));
}

#[test]
fn triangles_are_clipped_at_each_sample_with_or_without_a_fragment_shader() {
    let pair = Pair::on("mali-g52");
    let behind = Draw::new(vertex("", "0.4", ""), WHITE).with(|it| {
        it.state = it.state.clone().depth(vk::CompareOp::LESS);
    });
    for way in [Way::default(), Way::multisampled()] {
        pair.agree_in_part("colour", &[clipped(WHITE)], way);
        pair.agree_in_part("depth only", &[clipped(WHITE).depth_only(), behind.clone()], way);
    }
}

#[test]
fn a_sample_on_the_plane_belongs_to_the_side_whose_top_or_left_edge_that_is() {
    let pair = Pair::on("mali-g78");
    for plane in ["at.x - 5.5", "at.y - 9.5", "at.x - at.y + 3.0"] {
        let sides = ["", "-"].map(|sign| {
            let body = format!("gl_ClipDistance[0] = {sign}w * ({plane}) / 3.0;");
            Draw::new(vertex("", "0.25", &body), WHITE)
        });
        pair.agree_in_part(plane, &sides[..1], Way::default());
        assert_eq!(render(&pair.mended, &sides, Way::default()).samples_passed, SIZE * SIZE);
    }
}

#[test]
fn every_way_in_and_forced() {
    let pair = Pair::on(MODERN);
    for way in every_way(&pair.mended) {
        pair.agree_in_part("colour", &[clipped(WHITE), clipped(WHITE).depth_only()], way);
    }
    let forced = Pair::new(Setup::lavapipe().mend().set("clip_distance", "true"));
    forced.agree_in_part("forced", &[clipped(WHITE)], Way::default());
    const CLIP_DISTANCE: u32 = 32;
    assert!(!forced.mended.probe().capabilities().contains(&CLIP_DISTANCE));
}

#[test]
fn eight_distances_chosen_at_run_time_points_and_lines() {
    let pair = Pair::on("mali-g78");
    let eight = "for (int i = 0; i < 8; i++) {
        vec2 normal = vec2(ivec2(i < 4 ? i : i + 1) / ivec2(1, 3) % 3 - 1);
        gl_ClipDistance[i] = w * (dot(at - 8.0, normal) + 4.0625 + 2.0 * abs(normal.x * normal.y));
    }";
    let draw = Draw::new(vertex("out float gl_ClipDistance[8];", "0.25", eight), WHITE);
    pair.agree_in_part("eight", &[draw], Way::multisampled());

    let rows = "int i = gl_VertexIndex;
        at = vec2(i % 2 == 0 ? 1.5 : 14.5, i / 2 + 0.5);
        gl_Position = vec4(at / 8.0 - 1.0, 0.25, 1.0);
        gl_PointSize = 1.0;
        gl_ClipDistance[0] = at.x - float(i / 2) - 3.0;
        gl_CullDistance[0] = i / 2 == 3 || i == 10 || i == 13 ? -1.0 : 0.0;";
    for topology in [Topology::POINT_LIST, Topology::LINE_LIST] {
        let draw = Draw::new(vertex("", "0.0", rows), WHITE);
        let draw = draw.with(|it| (it.state.topology, it.vertices) = (topology, 20));
        pair.agree_in_part(topology, &[draw], Way::default());
    }
}

#[test]
fn a_triangle_is_culled_only_if_one_distance_is_negative_at_every_corner() {
    // Sixteen triangles, each with other signs. The second distance is out where the first is in.
    let signs = "int i = gl_VertexIndex, cell = i / 3;
        gl_Position = place(at / 8.5 + vec2(cell % 4, cell / 4) * 4.0, 0.25);
        bool is_out = (cell >> i % 3 & 1) != 0;
        gl_CullDistance[0] = is_out ? -0.5 : 0.0;
        gl_CullDistance[1] = cell >= 8 && !is_out ? -1e-20 : 3.0;";
    let pair = Pair::on("mali-g78");
    let draw = Draw::new(vertex("", "0.0", signs), WHITE).with(|it| it.vertices = 48);
    for way in [Way::default(), Way::multisampled()] {
        let colors = pair.agree_in_part("signs", std::slice::from_ref(&draw), way).colors;
        let culled = (0..16).filter(|cell| colors[cell % 4 * 4 + cell / 4 * 64][0] == 0);
        assert_eq!(culled.collect::<Vec<_>>(), [7, 8, 15]);
    }
}

#[test]
fn the_fragment_shader_keeps_its_derivatives_its_masks_and_its_distances() {
    let pair = Pair::on("mali-g52");
    let counting = "uint old = atomicAdd(counts[pixel()], 2);";
    let slopes =
        "vec2 p = gl_FragCoord.xy; color = vec4(fwidth(p * p) / 40.0, gl_HelperInvocation, 1);";
    let inside = "at /= 2.0; gl_Position = place(at, 0.25);
        gl_ClipDistance[0] = gl_Position.w * (12.0625 - at.x - 2.0 * at.y);";
    let distances = "in float gl_ClipDistance[2];";
    for (name, fragment) in [
        ("derivatives", shading("", slopes)),
        ("stores", shading(COUNTS, &format!("{counting} color = vec4(old + 1);"))),
        ("both", shading(COUNTS, &format!("{counting} counts[pixel()] += old + 1; {slopes}"))),
        (
            "read",
            shading(
                distances,
                "color = vec4(gl_ClipDistance[0], gl_ClipDistance[1], 0, 99) / 99.0;",
            ),
        ),
        ("masks", shading("", "color = vec4(gl_SampleMaskIn[0]) / 15.0; gl_SampleMask[0] = 13;")),
        ("by sample", shading("", "color = vec4(gl_SampleID + 1) / 4.0;")),
    ] {
        // Where a driver cuts a triangle into several, it may shade a pixel once for each.
        let may_differ = ["stores", "both", "masks"].contains(&name);
        pair.agree_in_part(name, &[clipped(&*fragment)], Way::default());
        let one_edge = vertex("", "0.25", inside);
        let draw = if may_differ { Draw::new(one_edge, fragment) } else { clipped(fragment) };
        pair.agree_in_part(name, &[draw], Way::multisampled());
    }
    let culls =
        vertex("", "0.25", "gl_CullDistance[0] = w * (at.x - 4.0); gl_ClipDistance[0] = 1.0;");
    let reads = shading(
        "in float gl_ClipDistance[1]; in float gl_CullDistance[1];",
        "color = vec4(gl_CullDistance[0] * gl_ClipDistance[0] / 32.0);",
    );
    pair.agree("cull read", &[Draw::new(culls, reads)], Way::default());
}

#[test]
fn early_tests_go_where_nothing_shows_it() {
    let pair = Pair::on("mali-g78");
    pair.agree_in_part("plain", &[clipped(shading(EARLY, "color = vec4(1);"))], Way::default());
    let storing =
        clipped(shading(&format!("{EARLY} {COUNTS}"), "counts[pixel()] = 1; color = vec4(1);"));
    let untested = storing.with(|it| it.state.depth_stencil = Default::default());
    pair.agree_in_part("untested", &[untested], Way::default());
    assert!(!pair.got_geometry_shader());
}

#[test]
fn a_distance_can_be_interpolated_anywhere() {
    let body = "int i = int(gl_FragCoord.x) & 1;
        color = vec4(interpolateAtOffset(gl_ClipDistance[i], vec2(0.25, -0.375)),
            interpolateAtCentroid(gl_ClipDistance[1]), interpolateAtOffset(gl_CullDistance[0], vec2(-0.5)), 40) / 40.0;";
    let declared = "in float gl_ClipDistance[2]; in float gl_CullDistance[1];";
    let planes = format!("{TWO_PLANES} gl_CullDistance[0] = at.y * 3.0;");
    // Lavapipe cannot interpolate its own distances so, and gets ordinary varyings.
    let [own, plain] = [false, true].map(|is_plain| {
        let [mut out, mut planes, mut declared, mut body] =
            ["", &planes, declared, body].map(String::from);
        if is_plain {
            declared =
                "layout(location = 0) in float clip[2]; layout(location = 2) in float cull[1];"
                    .into();
            out = declared.replace(" in ", " out ");
            planes += "clip = gl_ClipDistance; cull[0] = gl_CullDistance[0];";
            out += "out float gl_ClipDistance[2];";
            body = body.replace("gl_ClipDistance", "clip").replace("gl_CullDistance", "cull");
        }
        Draw::new(vertex(&out, "0.25", &planes), shading(&declared, &body))
    });
    let pair = Pair::on("mali-g78");
    let expected = render(&pair.reference, &[plain], Way::default());
    assert_close(&render(&pair.mended, &[own], Way::default()).colors, &expected.colors, 1.0);
}

#[test]
fn a_centroid_lies_in_what_is_left_of_its_fragment() {
    let declared = "layout(location = 0) centroid WAY float one;
        layout(location = 1) WAY Block { centroid vec2 two[2]; float plain; } block;";
    let body = "gl_ClipDistance[0] = w * (at.x + 0.25 * at.y - 6.4);
        one = block.plain = gl_ClipDistance[0];
        block.two[0] = block.two[1] = vec2(one);";
    let shown = "vec2 two[2] = block.two;
        color = step(0.0, vec4(one, two[1].y, interpolateAtCentroid(block.plain), 1));";
    let draw = Draw::new(
        vertex(&declared.replace("WAY", "out"), "0.25", body),
        shading(&declared.replace("WAY", "in"), shown),
    );
    let colors = render(&Pair::on("mali-g78").mended, &[draw], Way::multisampled()).colors;
    let covered: Vec<_> = colors.iter().map(|it| [it[3]; 4]).collect();
    assert_same(&colors, &covered);
}

#[test]
fn distances_pass_through_tessellation_and_geometry() {
    let block =
        "gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[2]; float gl_CullDistance[1]; }";
    let first =
        vertex(&format!("out {block};"), "0.25", &format!("{TWO_PLANES} gl_CullDistance[0] = -w;"));
    let control = format!(
        "layout(vertices = 3) out; in {block} gl_in[gl_MaxPatchVertices]; out {block} gl_out[];
        void main() {{
            gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
            gl_out[gl_InvocationID].gl_ClipDistance = gl_in[(gl_InvocationID + 1) % 3].gl_ClipDistance;
            barrier();
            float own[2] = gl_out[(gl_InvocationID + 2) % 3].gl_ClipDistance;
            barrier();
            gl_out[gl_InvocationID].gl_ClipDistance = own;
            gl_out[gl_InvocationID].gl_CullDistance[0] = gl_in[gl_InvocationID].gl_CullDistance[0];
            gl_TessLevelOuter = float[](1, 1, 1, 1);
            gl_TessLevelInner = float[](1, 1);
        }}"
    );
    let evaluation = format!(
        "layout(triangles) in; in {block} gl_in[gl_MaxPatchVertices]; out {block};
        void main() {{
            int i = int(gl_TessCoord.y + 2.0 * gl_TessCoord.z);
            gl_Position = gl_in[i].gl_Position;
            gl_ClipDistance = gl_in[i].gl_ClipDistance;
            gl_CullDistance[0] = -gl_in[i].gl_CullDistance[0];
        }}"
    );
    let geometry = |body: &str| {
        format!(
            "layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
            in {block} gl_in[]; out {block};
            void main() {{
                for (int i = 0; i < 3; i++) {{ gl_Position = gl_in[i].gl_Position; {body} EmitVertex(); }}
            }}"
        )
    };
    let swapping = geometry(
        "gl_ClipDistance[0] = -gl_in[i].gl_ClipDistance[1]; gl_ClipDistance[1] = gl_in[i].gl_ClipDistance[0];
        gl_CullDistance[0] = abs(gl_in[i].gl_CullDistance[0]) - 0.5;",
    );
    let unread = evaluation.replace("gl_in[i].gl_ClipDistance", "float[](1, 1)");
    let unread = unread.replace("-gl_in[i].gl_CullDistance[0]", "1.0");
    let plain = Draw::new(first, WHITE);
    let tessellated = plain.clone().with(|it| it.state.topology = Topology::PATCH_LIST);
    let tessellated = tessellated
        .stage(Stage::TESSELLATION_CONTROL, control)
        .stage(Stage::TESSELLATION_EVALUATION, evaluation);
    let (pair, way) = (Pair::on("mali-g78"), Way::default());
    pair.agree_in_part("geometry", &[plain.clone().stage(Stage::GEOMETRY, &*swapping)], way);
    pair.agree_in_part("tessellation", std::slice::from_ref(&tessellated), way);
    let unread = tessellated.clone().stage(Stage::TESSELLATION_EVALUATION, unread);
    assert_all(&render(&pair.mended, &[unread], way).colors, [255; 4]);
    pair.agree_in_part("both", &[tessellated.stage(Stage::GEOMETRY, swapping)], way);
    // Only the last stage's distances count.
    let dropping = geometry("").replace(&format!("out {block};"), "");
    let dropped = render(&pair.mended, &[plain.stage(Stage::GEOMETRY, dropping)], way);
    assert_all(&dropped.colors, [255; 4]);
}

#[test]
fn transform_feedback_captures_them() {
    let block = "layout(xfb_buffer = 0, xfb_stride = 48) out gl_PerVertex {
        layout(xfb_offset = 0) vec4 gl_Position;
        layout(xfb_offset = 20) float gl_ClipDistance[5];
        layout(xfb_offset = 44) float gl_CullDistance[1];
    };";
    let rest = "for (int i = 2; i < 5; i++) gl_ClipDistance[i] = i + at.x; gl_CullDistance[0] = 3.0 - at.y;";
    let draw = Draw::new(vertex(block, "0.25", &format!("{TWO_PLANES} {rest}")), WHITE);
    let (pair, way) = (Pair::on("mali-g78"), Way { captures: true, ..Way::default() });
    let discarding = draw.clone().with(|it| it.state.rasterization.rasterizer_discard_enable = 1);
    for draw in [draw, discarding] {
        let captured = render(&pair.mended, &[draw], way).captured.concat();
        let second = [6.0, -2.0, 0.5, 2.0, -7.0, 39.875, -51.875, 34.0, 35.0, 36.0, -7.0, 3.0];
        assert_eq!(captured[12..24], second);
    }
}

#[test]
fn planes_that_cannot_clip_cost_nothing() {
    let pair = Pair::on("mali-g78");
    let mut declared = glsl(Stage::VERTEX, &vertex("", "0.25", ""));
    declared.splice(5..5, [0x0002_0011, 32, 0x0002_0011, 33]);
    pair.costs_nothing("declared", &Draw::new(declared, WHITE), Way::default());

    // The first is how DXVK 2 counts its planes.
    let count = "layout(constant_id = 0) const uint bits = 6 << 21;";
    for body in [
        "gl_ClipDistance[0] = mix(0.0, w * (at.x - 4.0), 0u < bitfieldExtract(bits, 21, 3));",
        "if (bits > 7) gl_ClipDistance[0] = w * (at.x - 4.0); else gl_ClipDistance[0] = 1.0;",
    ] {
        let draw = Draw::new(vertex(count, "0.25", body), WHITE);
        pair.agree_in_part("on", std::slice::from_ref(&draw), Way::default());
        pair.costs_nothing("off", &draw.with(|it| it.state.constants = vec![7]), Way::default());
    }
}

#[test]
fn ignore_offers_them_and_drops_them() {
    let gpu = Gpu::new(&driver("mali-g78").mend().set("clip_distance", "ignore"));
    assert_eq!(gpu.features.shader_clip_distance, vk::TRUE);
    assert_all(&render(&gpu, &[clipped(WHITE)], Way::default()).colors, [255; 4]);
}

/// The module's own length is too short for the triangle that it takes apart.
#[test]
fn a_geometry_shader_loads_all_its_vertices_whose_number_is_specialized() {
    let corners = [0, 1, 2].map(|at| {
        format!(
            "%position{at} = OpCompositeExtract %vec4 %all {at} 0
            %distance{at} = OpCompositeExtract %float %all {at} 1 0
            OpStore %position %position{at}
            OpStore %seen %distance{at}
            OpEmitVertex
            "
        )
    });
    let geometry = assemble(&format!(
        "OpCapability Geometry
        OpCapability ClipDistance
        OpMemoryModel Logical GLSL450
        OpEntryPoint Geometry %main \"main\" %inputs %position %seen
        OpExecutionMode %main Triangles
        OpExecutionMode %main Invocations 1
        OpExecutionMode %main OutputTriangleStrip
        OpExecutionMode %main OutputVertices 3
        OpDecorate %count SpecId 0
        OpDecorate %vertex Block
        OpMemberDecorate %vertex 0 BuiltIn Position
        OpMemberDecorate %vertex 1 BuiltIn ClipDistance
        OpDecorate %position BuiltIn Position
        OpDecorate %seen Location 0
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %one = OpConstant %uint 1
        %count = OpSpecConstant %uint 1
        %float = OpTypeFloat 32
        %vec4 = OpTypeVector %float 4
        %distances = OpTypeArray %float %one
        %vertex = OpTypeStruct %vec4 %distances
        %vertices = OpTypeArray %vertex %count
        %to_vertices = OpTypePointer Input %vertices
        %to_vec4 = OpTypePointer Output %vec4
        %to_float = OpTypePointer Output %float
        %inputs = OpVariable %to_vertices Input
        %position = OpVariable %to_vec4 Output
        %seen = OpVariable %to_float Output
        %main = OpFunction %void None %signature
        %start = OpLabel
        %all = OpLoad %vertices %inputs
        {}
        OpReturn
        OpFunctionEnd",
        corners.concat()
    ));
    let vertex = "out gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[1]; };
        void main() {
            gl_Position = vec4((gl_VertexIndex & 1) * 4 - 1, (gl_VertexIndex & 2) * 2 - 1, 0, 1);
            gl_ClipDistance[0] = 5;
        }";
    let fragment = "layout(location = 0) in float seen; layout(location = 0) out vec4 color;
        void main() { color = vec4(seen); }";
    let state =
        Graphics::new(fragment).vertex(vertex).stage(vk::ShaderStageFlags::GEOMETRY, geometry);
    let gpu = &Gpu::new(&crate::plot::phone("mali-g52"));
    let plot = crate::plot::Plot::new(gpu, Api::RenderPass);
    let pipeline = plot.pipeline(&Graphics { constants: vec![3], ..state });
    let picture = plot.draw(|cmd| {
        cmd.bind(pipeline);
        cmd.draw(0..3);
    });
    assert_close(&picture[..1], &[[5.0; 4]], 1e-5);
}

/// Such a library is kept from the driver, in case a mend needs its length.
#[test]
fn libraries_with_a_specialized_length_link_into_a_pipeline_that_no_mend_changes() {
    let libraries = [vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME, vk::KHR_PIPELINE_LIBRARY_NAME];
    let gpu = &Gpu::new(&crate::plot::phone("hide=shaderClipDistance").extensions(&libraries));
    let plot = crate::plot::Plot::new(gpu, Api::RenderPass);
    let state = Graphics::new(
        "layout(constant_id = 0) const int count = 2;
        layout(location = 0) out vec4 color;
        void main() { float local[count]; local[count - 1] = 7; color = vec4(local[count - 1]); }",
    );
    let pipeline = state.with_info(gpu, &plot.pass, |info| gpu.linked_from(info)).unwrap();
    let picture = plot.draw(|cmd| {
        cmd.bind(pipeline);
        cmd.draw(0..3);
    });
    assert_same(&picture[..1], &[[7.0; 4]]);
}
