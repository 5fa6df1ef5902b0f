//! Settings from the environment, the settings file and `VK_EXT_layer_settings`.

use crate::*;

const FILE: &str = "vk_layer_settings.txt";

#[derive(Clone, Copy, Debug)]
enum Source {
    Environment,
    DataFolder,
    SettingsPath,
    WorkingFolder,
    Application,
}

const HIGHEST_FIRST: [Source; 5] = [
    Source::Environment,
    Source::DataFolder,
    Source::SettingsPath,
    Source::WorkingFolder,
    Source::Application,
];

impl Source {
    fn give(self, home: &Home, client: &mut Command, key: &str, value: &str) {
        // As a Windows editor would save it, among another layer's settings.
        let file = format!("# {key}\r\n\r\nother.{key} = 7\r\nmend_compat.{key} = {value}\r\n");
        match self {
            Self::Environment => {
                _ = client.env(format!("VK_MEND_COMPAT_{}", key.to_uppercase()), value)
            }
            Self::DataFolder => {
                _ = home.write(&format!(".local/share/vulkan/settings.d/{FILE}"), &file)
            }
            Self::SettingsPath => {
                _ = client.env("VK_LAYER_SETTINGS_PATH", home.write("a b/mine.txt", &file))
            }
            Self::WorkingFolder => _ = home.write(FILE, &file),
            Self::Application => _ = client.arg(format!("{key}={value}")),
        }
    }
}

fn client(home: &Home) -> Command {
    let mut client = home.client(&Setup::lavapipe());
    client.arg("--name-the-layer");
    client
}

#[test]
fn each_source_can_turn_a_mend_off() {
    for (source, off) in HIGHEST_FIRST.into_iter().zip(["false", "OFF", "0", "False", "off"]) {
        let home = Home::new();
        let mut client = client(&home);
        source.give(&home, &mut client, "fetch", off);
        assert_eq!(run(&mut client).0, "1D images\n", "{source:?}");
    }
}

#[test]
fn the_highest_source_wins() {
    for (first, winner) in HIGHEST_FIRST.iter().enumerate() {
        let home = Home::new();
        let mut client = client(&home);
        for source in &HIGHEST_FIRST[first..] {
            source.give(&home, &mut client, "log_file", &format!("{source:?}"));
        }
        run(client.arg("log=info"));
        let written = HIGHEST_FIRST.map(|source| format!("{source:?}"));
        let written: Vec<_> = written.into_iter().filter(|name| home.path(name).exists()).collect();
        assert_eq!(written, [format!("{winner:?}")]);
    }
}

#[test]
fn a_bad_value_is_logged_with_the_valid_ones_and_the_default_is_used() {
    for source in HIGHEST_FIRST {
        let home = Home::new();
        let mut client = client(&home);
        source.give(&home, &mut client, "fetch", "maybe");
        let (out, err) = run(&mut client);
        assert!(out.contains("tile images"), "{source:?}");
        let [warning] = lines_with(&err, "vkmend: ")[..] else { panic!("{source:?}: {err}") };
        for part in ["vkmend: warn: fetch", "\"maybe\"", "auto, true, false", "using auto"] {
            assert!(warning.contains(part), "{warning}");
        }
    }
}

#[test]
fn log_off_is_silent_even_about_a_bad_value() {
    let (_, err) = run(client(&Home::new()).args(["log=off", "fetch=maybe"]));
    assert_eq!(lines_with(&err, "vkmend"), [""; 0]);
}
