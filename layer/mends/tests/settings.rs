//! The settings of all the mends: how they are read, where they are documented, and what they plan.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use serde_json::Value;
use vkmend_mends::ALL;
use vkmend_policy::settings::{
    DUMP_DIR, Entry, HIDE, MAX_FILE_BYTES, Resolved, Setting, Source, Values, parse_file,
};
use vkmend_policy::{Driver, Extension, Feature, LAYER_DESCRIPTION, LAYER_NAME, Settings};
use vkmend_runtime::{Mend, Plans, vk};

fn known() -> Vec<&'static Setting> {
    Mend::settings_of(ALL)
}

fn resolve(text: impl AsRef<[u8]>) -> Resolved {
    parse_file(Path::new("s.txt"), text.as_ref()).resolve(&known())
}

fn with(values: &[(&str, &str)]) -> Settings {
    let mut settings = Settings::default();
    for (key, value) in values {
        settings.set(known().iter().find(|it| it.key == *key).unwrap(), value).unwrap();
    }
    settings
}

fn problems(text: impl AsRef<[u8]>) -> Vec<String> {
    resolve(text).problems.iter().map(ToString::to_string).collect()
}

#[test]
fn files_as_users_save_them_read_like_a_clean_one() {
    let expected = with(&[("lower_1d", "true"), ("log", "info"), ("dump_dir", "/tmp/my Dumps#1")]);
    let clean = "mend_compat.lower_1d = true\nmend_compat.log = info\nmend_compat.dump_dir = /tmp/my Dumps#1\n";
    for text in [
        clean.to_owned(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \t# why\n\n\t "),
        clean.replace(" = ", "="),
        clean.replace(" = ", " = '").replace('\n', "' # why\n"),
        clean.replace(" = ", " = \"").replace('\n', "\" # why\n"),
        clean
            .replace("mend_compat.l", "Mend_Compat.L")
            .replace("true", "ON")
            .replace("info", "Info"),
        format!("\u{feff}{}", clean.trim_end()),
        format!(
            "# mend_compat.flat = false\nkhronos_validation.flat = 7\nmend_compat.log = off\n{clean}"
        ),
    ] {
        let resolved = resolve(&text);
        assert_eq!((&resolved.settings, resolved.problems), (&expected, vec![]), "{text:?}");
    }
}

#[test]
fn a_bad_value_is_named_with_the_valid_ones_and_the_default_is_used() {
    let mut sources = parse_file(Path::new("s.txt"), b"\nmend_compat.gather = maybe");
    sources.entries.insert(0, Entry::new("gather", "false", Source::Application));
    let resolved = sources.resolve(&known());
    assert_eq!(resolved.settings, Settings::default());
    assert_eq!(
        resolved.problems[0].to_string(),
        "gather = \"maybe\" (s.txt:2) is not one of auto, true, false; using auto"
    );
}

#[test]
fn a_setting_without_its_prefix_is_named_with_the_right_spelling() {
    for key in ["driver_order", "mend.driver_order", "export VK_MEND_COMPAT_DRIVER_ORDER"] {
        let resolved = resolve(format!("\n{key} = false"));
        assert_eq!(resolved.settings, Settings::default());
        let [problem] = &resolved.problems[..] else { panic!("{:?}", resolved.problems) };
        let advice = "(s.txt:2) is not read: write it as mend_compat.driver_order";
        assert!(problem.to_string().ends_with(advice), "{problem}");
    }
    assert!(problems("khronos_validation.log_file = x\nreorder = 1\n# fetch = off").is_empty());
}

#[test]
fn other_mistakes_name_their_cause() {
    assert!(problems("mend_compat.lower1d = 1")[0].contains("are capabilities, lower_1d, "));
    assert!(problems("mend_compat.flat: 0")[0].contains("(s.txt:1) is not of the form"));
    assert!(problems(b"\xff\xfem\0e\0")[0].contains("not UTF-8"));
    assert!(problems(vec![b'\n'; MAX_FILE_BYTES as usize + 1])[0].contains("larger than"));
}

#[test]
fn a_path_is_the_folder_that_was_meant_or_its_fault_is_named() {
    let path = |value: &str| {
        resolve(format!("mend_compat.dump_dir = {value}"))
            .settings
            .path(&DUMP_DIR)
            .map(Path::to_owned)
    };
    let home = std::env::home_dir().unwrap();
    assert_eq!(
        [path("~/dumps"), path("'~/a #b'"), path("~")],
        [home.join("dumps"), home.join("a #b"), home].map(Some)
    );
    for (value, cause) in
        [("~ann/dumps", "another user"), ("$HOME/dumps", "variable"), ("'/a/path", "quote")]
    {
        assert_eq!(path(value), None);
        assert!(problems(format!("mend_compat.dump_dir = {value}"))[0].contains(cause));
    }
    let latin = resolve(b"# caf\xe9\nmend_compat.dump_dir = /caf\xe9\nmend_compat.flat = 0");
    assert_eq!(latin.settings, with(&[("flat", "false")]));
    assert!(latin.problems[0].to_string().contains("line 2 is not UTF-8"));

    // Outside a file, the bytes are the system's own.
    let entry = Entry::new("dump_dir", b"'/caf\xe9'", Source::Application);
    assert_eq!(entry.value, OsStr::from_bytes(b"/caf\xe9"));
}

#[test]
fn extensions_to_hide_are_read_in_any_letter_case() {
    let settings =
        resolve("mend_compat.hide = vk_ext_Extended_Dynamic_State, VK_NEW_thing,").settings;
    assert_eq!(settings.value(&HIDE), "VK_EXT_extended_dynamic_state,VK_NEW_thing");
    assert!(problems("mend_compat.hide = dynamic_state")[0].contains("which is no extension"));
}

fn project_file(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)).unwrap()
}

