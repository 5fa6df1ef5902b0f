use vkmend::Options;

use crate::support::{Case, cases, disassemble, mended, snapshots};

fn options() -> Options {
    Options { lower_1d: true, ..Options::default() }
}

#[test]
fn snapshot() {
    snapshots("lower-1d", |_| options());
}

#[test]
fn nothing_1d_is_left() {
    for case in cases("lower-1d").iter().filter(|case| !case.has("refused")) {
        let text = disassemble(&vkmend::rewrite(&case.words, &options()).unwrap().words);
        for trace in [" 1D ", "Capability Sampled1D", "Capability Image1D"] {
            assert!(!text.contains(trace), "{} keeps {trace}", case.name);
        }
    }
}

#[test]
fn every_version_with_and_without_debug_information() {
    for (minor, debug) in (0..=6).zip(["", "-g", "-gVS"].into_iter().cycle()) {
        let source = format!(
            "// test: spirv1.{minor} {debug}
            layout(binding = 0) uniform sampler1D line;
            layout(binding = 1) uniform sampler2D plane;
            layout(location = 0) out vec4 color;
            vec4 look(sampler1D image) {{ return texture(image, 0.25); }}
            vec4 look(sampler2D image) {{ return texture(image, vec2(0.25)); }}
            void main() {{ color = look(line) + look(plane); }}"
        );
        let case = Case::new("both.frag", &source);
        assert_eq!(mended(&case.words, &options()).applied, [vkmend::Pass::Lower1d]);
    }
}

#[test]
fn a_constant_offset_operand_can_still_become_a_const_offset() {
    let source = include_str!("../../shaders/lower-1d/by-value.spvasm")
        .replace("ConstOffset", "Offset")
        .replace("OpCapability MinLod", "OpCapability MinLod\nOpCapability ImageGatherExtended");
    let case = Case::new("offset.spvasm", &source);
    let out = mended(&case.words, &Options { gather: Some(Default::default()), ..options() });
    assert!(disassemble(&out.words).contains("Bias|ConstOffset|MinLod"));
}
