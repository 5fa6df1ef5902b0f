//! Separate layouts of depth and stencil, on phones without them. Lavapipe ignores layouts, so
//! validation beneath the layer is what tells whether the driver's are right.

use vk::{ImageAspectFlags as Aspects, ImageLayout as Layout, ImageUsageFlags as Usage};

use vkmend_weak::Command;

use super::*;

const JOINT: vk::Format = vk::Format::D24_UNORM_S8_UINT;
const EARLY_ADRENO: &str = "adreno-650,hide=VK_KHR_separate_depth_stencil_layouts";

/// As a part of Vulkan 1.3 with validation on either side, and as the extension.
fn on_each_phone(test: impl Fn(&Gpu)) {
    let names = [vk::KHR_CREATE_RENDERPASS2_NAME, vk::KHR_SEPARATE_DEPTH_STENCIL_LAYOUTS_NAME];
    let above = Setup { validates_above: true, ..setup(EARLY_ADRENO) };
    each([setup(EARLY_ADRENO), above, on_vulkan_1_1("powervr-ge8320").extensions(&names)], test);
}

/// An image of two layers that has had no transition.
fn new_image(gpu: &Gpu) -> Image {
    let info = target(JOINT, 1, 1).array_layers(2);
    let info = info.usage(info.usage | Usage::SAMPLED);
    // SAFETY: the image is new, and the memory is made for it.
    let handle = unsafe {
        let handle = gpu.device.create_image(&info, None).unwrap();
        let memory = gpu.allocate(gpu.device.get_image_memory_requirements(handle), false);
        gpu.device.bind_image_memory(handle, memory, 0).unwrap();
        gpu.own(handle, ash::Device::destroy_image)
    };
    let image = Image { handle, view: vk::ImageView::null(), info };
    Image { view: gpu.view(image.view_info()), ..image }
}

/// One command, with a transition of each of some aspects.
fn change(cmd: Cmd, image: &Image, all: &[(Aspects, Layout, Layout)]) {
    let barrier = |&(aspect, old, new)| {
        vk::ImageMemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .old_layout(old)
            .new_layout(new)
            .image(image.handle)
            .subresource_range(image.range().aspect_mask(aspect))
    };
    let (barriers, all) =
        (Vec::from_iter(all.iter().map(barrier)), vk::PipelineStageFlags::ALL_COMMANDS);
    record!(cmd, cmd_pipeline_barrier(all, all, Default::default(), &[], &[], &barriers));
}

/// Discards and clears one aspect, to 1 or to 7, and leaves it in `layout`.
fn fill(cmd: Cmd, image: &Image, aspect: Aspects, layout: Layout) {
    let (value, cleared) =
        (vk::ClearDepthStencilValue { depth: 1.0, stencil: 7 }, Layout::TRANSFER_DST_OPTIMAL);
    change(cmd, image, &[(aspect, Layout::UNDEFINED, cleared)]);
    let ranges = [image.range().aspect_mask(aspect)];
    record!(cmd, cmd_clear_depth_stencil_image(image.handle, cleared, &value, &ranges));
    change(cmd, image, &[(aspect, cleared, layout)]);
}

/// How many barriers reach the driver when `buffer` is submitted.
fn barriers_in(gpu: &Gpu, buffer: vk::CommandBuffer) -> usize {
    let count = || {
        gpu.probe().submitted().iter().filter(|it| matches!(it, Command::Barrier { .. })).count()
    };
    let before = count();
    gpu.submit(&[buffer]);
    count() - before
}

#[test]
fn an_image_gets_its_first_layout_from_whichever_discard_is_submitted_first() {
    on_each_phone(|gpu| {
        let image = &new_image(gpu);
        let [stencil, depth] = [Aspects::STENCIL, Aspects::DEPTH]
            .map(|aspect| gpu.record(|cmd| fill(cmd, image, aspect, Layout::GENERAL)).unwrap());
        let counts = [depth, stencil, depth].map(|it| barriers_in(gpu, it));
        assert_eq!(counts.map(|it| it - counts[2]), [1, 0, 0]);
        let depths = gpu.read_part::<u32>(image, Aspects::DEPTH, 0);
        assert!(depths.iter().all(|it| it & 0xff_ffff == 0xff_ffff), "{depths:?}");
        assert_eq!(gpu.read_part::<u8>(image, Aspects::STENCIL, 0), [7; 2]);

        // Two discards in one command are one of the driver's.
        let (image, aspects) = (&new_image(gpu), [Aspects::DEPTH, Aspects::STENCIL]);
        let both = gpu.record(|cmd| {
            change(cmd, image, &aspects.map(|it| (it, Layout::UNDEFINED, Layout::GENERAL)));
            change(cmd, image, &[(Aspects::DEPTH, Layout::UNDEFINED, Layout::GENERAL)]);
        });
        assert_eq!(barriers_in(gpu, both.unwrap()), counts[2]);
    });
}

