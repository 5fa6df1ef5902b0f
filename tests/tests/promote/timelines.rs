//! `VK_KHR_timeline_semaphore` on a real driver without it. `layer/promote/tests` checks every order
//! against a model, on a driver whose queues run side by side.

use std::sync::Arc;
use std::thread;

use ash::prelude::VkResult;

use crate::*;

const FOREVER: u64 = u64::MAX;

fn setup() -> Setup {
    let setup = on_vulkan_1_1("adreno-650").extensions(&[vk::KHR_TIMELINE_SEMAPHORE_NAME]);
    Setup { every_queue: true, ..setup }
}

/// A semaphore with a value, which a binary one ignores.
type Point = (vk::Semaphore, u64);

/// The extension's commands, which any thread may call.
#[derive(Clone)]
struct Timelines(ash::Device, ash::khr::timeline_semaphore::Device);

impl Timelines {
    fn of(gpu: &Gpu) -> Self {
        Self(
            gpu.device.clone(),
            ash::khr::timeline_semaphore::Device::new(&gpu.instance, &gpu.device),
        )
    }

    fn value(&self, semaphore: vk::Semaphore) -> VkResult<u64> {
        // SAFETY: `semaphore` is a timeline of the device.
        unsafe { self.1.get_semaphore_counter_value(semaphore) }
    }

    fn signal(&self, (semaphore, value): Point) {
        let info = vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(value);
        // SAFETY: `semaphore` is a timeline of the device, below `value`.
        unsafe { self.1.signal_semaphore(&info) }.unwrap()
    }

    fn wait(&self, points: &[Point], flags: vk::SemaphoreWaitFlags, timeout: u64) -> VkResult<()> {
        let (semaphores, values): (Vec<_>, Vec<_>) = points.iter().copied().unzip();
        let info = vk::SemaphoreWaitInfo::default().flags(flags).semaphores(&semaphores);
        // SAFETY: each of `semaphores` is a timeline of the device.
        unsafe { self.1.wait_semaphores(&info.values(&values), timeout) }
    }

    fn wait_for(&self, point: Point) {
        self.wait(&[point], Default::default(), FOREVER).unwrap()
    }

    fn queue(&self, index: u32) -> vk::Queue {
        // SAFETY: the device has that queue.
        unsafe { self.0.get_device_queue(0, index) }
    }

    fn submit(
        &self,
        queue: u32,
        waits: &[Point],
        buffers: &[vk::CommandBuffer],
        signals: &[Point],
        fence: vk::Fence,
    ) -> VkResult<()> {
        let [waits, signals]: [(Vec<_>, Vec<_>); 2] =
            [waits, signals].map(|it| it.iter().copied().unzip());
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.0.len()];
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&waits.1)
            .signal_semaphore_values(&signals.1);
        let batch = vk::SubmitInfo::default()
            .wait_semaphores(&waits.0)
            .wait_dst_stage_mask(&stages)
            .command_buffers(buffers)
            .signal_semaphores(&signals.0)
            .push_next(&mut values);
        // SAFETY: `batch` is valid, and each test keeps a queue to one thread.
        unsafe { self.0.queue_submit(self.queue(queue), &[batch], fence) }
    }
}

fn semaphore(gpu: &Gpu, kind: vk::SemaphoreType, value: u64) -> vk::Semaphore {
    let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind).initial_value(value);
    let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
    // SAFETY: `info` is valid.
    gpu.own(
        unsafe { gpu.device.create_semaphore(&info, None) }.unwrap(),
        ash::Device::destroy_semaphore,
    )
}

fn timeline(gpu: &Gpu) -> vk::Semaphore {
    semaphore(gpu, vk::SemaphoreType::TIMELINE, 0)
}

/// Copies each word of `buffer` to the next, one command buffer for each. No barrier orders them.
fn copies(gpu: &Gpu, buffer: &Buffer, count: u64) -> Vec<vk::CommandBuffer> {
    let copy = |word: u64| {
        let region = vk::BufferCopy { src_offset: 4 * word, dst_offset: 4 * word + 4, size: 4 };
        gpu.record(|cmd| record!(cmd, cmd_copy_buffer(buffer.handle, buffer.handle, &[region])))
    };
    (0..count).map(|word| copy(word).unwrap()).collect()
}

