//! The IDs and the queues that a phone shows, on lavapipe's one queue.

use vk::{ImageLayout as Layout, PipelineStageFlags as Stages};

use super::*;

/// The vendor's, the device's and the driver's.
pub fn ids(gpu: &Gpu) -> (u32, u32, vk::DriverId) {
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
    // SAFETY: the physical device is the instance's.
    unsafe { gpu.instance.get_physical_device_properties2(gpu.physical, &mut all) };
    (all.properties.vendor_id, all.properties.device_id, driver.driver_id)
}

/// The number of queues in each family, and whether it can draw.
pub fn families(gpu: &Gpu) -> Vec<(u32, bool)> {
    // SAFETY: the physical device is the instance's.
    let all = unsafe { gpu.instance.get_physical_device_queue_family_properties(gpu.physical) };
    all.iter()
        .map(|it| (it.queue_count, it.queue_flags.contains(vk::QueueFlags::GRAPHICS)))
        .collect()
}

#[test]
fn a_phone_shows_its_own_ids_and_queue_families() {
    use vk::DriverId as Id;
    let expected = [
        ("mali-g720", (0x13b5, 0xc870_0000, Id::ARM_PROPRIETARY), &[(2, true)][..]),
        ("mali-g52,give=driverID", (0x13b5, 0x7402_1000, Id::MESA_LLVMPIPE), &[(2, true)]),
        ("adreno-740", (0x5143, 0x4305_0a01, Id::QUALCOMM_PROPRIETARY), &[(3, true), (1, false)]),
        ("xclipse-940", (0x144d, 0x0260_0200, Id::SAMSUNG_PROPRIETARY), &[(4, true), (2, false)]),
    ];
    for (phone, expected_ids, expected_families) in expected {
        let gpu = Gpu::new(&weakened(phone).mend());
        assert_eq!((ids(&gpu), &families(&gpu)[..]), (expected_ids, expected_families), "{phone}");
    }
}

#[test]
fn a_pipeline_cache_has_the_phones_ids() {
    let gpu = Gpu::new(&weakened("mali-g720"));
    let data = |initial: &[u8]| {
        let info = vk::PipelineCacheCreateInfo::default().initial_data(initial);
        // SAFETY: `info` outlives the call, and the cache is the device's.
        unsafe {
            let cache = gpu.device.create_pipeline_cache(&info, None).unwrap();
            gpu.device.get_pipeline_cache_data(gpu.own(cache, ash::Device::destroy_pipeline_cache))
        }
    };
    let saved = data(&data(&[]).unwrap()).unwrap();
    assert_eq!(saved[8..16], [0x13b5_u32, 0xc870_0000].map(u32::to_le_bytes).concat());
}

/// A queue and a command buffer of Xclipse's second family, which cannot draw.
fn on_second_family(gpu: &Gpu) -> (vk::Queue, vk::CommandBuffer) {
    let pool = vk::CommandPoolCreateInfo::default().queue_family_index(1);
    // SAFETY: the device was made with every queue, and the pool is its own.
    unsafe {
        let pool = gpu.device.create_command_pool(&pool, None).unwrap();
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(gpu.own(pool, ash::Device::destroy_command_pool))
            .command_buffer_count(1);
        (gpu.device.get_device_queue(1, 1), gpu.device.allocate_command_buffers(&info).unwrap()[0])
    }
}

#[test]
fn an_image_goes_from_one_family_to_another() {
    let gpu = Gpu::new(&Setup { every_queue: true, ..weakened("xclipse-940") });
    let (queue, buffer) = on_second_family(&gpu);
    assert_ne!(queue, gpu.queue);
    let image = gpu.image(texture_2d(vk::Format::R32_UINT, 1, 1));
    let barrier = |cmd: Cmd, (from, to), old, new| {
        let barrier = vk::ImageMemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .src_queue_family_index(from)
            .dst_queue_family_index(to)
            .old_layout(old)
            .new_layout(new)
            .image(image.handle)
            .subresource_range(image.range());
        let (all, flags) = (Stages::ALL_COMMANDS, Default::default());
        record!(cmd, cmd_pipeline_barrier(all, all, flags, &[], &[], &[barrier]));
    };
    let written = Layout::TRANSFER_DST_OPTIMAL;
    let clears = gpu.record_into(buffer, &Default::default(), |cmd| {
        let color = vk::ClearColorValue { uint32: [7; 4] };
        barrier(cmd, (1, 1), Layout::UNDEFINED, written);
        record!(cmd, cmd_clear_color_image(image.handle, written, &color, &[image.range()]));
        barrier(cmd, (1, 0), written, Layout::GENERAL);
    });
    let buffers = [clears.unwrap()];
    // SAFETY: this thread has the queue.
    unsafe {
        let batch = vk::SubmitInfo::default().command_buffers(&buffers);
        gpu.device.queue_submit(queue, &[batch], vk::Fence::null()).unwrap();
        gpu.device.queue_wait_idle(queue).unwrap();
    }
    gpu.run(|cmd| barrier(cmd, (1, 0), written, Layout::GENERAL));
    assert_eq!(gpu.read::<u32>(&image), [7]);
}

#[test]
fn a_graphics_stage_in_a_family_that_cannot_draw_is_a_violation() {
    let gpu = Gpu::new(&Setup { every_queue: true, ..weakened("xclipse-940") });
    for (stage, violations) in [(Stages::COMPUTE_SHADER, 0), (Stages::FRAGMENT_SHADER, 1)] {
        let recorded = gpu.record_into(on_second_family(&gpu).1, &Default::default(), |cmd| {
            record!(cmd, cmd_pipeline_barrier(stage, stage, Default::default(), &[], &[], &[]));
        });
        recorded.unwrap();
        assert_eq!(gpu.probe().take_violations().len(), violations);
    }
}
