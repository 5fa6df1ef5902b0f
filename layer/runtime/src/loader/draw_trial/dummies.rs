//! The work on the dummies that takes a queue.

use std::ptr::null;

use vkmend_vk::VkResult;

use super::scene::Queue;
use crate::meta::dummies::{Dummies, EmptyStructure, WHOLE_IMAGE, sharing};
use crate::vk;

pub(super) fn clear(queue: &Queue, dummies: &mut Dummies) -> VkResult<()> {
    let (calls, image, layout) = (&queue.calls, dummies.image.handle, vk::ImageLayout::GENERAL);
    let transition = vk::ImageMemoryBarrier::default()
        .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
        .new_layout(layout)
        .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
        .image(image)
        .subresource_range(WHOLE_IMAGE);
    // SAFETY: `handle` has just begun, and both dummies are new and can be a transfer's target.
    queue.execute(|handle| unsafe {
        queue.after_transfers(handle, &[transition]);
        (calls.cmd_clear_color_image)(handle, image, layout, &Default::default(), 1, &WHOLE_IMAGE);
        (calls.cmd_fill_buffer)(handle, dummies.buffer.handle, 0, vk::WHOLE_SIZE, 0);
        queue.after_transfers(handle, &[]);
    })?;
    dummies.are_cleared = true;
    Ok(())
}

/// Builds a top-level structure of no instances. One buffer holds it, and then its scratch memory.
pub(super) fn empty_structure(queue: &Queue, families: &[u32]) -> VkResult<EmptyStructure> {
    use vk::{AccessFlags as Access, BufferUsageFlags as Usage, PipelineStageFlags as Stages};
    /// The most that a driver may ask of scratch memory.
    const ALIGNMENT: u64 = 256;

    let (Queue { gpu, calls, .. }, device) = (queue, queue.gpu.device);
    let kind = vk::AccelerationStructureTypeKHR::TOP_LEVEL;
    let geometry = |device_address| {
        let data = vk::DeviceOrHostAddressConstKHR { device_address };
        let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(data);
        [vk::AccelerationStructureGeometryKHR::default()
            .geometry_type(vk::GeometryTypeKHR::INSTANCES)
            .geometry(vk::AccelerationStructureGeometryDataKHR { instances })]
    };
    let build = vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(kind);
    let usage = Usage::ACCELERATION_STRUCTURE_STORAGE_KHR
        | Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR
        | Usage::STORAGE_BUFFER
        | Usage::SHADER_DEVICE_ADDRESS;
    let (mut sizes, mut needs) = <(vk::AccelerationStructureBuildSizesInfoKHR, _)>::default();
    // SAFETY: each info points to locals, and the buffer has the sizes that the driver asked for.
    unsafe {
        let (measure, on_device) = (
            calls.get_acceleration_structure_build_sizes_khr,
            vk::AccelerationStructureBuildTypeKHR::DEVICE,
        );
        measure(device, on_device, &build.geometries(&geometry(0)), &0, &mut sizes);
        let (size, scratch_size) = (sizes.acceleration_structure_size, sizes.build_scratch_size);
        let info = vk::BufferCreateInfo::default()
            .size(size + scratch_size + 3 * ALIGNMENT)
            .usage(usage)
            .sharing_mode(sharing(families))
            .queue_family_indices(families);
        let buffer = gpu.make(gpu.calls.create_buffer, &info)?;
        (gpu.calls.get_buffer_memory_requirements)(device, buffer.handle, &mut needs);
        let mut flags =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(needs.memory_type_bits.trailing_zeros());
        let memory = gpu.make(gpu.calls.allocate_memory, &info.push_next(&mut flags))?;
        (gpu.calls.bind_buffer_memory)(device, buffer.handle, memory.handle, 0).result()?;
        let info = vk::AccelerationStructureCreateInfoKHR::default().buffer(buffer.handle);
        let structure =
            gpu.make(calls.create_acceleration_structure_khr, &info.size(size).ty(kind))?;

        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
        let scratch =
            ((calls.get_buffer_device_address)(device, &info) + size).next_multiple_of(ALIGNMENT);
        let geometry = geometry((scratch + scratch_size).next_multiple_of(ALIGNMENT));
        let build = build
            .geometries(&geometry)
            .dst_acceleration_structure(structure.handle)
            .scratch_data(vk::DeviceOrHostAddressKHR { device_address: scratch });
        let built = vk::MemoryBarrier::default()
            .src_access_mask(Access::ACCELERATION_STRUCTURE_WRITE_KHR)
            .dst_access_mask(Access::MEMORY_READ);
        let (from, to) = (Stages::ACCELERATION_STRUCTURE_BUILD_KHR, Stages::ALL_COMMANDS);
        let none = vk::AccelerationStructureBuildRangeInfoKHR::default();
        queue.execute(|handle| {
            (calls.cmd_build_acceleration_structures_khr)(handle, 1, &build, &(&raw const none));
            (calls.cmd_pipeline_barrier)(
                handle,
                from,
                to,
                Default::default(),
                1,
                &built,
                0,
                null(),
                0,
                null(),
            );
        })?;
        Ok(EmptyStructure { structure, _buffer: buffer, _memory: memory })
    }
}
