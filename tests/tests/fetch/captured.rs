//! Commands in a pass that is deferred, or in a secondary that is recorded again.

use vkmend_tests::*;
use vkmend_weak::Command;

use crate::profiles::*;
use crate::support::*;

#[test]
fn an_extension_whose_commands_cannot_be_captured_is_hidden_unless_fetch_is_off() {
    let name = c"VK_KHR_device_address_commands";
    let plain = Setup::lavapipe().mend().validation(Validation::Off);
    assert!(Gpu::new(&plain.clone().set("fetch", "false")).offers(name));
    assert!(!Gpu::new(&plain).offers(name));
    let refusal = Gpu::try_new(&plain.extensions(&[name])).err();
    assert_eq!(refusal, Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT));
}

#[test]
fn debug_labels_stay_between_their_draws() {
    on(vec![lavapipe("no-order,no-geometry-shader"), phone()], |gpu, api| {
        let pass = gpu.pass(api, &[canvas(gpu)]);
        let labels = ash::ext::debug_utils::Device::new(&gpu.instance, &gpu.device);
        for state in [filler(), mixer()] {
            let pipeline = gpu.pipeline(&pass, &state);
            let draws = |cmd: Cmd| {
                paint(cmd, pipeline, 1);
                let label = vk::DebugUtilsLabelEXT::default().label_name(c"between");
                record!(cmd, labels => cmd_insert_debug_utils_label(&label));
                paint(cmd, pipeline, 2);
            };
            let secondary = gpu.secondary(&pass, 0, vk::Framebuffer::null(), draws);
            let before = gpu.probe().submitted().len();
            gpu.run(|cmd| {
                cmd.render(&pass, || draws(cmd));
                cmd.execute(&pass, &[secondary]);
            });
            let order =
                gpu.probe().submitted().into_iter().skip(before).filter_map(|it| match it {
                    Command::Draw { .. } => Some("draw"),
                    Command::Label => Some("label"),
                    _ => None,
                });
            assert_eq!(order.collect::<Vec<_>>(), ["draw", "label", "draw"].repeat(2));
        }
    });
}

/// Their draws and their descriptors would bypass the layer.
#[test]
fn generated_commands_and_descriptor_heaps_are_hidden() {
    keep_drivers();
    let plain = Setup::lavapipe().mend();
    let [bare, mended] = [plain.clone().set("fetch", "false"), plain].map(|it| Gpu::new(&it));
    for name in [c"VK_EXT_device_generated_commands", c"VK_EXT_descriptor_heap"] {
        assert!(bare.offers(name) && !mended.offers(name), "{name:?}");
    }
}
