//! The extension's stage and accesses, which validation refuses beneath a driver without it.

use vk::{AccessFlags2 as Access2, PipelineStageFlags as Stages, PipelineStageFlags2 as Stages2};
use vkmend_tests::*;

use super::scene::{Command, Pause, Scene};
use super::{DIRECT, STRIPS, forced, numbering, on};
use crate::plot::Plot;
use crate::streams::byte_count::after_capture;
use crate::streams::captures::Captures;

const FEEDBACK: Stages = Stages::TRANSFORM_FEEDBACK_EXT;
const FEEDBACK2: Stages2 = Stages2::TRANSFORM_FEEDBACK_EXT;

fn event(gpu: &Gpu) -> vk::Event {
    // SAFETY: the create info has no pointers.
    let event = unsafe { gpu.device.create_event(&Default::default(), None) };
    gpu.own(event.unwrap(), ash::Device::destroy_event)
}

fn timestamps(gpu: &Gpu) -> vk::QueryPool {
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP);
    // SAFETY: `info` has no pointers.
    let pool = unsafe { gpu.device.create_query_pool(&info.query_count(1), None) };
    let pool = gpu.own(pool.unwrap(), ash::Device::destroy_query_pool);
    gpu.run(|cmd| record!(cmd, cmd_reset_query_pool(pool, 0, 1)));
    pool
}

fn semaphore(gpu: &Gpu) -> vk::Semaphore {
    // SAFETY: the create info has no pointers.
    let semaphore = unsafe { gpu.device.create_semaphore(&Default::default(), None) };
    gpu.own(semaphore.unwrap(), ash::Device::destroy_semaphore)
}

#[test]
fn events_timestamps_and_submissions_may_name_the_stage() {
    let gpu = Gpu::new(&on("adreno-610"));
    let (event, pool, signal) = (event(&gpu), timestamps(&gpu), [semaphore(&gpu)]);
    let (it, captures) = (after_capture([0, 0]), Captures::new(&gpu, [1; 4]));
    let buffer = vk::BufferMemoryBarrier::default().buffer(captures.counters.handle).size(4);
    let buffer = buffer.src_access_mask(it.src_access_mask).dst_access_mask(it.dst_access_mask);
    gpu.run(|cmd| {
        record!(cmd, cmd_set_event(event, FEEDBACK));
        record!(cmd, cmd_wait_events(&[event], FEEDBACK, it.dst_stage_mask, &[], &[buffer], &[]));
        record!(cmd, cmd_reset_event(event, FEEDBACK));
        record!(cmd, cmd_write_timestamp(FEEDBACK, pool, 0));
    });
    let first = vk::SubmitInfo::default().signal_semaphores(&signal);
    let second =
        vk::SubmitInfo::default().wait_semaphores(&signal).wait_dst_stage_mask(&[FEEDBACK]);
    // SAFETY: this thread has the queue.
    unsafe { gpu.device.queue_submit(gpu.queue, &[first, second], vk::Fence::null()) }.unwrap();
    gpu.submit(&[]);
}

/// Synchronization validation reports the copy unless the barrier covers the shader's stores.
#[test]
fn a_barrier_of_the_second_version_orders_what_was_captured() {
    let gpu = Gpu::new(&forced());
    let (event, pool, signal) = (event(&gpu), timestamps(&gpu), semaphore(&gpu));
    let (plot, mut captures) = (Plot::new(&gpu, Api::Dynamic), Captures::new(&gpu, [3; 4]));
    let usage =
        vk::BufferUsageFlags::TRANSFORM_FEEDBACK_BUFFER_EXT | vk::BufferUsageFlags::TRANSFER_SRC;
    captures.buffers[0] = gpu.buffer_for(usage, &[0; 3]);
    let (pipeline, copy) = (plot.pipeline(&numbering()), gpu.buffer(&[0; 3]));
    let memory = [vk::MemoryBarrier2::default()
        .src_stage_mask(FEEDBACK2)
        .src_access_mask(Access2::TRANSFORM_FEEDBACK_WRITE_EXT)
        .dst_stage_mask(Stages2::COPY)
        .dst_access_mask(Access2::TRANSFER_READ)];
    let dependency = vk::DependencyInfo::default().memory_barriers(&memory);
    gpu.run(|cmd| {
        cmd.enter_layouts(&plot.pass);
        cmd.begin_rendering(&plot.pass, vk::RenderingFlags::empty());
        cmd.bind(pipeline);
        captures.start(cmd, || cmd.draw(4..7));
        cmd.end_rendering();
        record!(cmd, cmd_pipeline_barrier2(&dependency));
        let whole = vk::BufferCopy::default().size(12);
        record!(cmd, cmd_copy_buffer(captures.buffers[0].handle, copy.handle, &[whole]));
        record!(cmd, cmd_set_event2(event, &dependency));
        record!(cmd, cmd_wait_events2(&[event], &[dependency]));
        cmd.barrier();
        record!(cmd, cmd_reset_event2(event, FEEDBACK2));
        record!(cmd, cmd_write_timestamp2(FEEDBACK2, pool, 0));
    });
    assert_eq!(gpu.read_buffer::<i32>(&copy), [4, 5, 6]);
    let signal = [vk::SemaphoreSubmitInfo::default().semaphore(signal).stage_mask(FEEDBACK2)];
    let first = vk::SubmitInfo2::default().signal_semaphore_infos(&signal);
    let second = vk::SubmitInfo2::default().wait_semaphore_infos(&signal);
    // SAFETY: this thread has the queue.
    unsafe { gpu.device.queue_submit2(gpu.queue, &[first, second], vk::Fence::null()) }.unwrap();
    gpu.submit(&[]);
}

#[test]
fn work_before_a_pass_warns_if_a_barrier_in_that_pass_may_have_been_for_it() {
    let gpu = Gpu::new(&on("adreno-610"));
    let commands = vec![DIRECT, Command { pause: Pause::InPass, ..DIRECT }];
    let scene = Scene { commands, geometry: Some(STRIPS), ..Scene::default() };
    scene.draw(&gpu);
    // This dispatch reads only the counters, which the layer follows through the pass.
    Scene { geometry: None, resumes: true, feeds_vertices: true, ..scene.clone() }.draw(&gpu);
    assert!(!gpu.log().contains("capture-order"));
    Scene { feeds_vertices: true, ..scene }.draw(&gpu);
    assert!(gpu.log().contains("inexact (capture-order)"));
}