/// A chain of copies across `queues`, submitted from its last link to its first.
fn assert_waits_before_signals(gpu: &Gpu, queues: u32) {
    let (timelines, order, done) = (Timelines::of(gpu), timeline(gpu), fence(gpu));
    let buffer = gpu.buffer(&vec![0_u32; queues as usize + 1]);
    for (link, copy) in copies(gpu, &buffer, queues.into()).into_iter().enumerate().rev() {
        let (value, is_last) = (link as u64 + 1, link as u32 + 1 == queues);
        let fence = if is_last { done } else { vk::Fence::null() };
        timelines
            .submit(link as u32, &[(order, value)], &[copy], &[(order, value + 1)], fence)
            .unwrap();
    }
    let timeout = Err(vk::Result::TIMEOUT);
    assert_eq!(timelines.wait(&[(order, 1)], Default::default(), 1000), timeout);
    // SAFETY: `done` is the device's.
    unsafe {
        assert_eq!(gpu.device.wait_for_fences(&[done], true, 1000), timeout);
        assert_eq!((gpu.device.get_fence_status(done), timelines.value(order)), (Ok(false), Ok(0)));
        gpu.write_buffer(&buffer, &[42_u32]);
        timelines.signal((order, 1));
        gpu.device.wait_for_fences(&[done], true, FOREVER).unwrap();
    }
    assert_eq!(timelines.value(order), Ok(u64::from(queues) + 1));
    assert_all(&gpu.read_buffer(&buffer), 42_u32);
}

#[test]
fn waits_may_come_before_their_signals() {
    let gpu = Gpu::new(&setup());
    assert!(gpu.log().contains("timelines (timeline semaphores are made of fences)"));
    assert_waits_before_signals(&gpu, 3);
}

/// Synchronization validation would see two copies with nothing between them.
#[test]
fn a_wait_for_work_that_the_driver_has_reaches_the_driver() {
    let gpu = &Gpu::new(&setup());
    let (timelines, order, none) = (Timelines::of(gpu), timeline(gpu), vk::Fence::null());
    let buffer = gpu.buffer(&[7_u32; 31]);
    gpu.write_buffer(&buffer, &[9_u32]);
    for (value, copy) in (0..).zip(copies(gpu, &buffer, 30)) {
        let queue = value as u32 / 2 % 3;
        timelines.submit(queue, &[(order, value)], &[copy], &[(order, value + 1)], none).unwrap();
    }
    timelines.wait_for((order, 30));
    assert_all(&gpu.read_buffer(&buffer), 9_u32);
}

#[test]
fn threads_wait_for_any_and_for_idle_queues_behind_held_batches() {
    let gpu = &Gpu::new(&setup());
    let (timelines, [start, end, never]) = (Timelines::of(gpu), [(); 3].map(|()| timeline(gpu)));
    timelines.submit(1, &[(start, 5)], &[], &[(end, u64::MAX)], vk::Fence::null()).unwrap();
    thread::scope(|scope| {
        let any = vk::SemaphoreWaitFlags::ANY;
        scope.spawn(|| {
            timelines.wait(&[(never, 1), (end, 1)], vk::SemaphoreWaitFlags::ANY, FOREVER).unwrap()
        });
        scope.spawn(|| {
            // SAFETY: no other thread of the test uses this queue.
            unsafe { timelines.0.queue_wait_idle(timelines.queue(1)) }.unwrap();
            assert_eq!(timelines.value(end), Ok(u64::MAX));
        });
        timelines.signal((start, 4));
        assert_eq!(timelines.wait(&[(end, 1), (start, 5)], any, 0), Err(vk::Result::TIMEOUT));
        timelines.submit(0, &[], &[], &[(start, 6)], vk::Fence::null()).unwrap();
    });
}

#[test]
fn a_long_run_uses_the_same_fences_and_semaphores() {
    let gpu = &Gpu::new(&setup());
    let (timelines, order) = (Timelines::of(gpu), timeline(gpu));
    for value in 0..200 {
        timelines
            .submit(0, &[(order, value)], &[], &[(order, value + 1)], vk::Fence::null())
            .unwrap();
        timelines.wait_for((order, value));
    }
    let live = gpu.probe().live();
    assert!(live[&vk::ObjectType::FENCE] <= 3 && live[&vk::ObjectType::SEMAPHORE] <= 4, "{live:?}");
}

