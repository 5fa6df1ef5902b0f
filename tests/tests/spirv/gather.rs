use vkmend::gather::Driver;
use vkmend::{Options, Pass, rewrite};

use crate::support::{Case, cases, disassemble, mended, snapshots};

fn options(driver: Driver) -> Options {
    Options { gather: Some(driver), ..Options::default() }
}

#[test]
fn snapshot() {
    snapshots("gather", |case| {
        options(Driver { extended: case.has("extended"), ..Driver::default() })
    });
}

#[test]
fn nothing_extended_is_left() {
    for case in cases("gather").iter().filter(|case| !case.has("refused")) {
        let text = disassemble(&rewrite(&case.words, &options(Driver::default())).unwrap().words);
        for trace in ["ImageGatherExtended", "ConstOffsets", " Offset", "|Offset"] {
            assert!(!text.contains(trace), "{} keeps {trace}", case.name);
        }
    }
}

#[test]
fn a_driver_that_lacks_nothing_gets_every_module_as_it_is() {
    let full = options(Driver { extended: true, min_offset: -32, max_offset: 31 });
    for case in cases("gather") {
        assert_eq!(mended(&case.words, &full).applied, [], "{}", case.name);
    }
}

#[test]
fn every_version_with_and_without_debug_information() {
    for (minor, debug) in (0..=6).zip(["", "-g", "-gVS"].into_iter().cycle()) {
        let source = format!(
            "// test: spirv1.{minor} {debug}
            layout(binding = 0) uniform texture2D image;
            layout(binding = 1) uniform sampler with;
            layout(location = 0) out vec4 color;
            vec4 look(texture2D t, ivec2 by) {{
                return textureGatherOffset(sampler2D(t, with), vec2(0), by);
            }}
            void main() {{ color = look(image, ivec2(gl_FragCoord)); }}"
        );
        let both = Options { combine_samplers: true, ..options(Driver::default()) };
        let case = Case::new("both.frag", &source);
        assert_eq!(mended(&case.words, &both).applied, [Pass::Gather, Pass::CombineSamplers]);
    }
}
