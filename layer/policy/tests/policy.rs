use std::path::Path;

use ash::vk;
use serde_json::Value;
use vkmend_policy::driver::Order;
use vkmend_policy::settings::{
    DEFINITIONS, Entry, Level, MAX_FILE_BYTES, Resolved, Source, Switch, parse_file,
};
use vkmend_policy::{Driver, LAYER_DESCRIPTION, LAYER_NAME, Plan, Settings};

fn resolve(text: impl AsRef<[u8]>) -> Resolved {
    parse_file(Path::new("s.txt"), text.as_ref()).resolve()
}

fn problems(text: impl AsRef<[u8]>) -> Vec<String> {
    resolve(text).problems.iter().map(ToString::to_string).collect()
}

#[test]
fn files_as_users_save_them_read_like_a_clean_one() {
    let expected = Settings {
        lower_1d: Switch::On,
        log: Level::Info,
        dump_dir: Some("/tmp/my Dumps#1".into()),
        ..Settings::default()
    };
    let clean = "mend_compat.lower_1d = true\nmend_compat.log = info\nmend_compat.dump_dir = /tmp/my Dumps#1\n";
    for text in [
        clean.to_owned(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', " \t# why\n\n\t "),
        clean.replace(" = ", "="),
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
    let resolved = sources.resolve();
    assert_eq!(resolved.settings, Settings::default());
    assert_eq!(
        resolved.problems[0].to_string(),
        "gather = \"maybe\" (s.txt:2) is not one of auto, true, false; using auto"
    );
}

#[test]
fn other_mistakes_name_their_cause() {
    assert!(problems("mend_compat.lower1d = 1")[0].contains("the settings are lower_1d, fetch"));
    assert!(problems("mend_compat.flat: 0")[0].contains("(s.txt:1) is not of the form"));
    assert!(problems(b"\xff\xfem\0e\0")[0].contains("not UTF-8"));
    assert!(problems(vec![b'\n'; MAX_FILE_BYTES as usize + 1])[0].contains("larger than"));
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
    assert_eq!(listed.len(), DEFINITIONS.len());
    for (setting, definition) in listed.iter().zip(DEFINITIONS) {
        assert_eq!(setting["key"], definition.key);
        assert_eq!(setting["env"], format!("VK_MEND_COMPAT_{}", definition.key.to_uppercase()));
        let default = setting["default"].to_string();
        assert_eq!(default.trim_matches('"'), (definition.get)(&Settings::default()));
        let choices: Vec<_> = match setting["type"].as_str().unwrap() {
            "BOOL" => vec!["true", "false"],
            "ENUM" => {
                let flags = setting["flags"].as_array().unwrap();
                flags.iter().map(|flag| flag["key"].as_str().unwrap()).collect()
            }
            _ => vec![],
        };
        assert_eq!(choices, definition.choices, "{}", definition.key);
    }
}

#[test]
fn the_manual_agrees_with_the_code() {
    let page = project_file("docs/settings.md");
    let rows: Vec<_> = page.lines().filter(|line| line.starts_with("| `")).collect();
    assert_eq!(rows.len(), DEFINITIONS.len());
    for (row, definition) in rows.iter().zip(DEFINITIONS) {
        let (values, default) = match definition.choices {
            [] => ("a path".to_owned(), "none".to_owned()),
            choices => (choices.join(", "), (definition.get)(&Settings::default())),
        };
        assert!(
            row.starts_with(&format!("| `{}` | {values} | {default} |", definition.key)),
            "{row}"
        );
    }
}

fn strong_driver() -> Driver {
    Driver {
        features: vk::PhysicalDeviceFeatures::default().shader_image_gather_extended(true),
        limits: vk::PhysicalDeviceLimits::default()
            .min_texel_gather_offset(-32)
            .max_texel_gather_offset(31),
        tile_images: true,
        order: Order { color: true, depth: true, stencil: true },
        ..Driver::default()
    }
}

#[test]
fn auto_follows_the_driver() {
    let plan = |driver: &Driver| Plan::new(&Settings::default(), driver);
    let mut driver = strong_driver();
    assert!(
        !plan(&driver).lower_1d && plan(&driver).gather.is_none() && plan(&driver).fetch.native
    );
    assert!(plan(&driver).explain(&driver).iter().all(|finding| finding.lack.is_none()));

    driver.refused_1d_formats.push(vk::Format::D16_UNORM);
    driver.limits.max_texel_gather_offset = 7;
    driver.tile_images = false;
    assert!(plan(&driver).lower_1d && !plan(&driver).fetch.native);
    assert_eq!(
        plan(&driver).gather.map(|gather| (gather.extended, gather.max_offset)),
        Some((true, 7))
    );
}

#[test]
fn settings_override_the_driver() {
    let forced = Settings {
        lower_1d: Switch::On,
        fetch: Switch::On,
        gather: Switch::On,
        driver_order: false,
        ..Settings::default()
    };
    let plan = Plan::new(&forced, &strong_driver());
    assert!(plan.lower_1d && !plan.fetch.native && !plan.fetch.order.any());
    assert_eq!(plan.gather.map(|gather| (gather.extended, gather.min_offset)), Some((false, -8)));
}