/// A render pass that tests depth without changing it, and discards, clears and stores stencil.
fn stencil_pass(gpu: &Gpu, image: Image) -> Pass {
    let mut around = vk::AttachmentDescriptionStencilLayout::default()
        .stencil_initial_layout(Layout::UNDEFINED)
        .stencil_final_layout(Layout::TRANSFER_SRC_OPTIMAL);
    let attachments = [vk::AttachmentDescription2::default()
        .format(JOINT)
        .samples(vk::SampleCountFlags::TYPE_1)
        .stencil_load_op(vk::AttachmentLoadOp::CLEAR)
        .initial_layout(Layout::DEPTH_ATTACHMENT_OPTIMAL)
        .final_layout(Layout::DEPTH_READ_ONLY_OPTIMAL)
        .push_next(&mut around)];
    let mut inside = vk::AttachmentReferenceStencilLayout::default()
        .stencil_layout(Layout::STENCIL_ATTACHMENT_OPTIMAL);
    let reference = vk::AttachmentReference2::default()
        .layout(Layout::DEPTH_READ_ONLY_OPTIMAL)
        .push_next(&mut inside);
    let subpasses = [vk::SubpassDescription2::default().depth_stencil_attachment(&reference)];
    let (stages, accesses) = attachment_scope();
    let dependencies = [[vk::SUBPASS_EXTERNAL, 0], [0, vk::SUBPASS_EXTERNAL]].map(|[from, to]| {
        let between = vk::SubpassDependency2::default().src_subpass(from).dst_subpass(to);
        between
            .src_stage_mask(stages)
            .dst_stage_mask(stages)
            .src_access_mask(accesses)
            .dst_access_mask(accesses)
    });
    let info = vk::RenderPassCreateInfo2::default().attachments(&attachments).subpasses(&subpasses);
    let handle = render_pass2(gpu, &info.dependencies(&dependencies));
    let info = PassInfo::new(Api::RenderPass2, &[image]).clear(0, clear_depth_stencil(0.0, 3));
    Pass { framebuffer: gpu.framebuffer(&info, handle), info, handle }
}

#[test]
fn each_aspect_has_its_own_layout_in_a_pass_a_descriptor_and_a_copy() {
    on_each_phone(|gpu| {
        let image = &new_image(gpu);
        let pass = stencil_pass(gpu, *image);
        let mut state = Graphics::new("void main() {}").depth(vk::CompareOp::LESS);
        state.depth_stencil.depth_write_enable = vk::FALSE;
        let state = state.vertex("void main() { gl_Position = vec4(gl_VertexIndex & 1, gl_VertexIndex >> 1, 0, 1) * vec4(4, 4, 0, 1) - vec4(1, 1, 0, 0); }");
        let marking = gpu.pipeline(&pass, &state.stencil(vk::StencilOp::REPLACE, 9));
        let stencils = gpu.buffer(&[0_u8; 4]);
        let layers =
            vk::ImageSubresourceLayers::default().aspect_mask(Aspects::STENCIL).layer_count(2);
        let regions = [vk::BufferImageCopy::default()
            .image_subresource(layers)
            .image_extent(image.info.extent)];
        gpu.run(|cmd| {
            fill(cmd, image, Aspects::DEPTH, Layout::DEPTH_ATTACHMENT_OPTIMAL);
            cmd.render(&pass, || {
                cmd.bind(marking);
                cmd.draw(0..3);
            });
            cmd.barrier();
            let layout = Layout::TRANSFER_SRC_OPTIMAL;
            record!(cmd, cmd_copy_image_to_buffer(image.handle, layout, stencils.handle, &regions));
        });
        assert_eq!(gpu.read_buffer::<u8>(&stencils), [9, 3, 0, 0]);

        let depth = image.view_info().subresource_range(image.range().aspect_mask(Aspects::DEPTH));
        let out = gpu.buffer(&[0_u32]);
        let mut bindings = [
            Binding::combined(gpu.view(depth), gpu.sampler(Default::default())),
            Binding::storage(&out),
        ];
        bindings[0].images[0].image_layout = Layout::DEPTH_READ_ONLY_OPTIMAL;
        let shader = "layout(binding = 0) uniform sampler2DArray depth;
            layout(binding = 1) buffer Out { float sum; };
            void main() { sum += texelFetch(depth, ivec3(0), 0).r; }";
        let set = gpu.set(&bindings);
        assert_eq!(computed(gpu, shader, &[set], &out), [1.0_f32.to_bits()]);
        gpu.update_by_template(set, &bindings);
        assert_eq!(computed(gpu, shader, &[set], &out), [2.0_f32.to_bits()]);
    });
}

#[test]
fn frames_are_drawn_without_them() {
    let old = "adreno-610,hide=VK_KHR_separate_depth_stencil_layouts";
    assert_draws_as_lavapipe([EARLY_ADRENO, old].map(|it| Gpu::new(&setup(it).greedy())));
}
