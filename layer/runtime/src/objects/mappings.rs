//! Where the host finds the buffers whose memory the application has mapped. One that was bound by
//! the second version of that command counts as not mapped.

use std::ffi::c_void;
use std::ops::Range;

use vkmend_vk::{Allocator, LiveMap, VkResult};

use super::Objects;
use crate::vk::{self, DeviceSize};

pub struct Mappings {
    of_buffers: LiveMap<(vk::DeviceMemory, DeviceSize)>,
    /// The bytes that are mapped, and the address of the first.
    of_memory: LiveMap<(Range<DeviceSize>, usize)>,
}

impl Default for Mappings {
    fn default() -> Self {
        Self { of_buffers: LiveMap::lasting(), of_memory: LiveMap::lasting() }
    }
}

impl Mappings {
    pub fn forget(&self, buffer: vk::Buffer) {
        self.of_buffers.remove(buffer);
    }

    fn note(
        &self,
        memory: vk::DeviceMemory,
        offset: DeviceSize,
        size: DeviceSize,
        at: *mut c_void,
    ) {
        self.of_memory
            .insert(memory, (offset..offset.saturating_add(size), at.expose_provenance()));
    }

    /// The address of some bytes of a buffer, if they are all mapped.
    ///
    /// # Safety
    ///
    /// `buffer` must not be destroyed during the call, nor its memory unmapped or freed.
    #[inline]
    pub unsafe fn find(
        &self,
        buffer: vk::Buffer,
        offset: DeviceSize,
        size: u32,
    ) -> Option<*const u8> {
        // SAFETY: both maps are lasting ones, and keep these entries during the call.
        let (start, (mapped, address)) = unsafe {
            let &(memory, start) = self.of_buffers.live(buffer)?;
            (start + offset, self.of_memory.live(memory)?)
        };
        (mapped.start <= start && start + DeviceSize::from(size) <= mapped.end)
            .then(|| std::ptr::with_exposed_provenance(address + (start - mapped.start) as usize))
    }
}

hooks!(
    unsafe fn bind_buffer_memory(
        objects: &Objects,
        device: vk::Device,
        buffer: vk::Buffer,
        memory: vk::DeviceMemory,
        offset: DeviceSize,
    ) -> VkResult<()> {
        // SAFETY: `buffer` and `memory` go down as they came.
        unsafe { (objects.gpu.calls.bind_buffer_memory)(device, buffer, memory, offset) }
            .result()?;
        objects.mappings.of_buffers.insert(buffer, (memory, offset));
        Ok(())
    }

    unsafe fn map_memory(
        objects: &Objects,
        device: vk::Device,
        memory: vk::DeviceMemory,
        offset: DeviceSize,
        size: DeviceSize,
        flags: vk::MemoryMapFlags,
        out: *mut *mut c_void,
    ) -> VkResult<()> {
        // SAFETY: `out` goes down as it came, and the driver has written it once it succeeds.
        unsafe {
            (objects.gpu.calls.map_memory)(device, memory, offset, size, flags, out).result()?;
            objects.mappings.note(memory, offset, size, *out);
        }
        Ok(())
    }

    unsafe fn map_memory2(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::MemoryMapInfoKHR,
        out: *mut *mut c_void,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and the driver has written `out` once it succeeds.
        unsafe {
            (objects.gpu.calls.map_memory2)(device, info, out).result()?;
            objects.mappings.note((*info).memory, (*info).offset, (*info).size, *out);
        }
        Ok(())
    }

    unsafe fn unmap_memory(objects: &Objects, device: vk::Device, memory: vk::DeviceMemory) {
        objects.mappings.of_memory.remove(memory);
        // SAFETY: `memory` goes down as it came.
        unsafe { (objects.gpu.calls.unmap_memory)(device, memory) };
    }

    unsafe fn unmap_memory2(
        objects: &Objects,
        device: vk::Device,
        info: *const vk::MemoryUnmapInfoKHR,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and goes down as it came.
        unsafe {
            objects.mappings.of_memory.remove((*info).memory);
            (objects.gpu.calls.unmap_memory2)(device, info).result()
        }
    }

    unsafe fn free_memory(
        objects: &Objects,
        device: vk::Device,
        memory: vk::DeviceMemory,
        allocator: Allocator,
    ) {
        objects.mappings.of_memory.remove(memory);
        // SAFETY: `memory` and `allocator` go down as they came.
        unsafe { (objects.gpu.calls.free_memory)(device, memory, allocator) };
    }
);
