//! What the promote stage serves on phones of Vulkan 1.1, with each call beneath failing in turn.

use vk::{Format, ImageAspectFlags as Aspects, ImageLayout as Layout, ShaderStageFlags as Stages};
use vkmend_tests::*;

use crate::leaving_nothing;
use crate::out_of_memory::{Attempt, failing_each_call};

fn in_turn(weakness: &str, test: impl Fn(&Attempt)) {
    let setup = Setup::lavapipe().weak(weakness.parse().unwrap()).mend();
    let setup = Setup { every_queue: true, ..setup }.extensions(&[vk::KHR_MAINTENANCE5_NAME]);
    leaving_nothing(|| _ = failing_each_call(&setup, weakness, test));
}

/// Records while calls fail, and then submits.
fn run(attempt: &Attempt, commands: impl Fn(Cmd) + Copy) {
    let gpu = attempt.gpu;
    let buffer = attempt.step(|| gpu.command_buffer(vk::CommandBufferLevel::PRIMARY));
    attempt.step(|| gpu.record_into(buffer, &Default::default(), commands).unwrap());
    attempt.disarm();
    gpu.submit(&[buffer]);
}

#[test]
fn a_timeline_orders_two_queues_that_use_a_query_reset_on_the_host() {
    in_turn("adreno-650,hide=VK_EXT_host_query_reset", |attempt| {
        // What a device keeps for later depends on how soon its queues finish, so this one goes too.
        let gpu = Gpu::on(attempt.gpu.instance.clone()).unwrap();
        let device = &gpu.device;
        attempt.arm();
        let order = attempt.step(|| {
            let mut kind =
                vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
            // SAFETY: `info` points to a local.
            unsafe { device.create_semaphore(&info, None) }.unwrap()
        });
        gpu.own(order, ash::Device::destroy_semaphore);
        let info = vk::QueryPoolCreateInfo::default().query_count(2);
        // SAFETY: `info` has no pointers.
        let pool = attempt.step(|| unsafe { device.create_query_pool(&info, None) }.unwrap());
        gpu.own(pool, ash::Device::destroy_query_pool);
        for turn in 0..2 {
            let buffer = attempt.step(|| gpu.command_buffer(vk::CommandBufferLevel::PRIMARY));
            let count = |cmd: Cmd| {
                record!(cmd, cmd_begin_query(pool, turn, Default::default()));
                record!(cmd, cmd_end_query(pool, turn));
            };
            attempt.step(|| gpu.record_into(buffer, &Default::default(), count).unwrap());
            let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(buffer)];
            let point = vk::SemaphoreSubmitInfo::default()
                .semaphore(order)
                .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS);
            let [waits, signals] = [turn, turn + 1].map(|value| [point.value(value.into())]);
            let batch = vk::SubmitInfo2::default()
                .wait_semaphore_infos(&waits)
                .command_buffer_infos(&buffers)
                .signal_semaphore_infos(&signals);
            // SAFETY: nothing uses the query yet, and only this thread has the queues.
            unsafe {
                device.reset_query_pool(pool, turn, 1);
                let queue = device.get_device_queue(0, turn);
                attempt.step(|| device.queue_submit2(queue, &[batch], vk::Fence::null()).unwrap());
            }
        }
        attempt.disarm();
        let (orders, mut counts) = ([order], [7_u32; 2]);
        let last = vk::SemaphoreWaitInfo::default().semaphores(&orders).values(&[2]);
        // SAFETY: that value's signal is submitted, and `counts` has room for both queries.
        unsafe {
            device.wait_semaphores(&last, u64::MAX).unwrap();
            device.get_query_pool_results(pool, 0, &mut counts, Default::default()).unwrap();
        }
        assert_eq!(counts, [0, 0]);
    });
}

