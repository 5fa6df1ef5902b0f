//! Barriers, events, submissions and generic layouts.

use vk::{AccessFlags2 as Access, ImageLayout as Layout, PipelineStageFlags2 as Stage};
use vkmend_weak::Command;

use super::*;

fn between(from: (Stage, Access), to: (Stage, Access)) -> vk::MemoryBarrier2<'static> {
    let barrier = vk::MemoryBarrier2::default().src_stage_mask(from.0).src_access_mask(from.1);
    barrier.dst_stage_mask(to.0).dst_access_mask(to.1)
}

fn transition(image: &Image, old: Layout, new: Layout) -> vk::ImageMemoryBarrier2<'static> {
    vk::ImageMemoryBarrier2::default()
        .src_stage_mask(Stage::ALL_COMMANDS)
        .src_access_mask(Access::MEMORY_WRITE)
        .dst_stage_mask(Stage::ALL_COMMANDS)
        .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)
        .old_layout(old)
        .new_layout(new)
        .image(image.handle)
        .subresource_range(image.range())
}

fn transitions(cmd: Cmd, barriers: &[vk::ImageMemoryBarrier2]) {
    record!(
        cmd,
        cmd_pipeline_barrier2(&vk::DependencyInfo::default().image_memory_barriers(barriers))
    );
}

#[test]
fn barriers_with_other_stages_stay_apart() {
    let gpu = gpu();
    let upload =
        between((Stage::COPY, Access::TRANSFER_WRITE), (Stage::INDEX_INPUT, Access::INDEX_READ));
    let written = (Stage::COLOR_ATTACHMENT_OUTPUT, Access::COLOR_ATTACHMENT_WRITE);
    let sampled = between(written, (Stage::FRAGMENT_SHADER, Access::SHADER_SAMPLED_READ));
    let nothing = between((Stage::NONE, Access::NONE), (Stage::NONE, Access::NONE));
    let all = [upload, sampled, nothing, upload];
    gpu.run(|cmd| {
        record!(cmd, cmd_pipeline_barrier2(&vk::DependencyInfo::default().memory_barriers(&all)))
    });
    let barrier = |command| match command {
        Command::Barrier { src_stages, dst_stages, dst_access, .. }
            if src_stages != Stage::ALL_COMMANDS =>
        {
            Some((src_stages, dst_stages, dst_access))
        }
        _ => None,
    };
    assert_eq!(
        Vec::from_iter(gpu.probe().submitted().into_iter().filter_map(barrier)),
        [
            (Stage::TRANSFER, Stage::VERTEX_INPUT, Access::INDEX_READ),
            (Stage::COLOR_ATTACHMENT_OUTPUT, Stage::FRAGMENT_SHADER, Access::SHADER_READ),
            (Stage::TOP_OF_PIPE, Stage::BOTTOM_OF_PIPE, Access::NONE),
        ]
    );
}

#[test]
fn equal_layouts_are_no_transition_whatever_they_are() {
    let gpu = gpu();
    let image = gpu.image_with(texture_2d(FORMAT, 1, 1), &[9_u32]);
    for layout in [Layout::UNDEFINED, Layout::TRANSFER_DST_OPTIMAL] {
        gpu.run(|cmd| transitions(cmd, &[transition(&image, layout, layout)]));
    }
    assert_eq!(gpu.read::<u32>(&image), [9]);
}

