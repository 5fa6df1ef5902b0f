//! Scenes that use the commands of later versions of Vulkan.

use ash::{ext, khr, vk};
use vkmend_policy::{Extension::*, Feature::*};

use super::{BLUE, CLEAR, GREEN, RED, Scene, everywhere, noise, only_if, plain};
use crate::check::gpu::{Draw, Gpu, Pass, Problem, Result, SIDE, Vertex, rectangle};
use crate::requirement::Requirement::Version;

pub const ALL: &[Scene] = &[
    scene!(
        "dynamic-rendering",
        "dynamic_rendering",
        |gpu| in_pass(gpu, Pass::Dynamic),
        [dynamicRendering, VK_KHR_dynamic_rendering]
    ),
    scene!("imageless", "imageless", |gpu| in_pass(gpu, Pass::Imageless), [imagelessFramebuffer]),
    scene!(
        "render-pass-2",
        "renderpass2",
        |gpu| in_pass(gpu, Pass::Object2),
        [VK_KHR_create_renderpass2]
    ),
    scene!("timeline", "timelines", timeline, [timelineSemaphore, VK_KHR_timeline_semaphore]),
    scene!(
        "host-query-reset",
        "host_query_reset",
        host_query_reset,
        [hostQueryReset, VK_EXT_host_query_reset]
    ),
    scene!("dynamic-cull-mode", "dynamic_state", dynamic_cull_mode, [extendedDynamicState]),
    scene!("dynamic-stride", "dynamic_state", dynamic_stride, [extendedDynamicState]),
    scene!(
        "vulkan-1.3",
        "vulkan_1_3",
        vulkan_1_3,
        [Version(3), synchronization2, shaderDemoteToHelperInvocation]
    ),
    scene!(
        "maintenance",
        "maintenance",
        maintenance,
        [maintenance5, VK_KHR_maintenance5, maintenance6, VK_KHR_maintenance6]
    ),
];

/// Green on the left, and red on the right.
fn halves() -> Vec<Vertex> {
    [rectangle(0..4, 0..SIDE, GREEN), rectangle(4..SIDE, 0..SIDE, RED)].concat()
}

fn in_pass(gpu: &Gpu, pass: Pass) -> Result {
    gpu.draw_with(&Draw { pass, ..Draw::new(plain(), halves()) }, |it| it.draw(0..6, 1))?
        .is(|x, _| only_if(x < 4, GREEN))
}

fn expect(holds: bool, otherwise: &str) -> Result {
    holds.then_some(()).ok_or_else(|| Problem::Wrong(otherwise.into()))
}

/// The draw is submitted before the host signals what it waits for.
fn timeline(gpu: &Gpu) -> Result {
    let (commands, picture) =
        gpu.record_draw(&Draw::new(plain(), everywhere(BLUE)), |it| it.draw(0..6, 1))?;
    let (calls, commands) =
        (khr::timeline_semaphore::Device::new(&gpu.instance, &gpu.device), [commands]);
    let mut kind =
        vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    let mut values = vk::TimelineSemaphoreSubmitInfo::default()
        .wait_semaphore_values(&[1])
        .signal_semaphore_values(&[2]);
    // SAFETY: the scene has enabled the extension, and the semaphore's values only rise.
    unsafe {
        let semaphore = [gpu
            .device
            .create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None)?];
        let submit = vk::SubmitInfo::default()
            .wait_semaphores(&semaphore)
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
            .command_buffers(&commands)
            .signal_semaphores(&semaphore);
        gpu.device.queue_submit(gpu.queue, &[submit.push_next(&mut values)], vk::Fence::null())?;
        let drawn = vk::SemaphoreWaitInfo::default().semaphores(&semaphore).values(&[2]);
        expect(
            calls.wait_semaphores(&drawn, 10_000_000) == Err(vk::Result::TIMEOUT),
            "the draw did not wait",
        )?;
        calls.signal_semaphore(
            &vk::SemaphoreSignalInfo::default().semaphore(semaphore[0]).value(1),
        )?;
        calls.wait_semaphores(&drawn, u64::MAX)?;
    }
    picture.is(|_, _| BLUE)
}

fn host_query_reset(gpu: &Gpu) -> Result {
    let calls = ext::host_query_reset::Device::new(&gpu.instance, &gpu.device);
    let info =
        vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(1);
    let mut samples = [0_u32];
    // SAFETY: the scene has enabled the extension, and the device is idle at each reset of the one query.
    unsafe {
        let pool = gpu.device.create_query_pool(&info, None)?;
        let reset = || (calls.fp().reset_query_pool_ext)(gpu.device.handle(), pool, 0, 1);
        reset();
        gpu.draw_with(&Draw::new(plain(), everywhere(RED)), |it| {
            it.device.cmd_begin_query(it.commands, pool, 0, Default::default());
            it.draw(0..6, 1);
            it.device.cmd_end_query(it.commands, pool, 0);
        })?;
        gpu.device.get_query_pool_results(pool, 0, &mut samples, vk::QueryResultFlags::WAIT)?;
        expect(samples != [0], "the query counts no samples")?;
        reset();
        let result = gpu.device.get_query_pool_results(pool, 0, &mut samples, Default::default());
        expect(result == Err(vk::Result::NOT_READY), "the query has a result after its reset")
    }
}

