use std::fs;

use serde_json::{Value, json};
use vkmend_tests::process::ran;
use vkmend_tests::{Driver, Loader, Setup, paths};
use vkmend_weak::PHONES;

use crate::Folder;

fn weakened(config: &str) -> Setup {
    Setup::lavapipe().weak(config.parse().unwrap())
}

/// What `doctor --json` says of that setup's device, under its settings.
fn device(setup: &Setup) -> Value {
    let folder = Folder::new();
    let mut command = setup.zink(paths::command());
    vkmend_tests::process::at_home(&mut command, &folder.path(".")).args(["doctor", "--json"]);
    let mut answer: Value = serde_json::from_str(&ran(&mut command).exits(0).stdout).unwrap();
    answer["devices"][0].take()
}

fn gap(device: &Value, name: &str) -> Option<Value> {
    let gap = device["lacks"].as_array().unwrap().iter().find(|gap| gap["name"] == name)?;
    Some(json!([gap["status"], gap["mend"]]))
}

/// Each of the client's APIs, `side` being "with" or "without".
fn verdicts<'a>(device: &'a Value, client: &str, side: &str) -> Vec<&'a Value> {
    let clients = device["clients"].as_array().unwrap().iter();
    clients.filter(|it| it["name"] == client).map(|it| &it[side]).collect()
}

impl Folder {
    /// Writes the profile that vulkaninfo makes of a weakened driver.
    pub fn write_profile(&self, name: &str, config: &str) {
        let mut command = weakened(config).zink("vulkaninfo");
        command.env_remove("DISPLAY").args(["--json", "-o"]).arg(self.path(name));
        ran(&mut command).exits(0);
    }
}

