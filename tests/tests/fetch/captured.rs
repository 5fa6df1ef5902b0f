//! Commands in a pass that is deferred, or in a secondary that is recorded again.

use std::ffi::c_void;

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

/// The start of a `VkGeneratedCommandsInfoEXT`, with room for the rest.
#[repr(C)]
struct GeneratedCommands(vk::StructureType, *const c_void, vk::ShaderStageFlags, [u64; 9]);

#[test]
fn an_execution_set_is_refused_where_attachments_are_read() {
    let extensions = [c"VK_EXT_device_generated_commands", vk::KHR_MAINTENANCE5_NAME];
    let gpu = &Gpu::new(&lavapipe("").extensions(&extensions));
    let pass = gpu.pass(Api::RenderPass, &[canvas(gpu)]);
    let bindable = vk::PipelineCreateFlags2KHR::from_raw(1 << 38);
    assert!(crate::rebuilt::with_flags2(gpu, &pass, bindable).is_err());
    assert_error(gpu, "the device may bind");

    let pipelines = [mixer(), filler()].map(|state| gpu.pipeline(&pass, &state));
    let tag = vk::StructureType::from_raw(1_000_572_004);
    // Only the execution set is named. Validation, beneath the layer, would stop the rest.
    let info = GeneratedCommands(
        tag,
        std::ptr::null(),
        vk::ShaderStageFlags::ALL_GRAPHICS,
        [1, 0, 0, 0, 0, 0, 0, 0, 0],
    );
    type Execute = unsafe extern "system" fn(vk::CommandBuffer, vk::Bool32, &GeneratedCommands);
    // SAFETY: that is the command's signature.
    let execute: Execute = unsafe { gpu.command(c"vkCmdExecuteGeneratedCommandsEXT") };
    let recorded = gpu.record(|cmd| {
        cmd.render(&pass, || {
            pipelines.iter().for_each(|&pipeline| paint(cmd, pipeline, 1));
            // SAFETY: the buffer is recording.
            unsafe { execute(cmd.handle, vk::FALSE, &info) };
        })
    });
    assert_eq!(recorded, Err(vk::Result::ERROR_UNKNOWN));
    assert_error(gpu, "execution set");
}
