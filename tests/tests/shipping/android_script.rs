//! `android.sh`, against the adb, device and toolchain that `stand_in.sh` plays.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;
use vkmend_tests::paths;
use vkmend_tests::process::{Ran, ran, tree};

const APP: &str = "org.example.emulator";
const APP_FOLDER: &str = "device/data/user/0/org.example.emulator";

struct Desk(TempDir);

impl Desk {
    /// An SDK with two NDKs, and an arm64 phone with three apps.
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        let link = |name: String| {
            desk.make_folder_for(&name);
            symlink(paths::root().join("tests/tests/shipping/stand_in.sh"), desk.path(&name))
                .unwrap();
        };
        for tool in "adb settings getprop setprop pm dumpsys pidof run-as cargo rustc".split(' ') {
            link(format!("bin/{tool}"));
        }
        desk.write("my sdk/ndk/9.0/empty", "");
        for target in ["aarch64-linux-android", "armv7a-linux-androideabi", "x86_64-linux-android"]
        {
            link(format!("my sdk/ndk/27.2/toolchains/llvm/prebuilt/host/bin/{target}24-clang"));
        }
        for app in [APP, "org.example.other", "org.example.release"] {
            desk.write(&format!("device/data/user/0/{app}/saved-game"), "");
        }
        desk.make_folder_for("device/data/local/tmp/x");
        desk.write("device/settings/airplane_mode_on", "0");
        desk.write("device/properties/ro.build.version.sdk", "34");
        desk.write("device/properties/ro.product.cpu.abi", "arm64-v8a");
        desk
    }

    fn built() -> Self {
        let desk = Self::new();
        desk.android(&["build"]).exits(0);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn make_folder_for(&self, name: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
    }

    fn write(&self, name: &str, text: &str) {
        self.make_folder_for(name);
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn device(&self) -> BTreeMap<String, String> {
        let entry = |name: String| (name.clone(), self.read(&format!("device/{name}")));
        tree(&self.path("device")).into_iter().map(entry).collect()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let path = [self.path("bin"), "/usr/bin".into(), "/bin".into()];
        let mut command = Command::new(paths::root().join("scripts/android.sh"));
        command.args(arguments).current_dir(&self.0).env_clear();
        command.env("PATH", env::join_paths(path).unwrap());
        for (variable, folder) in [
            ("DEVICE", "device"),
            ("ANDROID_HOME", "my sdk"),
            ("CARGO_TARGET_DIR", "target"),
            ("VKMEND_JNILIBS", "my app/jniLibs"),
            ("VKMEND_COMMANDS", "my commands"),
        ] {
            command.env(variable, self.path(folder));
        }
        command
    }

    fn android(&self, arguments: &[&str]) -> Ran {
        ran(&mut self.command(arguments))
    }
}

#[test]
fn build_fills_jni_libs_with_the_newest_ndk() {
    let desk = Desk::built();
    let calls = desk.read("calls");
    assert_eq!(calls.lines().count(), 3);
    for ((abi, target, linker), call) in [
        ("arm64-v8a", "aarch64-linux-android", "aarch64-linux-android24"),
        ("armeabi-v7a", "armv7-linux-androideabi", "armv7a-linux-androideabi24"),
        ("x86_64", "x86_64-linux-android", "x86_64-linux-android24"),
    ]
    .into_iter()
    .zip(calls.lines())
    {
        assert_eq!(desk.read(&format!("my app/jniLibs/{abi}/libVkLayer_mend.so")).trim(), target);
        assert!(call.contains(&format!("27.2/toolchains/llvm/prebuilt/host/bin/{linker}-clang")));
        assert!(call.contains("--release") && call.contains("max-page-size=16384"), "{call}");
    }
}

#[test]
fn check_builds_once_runs_on_the_device_and_leaves_no_trace() {
    let desk = Desk::new();
    let before = desk.device();
    for _ in 0..2 {
        let checked =
            ran(desk.command(&["check", "--json", "a b"]).env("VK_MEND_COMPAT_BLEND", "true"));
        assert_eq!(checked.exits(1).stdout, "aarch64-linux-android\ntrue|check|--json|a b|");
        assert_eq!(desk.device(), before);
    }
    let calls = desk.read("calls");
    let builds: Vec<_> = calls.lines().filter(|it| it.starts_with("cargo")).collect();
    assert!(builds.len() == 2 && builds[1].contains("vkmend-cli"), "{calls}");
}

#[test]
fn build_names_what_is_missing_before_it_starts() {
    let desk = Desk::new();
    let build = || desk.command(&["build"]);
    ran(build().env_remove("ANDROID_HOME")).exits(1).complains("set ANDROID_NDK_HOME");
    ran(build().env("ANDROID_NDK_HOME", desk.path("bin"))).exits(1).complains("is not an NDK");
    ran(build().env("MISSING_TARGET", "x86_64-linux-android"))
        .exits(1)
        .complains("rustup target add x86_64-linux-android");
    desk.android(&["build", "arm64-v8a", "mips"]).exits(2).complains("unknown ABI mips");
    assert_eq!(desk.read("calls"), "");
}

#[test]
fn enable_pushes_the_apps_abi_and_disable_leaves_no_trace() {
    let desk = Desk::built();
    let before = desk.device();
    ran(desk.command(&["enable", APP]).env("APP_ABI", "armeabi-v7a")).exits(0);
    let library = format!("{APP_FOLDER}/libVkLayer_mend.so");
    assert_eq!(desk.read(&library), "armv7-linux-androideabi\n");
    assert_eq!(desk.read("device/settings/enable_gpu_debug_layers"), "1");
    assert_eq!(desk.read("device/settings/gpu_debug_app"), APP);
    assert_eq!(desk.read("device/settings/gpu_debug_layers"), "VK_LAYER_MEND_compat");
    assert_eq!(desk.read("device/properties/debug.vulkan.mend_compat.log"), "info");

    desk.android(&["enable", APP]).exits(0);
    assert_eq!(desk.read(&library), "aarch64-linux-android\n");
    desk.android(&["disable", APP]).exits(0);
    assert_eq!(desk.device(), before);
    desk.android(&["disable", APP]).exits(0).prints("nothing to put back");
    assert_eq!(desk.device(), before);
}

#[test]
fn earlier_settings_are_kept_and_come_back_as_they_were() {
    let desk = Desk::built();
    let awkward = "/a b/it's \"$HOME\"; & `pwd`";
    desk.write("device/settings/enable_gpu_debug_layers", "1");
    desk.write("device/settings/gpu_debug_app", APP);
    desk.write("device/settings/gpu_debug_layers", "VK_LAYER_KHRONOS_validation");
    desk.write("device/properties/debug.vulkan.mend_compat.dump_dir", awkward);
    let before = desk.device();

    desk.android(&["enable", APP, "log=debug", "dump_dir="]).exits(0);
    assert_eq!(desk.read("device/properties/debug.vulkan.mend_compat.log"), "debug");
    assert_eq!(desk.read("device/properties/debug.vulkan.mend_compat.dump_dir"), "");
    desk.android(&["enable", APP, &format!("log_file={awkward}")]).exits(0);
    assert_eq!(desk.read("device/properties/debug.vulkan.mend_compat.log_file"), awkward);
    let layers = desk.read("device/settings/gpu_debug_layers");
    assert_eq!(layers, "VK_LAYER_MEND_compat:VK_LAYER_KHRONOS_validation");

    for action in ["enable", "disable"] {
        let other = desk.android(&[action, "org.example.other"]);
        other.exits(1).complains(&format!("disable {APP} first"));
    }
    desk.android(&["disable", APP]).exits(0);
    assert_eq!(desk.device(), before);
}

#[test]
fn disable_works_after_the_app_is_uninstalled() {
    let desk = Desk::built();
    desk.android(&["enable", APP]).exits(0);
    fs::remove_dir_all(desk.path(APP_FOLDER)).unwrap();
    desk.android(&["disable", APP]).exits(0);
    assert_eq!(tree(&desk.path("device/settings")), ["airplane_mode_on"]);
}

#[test]
fn what_stands_in_the_way_is_explained_and_nothing_changes() {
    let desk = Desk::built();
    let before = desk.device();
    for (error, advice) in [
        ("error: no devices/emulators found", "turn on USB debugging"),
        ("error: more than one device/emulator", "ANDROID_SERIAL"),
        ("error: device unauthorized.", "unlock it"),
    ] {
        for action in ["enable", "disable", "logs", "pull-dumps"] {
            ran(desk.command(&[action, APP]).env("ADB_ERROR", error)).exits(1).complains(advice);
        }
    }
    let long = format!("dump_dir=/{}", "x".repeat(91));
    for (line, status, advice) in [
        (&["enable", "org.example.release"][..], 1, "is not debuggable"),
        (&["pull-dumps", "org.example.release"], 1, "is not debuggable"),
        (&["enable", "org.example.absent"], 1, "is not installed"),
        (&["pull-dumps", APP], 1, "has no dumps"),
        (&["enable", "org.example.a b"], 2, "not a package name"),
        (&["enable", APP, "lower1d=true"], 2, "docs/settings.md"),
        (&["enable", APP, &long], 2, "91 bytes"),
        (&["enable"], 2, "Usage"),
        (&[], 2, "Usage"),
    ] {
        desk.android(line).exits(status).complains(advice);
    }
    ran(desk.command(&["enable", APP]).env("APP_ABI", "x86")).exits(1).complains("build x86 first");
    assert_eq!(desk.device(), before);

    desk.write("device/properties/ro.build.version.sdk", "27");
    desk.android(&["enable", APP]).exits(1).complains("Android 9");
}

#[test]
fn logs_follow_the_app_if_it_runs() {
    let desk = Desk::new();
    desk.android(&["logs", APP]).exits(0).complains("not running").prints("a line");
    assert!(desk.read("calls").ends_with("adb logcat -s vkmend:V vulkan:V\n"));
    ran(desk.command(&["logs", APP]).env("APP_PID", "42")).exits(0);
    assert!(desk.read("calls").ends_with("adb logcat -s vkmend:V vulkan:V --pid=42\n"));
}

#[test]
fn dumps_arrive_byte_for_byte_while_enabled_and_after() {
    let desk = Desk::built();
    let module = "\x03\x02\x23\x07\0\r\n\n";
    desk.android(&["enable", APP, "dump_dir=my dumps"]).exits(0);
    desk.write(&format!("{APP_FOLDER}/my dumps/1.spv"), module);
    desk.android(&["pull-dumps", APP, "out here"]).exits(0);
    assert_eq!(desk.read("out here/1.spv"), module);

    desk.android(&["disable", APP]).exits(0);
    desk.write(&format!("{APP_FOLDER}/vkmend-dumps/2.spv"), module);
    desk.android(&["pull-dumps", APP]).exits(0);
    assert_eq!(desk.read("vkmend-dumps/2.spv"), module);
}
