use vkmend::polygon_mode::{self, Mode, Shader, pass_through};
use vkmend::{DrawData, Entry, Options, Stage};

use crate::support::{Case, mended, snapshots, validate};

fn options(stage: Stage, mode: Mode) -> polygon_mode::Options {
    polygon_mode::Options {
        flat: vec![1],
        layer: Some(9),
        ..polygon_mode::Options::new(Entry::new(stage, "main"), mode)
    }
}

fn shader(words: &[u32], stage: Stage) -> Shader<'_> {
    Shader { words, entry: Entry::new(stage, "main"), specialization: &[] }
}

fn only(polygon_mode: polygon_mode::Options) -> Options {
    Options { polygon_mode: Some(polygon_mode), ..Options::default() }
}

#[test]
fn snapshot() {
    snapshots("polygon-mode", |case| {
        let stage = match case.name.split('.').nth(1) {
            Some("vert") => Stage::Vertex,
            Some("tese") => Stage::TessellationEvaluation,
            Some("frag") => Stage::Fragment,
            _ => Stage::Geometry,
        };
        let mut options = options(stage, if case.has("points") { Mode::Point } else { Mode::Line });
        if case.has("data") || stage == Stage::Fragment {
            options.data = Some(DrawData { set: 1, binding: 2, offset: 16 });
            (options.viewports, options.depth_bias) = (Some(2), true);
            (options.front_facing, options.cull_distances) = (Some(10), Some([11, 1]));
        }
        options.packed = case.has("packed");
        options.assembly =
            case.has("assembly").then_some(DrawData { set: 1, binding: 2, offset: 0 });
        options.assembly_binding = Some(3);
        only(options)
    });
}

#[test]
fn a_pass_through_shader_takes_outputs_of_every_shape_and_only_those_that_are_read() {
    let declarations = "#version 460
        #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
        struct Part { mat2x3 matrix; int numbers[2]; };
        layout(location = 0) flat WAY Part part;
        layout(location = 4) flat WAY dvec3 wide;
        layout(location = 6, component = 2) WAY f16vec2 narrow;
        layout(location = 7) WAY Block { vec2 smoothly; flat float tag; } blocks[2];";
    let uses = "part.matrix[0].x + float(wide.z) + vec2(narrow).x + blocks[1].tag";
    let vertex = format!(
        "{declarations} layout(location = 20) out vec4 unread;
        void main() {{ gl_Position = unread = vec4({uses}); gl_ClipDistance[1] = 0.0; }}"
    );
    let fragment =
        format!("{declarations} void main() {{ gl_FragDepth = {uses} + gl_PrimitiveID; }}");
    let vertex = Case::new("a.vert", &vertex.replace("WAY", "out")).words;
    let fragment = Case::new("a.frag", &fragment.replace("WAY", "in")).words;
    let reads = shader(&fragment, Stage::Fragment).interface().unwrap();
    assert_eq!(reads.flat, [0, 1, 2, 3, 4, 8, 10]);
    assert_eq!(reads.components, [0, 20, 21, 26, 27, 40]);

    let (vertex, mut options) =
        (shader(&vertex, Stage::Vertex), options(Stage::Geometry, Mode::Line));
    let geometry = pass_through(&vertex, &reads, true, 11, &options).unwrap();
    validate(&geometry);
    let writes = shader(&geometry, Stage::Geometry).interface().unwrap();
    assert_eq!((writes.locations, writes.primitive_id), (reads.locations, true));
    (options.quads, options.data) = (true, Some(DrawData::default()));
    assert_eq!(mended(&geometry, &only(options.clone())).applied.len(), 1);

    let error = pass_through(&vertex, &reads, false, 10, &options).unwrap_err();
    assert!(error.to_string().contains("maxGeometryInputComponents"), "{error}");

    (options.packed, options.packed_locations) = (true, Some(3));
    validate(&pass_through(&vertex, &reads, false, 10, &options).unwrap());
    options.entry = vertex.entry.clone();
    let packed = mended(vertex.words, &only(options)).words;
    assert_eq!(shader(&packed, Stage::Vertex).interface().unwrap().locations.0, 0b111);
}

#[test]
fn a_shading_rate_reaches_the_geometry_shader_in_a_location() {
    let source = "#version 460
        #extension GL_EXT_fragment_shading_rate : require
        void main() { gl_Position = vec4(1); gl_PrimitiveShadingRateEXT = 5; }";
    let words = Case::new("a.vert", source).words;
    let options =
        |stage| polygon_mode::Options { shading_rate: Some(3), ..options(stage, Mode::Line) };
    let sending = mended(&words, &only(options(Stage::Vertex))).words;
    assert_eq!(shader(&sending, Stage::Vertex).interface().unwrap().components, [12]);
    let vertex = shader(&words, Stage::Vertex);
    let geometry =
        pass_through(&vertex, &Default::default(), false, 16, &options(Stage::Geometry)).unwrap();
    let lines = mended(&geometry, &only(options(Stage::Geometry))).words;
    assert!(shader(&lines, Stage::Geometry).interface().unwrap().shading_rate);
}

#[test]
fn a_vertex_shader_that_assembles_leaves_alone_a_layer_that_it_may_not_use() {
    for name in ["listed-layer.vert.spvasm", "initialized-layer.vert.spvasm"] {
        let assembly = Some(DrawData::default());
        let options = polygon_mode::Options {
            assembly,
            assembly_binding: Some(1),
            ..options(Stage::Vertex, Mode::Line)
        };
        validate(&mended(&Case::load("polygon-mode", name).words, &only(options)).words);
    }
}

#[test]
fn edges_take_several_draws_only_where_invocations_are_too_few() {
    let draws = |name| {
        let words = Case::load("polygon-mode", name).words;
        shader(&words, Stage::Geometry).draws(&options(Stage::Geometry, Mode::Line)).unwrap()
    };
    assert_eq!([draws("shared.geom"), draws("too-long.geom")], [1, 10]);
}

/// The pass-through shader for a vertex shader whose one output is a `ty`: `%Block` or `%Blocks`.
fn pass_through_of(decorations: &str, ty: &str) -> vkmend::Result<Vec<u32>> {
    let source = format!(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main" %out
        OpDecorate %Block Block
        {decorations}
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %two = OpConstant %uint 2
        %float = OpTypeFloat 32
        %vec4 = OpTypeVector %float 4
        %Block = OpTypeStruct %vec4
        %Blocks = OpTypeArray %Block %two
        %pointer = OpTypePointer Output {ty}
        %out = OpVariable %pointer Output
        %main = OpFunction %void None %signature
        %start = OpLabel
        OpReturn
        OpFunctionEnd"#
    );
    let words = Case::new("block.spvasm", &source).words;
    let vertex = shader(&words, Stage::Vertex);
    pass_through(&vertex, &vertex.interface()?, false, 16, &options(Stage::Geometry, Mode::Line))
}

#[test]
fn a_decoration_that_a_group_gives_twice_is_copied_once() {
    let decorations = "OpDecorate %out Location 0
        OpDecorate %flat Flat
        %flat = OpDecorationGroup
        OpGroupMemberDecorate %flat %Block 0 %Block 0";
    validate(&pass_through_of(decorations, "%Block").unwrap());
}

#[test]
fn a_vertex_shader_with_an_array_of_built_in_blocks_is_invalid() {
    let error =
        pass_through_of("OpMemberDecorate %Block 0 BuiltIn Position", "%Blocks").unwrap_err();
    assert!(error.to_string().ends_with("it has several blocks of built-ins"), "{error}");
}
