//! The layout of what `package.sh --android` makes. Text files stand in for the NDK's libraries.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;
use vkmend_tests::paths;
use vkmend_tests::process::{Ran, ran, tree};

use crate::awkward_folder;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const ABIS: [&str; 2] = ["arm64-v8a", "x86_64"];

fn package(folder: &Path) -> Ran {
    let mut script = Command::new(paths::root().join("scripts/package.sh"));
    script.env("VKMEND_COMMANDS", "commands");
    ran(script.current_dir(folder).env("VKMEND_JNILIBS", "built").args(["--android", "."]))
}

fn files(folder: &Path) -> Vec<String> {
    tree(folder).into_iter().filter(|it| folder.join(it).is_file()).collect()
}

fn json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn each_library_goes_into_an_archive_with_a_manifest_and_into_the_aar() {
    let folder = awkward_folder();
    let here = folder.path();
    package(here).exits(1).complains("android.sh build");
    for abi in ABIS {
        fs::create_dir_all(here.join("built").join(abi)).unwrap();
        fs::write(here.join(format!("built/{abi}/libVkLayer_mend.so")), abi).unwrap();
    }
    package(here).exits(1).complains("android.sh build-command arm64-v8a");
    for abi in ABIS {
        fs::create_dir_all(here.join("commands").join(abi)).unwrap();
        fs::write(here.join(format!("commands/{abi}/vkmend")), abi).unwrap();
    }
    assert_eq!(package(here).exits(0).stdout.lines().count(), 3);
    let unpack = |program, arguments: &[&str]| {
        ran(Command::new(program).current_dir(here).args(arguments)).exits(0);
    };

    for abi in ABIS {
        let name = format!("vkmend-{VERSION}-android-{abi}");
        unpack("tar", &["-xf", &format!("{name}.tar.gz")]);
        assert_eq!(fs::read_to_string(here.join(&name).join("bin/vkmend")).unwrap(), abi);
        let manifests = here.join(name).join("share/vulkan/implicit_layer.d");
        let layer = &json(&manifests.join("VkLayer_mend.json"))["layer"];
        let library = manifests.join(layer["library_path"].as_str().unwrap());
        assert_eq!(fs::read_to_string(library).unwrap(), abi);
        assert_eq!(layer["enable_environment"]["ENABLE_VKMEND"], "1");
        assert_eq!(layer["pre_instance_functions"], Value::Null);
    }

    unpack("unzip", &[&format!("vkmend-{VERSION}.aar"), "-d", "aar"]);
    let expected = [
        "AndroidManifest.xml",
        "META-INF/vkmend/LICENSE-APACHE",
        "META-INF/vkmend/LICENSE-MIT",
        "META-INF/vkmend/THIRD-PARTY",
        "jni/arm64-v8a/libVkLayer_mend.so",
        "jni/x86_64/libVkLayer_mend.so",
        "prefab/modules/vkmend/include/vkmend.h",
        "prefab/modules/vkmend/module.json",
        "prefab/prefab.json",
    ];
    assert_eq!(files(&here.join("aar")), expected);
    assert_eq!(json(&here.join("aar/prefab/prefab.json"))["version"], VERSION);
    assert_eq!(
        json(&here.join("aar/prefab/modules/vkmend/module.json"))["export_libraries"][0],
        "-ldl"
    );
}