#[test]
fn the_manifest_agrees_with_the_code() {
    let manifest: Value =
        serde_json::from_str(&project_file("manifest/VkLayer_mend.json")).unwrap();
    let layer = &manifest["layer"];
    assert_eq!(layer["name"], LAYER_NAME.to_str().unwrap());
    assert_eq!(layer["description"], LAYER_DESCRIPTION.to_str().unwrap());
    let listed = layer["features"]["settings"].as_array().unwrap();
    assert_eq!(listed.len(), known().len());
    for definition in known() {
        let setting = listed.iter().find(|it| it["key"] == definition.key).expect(definition.key);
        assert_eq!(setting["env"], format!("VK_MEND_COMPAT_{}", definition.key.to_uppercase()));
        let default = setting["default"].to_string();
        assert_eq!(default.trim_matches('"'), definition.default);
        let choices: Vec<_> = match setting["type"].as_str().unwrap() {
            "BOOL" => vec!["true", "false"],
            "ENUM" => {
                let flags = setting["flags"].as_array().unwrap();
                flags.iter().map(|flag| flag["key"].as_str().unwrap()).collect()
            }
            _ => vec![],
        };
        let known = if let Values::OneOf(known) = definition.values { known } else { &[] };
        assert_eq!(choices, known, "{}", definition.key);
    }
}

#[test]
fn the_manual_agrees_with_the_code() {
    let page = project_file("docs/settings.md");
    let rows: Vec<_> = page.lines().filter(|line| line.starts_with("| `")).collect();
    assert_eq!(rows.len(), known().len());
    for Setting { key, values, default } in known() {
        let start = match values {
            Values::OneOf(choices) => format!("| `{key}` | {} | {default} |", choices.join(", ")),
            Values::Path => format!("| `{key}` | a path | none |"),
            Values::Extensions => format!("| `{key}` | extension names | none |"),
        };
        assert!(rows.iter().any(|row| row.starts_with(&start)), "{start}");
    }
}

#[test]
fn the_table_of_inexact_cases_has_a_row_for_each() {
    let page = project_file("docs/limits.md");
    let table = page.split("\n## ").next().unwrap();
    let rows = table.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
    let cases = vkmend_mends::inexact::ALL.iter().map(|case| case.name);
    assert_eq!(BTreeSet::from_iter(rows), BTreeSet::from_iter(cases));
}

fn strong_driver() -> Driver {
    Driver {
        api_version: vk::API_VERSION_1_3,
        extensions: [(Extension::VK_EXT_shader_tile_image.into(), 1)].into(),
        features: [
            Feature::dynamicRendering,
            Feature::shaderImageGatherExtended,
            Feature::rasterizationOrderColorAttachmentAccess,
        ]
        .into(),
        limits: vk::PhysicalDeviceLimits::default()
            .min_texel_gather_offset(-32)
            .max_texel_gather_offset(31),
        ..Driver::default()
    }
}

