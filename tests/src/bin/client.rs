//! A Vulkan program for the tests that need an environment of their own. It says what it is offered.
//!
//! `client [--name-the-layer [SETTING=VALUE]...]` passes the settings through `VK_EXT_layer_settings`.
//! With `--leave-the-device` it exits as most games do.

use vkmend_tests::*;

fn main() {
    let mut setup = Setup::lavapipe().set("log", "warn").set("log_file", "");
    let mut leaves_the_device = false;
    for argument in std::env::args().skip(1) {
        setup = match argument.split_once('=') {
            Some((name, value)) => setup.set(name, value),
            None if argument == "--name-the-layer" => setup.mend(),
            None if argument == "--leave-the-device" => {
                leaves_the_device = true;
                setup
            }
            None => panic!("unknown argument {argument:?}"),
        };
    }
    let gpu = Gpu::ordinary(setup);
    if gpu.offers(vk::EXT_SHADER_TILE_IMAGE_NAME) {
        println!("tile images");
    }
    if gpu.try_image(texture_1d(vk::Format::R8G8B8A8_UNORM, 4)).is_ok() {
        println!("1D images");
    }
    if leaves_the_device {
        std::process::exit(0);
    }
}