#[test]
fn events_and_a_timeline_order_two_submissions() {
    let gpu = gpu();
    let buffers = [[0_u32]; 3].map(|it| gpu.buffer(&it));
    let mut kind =
        vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    let on_device = vk::EventCreateInfo::default().flags(vk::EventCreateFlags::DEVICE_ONLY);
    let times =
        vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1);
    // SAFETY: the create infos are complete.
    let (timeline, event, times) = unsafe {
        let timeline = gpu
            .device
            .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None);
        (
            gpu.own(timeline.unwrap(), ash::Device::destroy_semaphore),
            gpu.own(gpu.device.create_event(&on_device, None).unwrap(), ash::Device::destroy_event),
            gpu.own(
                gpu.device.create_query_pool(&times, None).unwrap(),
                ash::Device::destroy_query_pool,
            ),
        )
    };
    let copy = |cmd: Cmd, to: usize| {
        let region = vk::BufferCopy::default().size(4);
        record!(cmd, cmd_copy_buffer(buffers[to - 1].handle, buffers[to].handle, &[region]));
    };
    let filled =
        [between((Stage::CLEAR, Access::TRANSFER_WRITE), (Stage::COPY, Access::TRANSFER_READ))];
    let filled = vk::DependencyInfo::default().memory_barriers(&filled);
    let first = gpu.record(|cmd| {
        record!(cmd, cmd_fill_buffer(buffers[0].handle, 0, 4, 6));
        record!(cmd, cmd_set_event2(event, &filled));
        record!(cmd, cmd_wait_events2(&[event], &[filled]));
        copy(cmd, 1);
        record!(cmd, cmd_reset_event2(event, Stage::ALL_COMMANDS));
        record!(cmd, cmd_reset_query_pool(times, 0, 1));
        record!(cmd, cmd_write_timestamp2(Stage::PRE_RASTERIZATION_SHADERS, times, 0));
    });
    let second = gpu.record(|cmd| {
        copy(cmd, 2);
        cmd.barrier();
    });
    let [first, second] = [first, second]
        .map(|it| [vk::CommandBufferSubmitInfo::default().command_buffer(it.unwrap())]);
    let [one, two] = [1, 2].map(|value| {
        [vk::SemaphoreSubmitInfo::default()
            .semaphore(timeline)
            .value(value)
            .stage_mask(Stage::COPY)]
    });
    let submits = [
        vk::SubmitInfo2::default().command_buffer_infos(&first).signal_semaphore_infos(&one),
        vk::SubmitInfo2::default()
            .wait_semaphore_infos(&one)
            .command_buffer_infos(&second)
            .signal_semaphore_infos(&two),
    ];
    // SAFETY: this thread has the queue.
    unsafe {
        gpu.device.queue_submit2(gpu.queue, &submits, vk::Fence::null()).unwrap();
        gpu.device.queue_wait_idle(gpu.queue).unwrap();
        assert_eq!(gpu.device.get_semaphore_counter_value(timeline), Ok(2));
    }
    assert_eq!(gpu.read_buffer::<u32>(&buffers[2]), [6]);
}

#[test]
fn generic_layouts_follow_each_image_through_a_pass_and_into_descriptors() {
    let gpu = gpu();
    let images = [FORMAT, vk::Format::D32_SFLOAT].map(|format| {
        let info = target(format, 1, 1);
        gpu.image(info.usage(info.usage | vk::ImageUsageFlags::SAMPLED))
    });
    let attachments = images.map(|image| {
        vk::AttachmentDescription2::default()
            .format(image.info.format)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .initial_layout(Layout::ATTACHMENT_OPTIMAL)
            .final_layout(Layout::READ_ONLY_OPTIMAL)
    });
    let [color, depth] = [0, 1].map(|it| {
        [vk::AttachmentReference2::default().attachment(it).layout(Layout::ATTACHMENT_OPTIMAL)]
    });
    let subpasses = [vk::SubpassDescription2::default()
        .color_attachments(&color)
        .depth_stencil_attachment(&depth[0])];
    let mut masks = between(
        (Stage::ALL_GRAPHICS, Access::MEMORY_WRITE),
        (Stage::COMPUTE_SHADER, Access::SHADER_SAMPLED_READ),
    );
    let dependencies =
        [vk::SubpassDependency2::default().dst_subpass(vk::SUBPASS_EXTERNAL).push_next(&mut masks)];
    let info = vk::RenderPassCreateInfo2::default()
        .attachments(&attachments)
        .subpasses(&subpasses)
        .dependencies(&dependencies);
    // SAFETY: the create info points to locals.
    let handle = gpu.own(
        unsafe { gpu.device.create_render_pass2(&info, None) }.unwrap(),
        ash::Device::destroy_render_pass,
    );
    let info = PassInfo::new(Api::RenderPass2, &images)
        .clear(0, clear_color([1.0; 4]))
        .clear(1, clear_depth_stencil(0.5, 0));
    let pass = Pass { framebuffer: gpu.framebuffer(&info, handle), info, handle };
    gpu.run(|cmd| {
        transitions(
            cmd,
            &images.map(|it| transition(&it, Layout::GENERAL, Layout::ATTACHMENT_OPTIMAL)),
        );
        cmd.render(&pass, || {});
    });

    let (sampler, out) = (gpu.sampler(Default::default()), gpu.buffer(&[0_u32; 2]));
    let mut bindings = images.map(|it| Binding::combined(it.view, sampler)).to_vec();
    bindings.iter_mut().for_each(|it| it.images[0].image_layout = Layout::READ_ONLY_OPTIMAL);
    bindings.push(Binding::storage(&out));
    let shader = "layout(binding = 0) uniform sampler2D color;
        layout(binding = 1) uniform sampler2D depth;
        layout(binding = 2) buffer Out { float read[2]; };
        void main() { read = float[](texelFetch(color, ivec2(0), 0).r, texelFetch(depth, ivec2(0), 0).r); }";
    let set = gpu.set(&bindings);
    assert_eq!(computed(&gpu, shader, &[set], &out), [1.0, 0.5].map(f32::to_bits));
    gpu.write_buffer(&out, &[0_u32; 2]);
    gpu.update_by_template(set, &bindings);
    assert_eq!(computed(&gpu, shader, &[set], &out), [1.0, 0.5].map(f32::to_bits));
}