#[test]
fn sparse_binds_and_version_2_submissions_take_their_turns() {
    let weakness = "vulkan-1.1,hide=VK_KHR_timeline_semaphore";
    let extensions = [vk::KHR_TIMELINE_SEMAPHORE_NAME, vk::KHR_SYNCHRONIZATION2_NAME];
    let gpu = &Gpu::new(&on_vulkan_1_1(weakness).extensions(&extensions));
    let (timelines, order, done) = (Timelines::of(gpu), [timeline(gpu)], fence(gpu));
    let mut values = vk::TimelineSemaphoreSubmitInfo::default()
        .wait_semaphore_values(&[1])
        .signal_semaphore_values(&[2]);
    let bind = vk::BindSparseInfo::default().wait_semaphores(&order).signal_semaphores(&order);
    let [wait, signal] = [2, 3].map(|value| {
        let all = vk::PipelineStageFlags2::ALL_COMMANDS;
        [vk::SemaphoreSubmitInfo::default().semaphore(order[0]).value(value).stage_mask(all)]
    });
    let batch =
        vk::SubmitInfo2::default().wait_semaphore_infos(&wait).signal_semaphore_infos(&signal);
    let table = ash::khr::synchronization2::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: the batches are valid, and only this thread uses the queue.
    unsafe {
        gpu.device.queue_bind_sparse(gpu.queue, &[bind.push_next(&mut values)], done).unwrap();
        table.queue_submit2(gpu.queue, &[batch], vk::Fence::null()).unwrap();
        timelines.signal((order[0], 1));
        timelines.wait_for((order[0], 3));
        gpu.device.wait_for_fences(&[done], true, FOREVER).unwrap();
    }
}

#[test]
fn a_lost_device_ends_every_wait() {
    let gpu = &Gpu::new(&setup());
    let (timelines, order, done) = (Timelines::of(gpu), timeline(gpu), fence(gpu));
    let lost = Err(vk::Result::ERROR_DEVICE_LOST);
    timelines.submit(0, &[(order, 1)], &[], &[(order, 2)], done).unwrap();
    thread::scope(|scope| {
        scope
            .spawn(|| assert_eq!(timelines.wait(&[(order, 2)], Default::default(), FOREVER), lost));
        // SAFETY: `done` is the device's.
        let wait_for_fence =
            move |device: &ash::Device| unsafe { device.wait_for_fences(&[done], true, FOREVER) };
        let timelines = &timelines;
        scope.spawn(move || assert_eq!(wait_for_fence(&timelines.0), lost));
        gpu.probe().lose_device();
        timelines.signal((order, 1));
    });
    assert_eq!(timelines.value(order).map(drop), lost);
}

#[test]
fn a_submission_that_runs_out_of_memory_changes_nothing() {
    let gpu = &Gpu::new(&setup());
    let (timelines, order, none) = (Timelines::of(gpu), timeline(gpu), vk::Fence::null());
    gpu.probe().fail_call(0);
    let out_of_memory = Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY);
    assert_eq!(timelines.submit(0, &[], &[], &[(order, 1)], none), out_of_memory);
    gpu.probe().stop_failing();
    assert_eq!(timelines.value(order), Ok(0));
    timelines.submit(0, &[], &[], &[(order, 1)], none).unwrap();
    timelines.wait_for((order, 1));
}

/// Each frame's rendering waits for a signal that the host gives only after its present.
fn assert_presents_follow_held_frames(gpu: &Gpu) {
    let (timelines, frames) = (Timelines::of(gpu), timeline(gpu));
    let usage = vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_DST;
    let info = target(vk::Format::B8G8R8A8_UNORM, 8, 8).usage(usage);
    let swapchain = [gpu.swapchain(gpu.headless_surface(), info, vk::SwapchainKHR::null())];
    let table = ash::khr::swapchain::Device::new(&gpu.instance, &gpu.device);
    // SAFETY: the swapchain is the device's.
    let images = unsafe { table.get_swapchain_images(swapchain[0]) }.unwrap();
    // More frames than images: each image comes back only once its present has reached the driver.
    for frame in 0..2 * images.len() as u64 {
        let [acquired, drawn] = [(); 2].map(|()| semaphore(gpu, vk::SemaphoreType::BINARY, 0));
        // SAFETY: `acquired` is new, and the test holds no image.
        let next =
            unsafe { table.acquire_next_image(swapchain[0], FOREVER, acquired, vk::Fence::null()) };
        let index = [next.unwrap().0];
        let image = Image { handle: images[index[0] as usize], info, view: vk::ImageView::null() };
        let layouts = (vk::ImageLayout::UNDEFINED, vk::ImageLayout::PRESENT_SRC_KHR);
        let draw = gpu.record(|cmd| cmd.transition(&image, layouts.0, layouts.1)).unwrap();
        let waits = [(acquired, 0), (frames, 2 * frame + 1)];
        let signals = [(drawn, 0), (frames, 2 * frame + 2)];
        timelines.submit(0, &waits, &[draw], &signals, vk::Fence::null()).unwrap();
        let (drawn, mut results) = ([drawn], [vk::Result::ERROR_UNKNOWN]);
        let present = vk::PresentInfoKHR::default().wait_semaphores(&drawn).swapchains(&swapchain);
        let present = present.image_indices(&index).results(&mut results);
        // SAFETY: the image is acquired, and only this thread uses the queue.
        unsafe { table.queue_present(timelines.queue(frame as u32 % 2), &present) }.unwrap();
        assert_eq!(results, [vk::Result::SUCCESS]);
        timelines.signal(waits[1]);
        timelines.wait_for(signals[1]);
    }
}

