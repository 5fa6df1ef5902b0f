//! A Vulkan program for the tests that need an environment of their own. It says what it is offered.
//!
//! `client [--name-the-layer [SETTING=VALUE]...]` passes the settings through `VK_EXT_layer_settings`.

use vkmend_tests::*;

fn main() {
    let mut setup = Setup::lavapipe().set("log", "warn").set("log_file", "");
    for argument in std::env::args().skip(1) {
        setup = match argument.split_once('=') {
            Some((name, value)) => setup.set(name, value),
            None if argument == "--name-the-layer" => setup.mend(),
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
}
