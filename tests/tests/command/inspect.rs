use std::process::Command;

use serde_json::{Value, json};
use vkmend_tests::process::ran;
use vkmend_tests::{assemble, paths};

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
