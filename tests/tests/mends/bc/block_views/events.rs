//! The image barriers of events. Validation reports a part that is left in another layout.

use super::stores::storable;
use super::*;

fn event(gpu: &Gpu) -> vk::Event {
    // SAFETY: the create info has no pointers.
    let event = unsafe { gpu.device.create_event(&Default::default(), None) }.unwrap();
    gpu.own(event, ash::Device::destroy_event)
}

#[test]
fn both_versions_change_the_layout_of_every_part() {
    let (gpu, all) = (Gpu::new(&mended("mali-g720")), Stages::ALL_COMMANDS);
    for version in [1, 2] {
        let (texture, event) =
            (Texture::new(&gpu, F::BC5_UNORM_BLOCK, Usage::empty()), event(&gpu));
        let first = texture.barrier([GENERAL, READ_ONLY]);
        let second = [vk::ImageMemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .old_layout(GENERAL)
            .new_layout(READ_ONLY)
            .image(first.image)
            .subresource_range(first.subresource_range)];
        let second = vk::DependencyInfo::default().image_memory_barriers(&second);
        gpu.run(|cmd| {
            if version == 1 {
                record!(cmd, cmd_set_event(event, all));
                record!(cmd, cmd_wait_events(&[event], all, all, &[], &[], &[first]));
            } else {
                record!(cmd, cmd_set_event2(event, &second));
                record!(cmd, cmd_wait_events2(&[event], &[second]));
            }
            cmd.transition(&texture.image, READ_ONLY, GENERAL);
        });
        texture.assert_holds(&blocks_for(&texture.image.info, 1));
    }
}

#[test]
fn a_wait_inside_a_pass_decodes_nothing() {
    let gpu = Gpu::new(&mended("hide=textureCompressionBC"));
    let (texture, event) = (storable(&gpu).0, [event(&gpu)]);
    let pass = gpu.pass(Api::RenderPass, &[gpu.image(target(F::R8_UNORM, 1, 1))]);
    let (from, to) = (Stages::COMPUTE_SHADER, Stages::FRAGMENT_SHADER);
    let barrier = [texture.barrier([GENERAL; 2])];
    let wait = |cmd: Cmd| record!(cmd, cmd_wait_events(&event, from, to, &[], &[], &barrier));
    let secondary = gpu.secondary(&pass, 0, pass.framebuffer, wait);
    gpu.run(|cmd| {
        record!(cmd, cmd_set_event(event[0], from));
        cmd.render(&pass, || wait(cmd));
        cmd.execute(&pass, &[secondary]);
    });
    texture.assert_holds(&blocks_for(&texture.image.info, 1));
}
