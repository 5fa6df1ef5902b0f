use std::process::Command;

use serde_json::{Value, json};
use vkmend_tests::process::ran;
use vkmend_tests::{assemble, glsl, paths, vk};

use crate::{Folder, PLAIN, RAMP, SEPARATE, bytes};

const TROUBLED: &str = "#version 460
layout(binding = 0) uniform sampler1D ramp;
layout(binding = 1) uniform sampler2D map;
layout(location = 0) centroid in vec2 uv[2];
layout(location = 3, component = 1) flat in int id;
layout(location = 0) out vec4 color;
void main() {
    color = texture(ramp, id) + textureGatherOffset(map, uv[1], ivec2(20, 0));
}";

#[test]
fn the_report_reads_as_in_the_manual() {
    let folder = Folder::new();
    folder.write("shadow.frag", TROUBLED);
    let mut glslang = Command::new(paths::tool("glslang"));
    glslang.args(["-V", "-g", "shadow.frag", "-o", "shadow.spv"]).current_dir(folder.path("."));
    ran(&mut glslang).exits(0);
    let report = folder.vkmend(&["inspect", "shadow.spv"]);
    let manual = include_str!("../../../docs/command.md");
    assert!(manual.contains(&format!("shadow.spv\n{}```", report.exits(0).stdout)), "{report}");

    let line = ["inspect", "shadow.spv", "--gather-extended", "--gather-offsets", "-32:31"];
    assert!(!folder.vkmend(&line).exits(0).stdout.contains("gather"));
}

fn features(folder: &Folder, line: &[&str]) -> Vec<Value> {
    let report = folder.vkmend(&[&["inspect", "--json"], line].concat());
    let mut report: Value = serde_json::from_str(&report.exits(0).stdout).unwrap();
    let features = report["features"].take().as_array().unwrap().clone();
    // The harness chooses the version of SPIR-V.
    features
        .into_iter()
        .filter(|it| !it["reason"].as_str().unwrap().starts_with("SPIR-V"))
        .collect()
}

#[test]
fn lists_the_features_that_a_shader_needs() {
    let folder = Folder::new();
    let vertex = |source: &str| glsl(vk::ShaderStageFlags::VERTEX, source);
    let buffer = |qualifier| {
        vertex(&format!(
            "layout(binding = 0) {qualifier} buffer B {{ vec4 a, b; }};
            void main() {{ gl_Position = a; }}"
        ))
    };
    let dual = "layout(location = 0) out vec4 a; layout(location = 0, index = 1) out vec4 b;
        void main() { a = b = vec4(1); }";
    let undeclared = "OpCapability Shader\nOpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main \"main\" %clip\nOpDecorate %clip BuiltIn ClipDistance
        %void = OpTypeVoid\n%type = OpTypeFunction %void\n%float = OpTypeFloat 32
        %uint = OpTypeInt 32 0\n%one = OpConstant %uint 1\n%array = OpTypeArray %float %one
        %pointer = OpTypePointer Output %array\n%clip = OpVariable %pointer Output
        %main = OpFunction %void None %type\n%top = OpLabel\nOpReturn\nOpFunctionEnd";
    for (words, expected) in [
        (vertex("void main() { gl_Position = vec4(1); }"), None),
        (vertex("void main() { gl_CullDistance[0] = 1; }"), Some("shaderCullDistance")),
        (assemble(undeclared), Some("shaderClipDistance")),
        (buffer("readonly"), None),
        (buffer(""), Some("vertexPipelineStoresAndAtomics")),
        (crate::fragment(dual), Some("dualSrcBlend")),
    ] {
        folder.write("in.spv", bytes(&words));
        let names: Vec<_> =
            features(&folder, &["in.spv"]).iter().map(|it| it["name"].clone()).collect();
        assert_eq!(names, expected.as_slice());
        let text = folder.vkmend(&["inspect", "in.spv"]);
        assert_eq!(text.stdout.contains("needs no mend"), expected.is_none(), "{text}");
    }
}

#[test]
fn with_a_report_says_what_that_phone_lacks_and_which_mend_serves_it() {
    let source = "layout(binding = 0) uniform sampler2D map; layout(location = 0) out vec4 color;
        void main() {
            color = textureGatherOffset(map, gl_SamplePosition, ivec2(gl_FragCoord.xy));
            color.x += float(double(color.y) / 3);
        }";
    let folder = Folder::with(&[("in.spv", source)]);
    folder.write_profile("phone.json", "mali-g52,hide=shaderImageGatherExtended");
    let line = ["--report", "phone.json", "in.spv"];
    let row = |it: &Value| json!([it["name"], it["status"], it["mend"]]);
    let expected = json!([
        ["sampleRateShading", "present", null],
        ["shaderFloat64", "unserved", null],
        ["shaderImageGatherExtended", "served", "gather"],
    ]);
    assert_eq!(Value::from_iter(features(&folder, &line).iter().map(row)), expected);
    folder
        .vkmend(&["inspect", "--report", "phone.json", "in.spv"])
        .prints(
            "uses shaderFloat64: the Float64 capability\n    Mali-G52 MC2, simulated lacks it, and no mend",
        )
        .prints("Mali-G52 MC2, simulated lacks it; gather serves it");
    let both = ["inspect", "--report", "phone.json", "--gather-extended", "in.spv"];
    folder.vkmend(&both).exits(2).complains("--gather-extended");
}

#[test]
fn json_gives_each_entry_points_pairs() {
    let report = Folder::with(&[("in.spv", SEPARATE)]).vkmend(&["inspect", "--json", "in.spv"]);
    let report: Value = serde_json::from_str(&report.exits(0).stdout).unwrap();
    let pairs = report["entry_points"][0]["pairs"].as_array().unwrap();
    let pairs: Vec<_> =
        pairs.iter().map(|pair| json!([pair["texture"], pair["sampler"]])).collect();
    let expected = [
        json!([{ "set": 0, "binding": 1 }, { "set": 1, "binding": 0 }]),
        json!([{ "set": 0, "binding": 2 }, null]),
    ];
    assert_eq!(pairs, expected);
    assert_eq!(report["entry_points"][0]["outputs"][0]["name"], "color");
}

#[test]
fn a_bad_file_does_not_hide_the_others() {
    let folder = Folder::with(&[("a", RAMP), ("c", PLAIN)]);
    let text = folder.vkmend(&["inspect", "a", "b", "c"]);
    text.exits(1).prints("needs lower-1d").prints("needs no mend").complains("1 of 3");

    let json = folder.vkmend(&["inspect", "--json", "a", "b", "c"]);
    let json: Value = serde_json::from_str(&json.exits(1).stdout).unwrap();
    assert_eq!(json[0]["needs"][0]["pass"], "lower-1d");
    assert!(json[1]["error"].is_string());
    assert_eq!(json[2]["needs"], json!([]));
}

#[test]
fn a_shaders_names_stay_text() {
    let folder = Folder::new();
    let module = "OpCapability Shader\nOpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main \"a\x1b[2J\nb\\\"\"
        %void = OpTypeVoid\n%type = OpTypeFunction %void
        %main = OpFunction %void None %type\n%top = OpLabel\nOpReturn\nOpFunctionEnd";
    folder.write("in.spv", bytes(&assemble(module)));
    folder.vkmend(&["inspect", "in.spv"]).exits(0).prints(r#"entry point a\u{1b}[2J\nb""#);
    let json = folder.vkmend(&["inspect", "--json", "in.spv"]).stdout;
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(json["entry_points"][0]["name"], "a\x1b[2J\nb\"");
}
