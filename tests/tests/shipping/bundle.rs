//! The C example in `examples/bundle`.

use vkmend_tests::process::{at_home, ran};
use vkmend_tests::{Config, Driver, Setup};

use crate::{SCENE, awkward_folder, example};

#[test]
fn it_finds_its_own_layer_and_passes_its_settings() {
    let home = awkward_folder();
    for driver in Driver::ALL {
        let run = |program| {
            let mut command = Setup::new(driver).command(example().join(program));
            command.env("VK_LOADER_DEBUG", "warn");
            ran(at_home(&mut command, home.path()).env_remove("VK_LAYER_PATH"))
        };
        run("unbundled").exits(1).complains("Vulkan error");
        // The log is there, and 1D images are lowered on these drivers, only by those settings.
        let bundled = run("bundle");
        let modules = bundled.exits(0).stderr.lines().filter(|line| line.contains("module"));
        assert!(modules.collect::<String>().contains("lower-1d"), "{bundled}");
        assert_eq!(bundled.stdout, SCENE, "{driver:?}");
        assert!(!bundled.stderr.contains("VkLayer_mend.json"), "a loader's warning in {bundled}");
    }
}

#[test]
fn it_is_valid_and_right_on_a_phones_driver() {
    let mut command = Setup::lavapipe().command(example().join("bundle"));
    // Layers from the environment go above the program's own, so the order is given in full.
    let layers = "VK_LAYER_MEND_compat:VK_LAYER_MEND_weak:VK_LAYER_KHRONOS_validation";
    let phone =
        Config { no_1d_depth_images: true, no_1d_shaders: true, ..Config::phone("powervr-ge8320") };
    command.env("VK_INSTANCE_LAYERS", layers).env("VKMEND_WEAK", phone.to_string());
    command.env("VK_KHRONOS_VALIDATION_VALIDATE_SYNC", "true");
    command.env("VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC", "true");
    let bundled = ran(&mut command);
    // Validation prints to standard output.
    assert_eq!(bundled.exits(0).complains("; 1D images in").stdout, SCENE);
    assert!(bundled.stderr.lines().all(|line| line.starts_with("vkmend: info: ")), "{bundled}");
}
