//! Each way of turning the layer on, on the old loader and the new.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread;

use crate::*;

const LAYER: &str = "VK_LAYER_MEND_compat";

fn loaders() -> [Setup; 2] {
    [Setup::lavapipe(), Setup::new(Driver::OldLavapipe)]
}

/// The client, where vkmend is installed as an implicit layer and only the weak layer is explicit.
fn installed(home: &Home, setup: &Setup) -> Command {
    let manifest = |name| fs::read_to_string(paths::layers().join(name)).unwrap();
    home.write(".local/share/vulkan/implicit_layer.d/mend.json", &manifest("mend.json"));
    home.write("explicit/weak.json", &manifest("weak.json"));
    let mut client = home.client(setup);
    client.env("VK_LAYER_PATH", home.path("explicit"));
    client
}

/// None of the drivers has tile images.
fn is_on(client: &mut Command) -> bool {
    run(client).0.contains("tile images")
}

#[test]
fn the_implicit_layer_follows_its_two_variables() {
    for setup in loaders() {
        let home = Home::new();
        let client = || installed(&home, &setup);
        assert!(!is_on(&mut client()), "{setup}");
        assert!(is_on(client().env("ENABLE_VKMEND", "1")), "{setup}");
        assert!(!is_on(client().env("ENABLE_VKMEND", "0")), "{setup}");
        assert!(!is_on(client().env("ENABLE_VKMEND", "1").env("DISABLE_VKMEND", "1")), "{setup}");
    }
}

#[test]
fn the_implicit_layer_mends_an_ordinary_program_in_silence() {
    for setup in loaders() {
        let home = Home::new();
        let mut client = installed(&home, &setup);
        client.env("VK_INSTANCE_LAYERS", "VK_LAYER_MEND_weak").env("VKMEND_WEAK", "no-1d");
        assert_eq!(run(&mut client).0, "", "{setup}");
        let (out, err) = run(client.env("ENABLE_VKMEND", "1"));
        assert_eq!(out, "tile images\n1D images\n", "{setup}");
        assert!(!err.contains("vkmend:"), "{setup}: {err}");
    }
}

#[test]
fn the_environment_or_the_program_can_name_it_on_the_layer_path() {
    for setup in loaders() {
        let home = Home::new();
        assert!(!is_on(&mut home.client(&setup)), "{setup}");
        assert!(is_on(home.client(&setup).env("VK_INSTANCE_LAYERS", LAYER)), "{setup}");
        assert!(is_on(home.client(&setup).arg("--name-the-layer")), "{setup}");
    }
}

#[test]
fn a_program_can_name_the_implicit_layer() {
    for setup in loaders() {
        assert!(is_on(installed(&Home::new(), &setup).arg("--name-the-layer")), "{setup}");
    }
}

/// The old loader does not turn an implicit layer on this way.
#[test]
fn the_environment_can_name_the_implicit_layer() {
    assert!(is_on(installed(&Home::new(), &Setup::lavapipe()).env("VK_INSTANCE_LAYERS", LAYER)));
}

#[test]
fn a_vulkan_1_0_program_is_mended() {
    for setup in loaders() {
        let setup =
            Setup { api_version: vk::API_VERSION_1_0, ..setup.weak(Config::no_1d()).mend() };
        let instance = Instance::new(&setup);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        // SAFETY: the create-infos are valid, and each object goes before its parent.
        unsafe {
            let physical = instance.enumerate_physical_devices().unwrap()[0];
            let device = instance.create_device(physical, &info, None).unwrap();
            device.destroy_image(device.create_image(&texture_1d(RGBA8, 4), None).unwrap(), None);
            device.destroy_device(None);
        }
    }
}

#[test]
fn instances_and_devices_on_several_threads_keep_their_own_mends() {
    let instances = ["no-1d", ""].map(|weak| Arc::new(Instance::new(&weakened(weak).mend())));
    let work = |value: u32, instance: Arc<Instance>| {
        let lowered = instance.setup.weak != Some(Config::default());
        let gpus = [(); 2].map(|()| Gpu::on(instance.clone()).unwrap());
        // The second device works on after the first has gone.
        for gpu in gpus {
            assert_eq!(through_a_1d_image(&gpu, value), value);
        }
        assert_eq!(instance.log().contains("changed by lower-1d"), lowered);
    };
    thread::scope(|scope| {
        for (value, shared) in (1..5).zip(instances.iter().cycle()) {
            scope.spawn(move || {
                work(value, shared.clone());
                work(value, Arc::new(Instance::new(&shared.setup)));
            });
        }
    });
    instances.iter().for_each(|instance| assert!(instance.probe.live().is_empty()));
}

/// The identifiers of the validation messages of a few frames of vkcube, and its standard error.
fn vkcube(setup: &Setup, layers: &str, weak: &str, inout: &str) -> (BTreeSet<String>, String) {
    let home = Home::new();
    let mut command = home.command(setup, "xvfb-run");
    command
        .args(["--auto-servernum", "vkcube", "--c", "5", "--width", "64", "--height", "64"])
        .env(
            "VK_INSTANCE_LAYERS",
            format!("{layers}VK_LAYER_MEND_weak:VK_LAYER_KHRONOS_validation"),
        )
        .env("VKMEND_WEAK", weak)
        .env("VK_MEND_COMPAT_LOG", "info")
        .env("VK_MEND_COMPAT_INOUT", inout)
        // The validation layer needs a newer C++ library than Debian's driver would bring in.
        .env("LD_PRELOAD", paths::tools().join("lib/libstdc++.so.6"))
        .env("VK_LOADER_DEBUG", "layer");
    let (out, err) = run(&mut command);
    assert!(err.contains("Inserted device layer \"VK_LAYER_KHRONOS_validation\""), "{err}");
    let messages = out.lines().filter(|line| line.starts_with("Validation "));
    (messages.map(|line| line.split(']').next().unwrap().to_owned()).collect(), err)
}

#[test]
fn vkcube_runs_with_no_new_validation_message() {
    for setup in loaders() {
        let (own, _) = vkcube(&setup, "", "", "false");
        // `inout` puts fetch to work on the swapchain, the render pass and the layouts.
        for (weak, inout) in [("", "false"), ("minimal,no-1d", "true")] {
            let (messages, err) = vkcube(&setup, &format!("{LAYER}:"), weak, inout);
            assert!(messages.is_subset(&own), "{setup} [{weak}]: {messages:?}");
            assert_eq!(lines_with(&err, "Mends on").len(), 1, "{err}");
            for trouble in ["vkmend: warn", "vkmend: error", "weak driver"] {
                assert_eq!(lines_with(&err, trouble), [""; 0], "{setup} [{weak}]");
            }
        }
    }
}
