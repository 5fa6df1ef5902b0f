//! The drivers that fetch is tested on.

use vkmend_tests::*;

/// `driver` made weak, under vkmend, for an application that enables tile images. It leaves off
/// the features that vkmend might need, so vkmend has to turn those on itself.
pub fn profile(driver: Driver, weak: Config) -> Setup {
    let unordered = weak.no_order || weak.no_extensions;
    Setup::new(driver)
        .weak(weak)
        .mend()
        .extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME])
        .validation(if unordered { Validation::Synchronization } else { Validation::Core })
        .features(|features| {
            features.geometry_shader = vk::FALSE;
            features.sample_rate_shading = vk::FALSE;
        })
}

pub fn lavapipe(weak: &str) -> Setup {
    profile(Driver::Lavapipe, weak.parse().unwrap())
}

pub fn phone() -> Setup {
    profile(Driver::Lavapipe, Config::minimal())
}

/// Vulkan 1.1 with extensions: Arm's name for rasterization order, and the KHR commands.
fn ordered_phone() -> Setup {
    let hide = vec!["VK_EXT_rasterization_order_attachment_access".into()];
    let weak = Config { vulkan_1_1: true, no_local_read: true, hide, ..Config::default() };
    profile(Driver::Lavapipe, Config { max_sets: Some(4), ..weak }).extensions(&[
        vk::KHR_CREATE_RENDERPASS2_NAME,
        vk::KHR_DEPTH_STENCIL_RESOLVE_NAME,
        vk::KHR_DYNAMIC_RENDERING_NAME,
    ])
}

/// Drivers with rasterization-order attachment access.
pub fn with_order() -> Vec<Setup> {
    vec![
        lavapipe(""),
        lavapipe("no-local-read"),
        ordered_phone(),
        profile(Driver::OldLavapipe, Config::default()),
        profile(Driver::SwiftShader, Config::default()),
    ]
}

/// Drivers without it, under synchronization validation.
pub fn without_order() -> Vec<Setup> {
    vec![
        lavapipe("no-order"),
        lavapipe("no-order,no-local-read,max-sets=4,hide=dynamicRendering+imagelessFramebuffer"),
        phone(),
        profile(Driver::SwiftShader, Config { no_order: true, ..Config::default() }),
    ]
}

pub fn all() -> Vec<Setup> {
    [with_order(), without_order()].concat()
}

/// The profiles of Vulkan 1.3, which have dynamic rendering and extended dynamic state.
pub fn modern() -> Vec<Setup> {
    all().into_iter().filter(|setup| !weakness(setup).vulkan_1_1).collect()
}

/// Those of `setups` that run on the pinned lavapipe, which has the most extensions.
pub fn on_lavapipe(setups: Vec<Setup>) -> Vec<Setup> {
    setups.into_iter().filter(|setup| setup.driver == Driver::Lavapipe).collect()
}

/// The profiles that offer an extension which builds on the driver's own dynamic rendering, or which
/// would bypass vkmend's. It is enabled.
pub fn with_own_rendering(extension: &'static std::ffi::CStr) -> Vec<Setup> {
    let setups = on_lavapipe(modern()).into_iter().filter(|it| !is_converted(it));
    setups.map(|it| it.extensions(&[extension])).collect()
}

pub fn changed(setups: Vec<Setup>, change: impl Fn(Setup) -> Setup) -> Vec<Setup> {
    setups.into_iter().map(change).collect()
}

/// With every feature that the device offers.
pub fn featureful(setups: Vec<Setup>) -> Vec<Setup> {
    changed(setups, |setup| setup.features(|_| {}))
}

pub fn weakness(setup: &Setup) -> &Config {
    setup.weak.as_ref().unwrap()
}

/// Whether the driver orders attachment reads itself.
pub fn has_order(gpu: &Gpu) -> bool {
    let (weak, settings) = (weakness(gpu.setup()), &gpu.setup().settings);
    !weak.no_order && !weak.no_extensions && settings.iter().all(|(name, _)| name != "driver_order")
}

pub fn has_local_read(gpu: &Gpu) -> bool {
    gpu.setup().driver != Driver::OldLavapipe && !weakness(gpu.setup()).no_local_read
}

/// Runs `test` on each setup. vkmend may log no error or warning.
#[track_caller]
pub fn quietly(setups: Vec<Setup>, test: impl Fn(&Gpu)) {
    each(setups, |gpu| {
        test(gpu);
        let log = gpu.log();
        assert!(!log.contains("vkmend: error") && !log.contains("vkmend: warn"), "{log}");
    });
}

/// Runs `test` in a render pass and, where there is any, with dynamic rendering.
pub fn both_ways(gpu: &Gpu, test: impl Fn(Api)) {
    for api in gpu.apis().into_iter().filter(|api| matches!(api, Api::RenderPass | Api::Dynamic)) {
        gpu.case(api, || test(api));
    }
}

#[track_caller]
pub fn on(setups: Vec<Setup>, test: impl Fn(&Gpu, Api)) {
    quietly(setups, |gpu| both_ways(gpu, |api| test(gpu, api)));
}

#[track_caller]
pub fn everywhere(test: impl Fn(&Gpu, Api)) {
    on(all(), test);
}

/// Runs `test` on every driver, with every kind of pass that it has.
#[track_caller]
pub fn in_every_pass(test: impl Fn(&Gpu, Api)) {
    quietly(all(), |gpu| gpu.apis().into_iter().for_each(|api| gpu.case(api, || test(gpu, api))));
}

#[track_caller]
pub fn in_render_passes(test: impl Fn(&Gpu, Api)) {
    in_every_pass(|gpu, api| {
        if api != Api::Dynamic {
            test(gpu, api);
        }
    });
}

/// Debian's lavapipe draws only the first view, as [`crate::bare`] shows.
/// Validation takes a view-local barrier in dynamic rendering for one outside any pass, though
/// VUID-vkCmdPipelineBarrier-None-07893 requires it.
pub fn with_multiview() -> Vec<Setup> {
    let setups = all().into_iter().filter(|setup| setup.driver != Driver::OldLavapipe);
    setups.map(|setup| setup.allow("VUID-vkCmdPipelineBarrier-dependencyFlags-01186")).collect()
}

/// Whether the driver lacks dynamic rendering, so that vkmend serves it.
pub fn is_converted(setup: &Setup) -> bool {
    weakness(setup).hide.iter().any(|name| name == "dynamicRendering")
}
