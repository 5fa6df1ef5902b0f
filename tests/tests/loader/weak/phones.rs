//! The named phones, against facts read from their reports by hand.

use vkmend_weak::PHONES;

use super::*;

fn bits(gpu: &Gpu, format: vk::Format) -> vk::FormatProperties {
    // SAFETY: the physical device is the instance's.
    unsafe { gpu.instance.get_physical_device_format_properties(gpu.physical, format) }
}

/// Version, sets, clip distances, viewports, BC1, BC7, scaled attributes and the EXT divisor.
fn summary(gpu: &Gpu) -> [u32; 8] {
    let sampled = |format| !bits(gpu, format).optimal_tiling_features.is_empty();
    let scaled = bits(gpu, vk::Format::R8G8B8A8_USCALED).buffer_features;
    [
        vk::api_version_minor(gpu.api_version),
        gpu.limits.max_bound_descriptor_sets,
        gpu.features.shader_clip_distance * gpu.limits.max_clip_distances,
        gpu.limits.max_viewports,
        sampled(vk::Format::BC1_RGB_UNORM_BLOCK).into(),
        sampled(vk::Format::BC7_UNORM_BLOCK).into(),
        scaled.contains(vk::FormatFeatureFlags::VERTEX_BUFFER).into(),
        gpu.offers(vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME).into(),
    ]
}

#[test]
fn each_phone_is_as_its_report_says_and_draws() {
    let expected = [
        ("mali-g52", [1, 4, 0, 1, 0, 0, 1, 0]),
        ("mali-g78", [1, 7, 0, 1, 0, 0, 1, 0]),
        ("mali-g720", [3, 7, 0, 1, 0, 0, 1, 0]),
        ("mali-g715", [3, 7, 0, 1, 0, 0, 1, 0]),
        ("adreno-610", [1, 4, 8, 1, 0, 0, 0, 1]),
        ("adreno-650", [1, 4, 8, 1, 0, 0, 0, 1]),
        ("adreno-740", [3, 7, 8, 16, 1, 1, 0, 1]),
        ("powervr-ge8320", [1, 4, 8, 1, 0, 0, 1, 1]),
        ("xclipse-940", [3, 8, 8, 16, 1, 0, 1, 1]),
    ];
    assert_eq!(expected.map(|it| it.0), PHONES);
    for (phone, facts) in expected {
        let gpu = Gpu::new(
            &Setup::lavapipe()
                .weak(Config::phone(phone))
                .mend()
                .extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]),
        );
        invert(&gpu, Api::RenderPass, 2);
        assert_eq!(summary(&Gpu::new(&weakened(phone))), facts, "{phone}");
    }
}

#[test]
fn what_is_given_back_comes_with_its_limits_formats_and_extension() {
    let given = [
        "shaderClipDistance",
        "multiViewport",
        "textureCompressionBC",
        "vertexAttributeInstanceRateDivisor",
    ];
    let config = Config::phone("mali-g52").give(&given);
    assert_eq!(
        summary(&Gpu::new(&Setup::lavapipe().weak(config.clone()))),
        [1, 4, 8, 16, 1, 1, 1, 1]
    );
    assert!(!config.profile().has("vertexAttributeInstanceRateZeroDivisor|shaderCullDistance"));

    let profile = Config::phone("mali-g720")
        .give(&["VK_EXT_robustness2"])
        .hide(&["robustImageAccess2"])
        .profile();
    assert_eq!(
        ["nullDescriptor", "robustImageAccess2"].map(|name| profile.has(name)),
        [true, false]
    );
}

#[test]
fn zink_stops_where_the_phones_stop_it() {
    let expected = [
        ("mali-g52", "3.1"),
        ("mali-g78", "3.1"),
        ("mali-g720", "3.1"),
        ("mali-g715", "3.2"),
        ("adreno-740", "3.2"),
        ("adreno-740,give=scaled-vertex-formats", "4.6"),
    ];
    assert_eq!(expected.map(|(config, _)| weakened(config).gl_version()), expected.map(|it| it.1));
}

#[test]
fn a_report_makes_the_phone_that_it_describes() {
    let home = Home::new();
    let mut vulkaninfo = home.command(&Setup::lavapipe(), "vulkaninfo");
    vulkaninfo.env("VK_INSTANCE_LAYERS", "VK_LAYER_MEND_weak").env("VKMEND_WEAK", "adreno-650");
    run(vulkaninfo.args(["--json", "-o", "phone.json"]));
    let config = format!("report={}", home.path("phone.json").display());
    let gpu = Gpu::new(&weakened(&config));
    assert_eq!(summary(&gpu), [1, 4, 8, 1, 0, 0, 0, 1]);
    assert_eq!(identity::ids(&gpu), (0x5143, 0x0605_0002, vk::DriverId::QUALCOMM_PROPRIETARY));
    assert_eq!(identity::families(&gpu), [(3, true)]);

    let other = format!("report={}", home.write("other.json", "[]").display());
    assert!(other.parse::<Config>().unwrap_err().contains("other.json: this is a list"));
}
