//! Memory that the host writes while recording, and the GPU reads: per-draw data, indices, and the
//! inputs and outputs of jobs. Command buffers share a few large blocks of it, since a driver may
//! allow only 4,096 allocations.

use std::ops::Range;
use std::ptr::null_mut;
use std::sync::Arc;

use range_alloc::RangeAllocator;
use vkmend_vk::{Lock, VkResult};

use vkmend_policy::Extension;

use super::Meta;
use crate::gpu::{Gpu, Owned};
use crate::vk::{self, BufferUsageFlags as Usage, DeviceSize, MemoryPropertyFlags as Properties};

const BLOCK_BYTES: DeviceSize = 4 << 20;
/// A command buffer's first chunk. Chunks are powers of two, so each begins at a multiple of this,
/// which is more than any alignment that a driver may ask of a buffer offset.
const FIRST_CHUNK_BYTES: DeviceSize = 1 << 10;
/// The bounds on the chunk that a command buffer keeps for its next recording.
const ALWAYS_KEPT_BYTES: DeviceSize = 64 << 10;
const MOST_KEPT_BYTES: DeviceSize = 4 * BLOCK_BYTES;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BufferRange {
    pub buffer: vk::Buffer,
    pub offset: DeviceSize,
    pub size: DeviceSize,
}

impl BufferRange {
    /// For a range of the layer's own memory: one that holds it, and that its neighbours share, so that
    /// they need no descriptor each.
    pub fn with_neighbours(self) -> Self {
        let size = (self.offset + self.size).next_power_of_two();
        if size <= BLOCK_BYTES { Self { offset: 0, size, ..self } } else { self }
    }
}

#[derive(Default)]
pub struct Allocator(Lock<Vec<(Block, RangeAllocator<DeviceSize>)>>);

struct Block {
    buffer: Owned<vk::Buffer>,
    _memory: Owned<vk::DeviceMemory>,
    mapped: *mut u8,
}

// SAFETY: `mapped` is written only through chunks, which do not overlap.
unsafe impl Send for Block {}

/// A part of a block. The block goes with its last chunk.
struct Chunk {
    allocator: Arc<Allocator>,
    buffer: vk::Buffer,
    range: Range<DeviceSize>,
    /// The start of the block.
    mapped: *mut u8,
}

// SAFETY: `mapped` is written only within `range`, by whoever has the chunk.
unsafe impl Send for Chunk {}

/// The memory of one command buffer or descriptor pool.
#[derive(Default)]
pub struct Scratch {
    /// Each is larger than the one before, and only the last is written.
    chunks: Vec<Chunk>,
    used: DeviceSize,
}

impl Scratch {
    /// Stores `words`, and zeros after them up to `bytes`, where any kind of buffer can be bound.
    pub fn store(
        &mut self,
        meta: &Meta,
        words: &[u32],
        bytes: DeviceSize,
    ) -> VkResult<BufferRange> {
        // A uniform block's size is rounded up to this.
        let size = bytes.max(size_of_val(words) as DeviceSize).next_multiple_of(16);
        let range = self.reserve(meta, size)?;
        // SAFETY: the bytes from `first` on lie in the last chunk, which no submission can be using yet.
        unsafe {
            let first = self.last_mapped(range).cast::<u8>();
            first.write_bytes(0, size as usize);
            first.copy_from_nonoverlapping(words.as_ptr().cast(), size_of_val(words));
        }
        Ok(range)
    }

    /// Where the host finds the range that was stored or reserved last.
    pub fn last_mapped(&self, range: BufferRange) -> *mut u32 {
        self.chunks[self.chunks.len() - 1].mapped.wrapping_add(range.offset as usize).cast()
    }

