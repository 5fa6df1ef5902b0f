//! `VK_KHR_load_store_op_none` on drivers with neither op, with only the store op, and with both.

use vkmend_weak::Command;

use crate::*;

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const NAME: &std::ffi::CStr = vk::KHR_LOAD_STORE_OP_NONE_NAME;

/// Draws to one attachment, and leaves a second alone.
/// Returns how many barriers reached the driver beyond the application's.
fn leave_an_attachment_alone(gpu: &Gpu, api: Api) -> usize {
    let [drawn, unused] = [(); 2].map(|()| gpu.image_with(target(FORMAT, 2, 1), &[[7_u8; 4]; 2]));
    let pass = gpu.pass_from(PassInfo::new(api, &[drawn, unused]).untouched(1));
    let red = "layout(location = 0) out vec4 color; void main() { color = vec4(1, 0, 0, 1); }";
    let mut state = Graphics::new(red);
    state.blend = vec![vk::PipelineColorBlendAttachmentState::default(); 2];
    state.blend[0].color_write_mask = vk::ColorComponentFlags::RGBA;
    let pipeline = gpu.pipeline(&pass, &state);
    let barriers = |pass: &Pass| {
        gpu.probe().clear();
        gpu.run(|cmd| {
            cmd.render(pass, || {
                cmd.bind(pipeline);
                cmd.draw(0..3);
            })
        });
        gpu.probe().submitted().iter().filter(|it| matches!(it, Command::Barrier { .. })).count()
    };
    let added = barriers(&pass) - barriers(&gpu.pass(api, &[drawn, unused]));
    assert_all(&gpu.read(&drawn), [255_u8, 0, 0, 255]);
    assert_all(&gpu.read(&unused), [7_u8; 4]);
    added
}

#[test]
fn an_unused_attachment_keeps_its_texels_between_two_barriers() {
    let gpu =
        Gpu::new(&on_vulkan_1_1("mali-g52").extensions(&[NAME, vk::KHR_CREATE_RENDERPASS2_NAME]));
    assert_eq!(
        [Api::RenderPass, Api::RenderPass2].map(|api| leave_an_attachment_alone(&gpu, api)),
        [2; 2]
    );

    let setup = on_vulkan_1_1("mali-g720,hide=VK_EXT_load_store_op_none").extensions(&[NAME]);
    let gpu = Gpu::new(&Setup { api_version: vk::API_VERSION_1_3, ..setup });
    assert_eq!(leave_an_attachment_alone(&gpu, Api::Dynamic), 2);
}

#[test]
fn the_older_extension_serves_for_nothing() {
    let setup = on_vulkan_1_1("mali-g720").extensions(&[NAME]);
    assert_eq!(leave_an_attachment_alone(&Gpu::new(&setup), Api::RenderPass), 0);
    let off = Gpu::try_new(&setup.set("maintenance", "false"));
    assert_eq!(off.err(), Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT));
}

#[test]
fn the_setting_does_without_the_drivers_own() {
    let gpu = Gpu::new(&on_vulkan_1_1("vulkan-1.1").extensions(&[NAME]).set("maintenance", "true"));
    assert_eq!(leave_an_attachment_alone(&gpu, Api::RenderPass), 2);
}
