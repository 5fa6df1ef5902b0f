//! When `lower_1d` turns on.

use vkmend_weak::Event;

use crate::*;

const SAMPLED_1D: u32 = 43;

fn shader() -> String {
    format!(
        "{RESULTS} layout(binding = 1) uniform sampler1D line;
        void main() {{ results[I] = round(texelFetch(line, I, 0) * 255.0); }}"
    )
}

/// Reads a 1D image, and says whether the driver was given it and its shader as 2D.
fn is_lowered(gpu: &Gpu) -> bool {
    gpu.probe().clear();
    let image = filled(gpu, texture_1d(RGBA8, INVOCATIONS));
    let line = Binding::combined(image.view, gpu.sampler(Default::default()));
    assert_same(&run_shader(gpu, &[line], shader()), &bytes(gpu, &image, 0));
    let is_1d =
        |event: &Event| matches!(event, Event::Image { image_type: vk::ImageType::TYPE_1D, .. });
    let native = gpu.probe().trace().iter().any(is_1d);
    assert_eq!(gpu.probe().capabilities().contains(&SAMPLED_1D), native);
    !native
}

fn weakened(config: &str) -> Setup {
    Setup::lavapipe().weak(config.parse().unwrap()).mend()
}

#[test]
fn auto_leaves_a_driver_with_1d_images_alone() {
    each(all_drivers().map(Setup::mend), |gpu| assert!(!is_lowered(gpu)));
}

#[test]
fn auto_lowers_everything_for_any_one_gap() {
    let gaps = ["no-1d-images", "no-1d-depth-images", "no-1d-shaders", "minimal,no-1d"];
    each(gaps.map(weakened), |gpu| assert!(is_lowered(gpu)));
}

#[test]
fn the_setting_forces_it() {
    let forced = ["", "no-1d-views"].map(|gap| weakened(gap).set("lower_1d", "true"));
    each(forced, |gpu| assert!(is_lowered(gpu)));
}

/// What the other tests rest on: with the mend off, the weak driver gives no 1D image.
#[test]
fn without_the_mend_images_and_shaders_are_refused() {
    let alone = Setup::lavapipe().weak(Config::no_1d());
    each([alone, weakened("no-1d").set("lower_1d", "false")], |gpu| {
        assert!(!gpu.supports(&texture_1d(RGBA8, 4)));
        assert!(gpu.try_image(texture_1d(RGBA8, 4)).is_err());
        assert!(gpu.try_module(&glsl(vk::ShaderStageFlags::COMPUTE, &shader())).is_err());
    });
}
