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

fn only(polygon_mode: polygon_mode::Options) -> Options {
    Options { polygon_mode: Some(polygon_mode), ..Options::default() }
}

#[test]
fn snapshot() {
    snapshots("polygon-mode", |case| {
        let stage = match case.name.split('.').nth(1) {
            Some("vert") => Stage::Vertex,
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
    let shader =
        |words, stage| Shader { words, entry: Entry::new(stage, "main"), specialization: &[] };
    let reads = shader(&fragment, Stage::Fragment).interface().unwrap();
    assert_eq!(reads.flat, [0, 1, 2, 3, 4, 8, 10]);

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
}

#[test]
fn a_geometry_shader_that_stores_is_never_run_more_often() {
    let storing = |vertices: u32| {
        let source = format!(
            "#version 460
            layout(triangles) in; layout(triangle_strip, max_vertices = {vertices}) out;
            layout(binding = 0) buffer Counter {{ uint count; }};
            void main() {{ gl_Position = vec4(atomicAdd(count, 1)); EmitVertex(); }}"
        );
        Case::new("a.geom", &source).words
    };
    let lines = only(options(Stage::Geometry, Mode::Line));
    assert_eq!(mended(&storing(3), &lines).applied.len(), 1);
    let error = vkmend::rewrite(&storing(40), &lines).unwrap_err();
    assert!(error.to_string().contains("store to memory again"), "{error}");
}
