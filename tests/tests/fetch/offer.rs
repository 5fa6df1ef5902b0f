//! What vkmend offers, and when it leaves the work to the driver.

use vkmend_tests::*;
use vkmend_weak::Event;

use crate::profiles::*;
use crate::support::*;

const TILE_IMAGE_COLOR_READ_ACCESS: u32 = 4166;

#[test]
fn the_extension_comes_from_vkmend_alone() {
    for driver in Driver::ALL {
        let on = profile(driver, Config::default());
        for off in [Setup { mend: false, ..on.clone() }, on.set("fetch", "false")] {
            let refusal = Gpu::try_new(&off).err();
            assert_eq!(refusal, Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT), "{off}");
        }
    }
}

#[test]
fn features_and_properties_say_what_works() {
    quietly(all(), |gpu| {
        let mut reads = vk::PhysicalDeviceShaderTileImageFeaturesEXT::default();
        let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut reads);
        // SAFETY: the physical device is the instance's.
        unsafe { gpu.instance.get_physical_device_features2(gpu.physical, &mut features) };
        assert_eq!(reads.shader_tile_image_color_read_access, vk::TRUE);
        assert_eq!(reads.shader_tile_image_depth_read_access, vk::TRUE);
        assert_eq!(reads.shader_tile_image_stencil_read_access, vk::TRUE);

        let properties = tile_image_properties(gpu);
        assert_eq!(
            properties.shader_tile_image_coherent_read_accelerated,
            u32::from(has_order(gpu))
        );
        // Neither a barrier nor rasterization order covers these.
        assert_eq!(properties.shader_tile_image_read_sample_from_pixel_rate_invocation, vk::FALSE);
        assert_eq!(properties.shader_tile_image_read_from_helper_invocation, vk::FALSE);
    });
}

#[test]
fn limits_stay_at_or_above_vulkans_minimums() {
    quietly(all(), |gpu| {
        let limits = gpu.limits;
        assert!(limits.max_bound_descriptor_sets >= 4);
        assert!(limits.max_color_attachments >= 4);
        assert!(limits.max_per_stage_descriptor_input_attachments >= 4);
        assert!(limits.max_descriptor_set_input_attachments >= 4);
        assert!(limits.max_per_stage_descriptor_uniform_buffers >= 12);
        assert!(limits.max_descriptor_set_uniform_buffers_dynamic >= 8);
        assert!(limits.max_push_constants_size >= 128);
    });
}

#[test]
fn nothing_changes_until_the_extension_is_enabled() {
    // SwiftShader lacks logic ops, whose mend turns fetch on too.
    let unasked = |setup| Setup { extensions: Vec::new(), ..setup }.set("blend", "false");
    on(changed(without_order(), unasked), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let trace = traced(gpu, || paint_all(gpu, &pass, gpu.pipeline(&pass, &filler()), &[1, 2]));
        assert_all(&gpu.read(&image), 2u32);
        assert_eq!(trace.barriers, 0);
        for event in gpu.probe().trace() {
            match event {
                Event::Image { usage, .. } => {
                    assert!(!usage.contains(vk::ImageUsageFlags::INPUT_ATTACHMENT));
                }
                Event::Subpass { input_attachments, .. } => assert_eq!(input_attachments, 0),
                _ => {}
            }
        }
    });
}

#[test]
fn a_driver_with_tile_images_keeps_them_for_dynamic_rendering() {
    quietly(vec![lavapipe("tile-images"), lavapipe("tile-images,no-order")], |gpu| {
        let pass = gpu.pass(Api::Dynamic, &[canvas(gpu)]);
        let state = mixer();
        let pipeline = gpu.pipeline(&pass, &state);
        let trace = traced(gpu, || {
            gpu.run(|cmd| {
                cmd.render(&pass, || {
                    paint(cmd, pipeline, 1);
                    cmd.draw(0..9);
                })
            })
        });
        let (stage, fragment) = &state.stages[1];
        assert!(gpu.probe().modules().contains(&fragment.words(*stage)), "changed on the way");
        trace.assert_counts(&[3, 9]);
        assert_eq!(trace.barriers, 0);
    });
}

#[test]
fn a_driver_with_tile_images_still_gets_help_in_render_passes() {
    quietly(vec![lavapipe("tile-images"), lavapipe("tile-images,no-order")], |gpu| {
        let image = canvas(gpu);
        let pass = gpu.pass(Api::RenderPass, &[image]);
        paint_all(gpu, &pass, gpu.pipeline(&pass, &mixer()), &[1, 2]);
        assert_mixed(gpu, &image, &[1, 2]);
    });
}

