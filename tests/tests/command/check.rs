//! `vkmend check`, on sound drivers and on ones that the weak layer makes draw wrongly.

use std::process::Command;

use serde_json::{Value, json};
use vkmend_tests::process::{Ran, at_home, ran};
use vkmend_tests::{Setup, paths};

use crate::Folder;

const VALIDATION: &str = "VK_LAYER_KHRONOS_validation";

fn command(folder: &Folder, weak: &str, arguments: &[&str]) -> Command {
    let mut command = Setup::lavapipe().weak(weak.parse().unwrap()).zink(paths::command());
    at_home(&mut command, &folder.path(".")).arg("check").args(arguments);
    if !arguments.contains(&"--timeout") {
        // A busy machine must not look like a hang.
        command.args(["--timeout", "600"]);
    }
    command
}

fn check(weak: &str, arguments: &[&str]) -> Ran {
    ran(&mut command(&Folder::new(), weak, arguments))
}

fn answer(ran: &Ran) -> Value {
    serde_json::from_str(&ran.stdout).unwrap()
}

fn scenes(answer: &Value) -> impl Iterator<Item = &Value> {
    answer["scenes"].as_array().unwrap().iter()
}

/// Every scene, with validation beneath the weak layer. None may leave a word in the log.
fn all_are_right(weak: &str) -> Value {
    let folder = Folder::new();
    let mut command = command(&folder, weak, &["--json"]);
    let layers = format!("VK_LAYER_MEND_weak:{VALIDATION}");
    let answer = answer(&ran(command.env("VK_INSTANCE_LAYERS", layers)));
    let bad = scenes(&answer).filter(|it| {
        !["right", "skipped"].contains(&it["verdict"].as_str().unwrap()) || it["log"] != json!([])
    });
    assert_eq!(Value::from_iter(bad.cloned()), json!([]));
    answer
}

fn mended(answer: &Value) -> Vec<&str> {
    scenes(answer)
        .filter(|it| it["mended"] == true && it["verdict"] == "right")
        .map(|it| it["name"].as_str().unwrap())
        .collect()
}

#[test]
fn every_scene_is_right_on_a_drivers_own_features() {
    let answer = all_are_right("");
    assert_eq!(
        mended(&answer),
        ["unused-capability", "missing-flat", "constant-composite", "fetch"]
    );
    assert_eq!(answer["questions"][1]["answer"], true, "{:#}", answer["questions"]);
}

#[test]
fn every_scene_is_right_through_the_mends_of_a_phone() {
    let answer = all_are_right("mali-g52,no-1d");
    let lacking = "1d-image bc-textures null-and-bounds large-workgroup divisor multi-draw
        two-streams wireframe point-size clip-and-cull viewport-index depth-clamp dual-source logic-op
        fetch dynamic-rendering dynamic-stride vulkan-1.3 int64 maintenance";
    for scene in lacking.split_whitespace() {
        assert!(mended(&answer).contains(&scene), "{scene}");
    }
    assert!(answer["device"]["name"].as_str().unwrap().contains("G52"), "{answer:#}");
    assert_eq!(answer["device"]["vendor_id"], 0x13b5);
}

#[test]
fn every_scene_fails_and_every_answer_is_no_on_a_driver_that_draws_nothing() {
    let ran = check("wrong=nothing", &["--json"]);
    let answer = answer(ran.exits(1).complains("scenes did not draw right"));
    assert!(scenes(&answer).count() > 30);
    for scene in scenes(&answer) {
        assert_eq!(
            [&scene["verdict"], &scene["right_with"]],
            [&json!("wrong"), &Value::Null],
            "{scene}"
        );
    }
    for question in answer["questions"].as_array().unwrap() {
        assert_eq!(question["answer"], false, "{question}");
    }
}

#[test]
fn a_claimed_feature_that_is_wrong_is_named_with_the_setting_that_overrules_it() {
    for (fault, scene, setting) in [
        ("polygon-mode", "wireframe", "POLYGON_MODE=true"),
        ("depth-clamp", "depth-clamp", "DEPTH_CLIP=true"),
        ("logic-op", "logic-op", "BLEND=true"),
        ("multi-draw", "multi-draw", "MULTI_DRAW=true"),
        ("cull-mode", "dynamic-cull-mode", "DYNAMIC_STATE=true"),
        ("order", "fetch", "DRIVER_ORDER=false"),
    ] {
        let ran = check(&format!("wrong={fault}"), &[scene, "1d-image"]);
        ran.exits(1).complains("1 of 2 scenes").prints("of 64 pixels differ");
        ran.prints(&format!("it is right with VK_MEND_COMPAT_{setting}\n"));
    }
    let folder = Folder::new();
    let mut overruled = command(&folder, "wrong=logic-op", &["logic-op"]);
    ran(overruled.env("VK_MEND_COMPAT_BLEND", "true")).exits(0).prints("right    the blend mend");
}

#[test]
fn a_crash_or_a_hang_costs_only_its_scene() {
    let verdicts =
        |ran: &Ran| Value::from_iter(scenes(&answer(ran.exits(1))).map(|it| it["verdict"].clone()));
    let crashed = check("wrong=crash", &["--json", "large-workgroup", "wireframe"]);
    assert_eq!(verdicts(&crashed), json!(["crashed", "right"]));
    // With so little time the second scene may count as hung too, but it has its turn.
    let hung = verdicts(&check(
        "wrong=hang",
        &["--json", "--timeout", "1", "large-workgroup", "wireframe"],
    ));
    assert_eq!((&hung[0], hung.as_array().unwrap().len()), (&json!("hung"), 2));
}

#[test]
fn a_scene_that_cannot_be_drawn_is_skipped_with_the_cause() {
    let folder = Folder::new();
    let mut command = command(&folder, "no-geometry-shader", &["point-size", "missing-flat"]);
    ran(command.env("VK_MEND_COMPAT_FLAT", "false"))
        .exits(0)
        .prints("skipped  its mend is off")
        .prints("skipped  the device lacks geometryShader");
    check("", &["--device", "7"]).exits(1).complains("no device 7");
    check("", &["wirefram"]).exits(2).complains("wireframe");
}

#[test]
fn the_compiled_shaders_are_those_of_their_sources() {
    ran(Command::new(paths::root().join("scripts/scene_shaders.sh")).arg("--check")).exits(0);
}
