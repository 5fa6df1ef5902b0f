//! The passes that stand in for the rasterizer.

use vkmend::clip_distance::{self, Link};
use vkmend::depth_clip::{self, Method};
use vkmend::raster::{Fragments, Shader, empty_fragment_shader};
use vkmend::{DrawData, Options, Stage, clipper, pack, viewports};

use crate::support::{Case, mended, snapshots, validate};

const DATA: DrawData = DrawData { set: 2, binding: 5, offset: 32 };

fn fragments(case: &Case) -> Option<Fragments> {
    let samples = if case.has("multisampled") { 2 } else { 1 };
    Some(Fragments { samples, depth_test: true, ..Fragments::default() })
}

#[test]
fn clip_distance() {
    snapshots("clip-distance", |case| {
        let entry = case.entry();
        let link = Link { location: 4, clip: 0b11, cull: 0, culling: 1 };
        let options = clip_distance::Options {
            input: (entry.stage != Stage::Vertex && !case.has("first")).then_some(link),
            output: (entry.stage != Stage::Fragment).then_some(link),
            capture: Some(6),
            fragments: fragments(case),
            entry: (!case.has("drop")).then_some(entry),
        };
        Options { clip_distance: Some(options), ..Options::default() }
    });
}

#[test]
fn viewports() {
    snapshots("viewports", |case| {
        let options = viewports::Options {
            entry: (!case.has("drop")).then(|| case.entry()),
            data: (!case.has("first") && !case.has("only")).then_some(DATA),
            only: case.has("only").then_some(2),
            open_sides: case.has("points"),
            location: Some(4),
            capture: None,
            clip_depth: !case.has("clamped"),
            clamp_depth: case.has("clamped"),
            fragments: fragments(case),
        };
        Options { viewports: Some(options), ..Options::default() }
    });
}

#[test]
fn depth_clip() {
    snapshots("depth-clip", |case| {
        let named = [
            ("clamp", Method::Clamp),
            ("clip", Method::Clip),
            ("planes", Method::Planes),
            ("remap", Method::Remap),
        ];
        let named = named.into_iter().find(|(flag, _)| case.has(flag));
        let options = depth_clip::Options {
            entry: case.entry(),
            method: Some(named.map_or(Method::Compute, |(_, method)| method)),
            unclip: named.is_none(),
            flattened: case.has("flattened"),
            location: Some(4),
            capture: Some(5),
            data: Some(DATA),
            viewports: case.has("several").then_some(3),
            fragments: fragments(case),
        };
        Options { depth_clip: Some(options), ..Options::default() }
    });
}

#[test]
fn clipper() {
    snapshots("clipper", |case| {
        let options = clipper::Options {
            distances: case.has("distances").then_some(1),
            depth: case.has("flatten").then_some(clipper::Depth::Flatten),
            no_perspective: vec![0],
            flat: vec![1],
            spare: Some(4),
            ..clipper::Options::new(case.entry())
        };
        Options { clipper: Some(options), ..Options::default() }
    });
}

#[test]
fn pack() {
    let [from, to] = ["outputs.vert", "inputs.frag"].map(|name| Case::load("pack", name));
    let [from, to] = [&from, &to].map(|it| Shader::new(&it.words, &it.entry(), |_| None).unwrap());
    let moves = pack::plan(&from, Some(&to)).unwrap().unwrap();
    snapshots("pack", |case| {
        let entry = case.entry();
        let (inputs, moves) = (entry.stage == Stage::Fragment, moves.clone());
        let options =
            pack::Options { entry, specialization: Vec::new(), inputs, moves, built_ins: !inputs };
        Options { pack: Some(options), ..Options::default() }
    });
}

#[test]
fn packing_keeps_an_unread_output_of_16_bits_in_a_module_that_only_stores_those() {
    let source = "#version 460
        #extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
        layout(location = 2) out float plain;
        layout(location = 5) out float16_t narrow;
        void main() { plain = 1; narrow = float16_t(plain); }";
    let case = Case::new("narrow.vert", source);
    let moves = pack::plan(&Shader::new(&case.words, &case.entry(), |_| None).unwrap(), None);
    assert_eq!(moves.unwrap().unwrap(), [pack::Move { from: 5, to: 0, component: 0 }]);
}

#[test]
fn a_built_in_that_is_only_read_counts_against_a_geometry_shaders_limit() {
    let source = "layout(points) in;
        layout(triangle_strip, max_vertices = 40) out;
        layout(location = 0) out float copy;
        void main() { copy = gl_Position.x; EmitVertex(); }";
    let case = Case::new("reads.geom", source);
    let options = clipper::Options { spare: Some(64), ..clipper::Options::new(case.entry()) };
    let out = mended(&case.words, &Options { clipper: Some(options), ..Options::default() });
    let shader = Shader::new(&out.words, &case.entry(), |_| None).unwrap();
    // Four whole triangles of 69 components a vertex fit in Vulkan's least limit of 1,024.
    assert_eq!(shader.emitted_components().unwrap(), 4 * 3 * 5);
}

#[test]
fn only_distances_that_may_be_negative_count() {
    let source = "layout(constant_id = 3) const uint planes = 0;
        layout(location = 0) in float given;
        void main() {
            gl_ClipDistance[0] = 0.0;
            gl_ClipDistance[1] = -1.0;
            gl_ClipDistance[2] = mix(1.0, given, bitfieldExtract(planes, 4, 2) > 1u);
            if (planes != 0) gl_ClipDistance[3] = given;
            gl_CullDistance = float[](2.0, given);
        }"
    .replace("void main", "out float gl_CullDistance[2]; void main");
    let case = Case::new("planes.vert", &source);
    for (planes, negative) in [(0, 0b0010), (0x50, 0b1010), (0x20, 0b1110)] {
        let shader = Shader::new(&case.words, &case.entry(), |id| (id == 3).then_some(planes));
        let uses = clip_distance::uses(&shader.unwrap()).unwrap();
        assert_eq!((uses.clip.written, uses.clip.negative), (0b1111, negative));
        assert_eq!((uses.cull.written, uses.cull.negative), (0b11, 0b10));
    }
}

#[test]
fn the_empty_fragment_shader_is_valid() {
    validate(&empty_fragment_shader());
}
