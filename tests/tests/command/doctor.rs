use vkmend_tests::process::ran;
use vkmend_tests::{Driver, Loader, Setup, paths};

use crate::Folder;

#[test]
fn tells_what_each_driver_lacks_and_how_it_is_served() {
    let doctor = |driver| ran(&mut Folder::new().command_on(&Setup::new(driver), &["doctor"]));
    doctor(Driver::Lavapipe)
        .exits(0)
        .prints("Vulkan loader 1.4.")
        .prints("VK_LAYER_MEND_compat: found by the loader")
        .prints("lower-1d        off\n")
        .prints("the driver lacks VK_EXT_shader_tile_image")
        .prints("the driver's rasterization order; dynamic rendering through local read");
    doctor(Driver::SwiftShader).exits(0).prints("lacks shaderImageGatherExtended");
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
                .prints("the driver lacks 1D images in ")
                .prints("and 1D shaders")
                .prints("on: 1D images are kept as 2D")
                .prints("the driver lacks VK_EXT_shader_tile_image");
        }
    }
}

#[test]
fn gives_each_setting_its_source() {
    let folder = Folder::new();
    let file = "mend_compat.fetch = off\r\nmend_compat.inout = on\r\nmend_compat.flat = maybe\r\n";
    folder.write("vk_layer_settings.txt", file);
    let report = ran(folder.command(&["doctor"]).env("VK_MEND_COMPAT_INOUT", "0"));
    report.exits(0).prints("is not one of true, false").prints("off: its setting is false");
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