    /// As [`Self::store`], for the GPU to fill.
    pub fn reserve(&mut self, meta: &Meta, size: DeviceSize) -> VkResult<BufferRange> {
        let limits = &meta.gpu.driver.limits;
        let alignment = limits
            .min_uniform_buffer_offset_alignment
            .max(limits.min_storage_buffer_offset_alignment);
        let mut start = self.used.next_multiple_of(alignment.max(16));
        let capacity = self.chunks.last().map_or(0, |chunk| chunk.range.end - chunk.range.start);
        if start + size > capacity {
            let larger = (capacity * 2).max(size).max(FIRST_CHUNK_BYTES).next_power_of_two();
            self.chunks.push(meta.allocator.allocate(&meta.gpu, larger)?);
            start = 0;
        }
        self.used = start + size;
        let chunk = &self.chunks[self.chunks.len() - 1];
        Ok(BufferRange { buffer: chunk.buffer, offset: chunk.range.start + start, size })
    }

    /// Keeps the largest chunk, if the last recording needed much of it and it is no larger than a few
    /// blocks.
    pub fn reset(&mut self) {
        let size = |chunk: &Chunk| chunk.range.end - chunk.range.start;
        let last = self.chunks.pop();
        let used = std::mem::take(&mut self.used)
            + self.chunks.drain(..).map(|it| size(&it)).sum::<DeviceSize>();
        let most = if used == 0 { 0 } else { (4 * used).clamp(ALWAYS_KEPT_BYTES, MOST_KEPT_BYTES) };
        self.chunks.extend(last.filter(|it| size(it) <= most));
    }
}

impl Allocator {
    fn allocate(self: &Arc<Self>, gpu: &Gpu, size: DeviceSize) -> VkResult<Chunk> {
        let take = |(block, free): &mut (Block, RangeAllocator<DeviceSize>)| {
            let range = free.allocate_range(size).ok()?;
            Some(Chunk {
                allocator: self.clone(),
                buffer: block.buffer.handle,
                range,
                mapped: block.mapped,
            })
        };
        if let Some(chunk) = self.0.lock().iter_mut().find_map(take) {
            return Ok(chunk);
        }
        let bytes = size.max(BLOCK_BYTES);
        let mut block = (Block::new(gpu, bytes)?, RangeAllocator::new(0..bytes));
        let chunk = take(&mut block).expect("a new block has room");
        self.0.lock().push(block);
        Ok(chunk)
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        let mut blocks = self.allocator.0.lock();
        let Some(at) = blocks.iter().position(|it| it.0.buffer.handle == self.buffer) else {
            return;
        };
        blocks[at].1.free_range(self.range.clone());
        let emptied = blocks[at].1.is_empty().then(|| blocks.swap_remove(at));
        // Freeing calls the driver, so the lock goes first.
        drop((blocks, emptied));
    }
}

impl Block {
    fn new(gpu: &Gpu, size: DeviceSize) -> VkResult<Self> {
        let (calls, device) = (&gpu.calls, gpu.device);
        let mut usage = Usage::INDEX_BUFFER
            | Usage::VERTEX_BUFFER
            | Usage::INDIRECT_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::STORAGE_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        if gpu.driver.has(Extension::VK_EXT_transform_feedback) {
            usage |=
                Usage::TRANSFORM_FEEDBACK_BUFFER_EXT | Usage::TRANSFORM_FEEDBACK_COUNTER_BUFFER_EXT;
        }
        let (mut needs, mut mapped) = (vk::MemoryRequirements::default(), null_mut());
        // SAFETY: `buffer` and `memory` are new, and every plain buffer can have coherent host
        // memory.
        unsafe {
            let buffer = gpu.make(
                calls.create_buffer,
                &vk::BufferCreateInfo::default().size(size).usage(usage),
            )?;
            (calls.get_buffer_memory_requirements)(device, buffer.handle, &mut needs);
            let coherent = Properties::HOST_VISIBLE | Properties::HOST_COHERENT;
            let index = vkmend_vk::raw::memory_type(&gpu.physical.memory, &needs, coherent)?;
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index);
            let memory = gpu.make(calls.allocate_memory, &info)?;
            (calls.bind_buffer_memory)(device, buffer.handle, memory.handle, 0).result()?;
            (calls.map_memory)(
                device,
                memory.handle,
                0,
                vk::WHOLE_SIZE,
                Default::default(),
                &mut mapped,
            )
            .result()?;
            Ok(Self { buffer, _memory: memory, mapped: mapped.cast() })
        }
    }
}
