//! What cut draws read: indices, lists and uniform blocks. It is written while recording, and
//! lives until the command buffer is reset.

use std::ptr::null_mut;

use crate::fetch::Fetch;
use crate::fetch::next::Owned;
use crate::frame::VkResult;
use crate::vk::{self, BufferUsageFlags as Usage, DeviceSize, MemoryPropertyFlags as Properties};

const FIRST_CHUNK_BYTES: DeviceSize = 16 << 10;

#[derive(Default)]
pub struct Scratch {
    /// Each is larger than the one before, and only the last is written.
    chunks: Vec<Chunk>,
    used: DeviceSize,
}

struct Chunk {
    buffer: Owned<vk::Buffer>,
    _memory: Owned<vk::DeviceMemory>,
    mapped: *mut u8,
    size: DeviceSize,
}

impl Scratch {
    /// Stores `data` where it can be bound as indices, or as a uniform or storage buffer.
    pub fn store<T: Copy>(
        &mut self,
        fetch: &Fetch,
        data: &[T],
    ) -> VkResult<vk::DescriptorBufferInfo> {
        self.store_padded(fetch, data, 0)
    }

    /// Stores `data`, and zeros after it up to `bytes`.
    pub fn store_padded<T: Copy>(
        &mut self,
        fetch: &Fetch,
        data: &[T],
        bytes: usize,
    ) -> VkResult<vk::DescriptorBufferInfo> {
        // A uniform block's size is rounded up to this.
        let range = size_of_val(data).max(bytes).next_multiple_of(16) as DeviceSize;
        let limits = &fetch.setup.limits;
        let alignment = limits
            .min_uniform_buffer_offset_alignment
            .max(limits.min_storage_buffer_offset_alignment);
        let mut offset = self.used.next_multiple_of(alignment.max(16));
        let size = self.chunks.last().map_or(0, |chunk| chunk.size);
        if offset + range > size {
            self.chunks.push(Chunk::new(fetch, (size * 2).max(range).max(FIRST_CHUNK_BYTES))?);
            offset = 0;
        }
        self.used = offset + range;
        let chunk = &self.chunks[self.chunks.len() - 1];
        // SAFETY: the range is inside the mapping, and the GPU does not have the command buffer
        // yet.
        unsafe {
            let start = chunk.mapped.add(offset as usize);
            start.write_bytes(0, range as usize);
            start.copy_from_nonoverlapping(data.as_ptr().cast(), size_of_val(data));
        }
        Ok(vk::DescriptorBufferInfo { buffer: chunk.buffer.handle, offset, range })
    }

    /// Keeps the largest chunk, if the last recording needed any.
    pub fn reset(&mut self) {
        let kept = usize::from(std::mem::take(&mut self.used) > 0);
        self.chunks.drain(..self.chunks.len() - kept);
    }
}

impl Chunk {
    fn new(fetch: &Fetch, size: DeviceSize) -> VkResult<Self> {
        let (next, device) = (&fetch.next, fetch.device);
        let usage = Usage::INDEX_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::STORAGE_BUFFER
            | Usage::TRANSFER_DST;
        let (mut needs, mut mapped) = (vk::MemoryRequirements::default(), null_mut());
        // SAFETY: the objects are new, and every plain buffer can have coherent host memory.
        unsafe {
            let buffer = fetch.make(
                next.create_buffer,
                &vk::BufferCreateInfo::default().size(size).usage(usage),
            )?;
            (next.buffer_memory)(device, buffer.handle, &mut needs);
            let suits = |&(index, kind): &(u32, &vk::MemoryType)| {
                needs.memory_type_bits >> index & 1 != 0
                    && kind
                        .property_flags
                        .contains(Properties::HOST_VISIBLE | Properties::HOST_COHERENT)
            };
            let kind = (0..).zip(fetch.setup.memory.memory_types_as_slice()).find(suits);
            let index = kind.ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?.0;
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index);
            let memory = fetch.make(next.allocate_memory, &info)?;
            (next.bind_buffer_memory)(device, buffer.handle, memory.handle, 0).result()?;
            (next.map_memory)(
                device,
                memory.handle,
                0,
                vk::WHOLE_SIZE,
                Default::default(),
                &mut mapped,
            )
            .result()?;
            Ok(Self { buffer, _memory: memory, mapped: mapped.cast(), size })
        }
    }
}
