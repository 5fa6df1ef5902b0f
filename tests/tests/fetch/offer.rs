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

        // The other two are held to their word where samples and helper invocations are tested.
        let accelerated = tile_image_properties(gpu).shader_tile_image_coherent_read_accelerated;
        assert_eq!(accelerated == vk::TRUE, has_order(gpu));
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
    let unasked = |setup| Setup { extensions: Vec::new(), ..setup };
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

            assert!(
                gpu.try_pipeline(&pass, &mixing("", "uint(depthAttachmentReadEXT())")).is_err()
            );
            assert_error(gpu, "shadertileimagedepthreadaccess");
        });
    });
}