#[test]
fn presents_queue_behind_held_frames() {
    assert_presents_follow_held_frames(&Gpu::new(&setup().headless()));
}

#[test]
fn all_this_works_through_vkmend_wrap() {
    let gpu = Gpu::on(Arc::new(Instance::wrapped(&setup().headless()))).unwrap();
    assert_waits_before_signals(&gpu, 3);
    assert_presents_follow_held_frames(&gpu);
    // SAFETY: the instance is alive, and the name ends in a zero.
    let from_instance = |name: &std::ffi::CStr| unsafe {
        let found = gpu.instance.entry.get_instance_proc_addr(gpu.instance.handle(), name.as_ptr());
        found.map_or(std::ptr::null(), |it| it as *const _)
    };
    let table = ash::khr::timeline_semaphore::DeviceFn::load(from_instance);
    let (semaphore, mut value) = (semaphore(&gpu, vk::SemaphoreType::TIMELINE, 17), 0);
    // SAFETY: `semaphore` is a timeline of the device.
    let result = unsafe {
        (table.get_semaphore_counter_value_khr)(gpu.device.handle(), semaphore, &mut value)
    };
    assert_eq!((result, value), (vk::Result::SUCCESS, 17));
}

#[test]
fn a_timeline_has_no_external_handles() {
    let handles = |setup: Setup, kind| {
        let (gpu, mut out) = (Gpu::new(&setup), vk::ExternalSemaphoreProperties::default());
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        let info = vk::PhysicalDeviceExternalSemaphoreInfo::default()
            .handle_type(vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD)
            .push_next(&mut kind);
        // SAFETY: the physical device is the instance's.
        unsafe {
            gpu.instance.get_physical_device_external_semaphore_properties(
                gpu.physical,
                &info,
                &mut out,
            )
        };
        out.compatible_handle_types
    };
    assert!(handles(setup(), vk::SemaphoreType::TIMELINE).is_empty());
    let binary = vk::SemaphoreType::BINARY;
    assert_eq!(handles(setup(), binary), handles(Setup::lavapipe(), binary));
}

#[test]
fn the_setting_and_the_device_decide_whether_queues_are_hooked() {
    let is_hooked = |setup: Setup| {
        let bare = Gpu::new(&Setup { mend: false, extensions: Vec::new(), ..setup.clone() });
        address(&Gpu::new(&setup), c"vkQueueSubmit") != address(&bare, c"vkQueueSubmit")
    };
    let native = Setup { weak: Some(Config::phone("mali-g52")), every_queue: false, ..setup() };
    assert!(is_hooked(setup()) && !is_hooked(Setup { extensions: Vec::new(), ..setup() }));
    assert!(!is_hooked(native.clone()) && is_hooked(native.clone().set("timelines", "true")));
    assert_waits_before_signals(&Gpu::new(&native.set("timelines", "true")), 1);
    let off = Gpu::try_new(&setup().set("timelines", "false"));
    assert_eq!(off.err(), Some(vk::Result::ERROR_EXTENSION_NOT_PRESENT));
}

/// The driver has timelines. In those, the commands that reset the query would stand behind the wait,
/// and `vkDestroyQueryPool` would wait for them for good.
#[test]
fn a_served_host_query_reset_does_not_wait_for_a_missing_signal() {
    let phone = "adreno-650,give=VK_KHR_timeline_semaphore,hide=VK_EXT_host_query_reset";
    let setup = setup().weak(phone.parse().unwrap()).extensions(&[vk::EXT_HOST_QUERY_RESET_NAME]);
    let gpu = &Gpu::new(&setup);
    let (timelines, order, none) = (Timelines::of(gpu), timeline(gpu), vk::Fence::null());
    let resets = ash::ext::host_query_reset::Device::new(&gpu.instance, &gpu.device);
    timelines.submit(0, &[(order, 1)], &[], &[(order, 2)], none).unwrap();
    // SAFETY: nothing uses `pool`, which has one query.
    unsafe {
        let info = vk::QueryPoolCreateInfo::default().query_count(1);
        let pool = gpu.device.create_query_pool(&info, None).unwrap();
        (resets.fp().reset_query_pool_ext)(resets.device(), pool, 0, 1);
        timelines.submit(0, &[], &[], &[(order, 3)], none).unwrap();
        gpu.device.destroy_query_pool(pool, None);
    }
    timelines.signal((order, 1));
    timelines.wait_for((order, 3));
}
