//! The drivers and the checks without vkmend: what the other tests take for granted.

use vkmend_tests::*;

use crate::support::{LAYER_PER_INSTANCE, R32, RGBA8};

const BRIGHTEN: &str = "
    layout(input_attachment_index = 0, binding = 0) uniform subpassInput last;
    layout(location = 0) out vec4 color;
    void main() { color = subpassLoad(last) + 1.0 / 255.0; }";

/// Two draws that read their target through an input attachment, with nothing between them.
fn unordered_draws(gpu: &Gpu) -> Vec<String> {
    let info = target(RGBA8, 4, 4);
    let image = gpu.image(info.usage(info.usage | vk::ImageUsageFlags::INPUT_ATTACHMENT));
    let subpass = Subpass { colors: vec![0], inputs: vec![0], ..Subpass::default() };
    let pass = gpu.pass_from(PassInfo::new(Api::RenderPass, &[image]).subpasses(vec![subpass]));
    let set = gpu.set(&[Binding::input_attachment(image.view)]);
    let pipeline = gpu.pipeline(&pass, &Graphics::new(BRIGHTEN).layout(gpu.layout(&[set.layout])));
    let recorded = gpu.record(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            cmd.draw(0..3);
            cmd.draw(0..3);
        })
    });
    recorded.unwrap();
    gpu.instance.take_messages()
}

#[test]
fn synchronization_validation_sees_a_missing_barrier() {
    let checked = |driver| Setup::new(driver).validation(Validation::Synchronization);
    each(Driver::ALL.map(checked), |gpu| {
        let messages = unordered_draws(gpu);
        assert!(
            messages.iter().any(|it| it.contains("SYNC-HAZARD-READ-AFTER-WRITE")),
            "{messages:?}"
        );
    });
}

#[test]
#[should_panic(expected = "the driver was misused")]
fn a_leak_fails_the_test() {
    let gpu = Gpu::new(&Setup::lavapipe());
    // SAFETY: the create-info is valid.
    unsafe { gpu.device.create_fence(&Default::default(), None) }.unwrap();
}

#[test]
fn every_driver_draws_in_every_kind_of_pass() {
    let checked = |driver| Setup::new(driver).validation(Validation::Synchronization);
    each(Driver::ALL.map(checked), |gpu| {
        for api in gpu.apis() {
            let color = gpu.image(target(RGBA8, 4, 4));
            let depth = gpu.image_with(target(vk::Format::D32_SFLOAT, 4, 4), &[1f32; 16]);
            let pass = gpu.pass(api, &[color, depth]);
            let red =
                "layout(location = 0) out vec4 color; void main() { color = vec4(1, 0, 0, 1); }";
            let pipeline = gpu.pipeline(&pass, &Graphics::new(red).depth(vk::CompareOp::LESS));
            gpu.run(|cmd| {
                cmd.render(&pass, || {
                    cmd.bind(pipeline);
                    cmd.draw(0..3);
                })
            });
            assert_all(&gpu.read(&color), [255u8, 0, 0, 255]);
            assert_all(&gpu.read(&depth), 0f32);
        }
    });
}

/// Copies layers that hold 1, 2 and 3 through a hand-written input attachment.
fn copied_layers(gpu: &Gpu, view_mask: u32) -> Vec<u32> {
    let info = target(R32, 1, 1).array_layers(3);
    let readable = info.usage(info.usage | vk::ImageUsageFlags::INPUT_ATTACHMENT);
    let images = [gpu.image_with(info, &[0u32; 3]), gpu.image_with(readable, &[1u32, 2, 3])];
    let subpass = Subpass { colors: vec![0], inputs: vec![1], ..Subpass::default() };
    let info = PassInfo::new(Api::RenderPass, &images).subpasses(vec![subpass]);
    let pass = gpu.pass_from(info.view_mask(view_mask));
    let set = gpu.set(&[Binding::input_attachment(images[1].view)]);
    let mut state = Graphics::new(
        "layout(input_attachment_index = 0, binding = 0) uniform usubpassInput source;
        layout(location = 0) out uint copy;
        void main() { copy = subpassLoad(source).x; }",
    );
    if view_mask == 0 {
        state = state.vertex(LAYER_PER_INSTANCE);
    }
    let pipeline = gpu.pipeline(&pass, &state.layout(gpu.layout(&[set.layout])));
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            record!(cmd, cmd_draw(3, 3, 0, 0));
        })
    });
    gpu.read(&images[0])
}

/// When this fails, the driver has been mended, and the mend need no longer refuse layered passes.
#[test]
fn lavapipe_reads_the_first_layer_of_an_input_attachment_for_every_layer() {
    for driver in [Driver::Lavapipe, Driver::OldLavapipe] {
        let setup = Setup::new(driver).extensions(&[vk::EXT_SHADER_VIEWPORT_INDEX_LAYER_NAME]);
        assert_eq!(copied_layers(&Gpu::new(&setup), 0), [1, 1, 1], "{driver:?}");
    }
}

#[test]
fn debians_lavapipe_draws_only_the_first_view() {
    let copies = Driver::ALL.map(|driver| copied_layers(&Gpu::new(&Setup::new(driver)), 0b111));
    assert_eq!(copies, [[1, 2, 3], [1, 0, 0], [1, 2, 3]]);
}