/// How a mend serves a driver; empty if it is off.
fn how(mend: &str, settings: &Settings, driver: &Driver) -> String {
    let plans = Plans::new(ALL, settings, driver.clone());
    plans.offers().filter(|(it, _)| it.name == mend).map(|(_, offer)| offer.how()).collect()
}

#[test]
fn auto_follows_the_driver() {
    let (mut driver, settings) = (strong_driver(), &Settings::default());
    assert_eq!(["lower-1d", "gather"].map(|mend| how(mend, settings, &driver)), ["", ""]);
    assert!(how("fetch", settings, &driver).contains("the driver's own tile images"));

    driver.refused_1d_formats = Some(vec![vk::Format::D16_UNORM]);
    driver.limits.max_texel_gather_offset = 7;
    driver.extensions.clear();
    assert!(["lower-1d", "gather"].iter().all(|mend| !how(mend, settings, &driver).is_empty()));
    assert!(how("fetch", settings, &driver).contains("through render pass objects"));
}

#[test]
fn settings_override_the_driver() {
    let forced =
        with(&[("lower_1d", "on"), ("fetch", "on"), ("gather", "on"), ("driver_order", "off")]);
    assert!(
        ["lower-1d", "gather"].iter().all(|mend| !how(mend, &forced, &strong_driver()).is_empty())
    );
    let fetch = how("fetch", &forced, &strong_driver());
    assert!(
        fetch.contains("ordered by barriers") && fetch.contains("render pass objects"),
        "{fetch}"
    );
}

/// The registry marks them as disabled, since only the loader uses them. Under `vkmendWrap` it is the
/// program's own loader that asks.
#[test]
fn the_extensions_that_a_platforms_loader_needs_are_shown() {
    let (mut driver, names) =
        (strong_driver(), [Extension::VK_ANDROID_native_buffer, Extension::VK_OHOS_native_buffer]);
    driver.extensions.extend(names.map(|name| (name.into(), 8)));
    let shown = Plans::new(ALL, &Settings::default(), driver).shown;
    assert_eq!(names.map(|name| shown.has(name)), [true; 2]);
}

#[test]
fn what_cannot_be_captured_is_hidden_only_where_passes_may_be_deferred() {
    let mut driver = strong_driver();
    let names = ["VK_KHR_device_group", "VK_NV_cuda_kernel_launch", "VK_KHR_newer_than_the_layer"];
    driver.extensions.extend(names.map(|name| (name.into(), 1)));
    driver.api_version = vk::make_api_version(0, 1, 9, 0);
    let fetch = std::slice::from_ref(ALL.iter().find(|it| it.name == "fetch").unwrap());
    let shown = |settings| {
        let shown = Plans::new(fetch, &settings, driver.clone()).shown;
        (
            names.map(|name| shown.extensions.contains_key(name)),
            vk::api_version_minor(shown.api_version),
        )
    };
    assert_eq!(shown(Settings::default()), ([true, false, false], 4));
    assert_eq!(shown(with(&[("fetch", "false")])), ([true; 3], 9));
}

/// Lavapipe has neither feature, so no simulated phone can have them.
#[test]
fn a_feature_that_a_mend_could_not_serve_is_hidden() {
    let mut driver = Driver { api_version: vk::API_VERSION_1_1, ..strong_driver() };
    driver.limits.max_per_stage_descriptor_storage_buffers = 64;
    driver.limits.max_descriptor_set_storage_buffers = 64;
    driver.limits.max_per_stage_resources = 1024;
    driver.features.insert(Feature::vertexPipelineStoresAndAtomics);
    driver.features.insert(Feature::shaderDrawParameters);
    for (setting, feature) in [
        ("transform_feedback", Feature::inheritedConditionalRendering),
        ("vulkan_1_3", Feature::protectedMemory),
        ("polygon_mode", Feature::protectedMemory),
    ] {
        driver.features.insert(feature);
        let is_shown = |value| {
            let off = ["bc", "vulkan_1_3", "polygon_mode"].into_iter().filter(|it| *it != setting);
            let values: Vec<_> = off.map(|it| (it, "false")).chain([(setting, value)]).collect();
            Plans::new(ALL, &with(&values), driver.clone()).shown.has(feature)
        };
        assert_eq!(["false", "auto"].map(is_shown), [true, false], "{setting}");
    }
}