#[test]
fn fetch_true_emulates_over_the_drivers_own() {
    on(vec![lavapipe("tile-images").set("fetch", "true")], |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        paint_all(gpu, &pass, gpu.pipeline(&pass, &mixer()), &[1, 2]);
        assert_mixed(gpu, &image, &[1, 2]);
        assert!(!gpu.probe().capabilities().contains(&TILE_IMAGE_COLOR_READ_ACCESS));
    });
}

#[test]
fn with_only_color_reads_enabled_depth_is_left_alone() {
    type Features = vk::PhysicalDeviceShaderTileImageFeaturesEXT<'static>;
    let off = [
        std::mem::offset_of!(Features, shader_tile_image_depth_read_access),
        std::mem::offset_of!(Features, shader_tile_image_stencil_read_access),
    ];
    let features_off = off.map(|offset| (Features::default().s_type, offset));
    let color_only = |setup| Setup { features_off: features_off.into(), ..setup };
    each(changed(without_order(), color_only), |gpu| {
        both_ways(gpu, |api| {
            let images = [canvas(gpu), blank(gpu, vk::Format::D16_UNORM)];
            let pass = gpu.pass(api, &images);
            paint_all(
                gpu,
                &pass,
                gpu.pipeline(&pass, &mixer().depth(vk::CompareOp::ALWAYS)),
                &[1, 2],
            );
            assert_mixed(gpu, &images[0], &[1, 2]);
            let usage = usage_of(gpu, &images[1]);
            assert!(!usage.contains(vk::ImageUsageFlags::INPUT_ATTACHMENT), "{usage:?}");

            assert!(
                gpu.try_pipeline(&pass, &mixing("", "uint(depthAttachmentReadEXT())")).is_err()
            );
            assert_error(gpu, "shadertileimagedepthreadaccess");
        });
    });
}

fn usage_of(gpu: &Gpu, wanted: &Image) -> vk::ImageUsageFlags {
    let found = gpu.probe().trace().into_iter().rev().find_map(|event| match event {
        Event::Image { image, usage, .. } if image == wanted.handle => Some(usage),
        _ => None,
    });
    found.unwrap()
}

/// Android sizes a hardware buffer's usage from this answer.
#[test]
fn a_format_query_names_the_usage_that_the_image_will_get() {
    let gpu = Gpu::new(&phone());
    let image = blank(&gpu, RGBA8);
    let usage = usage_of(&gpu, &image);
    assert!(usage.contains(vk::ImageUsageFlags::INPUT_ATTACHMENT));
    let info = vk::PhysicalDeviceImageFormatInfo2::default()
        .format(RGBA8)
        .ty(vk::ImageType::TYPE_2D)
        .usage(image.info.usage);
    gpu.probe().clear();
    // SAFETY: the physical device is the instance's.
    let answer = unsafe {
        gpu.instance.get_physical_device_image_format_properties2(
            gpu.physical,
            &info,
            &mut Default::default(),
        )
    };
    assert_eq!((answer, gpu.probe().trace()), (Ok(()), vec![Event::ImageQuery { usage }]));
}

/// Android's loader adds answers of its own under that name only.
#[test]
fn features_are_asked_for_by_the_core_name() {
    let instance_extensions = vec![vk::KHR_GET_PHYSICAL_DEVICE_PROPERTIES2_NAME];
    let trace = Gpu::new(&Setup { instance_extensions, ..phone() }).probe().trace();
    assert!(trace.contains(&Event::FeatureQuery { khr: false }));
    assert!(!trace.contains(&Event::FeatureQuery { khr: true }));
}

#[test]
fn the_setting_order_says_what_stands_between_draws_and_primitives() {
    for (order, counts, barriers) in
        [("exact", &[3; 4][..], 4), ("draws", &[6; 2], 2), ("assume", &[6; 2], 0)]
    {
        let gpu = &Gpu::new(&phone().set("order", order).validation(Validation::Core));
        let image = canvas(gpu);
        let pass = gpu.pass(Api::RenderPass, &[image]);
        let pipeline = gpu.pipeline(&pass, &mixing("", "5u"));
        let draws = |cmd: Cmd| {
            cmd.bind(pipeline);
            cmd.render(&pass, || (0..2).for_each(|_| cmd.draw(0..6)));
        };
        let trace = traced(gpu, || gpu.run(draws));
        trace.assert_counts(counts);
        assert_eq!(trace.barriers, barriers, "{order}");
        assert_mixed(gpu, &image, &[5; 4]);
    }
}
