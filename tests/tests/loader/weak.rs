//! The weak layer without vkmend. The other tests are only as strict as it is.

mod features;
mod identity;
mod phones;
mod versions;

use std::panic::{AssertUnwindSafe, catch_unwind};

use vkmend_weak::{Command::*, Event};

use crate::*;

/// Checks that `misuse` passes on the driver as it is, and is a violation under `config`.
#[track_caller]
fn assert_forbidden(config: &str, violation: &str, misuse: impl Fn(&Gpu)) {
    misuse(&Gpu::new(&Setup::lavapipe()));
    let gpu = Gpu::new(&weakened(config));
    assert!(catch_unwind(AssertUnwindSafe(|| misuse(&gpu))).is_err(), "{config}: the call passed");
    assert!(gpu.probe().violations().concat().contains(violation), "{config}");
    assert!(catch_unwind(AssertUnwindSafe(|| drop(gpu))).is_err(), "{config}: the test would pass");
}

fn gather(offset: &str) -> Vec<u32> {
    let source = format!(
        "layout(binding = 0) uniform sampler2D plane;
        layout(binding = 1) buffer Result {{ vec4 result; }};
        void main() {{ result = textureGatherOffset(plane, vec2(0), ivec2({offset})); }}"
    );
    glsl(COMPUTE, &source)
}

#[test]
fn what_exceeds_a_lowered_limit_is_a_violation() {
    assert_forbidden("minimal", "5 sets", |gpu| {
        _ = gpu.layout(&[set_layout(gpu, &[], COMPUTE); 5])
    });
    assert_forbidden("minimal", "5 input attachments", |gpu| {
        let inputs = [vk::DescriptorType::INPUT_ATTACHMENT; 5];
        gpu.layout(&[set_layout(gpu, &inputs, vk::ShaderStageFlags::FRAGMENT)]);
    });
    assert_forbidden("max-image-2d=64", "65 texels", |gpu| _ = gpu.image(target(RGBA8, 1, 65)));
    assert_forbidden("max-gather-offset=7", "offset of -9", |gpu| {
        gpu.try_module(&gather("7, -9")).unwrap();
    });
}

#[test]
fn a_hidden_capability_is_a_violation() {
    assert_forbidden("no-gather-extended", "ImageGatherExtended", |gpu| {
        gpu.try_module(&gather("gl_WorkGroupID.x")).unwrap();
    });
}

#[test]
fn a_hidden_feature_cannot_be_enabled() {
    let setup = weakened("no-geometry-shader").features(|it| it.geometry_shader = vk::TRUE);
    let instance = std::sync::Arc::new(Instance::new(&setup));
    assert_eq!(Gpu::on(instance.clone()).err(), Some(vk::Result::ERROR_FEATURE_NOT_PRESENT));
    assert_eq!(instance.probe.violations(), ["geometryShader"]);
    assert!(catch_unwind(AssertUnwindSafe(|| drop(instance))).is_err());
}

#[test]
fn the_minimal_driver_has_vulkan_1_1_and_swapchains_and_no_more() {
    let gpu = Gpu::new(&weakened("minimal"));
    assert_eq!(vk::api_version_minor(gpu.api_version), 1);
    assert_eq!((gpu.features.geometry_shader, gpu.limits.max_bound_descriptor_sets), (0, 4));
    assert!(gpu.offers(vk::KHR_SWAPCHAIN_NAME) && !gpu.offers(vk::KHR_CREATE_RENDERPASS2_NAME));
    let name = c"vkCreateRenderPass2".as_ptr();
    // SAFETY: the device is the instance's.
    assert!(unsafe { gpu.instance.get_device_proc_addr(gpu.device.handle(), name) }.is_none());
}

#[test]
fn pretended_tile_images_serve_dynamic_rendering_and_are_traced() {
    let gpu = Gpu::new(&weakened("tile-images").extensions(&[vk::EXT_SHADER_TILE_IMAGE_NAME]));
    invert(&gpu, Api::Dynamic, 2);
    assert!(gpu.probe().modules().contains(&glsl(vk::ShaderStageFlags::FRAGMENT, INVERTS_TARGET)));
    assert!(
        gpu.probe()
            .trace()
            .iter()
            .any(|it| matches!(it, Event::Pipeline { color_order: false, .. }))
    );
    let mut commands = gpu.probe().submitted();
    commands.retain(|command| !matches!(command, Barrier { .. }));
    assert!(
        matches!(
            commands[..],
            [
                BeginRendering { .. },
                BindPipeline { .. },
                Draw { vertex_count: 6, .. },
                EndRendering
            ]
        ),
        "{commands:?}"
    );
}

#[test]
fn the_chosen_call_runs_out_of_memory_and_objects_are_counted() {
    let gpu = Gpu::new(&Setup::lavapipe());
    let before = gpu.probe().live();
    gpu.case("counted", || {
        let words = glsl(COMPUTE, "void main() {}");
        gpu.probe().fail_call(1);
        let errors = [(); 3].map(|()| gpu.try_module(&words).err());
        assert_eq!(errors, [None, Some(vk::Result::ERROR_OUT_OF_HOST_MEMORY), None]);
        assert!(gpu.probe().failed());
        gpu.set(&[Binding::sampler(gpu.sampler(Default::default()))]);
        assert_eq!(gpu.probe().live()[&vk::ObjectType::SHADER_MODULE], 2);
        assert_eq!(gpu.probe().live()[&vk::ObjectType::DESCRIPTOR_SET], 1);
    });
    assert_eq!(gpu.probe().live(), before);
}
