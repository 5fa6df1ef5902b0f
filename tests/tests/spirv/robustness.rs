use vkmend::module::Module;
use vkmend::robustness::{self, Binding, Dummy, Need};
use vkmend::vertex_bounds::{self, Attribute};
use vkmend::{DrawData, Entry, Options, Stage};
use vkmend_tests::{glsl, vk};

use crate::support::{mended, snapshots};

/// Checks bindings 0 to 3, of which the first `assumed` are assumed.
fn options(assumed: u32) -> robustness::Options {
    let binding = |binding| Binding { set: 0, binding, table: 9, first: binding * 2 };
    robustness::Options {
        entry: Entry::new(Stage::Compute, "main"),
        binding: (0..4).map(binding).collect(),
        assumed: (0..assumed).map(|binding| [0, binding]).collect(),
        robust_uniforms: false,
        null: Vec::new(),
        constant: vec![[0, 3]],
    }
}

#[test]
fn descriptors() {
    snapshots("robustness", |_| Options { robustness: Some(options(0)), ..Options::default() });
}

#[test]
fn an_assumed_access_is_a_need_and_any_other_is_checked() {
    let declarations = "
        layout(binding = 0) uniform Rows { int at; vec4 rows[8]; };
        layout(binding = 1) buffer Results { vec4 results[]; };
        layout(binding = 2) uniform sampler2D pictures[2];
        layout(binding = 3) uniform samplerCube cube;";
    let need = |word, least, dummy| Need { set: 0, word, least, dummy };
    let (result, at) = (need(2, 32, None), need(0, 4, Some(Dummy::Buffer)));
    for (value, expected, is_checked) in [
        ("rows[2] + rows[0]", vec![need(0, 64, Some(Dummy::Buffer)), result], false),
        ("rows[at]", vec![at, result], true),
        ("texture(pictures[1], vec2(0))", vec![result, need(5, 1, Some(Dummy::Texture))], false),
        ("texture(pictures[at], vec2(0))", vec![at, result], true),
        (
            "texture(pictures[0], textureSize(pictures[0], 0))",
            vec![result, need(4, 1, None)],
            false,
        ),
        ("texture(cube, vec3(1))", vec![result], true),
    ] {
        let source = format!("{declarations} void main() {{ results[1] = {value}; }}");
        let words = glsl(vk::ShaderStageFlags::COMPUTE, &source);
        assert_eq!(robustness::needs(&words, &options(3)).unwrap(), expected, "{value}");
        let options = Options { robustness: Some(options(3)), ..Options::default() };
        assert_eq!(!mended(&words, &options).applied.is_empty(), is_checked, "{value}");
    }
}

#[test]
fn constants_and_the_driver_leave_less_to_check() {
    let declarations = "
        layout(constant_id = 0) const uint BITS = 0;
        layout(binding = 0) uniform Rows { int at; vec4 rows[8]; };
        layout(binding = 1) buffer Results { vec4 results[]; };
        layout(binding = 2) uniform sampler2D picture;
        layout(binding = 2) uniform samplerCube cube;";
    let need = |word, least, dummy| Need { set: 0, word, least, dummy };
    let (result, rows) = (need(2, 16, None), |least| need(0, least, Some(Dummy::Buffer)));
    let texture = need(4, 1, Some(Dummy::Texture));
    let options = robustness::Options { robust_uniforms: true, ..options(3) };
    for (code, expected, is_checked) in [
        ("results[0] = rows[at];", vec![rows(4), result], false),
        ("results[0] = results[at];", vec![rows(4), result], true),
        ("results[0] = rows[bitfieldExtract(BITS, 1, 2)];", vec![rows(48), result], false),
        (
            "switch (bitfieldExtract(BITS, 0, 1)) {
                case 0: results[at] = texture(cube, vec3(1)); break;
                case 1: results[0] = texture(picture, vec2(1));
            }",
            vec![result, texture],
            false,
        ),
    ] {
        let source = format!("{declarations} void main() {{ {code} }}");
        let words = glsl(vk::ShaderStageFlags::COMPUTE, &source);
        assert_eq!(robustness::needs(&words, &options).unwrap(), expected, "{code}");
        let all = Options { robustness: Some(options.clone()), ..Options::default() };
        let rewritten = mended(&words, &all);
        let has_table = Module::parse(&rewritten.words).unwrap().has_name("vkmend_sizes");
        assert_eq!(has_table, is_checked, "{code}");
    }
}

#[test]
fn texels() {
    snapshots("image-bounds", |_| Options { image_bounds: true, ..Options::default() });
}

#[test]
fn attributes() {
    let attribute = |(location, divisor)| Attribute { location, divisor, opaque: location == 1 };
    let options = vertex_bounds::Options {
        entry: Entry::new(Stage::Vertex, "main"),
        data: DrawData { set: 2, binding: 5, offset: 32 },
        attribute: (0..).zip([None, Some(1), Some(0), Some(3)]).map(attribute).collect(),
        dynamic: false,
        constant: vec![[0, 3]],
    };
    snapshots("vertex-bounds", |_| Options {
        vertex_bounds: Some(options.clone()),
        ..Options::default()
    });
}
