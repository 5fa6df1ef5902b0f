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

/// Turnip is such a driver, and `scripts/arm.sh` runs this on it with no weak layer.
#[test]
fn a_1d_depth_image_is_refused_without_the_layer_and_taken_with_it() {
    let mut setup = Setup::lavapipe().weak("no-1d-depth-images".parse().unwrap());
    setup.weak.take_if(|_| on_real_driver());
    let info = texture_1d(vk::Format::D32_SFLOAT, INVOCATIONS);
    let alone = Gpu::on(Instance::exactly(&setup).into()).unwrap();
    assert!(alone.supports(&texture_1d(RGBA8, INVOCATIONS)));
    assert!(!alone.supports(&info));

    let gpu = Gpu::new(&setup.mend());
    assert!(gpu.supports(&info));
    let image = gpu.image_with(info, &[0.25_f32; INVOCATIONS as usize]);
    let line = Binding::combined(image.view, gpu.sampler(Default::default()));
    let depths: Vec<_> = run_shader(&gpu, &[line], shader()).iter().map(|it| it[0]).collect();
    assert_all(&depths, 64.0);
    assert!(gpu.log().contains("changed by lower-1d"), "{}", gpu.log());
}