#[test]
fn code_in_a_stage_reads_an_inline_block() {
    const BLOCK: vk::DescriptorType = vk::DescriptorType::INLINE_UNIFORM_BLOCK;
    let words = glsl(
        Stages::COMPUTE,
        "layout(binding = 0) buffer Out { uint read; };
        layout(set = 1, binding = 0) uniform Block { uint given; };
        void main() { read = given; }",
    );
    in_turn(VULKAN_1_1, |attempt| {
        let (gpu, device) = (attempt.gpu, &attempt.gpu.device);
        let out = gpu.buffer(&[0_u32]);
        let first = gpu.set(&[Binding::storage(&out)]);
        let binding = vk::DescriptorSetLayoutBinding::default().stage_flags(Stages::COMPUTE);
        let bindings = [binding.descriptor_type(BLOCK).descriptor_count(4)];
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        attempt.arm();
        let layouts = [first.layout, attempt.step(|| gpu.set_layout(info))];
        let layout = attempt.step(|| gpu.layout(&layouts));

        let sizes = [vk::DescriptorPoolSize { ty: BLOCK, descriptor_count: 4 }];
        let mut blocks = vk::DescriptorPoolInlineUniformBlockCreateInfo::default()
            .max_inline_uniform_block_bindings(1);
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        let info = info.push_next(&mut blocks);
        // SAFETY: `info` points to locals.
        let pool = attempt.step(|| unsafe { device.create_descriptor_pool(&info, None) }.unwrap());
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(gpu.own(pool, ash::Device::destroy_descriptor_pool))
            .set_layouts(&layouts[1..]);
        // SAFETY: only this thread has the pool.
        let set = attempt.step(|| unsafe { device.allocate_descriptor_sets(&info) }.unwrap()[0]);
        let mut bytes = vk::WriteDescriptorSetInlineUniformBlock::default().data(&[42, 0, 0, 0]);
        let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(BLOCK);
        let write = write.descriptor_count(4).push_next(&mut bytes);
        // SAFETY: the set is not in use.
        unsafe { device.update_descriptor_sets(&[write], &[]) };

        let mut code = vk::ShaderModuleCreateInfo::default().code(&words);
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(Stages::COMPUTE);
        let stage = stage.name(c"main").push_next(&mut code);
        let infos = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
        let handle = attempt.step(|| {
            // SAFETY: `infos` points to locals.
            let made = unsafe { device.create_compute_pipelines(Default::default(), &infos, None) };
            gpu.own(made.map_err(|it| it.1).unwrap()[0], ash::Device::destroy_pipeline)
        });
        let pipeline = Pipeline { handle, layout, bind_point: vk::PipelineBindPoint::COMPUTE };
        run(attempt, |cmd| {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[first, Set { handle: set, layout: layouts[1] }], &[]);
            cmd.dispatch(1, 1, 1);
        });
        assert_eq!(gpu.read_buffer::<u32>(&out), [42]);
    });
}

#[test]
fn a_1d_image_is_copied_to_a_2d_one() {
    in_turn("mali-g52", |attempt| {
        let gpu = attempt.gpu;
        let line = gpu.image_with(texture_1d(Format::R32_UINT, 2), &[5_u32, 6]);
        let sheet = gpu.image_with(texture_2d(Format::R32_UINT, 2, 1), &[0_u32; 2]);
        let layer =
            vk::ImageSubresourceLayers::default().aspect_mask(Aspects::COLOR).layer_count(1);
        let region = vk::ImageCopy::default().src_subresource(layer).dst_subresource(layer);
        let (regions, layout) = ([region.extent(line.info.extent)], Layout::GENERAL);
        attempt.arm();
        run(attempt, |cmd| {
            record!(cmd, cmd_copy_image(line.handle, layout, sheet.handle, layout, &regions))
        });
        assert_eq!(gpu.read::<u32>(&sheet), [5, 6]);
    });
}

#[test]
fn a_discard_of_one_aspect_gives_an_image_its_first_layout() {
    in_turn("adreno-650,hide=VK_KHR_separate_depth_stencil_layouts", |attempt| {
        let (gpu, info) = (attempt.gpu, target(Format::D32_SFLOAT_S8_UINT, 1, 1));
        // SAFETY: the image is new, and the memory is made for it.
        let handle = unsafe {
            let handle = gpu.device.create_image(&info, None).unwrap();
            let memory = gpu.allocate(gpu.device.get_image_memory_requirements(handle), false);
            gpu.device.bind_image_memory(handle, memory, 0).unwrap();
            gpu.own(handle, ash::Device::destroy_image)
        };
        // Its barriers name only the aspect of this format.
        let stencil = Image { handle, view: <_>::default(), info: info.format(Format::S8_UINT) };
        let discard = |cmd: Cmd| cmd.transition(&stencil, Layout::UNDEFINED, Layout::GENERAL);
        let buffers = [gpu.record(discard).unwrap()];
        let batches = [vk::SubmitInfo::default().command_buffers(&buffers)];
        attempt.arm();
        attempt.step(|| {
            // SAFETY: only this thread has the queue.
            unsafe { gpu.device.queue_submit(gpu.queue, &batches, <_>::default()) }.unwrap()
        });
        attempt.disarm();
        gpu.run(|_| {});
    });
}

/// The Adreno resolves nothing, and the Mali no aspect alone.
#[test]
fn depth_is_resolved() {
    let resolve = |attempt: &Attempt| {
        let (gpu, info) = (attempt.gpu, target(Format::D32_SFLOAT_S8_UINT, 2, 1));
        let source = info.samples(vk::SampleCountFlags::TYPE_4);
        let [source, target] = [source, info].map(|it| gpu.image(it));
        let depth = vk::RenderingAttachmentInfo::default()
            .image_view(source.view)
            .image_layout(Layout::GENERAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .clear_value(clear_depth_stencil(1.0, 0))
            .resolve_mode(vk::ResolveModeFlags::SAMPLE_ZERO)
            .resolve_image_view(target.view)
            .resolve_image_layout(Layout::GENERAL);
        let area = vk::Extent2D { width: 2, height: 1 }.into();
        let rendering = vk::RenderingInfo::default().render_area(area).layer_count(1);
        attempt.arm();
        run(attempt, |cmd| {
            record!(cmd, cmd_begin_rendering(&rendering.depth_attachment(&depth)));
            record!(cmd, cmd_end_rendering());
        });
        assert_eq!(gpu.read_part::<f32>(&target, Aspects::DEPTH, 0), [1.0; 2]);
    };
    ["adreno-610", "mali-g52"].into_iter().for_each(|phone| in_turn(phone, resolve));
}
