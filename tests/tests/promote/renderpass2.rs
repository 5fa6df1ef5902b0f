//! `VK_KHR_create_renderpass2` on a driver that has only version 1.

use crate::*;

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const WEAKNESS: &str = "vulkan-1.1,no-extensions";

fn gpu() -> Gpu {
    Gpu::new(&on_vulkan_1_1(WEAKNESS).extensions(&[vk::KHR_CREATE_RENDERPASS2_NAME]))
}

#[test]
fn a_second_subpass_reads_the_first_in_each_view() {
    let gpu = gpu();
    assert!(gpu.log().contains("renderpass2 (render passes are made with version 1)"));
    let layered = target(FORMAT, 2, 2).array_layers(2);
    let usage = layered.usage | vk::ImageUsageFlags::INPUT_ATTACHMENT;
    let [first, second] = [(); 2].map(|()| gpu.image(layered.usage(usage)));
    let subpasses = vec![
        Subpass { colors: vec![0], ..Subpass::default() },
        Subpass { colors: vec![1], inputs: vec![0], ..Subpass::default() },
    ];
    let info = PassInfo::new(Api::RenderPass2, &[first, second]).subpasses(subpasses);
    let pass = gpu.pass_from(info.view_mask(0b11));
    let by_view = "#extension GL_EXT_multiview : require
        layout(location = 0) out vec4 color;
        void main() { color = vec4(gl_ViewIndex, 0, 1, 1); }";
    let swizzle = "layout(input_attachment_index = 0, binding = 0) uniform subpassInput last;
        layout(location = 0) out vec4 color;
        void main() { color = subpassLoad(last).gbra; }";
    let set = gpu.set(&[Binding::input_attachment(first.view)]);
    let by_view = gpu.pipeline(&pass, &Graphics::new(by_view));
    let swizzle = Graphics::new(swizzle).layout(gpu.layout(&[set.layout])).subpass(1);
    let swizzle = gpu.pipeline(&pass, &swizzle);
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(by_view);
            cmd.draw(0..3);
            cmd.next_subpass(&pass, vk::SubpassContents::INLINE);
            cmd.bind(swizzle);
            cmd.bind_sets(swizzle, 0, &[set], &[]);
            cmd.draw(0..3);
        })
    });
    let views = [[[0_u8, 255, 0, 255]; 4], [[0, 255, 255, 255]; 4]];
    assert_eq!(gpu.read::<[u8; 4]>(&second), views.concat());
}

#[test]
fn samples_are_resolved_beside_a_depth_test() {
    let gpu = gpu();
    let many = |format| target(format, 2, 2).samples(vk::SampleCountFlags::TYPE_4);
    let images = [many(FORMAT), target(FORMAT, 2, 2), many(vk::Format::D32_SFLOAT)];
    let images = images.map(|info| gpu.image(info));
    let subpass = Subpass {
        colors: vec![0],
        resolves: vec![1],
        depth_stencil: Some(2),
        ..Subpass::default()
    };
    let info = PassInfo::new(Api::RenderPass2, &images).subpasses(vec![subpass]);
    let pass = gpu.pass_from(info.clear(0, clear_color([0.0, 1.0, 0.0, 1.0])));
    gpu.run(|cmd| cmd.render(&pass, || {}));
    assert_all(&gpu.read(&images[1]), [0_u8, 255, 0, 255]);
}

#[test]
fn its_commands_come_only_with_the_extension() {
    let names = [c"vkCreateRenderPass2KHR", c"vkCreateRenderPass2"];
    let found = |gpu: Gpu| names.map(|name| address(&gpu, name) != 0);
    assert_eq!(found(gpu()), [true, false]);
    assert_eq!(found(Gpu::new(&on_vulkan_1_1(WEAKNESS))), [false, false]);
}

#[test]
fn it_can_be_hidden() {
    let setup = on_vulkan_1_1(WEAKNESS).set("hide", "VK_KHR_create_renderpass2");
    assert!(!Gpu::new(&setup).offers(vk::KHR_CREATE_RENDERPASS2_NAME));
    let enabling = Gpu::try_new(&setup.extensions(&[vk::KHR_CREATE_RENDERPASS2_NAME]));
    assert_eq!(enabling.err(), Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT));
}