/// Both halves face backwards, and the cull mode changes between them.
fn dynamic_cull_mode(gpu: &Gpu) -> Result {
    let calls = ext::extended_dynamic_state::Device::new(&gpu.instance, &gpu.device);
    let draw = Draw { dynamic: &[vk::DynamicState::CULL_MODE], ..Draw::new(plain(), halves()) };
    gpu.draw_with(&draw, |it| {
        for (mode, vertices) in [(vk::CullModeFlags::FRONT, 0..6), (vk::CullModeFlags::BACK, 6..12)]
        {
            // SAFETY: the scene has enabled the extension, and `commands` is recording.
            unsafe { calls.cmd_set_cull_mode(it.commands, mode) };
            it.draw(vertices, 1);
        }
    })?
    .is(|x, _| only_if(x < 4, GREEN))
}

/// The right half's vertices lie twice as far apart as the left's.
fn dynamic_stride(gpu: &Gpu) -> Result {
    let calls = ext::extended_dynamic_state::Device::new(&gpu.instance, &gpu.device);
    let (mut vertices, size) = (halves(), size_of::<Vertex>() as u64);
    let right = vertices.split_off(6);
    vertices.extend(right.into_iter().flat_map(|it| [it, Vertex::default()]));
    let draw = Draw {
        dynamic: &[vk::DynamicState::VERTEX_INPUT_BINDING_STRIDE],
        ..Draw::new(plain(), vertices)
    };
    gpu.draw_with(&draw, |it| {
        for (offset, stride) in [(0, size), (6 * size, 2 * size)] {
            // SAFETY: the scene has enabled the extension, and the buffer has six vertices from `offset`.
            unsafe {
                calls.cmd_bind_vertex_buffers2(
                    it.commands,
                    0,
                    &[it.vertices],
                    &[offset],
                    None,
                    Some(&[stride]),
                )
            };
            it.draw(0..6, 1);
        }
    })?
    .is(|x, _| if x < 4 { GREEN } else { RED })
}

/// A shader of SPIR-V 1.6 demotes every other column, and goes through `vkQueueSubmit2`.
fn vulkan_1_3(gpu: &Gpu) -> Result {
    let draw = Draw::new([shader!("plain.vert"), shader!("demote.frag")], everywhere(CLEAR));
    let (commands, picture) = gpu.record_draw(&draw, |it| it.draw(0..6, 1))?;
    let commands = [vk::CommandBufferSubmitInfo::default().command_buffer(commands)];
    let submit = vk::SubmitInfo2::default().command_buffer_infos(&commands);
    // SAFETY: the device has Vulkan 1.3 with `synchronization2`, and only this thread uses the queue.
    unsafe {
        gpu.device.queue_submit2(gpu.queue, &[submit], vk::Fence::null())?;
        gpu.device.queue_wait_idle(gpu.queue)?;
    }
    picture.is(|x, _| only_if(x % 2 == 0, BLUE))
}

/// `vkCmdBindIndexBuffer2` picks the right half, and `vkCmdPushConstants2` gives it its colour.
fn maintenance(gpu: &Gpu) -> Result {
    let fifth = khr::maintenance5::Device::new(&gpu.instance, &gpu.device);
    let sixth = khr::maintenance6::Device::new(&gpu.instance, &gpu.device);
    let (indices, color) = (gpu.buffer(&Vec::from_iter(0..12))?, noise(1)[0].to_le_bytes());
    let draw = Draw {
        constants: &[0],
        ..Draw::new([shader!("plain.vert"), shader!("constant.frag")], halves())
    };
    // SAFETY: the scene has enabled both extensions, and the bound range has six indices.
    gpu.draw_with(&draw, |it| unsafe {
        let constants = vk::PushConstantsInfoKHR::default()
            .layout(it.layout)
            .stage_flags(vk::ShaderStageFlags::FRAGMENT);
        (sixth.fp().cmd_push_constants2_khr)(it.commands, &constants.values(&color));
        (fifth.fp().cmd_bind_index_buffer2_khr)(
            it.commands,
            indices.handle,
            24,
            24,
            vk::IndexType::UINT32,
        );
        it.device.cmd_draw_indexed(it.commands, 6, 1, 0, 0, 0);
    })?
    .is(|x, _| only_if(x >= 4, color))
}
