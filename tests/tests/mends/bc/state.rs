//! What the application has set is as it was after a copy, and does not reach the layer's work.

use super::*;

const COUNTING: &str = "layout(binding = 0) buffer Out { uint total; };
    layout(push_constant) uniform Push { uint amount; };
    void main() { total += amount; }";

struct Scene {
    image: Image,
    blocks: Buffer,
    total: Buffer,
    set: Set,
    pipeline: Pipeline,
}

impl Scene {
    fn new(gpu: &Gpu) -> Self {
        let (image, total) = (gpu.image(texture_2d(F::BC7_UNORM_BLOCK, 8, 8)), gpu.buffer(&[0u32]));
        let set = gpu.set(&[Binding::storage(&total)]);
        let pipeline = gpu.compute(COUNTING, gpu.layout(&[set.layout]), &[]);
        Self { image, blocks: gpu.buffer(&blocks_for(&image.info, 1)), total, set, pipeline }
    }

    /// Sets everything before the copy, and dispatches after it.
    fn record(&self, cmd: Cmd) {
        cmd.bind(self.pipeline);
        cmd.bind_sets(self.pipeline, 0, &[self.set], &[]);
        cmd.push(self.pipeline, &[7u32]);
        upload(cmd, &self.image, &self.blocks);
        cmd.dispatch(1, 1, 1);
    }

    #[track_caller]
    fn check(&self, gpu: &Gpu, total: u32) {
        assert_eq!(gpu.read_buffer::<u32>(&self.total), [total]);
        let reader = Reader::fetching(gpu);
        assert_same(&reader.read(&self.image), &reader.read(&filled(gpu, self.image.info, 1)));
    }
}

#[test]
fn the_compute_pipeline_sets_and_constants_survive_a_copy() {
    let gpu = Gpu::new(&mended("mali-g52"));
    let scene = Scene::new(&gpu);
    gpu.run(|cmd| scene.record(cmd));
    scene.check(&gpu, 7);
}

#[test]
fn a_secondary_copies_and_can_be_submitted_again_with_new_blocks() {
    let gpu = Gpu::new(&mended("mali-g52"));
    let (scene, inheritance) = (Scene::new(&gpu), Default::default());
    let begin = vk::CommandBufferBeginInfo::default().inheritance_info(&inheritance);
    let secondary = gpu.command_buffer(vk::CommandBufferLevel::SECONDARY);
    gpu.record_into(secondary, &begin, |cmd| scene.record(cmd)).unwrap();
    let primary = gpu.record(|cmd| record!(cmd, cmd_execute_commands(&[secondary]))).unwrap();
    for seed in [2, 1] {
        gpu.write_buffer(&scene.blocks, &blocks_for(&scene.image.info, seed));
        gpu.submit(&[primary]);
    }
    scene.check(&gpu, 14);
}

#[test]
fn a_false_condition_skips_the_applications_dispatch_and_not_the_decoding() {
    let gpu = Gpu::new(&mended("xclipse-940").extensions(&[vk::EXT_CONDITIONAL_RENDERING_NAME]));
    let (scene, usage) = (Scene::new(&gpu), vk::BufferUsageFlags::CONDITIONAL_RENDERING_EXT);
    let never = gpu.buffer_for(usage, &[1u32, 0]).handle;
    let condition = vk::ConditionalRenderingBeginInfoEXT::default().buffer(never).offset(4);
    let commands = ash::ext::conditional_rendering::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: the buffer is recording, and the extension is enabled.
    gpu.run(|cmd| unsafe {
        (commands.fp().cmd_begin_conditional_rendering_ext)(cmd.handle, &condition);
        scene.record(cmd);
        (commands.fp().cmd_end_conditional_rendering_ext)(cmd.handle);
    });
    scene.check(&gpu, 0);
}
