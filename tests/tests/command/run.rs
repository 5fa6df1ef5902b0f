use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use vkmend_tests::process::ran;
use vkmend_tests::{Driver, Loader, Setup, paths};

use crate::Folder;

#[test]
fn the_program_keeps_its_arguments_and_its_end() {
    let folder = Folder::new();
    let script = "printf '[%s]' \"$@\"; exit 7";
    let line = ["run", "--", "sh", "-c", script, "sh", "a b", "", "--help", "--"];
    folder.vkmend(&line).exits(7).prints("[a b][][--help][--]");
    folder.vkmend(&["run", "echo", "--version", "-h"]).exits(0).prints("--version -h");
    let killed = folder.command(&["run", "sh", "-c", "kill -TERM $$"]).status().unwrap();
    assert_eq!(killed.signal(), Some(libc::SIGTERM));

    folder.vkmend(&["run", "./absent"]).exits(127).complains("cannot run ./absent");
    folder.write("text", "");
    folder.vkmend(&["run", "./text"]).exits(126).complains("cannot run ./text");
}

/// The weak layer hides the feature, so it comes back only if vkmend is on, and above that layer.
#[test]
fn the_built_layer_goes_above_the_others_whatever_stands_in_its_way() {
    let folder = Folder::new();
    folder.write("layers/weak.json", vkmend_weak::manifest(&paths::weak_library()));
    let stale =
        include_str!("../../../manifest/VkLayer_mend.json").replace("\"libVk", "\"/gone/libVk");
    let vulkaninfo = |loader, line: &[&str], variables: &[(&str, &str)]| {
        let mut command = folder.command_on(&Setup::new(Driver::OldLavapipe).loader(loader), line);
        command
            .env("VK_LAYER_PATH", folder.path("layers"))
            .env("VKMEND_WEAK", "no-gather-extended");
        command.env("VK_INSTANCE_LAYERS", "VK_LAYER_MEND_weak").env("VK_MEND_COMPAT_LOG", "info");
        let report = ran(command.envs(variables.iter().copied()));
        let feature = |line: &&str| line.contains("shaderImageGatherExtended");
        let offered = report.exits(0).stdout.lines().find(feature).unwrap().ends_with("true");
        (offered, report.stderr)
    };
    for loader in [Loader::Old, Loader::New] {
        let off = ["run", "env", "DISABLE_VKMEND=1", "vulkaninfo"];
        assert!(!vulkaninfo(loader, &off, &[]).0);
        let (offered, log) = vulkaninfo(loader, &["run", "vulkaninfo"], &[("DISABLE_VKMEND", "1")]);
        assert!(offered && log.contains("shaderImageGatherExtended (its"), "{loader:?}: {log}");
        assert!(!log.contains("duplicate"), "{log}");
    }

    folder.write(".local/share/vulkan/implicit_layer.d/VkLayer_mend.json", stale);
    for (loader, variables) in [
        (Loader::Old, &[][..]),
        (Loader::New, &[]),
        (Loader::New, &[("VK_IMPLICIT_LAYER_PATH", "/none")]),
        (Loader::New, &[("VK_ADD_IMPLICIT_LAYER_PATH", ".local/share/vulkan/implicit_layer.d")]),
        (Loader::New, &[("VK_LOADER_LAYERS_DISABLE", "~implicit~")]),
    ] {
        let (offered, log) = vulkaninfo(loader, &["run", "vulkaninfo"], variables);
        assert!(offered, "{loader:?} {variables:?}: {log}");
    }
}

#[test]
fn a_command_with_no_layer_says_how_to_get_one() {
    let folder = Folder::new();
    fs::create_dir(folder.path("bin")).unwrap();
    ran(Command::new("cp").arg(paths::command()).arg(folder.path("bin"))).exits(0);
    let mut command = Command::new(folder.path("bin/vkmend"));
    ran(command.args(["run", "true"])).exits(1).complains("cargo build --release --workspace");
}
