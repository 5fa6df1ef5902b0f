//! Buffers of the stage's own, which the host writes and the GPU reads.

use std::ptr::{null, null_mut};

use vkmend_vk::vk::{self, MemoryPropertyFlags as Properties};
use vkmend_vk::{VkResult, commands, raw};

use crate::part::Beneath;

commands! {
    struct Calls {
        allocate_memory, bind_buffer_memory, create_buffer, destroy_buffer, free_memory,
        get_buffer_memory_requirements, map_memory,
    }
}

/// What makes them on one device.
pub struct HostBuffers {
    device: vk::Device,
    calls: Calls,
    memory: vk::PhysicalDeviceMemoryProperties,
}

/// A buffer with mapped, coherent memory. It must be dropped before its device, and after its last
/// use.
pub struct HostBuffer {
    pub handle: vk::Buffer,
    pub mapped: *mut u8,
    device: vk::Device,
    memory: vk::DeviceMemory,
    destroy_buffer: commands::destroy_buffer,
    free_memory: commands::free_memory,
}

// SAFETY: the buffer itself never reads or writes through `mapped`.
unsafe impl Send for HostBuffer {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostBuffer {}

impl HostBuffers {
    pub fn new(beneath: &Beneath) -> Self {
        Self { device: beneath.device, calls: Calls::load(beneath.lookup), memory: *beneath.memory }
    }

    pub fn make(&self, size: u64, usage: vk::BufferUsageFlags) -> VkResult<HostBuffer> {
        let (Self { device, calls, .. }, mut handle) = (self, vk::Buffer::null());
        let info = vk::BufferCreateInfo::default().size(size).usage(usage);
        // SAFETY: `info` has no pointer.
        unsafe { (calls.create_buffer)(*device, &info, null(), &mut handle) }.result()?;
        let mut made = HostBuffer {
            handle,
            mapped: null_mut(),
            device: *device,
            memory: vk::DeviceMemory::null(),
            destroy_buffer: calls.destroy_buffer,
            free_memory: calls.free_memory,
        };
        let (mut needs, mut memory, mut mapped) = (Default::default(), made.memory, null_mut());
        let mut addressed =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        // SAFETY: `handle` and `memory` are new, and every plain buffer can have coherent host memory.
        unsafe {
            (calls.get_buffer_memory_requirements)(*device, handle, &mut needs);
            let wanted = Properties::HOST_VISIBLE | Properties::HOST_COHERENT;
            let mut info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(raw::memory_type(&self.memory, &needs, wanted)?);
            if usage.contains(vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS) {
                info = info.push_next(&mut addressed);
            }
            (calls.allocate_memory)(*device, &info, null(), &mut memory).result()?;
            made.memory = memory;
            (calls.bind_buffer_memory)(*device, handle, memory, 0).result()?;
            (calls.map_memory)(*device, memory, 0, vk::WHOLE_SIZE, Default::default(), &mut mapped)
                .result()?;
        }
        made.mapped = mapped.cast();
        Ok(made)
    }
}

impl Drop for HostBuffer {
    fn drop(&mut self) {
        // SAFETY: `handle` is the stage's own, and so is `memory` unless it is null.
        unsafe {
            (self.destroy_buffer)(self.device, self.handle, null());
            (self.free_memory)(self.device, self.memory, null());
        }
    }
}
