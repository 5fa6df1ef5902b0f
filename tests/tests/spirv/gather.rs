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

#[test]
fn a_driver_that_takes_no_offsets_gets_none_on_a_gather() {
    let source = "layout(binding = 0) uniform sampler2D t; layout(location = 0) out vec4 color;
        const ivec2 zeros[4] = { ivec2(0), ivec2(0), ivec2(0), ivec2(0) };
        void main() {
            color = textureGatherOffset(t, vec2(0), ivec2(3, -2));
            color += textureGatherOffset(t, vec2(0), ivec2(gl_FragCoord));
            color += textureGatherOffsets(t, vec2(0), zeros);
        }";
    for extended in [false, true] {
        let case = Case::new("forced.frag", source);
        let text =
            disassemble(&mended(&case.words, &options(Driver::without_offsets(extended))).words);
        assert!(!text.contains("Offset") && !text.contains("ImageGatherExtended"), "{text}");
    }
}

#[test]
fn a_filtered_lookup_that_the_driver_serves_is_left_alone() {
    let case = Case::load("gather", "filtered.spvasm");
    assert_eq!(mended(&case.words, &options(Driver::without_offsets(true))).applied, []);
}

#[test]
fn an_unknown_use_of_an_image_is_refused() {
    let case = Case::load("gather", "qcom-beside.frag");
    let mut words = case.words.clone();
    let vendors = vkmend::module::instructions(&case.words).find(|inst| inst.opcode() == 4545);
    words[vendors.unwrap().offset()] |= 0xff00;
    let error = rewrite(&words, &options(Driver::default())).unwrap_err().to_string();
    assert!(error.contains("may have an offset"), "{error}");
}