#[test]
fn a_depth_image_that_is_no_attachment_can_be_read_only() {
    let joint = on_vulkan_1_1(&format!("{OLD}+VK_KHR_separate_depth_stencil_layouts"));
    for gpu in [gpu(), Gpu::new(&joint.extensions(&[vk::KHR_SYNCHRONIZATION2_NAME]))] {
        let image = gpu.image(texture_2d(vk::Format::D32_SFLOAT_S8_UINT, 1, 1));
        let barrier = |cmd: Cmd, old, new| {
            let barriers = [vk::ImageMemoryBarrier::default()
                .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
                .old_layout(old)
                .new_layout(new)
                .image(image.handle)
                .subresource_range(image.range())];
            let (all, flags) = (vk::PipelineStageFlags::ALL_COMMANDS, Default::default());
            record!(cmd, cmd_pipeline_barrier(all, all, flags, &[], &[], &barriers));
        };
        gpu.run(|cmd| {
            let value = vk::ClearDepthStencilValue { depth: 0.5, stencil: 3 };
            record!(
                cmd,
                cmd_clear_depth_stencil_image(
                    image.handle,
                    Layout::GENERAL,
                    &value,
                    &[image.range()]
                )
            );
            barrier(cmd, Layout::GENERAL, Layout::READ_ONLY_OPTIMAL);
            barrier(cmd, Layout::READ_ONLY_OPTIMAL, Layout::GENERAL);
        });
        assert_eq!(gpu.read_part::<u8>(&image, vk::ImageAspectFlags::STENCIL, 0), [3]);
    }
}

#[test]
fn a_depth_image_that_is_only_an_input_can_be_read_only_in_a_pass() {
    use vk::ImageUsageFlags as Usage;

    let (gpu, format) = (gpu(), vk::Format::D32_SFLOAT);
    let usage = Usage::INPUT_ATTACHMENT | Usage::TRANSFER_DST | Usage::TRANSFER_SRC;
    let image = gpu.image_with(texture_2d(format, 1, 1).usage(usage), &[0.5_f32]);
    let attachments = [vk::AttachmentDescription::default()
        .format(format)
        .samples(vk::SampleCountFlags::TYPE_1)
        .initial_layout(Layout::GENERAL)
        .final_layout(Layout::GENERAL)];
    let inputs = [vk::AttachmentReference { attachment: 0, layout: Layout::READ_ONLY_OPTIMAL }];
    let subpasses = [vk::SubpassDescription::default().input_attachments(&inputs)];
    let info = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    // SAFETY: the create info points to locals.
    let handle = unsafe { gpu.device.create_render_pass(&info, None) }.unwrap();
    gpu.own(handle, ash::Device::destroy_render_pass);
    for api in [Api::RenderPass, Api::Imageless] {
        let info = PassInfo::new(api, &[image]);
        let pass = Pass { framebuffer: gpu.framebuffer(&info, handle), info, handle };
        gpu.run(|cmd| cmd.render(&pass, || {}));
    }
    assert_eq!(gpu.read::<f32>(&image), [0.5]);
}