#[test]
fn tells_what_each_driver_lacks_and_how_it_is_served() {
    let doctor = |driver| {
        let text = ran(&mut Folder::new().command_on(&Setup::new(driver), &["doctor"]));
        assert!(text.exits(0).stdout.starts_with("Vulkan loader 1.4."), "{text}");
        text.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let text = doctor(Driver::Lavapipe);
    for words in [
        "VK_LAYER_MEND_compat: found by the loader",
        "fetch VK_EXT_shader_tile_image",
        "Zink 22.3, GL 4.6 Zink 25.0, GL 4.6 Zink 25.2+, GL 4.6 DXVK 1.10.3, Direct3D 9 yes",
        "DXVK 3, Direct3D 11 11_1 vkd3d-proton 3, Direct3D 12 11_1",
        "the driver's rasterization order; dynamic rendering through local read",
    ] {
        assert!(text.contains(words), "no {words:?} in {text}");
    }
    assert!(!text.contains("1D"), "{text}");
    assert!(doctor(Driver::SwiftShader).contains("gather shaderImageGatherExtended"));
}

#[test]
fn says_what_bc_costs_in_both_modes() {
    const EXACT: &str = "9x for BC1 BC6H, 5x for BC2 BC3 BC4 BC5 BC7";
    const SMALL: &str = "5x for BC6H, 3x for BC1 BC4, 2x for BC2 BC3 BC5 BC7";
    for (memory, words) in [
        ("exact", format!("takes {EXACT}; with bc_memory=small, {SMALL}")),
        ("small", format!("takes {SMALL}; with bc_memory=exact, {EXACT}")),
    ] {
        let setup = Setup::new(Driver::SwiftShader).set("bc", "true").set("bc_memory", memory);
        let mends = device(&setup)["mends"].to_string();
        assert!(mends.contains(&words), "{mends}");
    }
}

#[test]
fn names_each_gap_of_a_phone() {
    let mali = device(&weakened("mali-g52"));
    for name in [
        "rasterizationOrderColorAttachmentAccess",
        "VK_EXT_depth_clip_enable",
        "depthClamp",
        "dualSrcBlend",
        "VK_EXT_vertex_attribute_divisor",
        "A2R10G10B10_SNORM_PACK32:VERTEX_BUFFER",
        "multiViewport",
        "shaderClipDistance",
        "shaderCullDistance",
        "fillModeNonSolid",
        "logicOp",
        "textureCompressionBC",
        "multiDrawIndirect",
        "geometryStreams",
        "nullDescriptor",
        "robustBufferAccess2",
    ] {
        assert!(gap(&mali, name).is_some(), "no {name} in {mali:#}");
    }
    assert_eq!(gap(&mali, "tessellationShader"), None);
    assert_eq!(
        gap(&mali, "maxComputeWorkGroupInvocations>=1024"),
        Some(json!(["served", "workgroups"]))
    );

    let tiles = |setup: Setup| gap(&device(&setup), "VK_EXT_shader_tile_image").unwrap();
    let hidden = weakened("mali-g52").set("hide", "VK_EXT_shader_tile_image");
    assert_eq!(tiles(weakened("mali-g52")), json!(["served", "fetch"]));
    assert_eq!(tiles(weakened("mali-g52").set("fetch", "false")), json!(["off", "fetch"]));
    assert_eq!(tiles(hidden), json!(["off", "fetch"]));
}

/// Whether Zink 22.3 reports what doctor says, or fails to start where doctor says so.
#[track_caller]
fn assert_zink_agrees(device: &Value, setup: &Setup) {
    let verdict = verdicts(device, "Zink 22.3", if setup.mend { "with" } else { "without" })[0];
    match verdict["level"].as_str() {
        Some(level) => assert_eq!(setup.gl_version(), level, "{setup}: {verdict}"),
        None => {
            let zink = ran(setup.zink("wflinfo").args(["-p", "surfaceless_egl", "-a", "gl"]));
            zink.exits(1).complains("failed to create dri2 screen");
        }
    }
}

#[test]
fn zink_reports_what_doctor_says_on_each_phone() {
    for phone in PHONES {
        let device = device(&weakened(phone));
        assert_zink_agrees(&device, &weakened(phone));
        assert_zink_agrees(&device, &weakened(phone).mend());
    }
}

#[test]
fn zink_reports_what_doctor_says_past_the_phones_first_gaps() {
    const VOTES: &str =
        "VK_EXT_shader_subgroup_vote or VK_VERSION_1_2 with VK_SUBGROUP_FEATURE_VOTE_BIT";
    for (config, level, cause) in [
        ("hide=occlusionQueryPrecise", "3.2", "occlusionQueryPrecise"),
        ("hide=multiViewport", "4.0", "maxViewports>=16"),
        ("maxComputeWorkGroupInvocations=512", "4.2", "maxComputeWorkGroupInvocations>=1024"),
        ("vulkan-1.1,hide=VK_EXT_shader_subgroup_vote", "4.5", VOTES),
        ("hide=pipelineStatisticsQuery", "4.5", "pipelineStatisticsQuery"),
    ] {
        let device = device(&weakened(config));
        let expected = json!({ "level": level, "held_back_by": [cause] });
        assert_eq!(verdicts(&device, "Zink 22.3", "without"), [&expected]);
        assert_zink_agrees(&device, &weakened(config));
    }
}

#[test]
fn each_dxvk_stops_at_its_own_gates() {
    let levels = |device: &Value, side| {
        let clients = ["DXVK 1.10.3", "DXVK 2.6", "DXVK 2.7"].into_iter();
        let verdicts = clients.flat_map(|client| verdicts(device, client, side));
        verdicts.map(|it| it["level"].as_str().unwrap_or("no")).collect::<Vec<_>>().join(" ")
    };
    for (config, expected) in [
        ("mali-g720", "no no no no no no"),
        ("adreno-740", "9 11_1 9 11_1 no no"),
        ("hide=dualSrcBlend", "9 10_0 9 no no no"),
        ("hide=geometryStreams", "9 9_3 9 no 9 11_1"),
        ("hide=multiDrawIndirect", "9 10_1 no no no no"),
        ("hide=VK_EXT_host_query_reset", "no no 9 11_1 9 11_1"),
        ("hide=logicOp", "9 11_0 9 11_0 9 11_0"),
    ] {
        assert_eq!(levels(&device(&weakened(config)), "without"), expected, "{config}");
    }
    let device = device(&weakened("no-gather-extended"));
    assert_eq!(levels(&device, "without"), "9 9_3 9 no no no");
    assert_eq!(levels(&device, "with"), "9 11_1 9 11_1 9 11_1");
}

#[test]
fn the_newest_clients_name_what_only_they_need() {
    let device = device(&weakened("hide=nullDescriptor+shaderInt8+VK_KHR_push_descriptor"));
    for (client, causes) in [
        ("Zink 25.0", json!([])),
        ("Zink 25.2+", json!(["nullDescriptor"])),
        ("DXVK 2.7", json!(["nullDescriptor"])),
        ("DXVK 3", json!(["nullDescriptor", "shaderInt8"])),
        ("vkd3d-proton 3", json!(["nullDescriptor", "VK_KHR_push_descriptor"])),
    ] {
        assert_eq!(verdicts(&device, client, "without")[0]["held_back_by"], causes, "{client}");
    }
}

#[test]
fn many_reports_are_summed_up_by_client_and_level() {
    let folder = Folder::new();
    folder.write("phones/notes.txt", "no report");
    folder.write_profile("phones/a.json", "mali-g720");
    folder.write_profile("phones/b.json", "hide=multiViewport");
    folder.write_profile("c.json", "hide=tessellationShader");
    let line = ["doctor", "--report", "phones", "c.json", "phones/../c.json"];
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let text = words(&folder.vkmend(&line).exits(0).stdout);
    for part in [
        "level, of 3",
        "Zink 25.0, GL 4.6 0 0% 2 67% 4.0 1 33% 2 67% 3.3 2 67% 3 100% 3.1 3 100% 3 100% Zink",
        "Zink 25.0, GL tessellationShader (1)",
    ] {
        assert!(text.contains(part), "no {part:?} in {text}");
    }

    folder.write("phones/broken.json", "<html>");
    let answer = folder.vkmend(&[&line[..], &["--json"]].concat());
    answer.exits(1).complains("broken.json: this is a web page").complains("1 of 4 reports");
    let answer: Value = serde_json::from_str(&answer.stdout).unwrap();
    assert_eq!(answer["devices"][2]["file"], "c.json");
    assert_eq!(answer["summary"]["reports"], 3);
    let expected = json!({ "level": "4.5", "without": 0, "with": 2 });
    assert_eq!(answer["summary"]["clients"][1]["at_least"][1], expected);
}

#[test]
fn a_limit_that_a_profile_leaves_out_is_unknown_and_no_lack() {
    let folder = Folder::new();
    folder.write_profile("whole.json", "");
    let whole = fs::read_to_string(folder.path("whole.json")).unwrap();
    folder.write("part.json", whole.replace("maxComputeWorkGroupSize", "somethingElse"));
    let answer = folder.vkmend(&["doctor", "--json", "--report", "part.json"]);
    let device = &serde_json::from_str::<Value>(&answer.exits(0).stdout).unwrap()["devices"][0];
    assert_eq!(gap(device, "maxComputeWorkGroupSize"), Some(json!(["unknown", null])));
    assert!(!device["lacks"].to_string().contains("workgroups"), "{device:#}");
}

#[test]
fn a_report_tells_what_its_device_would_but_for_1d() {
    let folder = Folder::new();
    folder.write_profile("phone.json", "mali-g720");
    let mut command = folder.command(&["doctor", "--report", "phone.json", "--json"]);
    let answer = ran(command.env("VK_DRIVER_FILES", folder.path("none")));
    let answer: Value = serde_json::from_str(&answer.exits(0).stdout).unwrap();
    let (reported, mut expected) = (&answer["devices"][0], device(&weakened("mali-g720")));
    let unknown = json!({ "name": "1D images", "status": "unknown", "mend": null });
    expected["lacks"].as_array_mut().unwrap().push(unknown);
    for key in ["name", "vulkan", "lacks", "clients"] {
        assert_eq!(reported[key], expected[key]);
    }

    let text = folder.vkmend(&["doctor", "--report", "phone.json"]);
    assert!(text.exits(0).stdout.starts_with("Report: Mali-G720"), "{text}");
    let clean = fs::read_to_string(folder.path("phone.json")).unwrap();
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    folder.write("phone.json", windows);
    assert_eq!(folder.vkmend(&["doctor", "--report", "phone.json"]).stdout, text.stdout);
    folder.write("phone.json", clean.replace("Mali-G720", r"\u001b[2J"));
    folder.vkmend(&["doctor", "--report", "phone.json"]).prints(r"Report: \u{1b}[2J");
}

#[test]
fn a_file_that_is_no_report_is_named_with_the_cause() {
    let folder = Folder::new();
    folder.write("page.json", "<html>");
    for (file, cause) in [("page.json", "page.json: this is a web page"), ("gone", "gone: No such")]
    {
        folder.vkmend(&["doctor", "--report", file]).exits(1).complains(cause);
        let answer = folder.vkmend(&["doctor", "--json", "--report", file]);
        let answer: Value = serde_json::from_str(&answer.exits(1).stdout).unwrap();
        assert!(answer["error"].as_str().unwrap().starts_with(cause), "{answer}");
    }
}

#[test]
fn sees_the_bare_driver_however_the_layer_is_turned_on() {
    let folder = Folder::new();
    let vkmend = paths::command().to_str().unwrap();
    let (weak, both) = ("VK_LAYER_MEND_weak", "VK_LAYER_MEND_compat:VK_LAYER_MEND_weak");
    for loader in [Loader::Old, Loader::New] {
        for (line, layers, filter) in [
            (&["doctor"][..], both, ""),
            (&["doctor"], weak, "*_COMPAT"),
            (&["run", vkmend, "doctor"], weak, ""),
        ] {
            let mut command =
                folder.command_on(&Setup::new(Driver::OldLavapipe).loader(loader), line);
            command.env("VK_INSTANCE_LAYERS", layers).env("VK_LOADER_LAYERS_ENABLE", filter);
            ran(command.env("VKMEND_WEAK", "no-1d"))
                .exits(0)
                .prints("  1D images in ")
                .prints("and 1D shaders")
                .prints("1D images are kept as 2D")
                .prints("  VK_EXT_shader_tile_image");
        }
    }
}

#[test]
fn gives_each_setting_its_source() {
    let folder = Folder::new();
    let file = "mend_compat.fetch = off\r\nmend_compat.inout = on\r\nmend_compat.flat = maybe\r\n";
    folder.write("vk_layer_settings.txt", file);
    let report = ran(folder.command(&["doctor"]).env("VK_MEND_COMPAT_INOUT", "0"));
    report.exits(0).prints("is not one of true, false").prints("fetch (off)");
    let rows: Vec<_> = report.stdout.split_whitespace().collect();
    for row in [
        "lower_1d auto default",
        "fetch false vk_layer_settings.txt:1",
        "inout false environment variable VK_MEND_COMPAT_INOUT",
    ] {
        assert!(rows.join(" ").contains(row), "no {row:?} in {report}");
    }
}

#[test]
fn names_the_settings_file_that_is_read_and_those_outranked() {
    let folder = Folder::new();
    let saved = ".local/share/vulkan/settings.d/vk_layer_settings.txt";
    folder.write(saved, "mend_compat.log = debug");
    folder.write("named.txt", "mend_compat.log = info");
    folder.write("vk_layer_settings.txt", "mend_compat.log = error");
    let [saved, named] = [saved, "named.txt"].map(|it| folder.path(it).display().to_string());
    let doctor = |line| ran(folder.command(line).env("VK_LAYER_SETTINGS_PATH", &named));
    doctor(&["doctor"]).exits(0).prints(&format!(
        "  file read: {saved}\n  file outranked, and not read: {named}\n  \
         file outranked, and not read: vk_layer_settings.txt\n"
    ));
    let answer: Value = serde_json::from_str(&doctor(&["doctor", "--json"]).stdout).unwrap();
    let settings = &answer["settings"];
    assert_eq!(
        settings["values"]["log"],
        json!({ "value": "debug", "source": format!("{saved}:1") })
    );
    assert_eq!(settings["file"], saved);
    assert_eq!(settings["outranked"], json!([named, "vk_layer_settings.txt"]));
}

#[test]
fn says_what_is_missing() {
    let folder = Folder::new();
    let mut command = folder.command(&["doctor"]);
    command.env("VK_LAYER_PATH", folder.path("none")).env("VK_DRIVER_FILES", folder.path("none"));
    ran(&mut command)
        .exits(1)
        .prints("not found by the loader")
        .prints("vkmend run works without that")
        .complains("no Vulkan driver");

    let manifest =
        include_str!("../../../manifest/VkLayer_mend.json").replace("\"libVk", "\"/gone/libVk");
    folder.write(".local/share/vulkan/implicit_layer.d/VkLayer_mend.json", manifest);
    ran(&mut command).prints("/gone/libVkLayer_mend.so (missing");
}
