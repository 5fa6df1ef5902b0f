//! The size of a bound index buffer.
//!
//! It matters only with `robustBufferAccess2`, under which an index past it is zero. The driver checks
//! against the end of the buffer. So a draw that may read past the size first binds an alias that ends
//! there.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use vkmend_policy::{Driver, Feature};
use vkmend_vk::{Lock, VkResult, hooks, vk};

use super::Maintenance5;

/// Whether the driver's device reads indices past the end as zeros.
pub fn are_checked(beneath: &Driver) -> bool {
    beneath.has(Feature::robustBufferAccess2) || beneath.has(Feature::pipelineRobustness)
}

/// The index buffer of one command buffer.
#[derive(Default)]
pub struct Indices {
    /// How many indices the driver's binding gives as the application's does.
    right: AtomicU64,
    bound: Lock<Bound>,
}

#[derive(Clone, Copy, Default)]
struct Bound {
    buffer: vk::Buffer,
    offset: vk::DeviceSize,
    size: vk::DeviceSize,
    kind: vk::IndexType,
}

impl Indices {
    /// With `maintenance6`, a draw may read zeros from an index buffer that was never bound.
    pub fn unbind(&self) {
        self.bind(Bound::default());
    }

    fn bind(&self, bound: Bound) {
        let width = match bound.kind {
            vk::IndexType::UINT32 => 4,
            vk::IndexType::UINT16 => 2,
            _ => 1,
        };
        let right = if bound.size == vk::WHOLE_SIZE { u64::MAX } else { bound.size / width };
        self.right.store(right, Relaxed);
        *self.bound.lock() = bound;
    }
}

impl Maintenance5 {
    /// Makes the driver's binding right for a draw that reads the indices before `end`.
    #[inline]
    unsafe fn prepare_indices(&self, buffer: vk::CommandBuffer, end: u64) {
        // SAFETY: `buffer` is recording.
        unsafe {
            let Some(recording) = self.recordings.of(buffer) else { return };
            if end > recording.indices.right.load(Relaxed) {
                recording.indices.right.store(u64::MAX, Relaxed);
                recording.check(self.bind_exactly(buffer, *recording.indices.bound.lock()));
            }
        }
    }

    #[cold]
    unsafe fn bind_exactly(&self, buffer: vk::CommandBuffer, bound: Bound) -> VkResult<()> {
        let (indices, offset) = match bound.size {
            0 => (self.zero.buffer(&self.maker)?, 0),
            size => {
                let (usage, end) = (vk::BufferUsageFlags::INDEX_BUFFER, bound.offset + size);
                (self.alias(bound.buffer, usage, Some(end))?, bound.offset)
            }
        };
        // SAFETY: `indices` has `offset` within it, and lives as long as the application's buffer.
        unsafe { (self.calls.cmd_bind_index_buffer)(buffer, indices, offset, bound.kind) };
        Ok(())
    }
}

hooks!(
    unsafe fn cmd_bind_index_buffer2(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        indices: vk::Buffer,
        offset: vk::DeviceSize,
        size: vk::DeviceSize,
        kind: vk::IndexType,
    ) {
        // SAFETY: `buffer` is recording, and the other arguments go down as they came.
        unsafe {
            if let Some(recording) =
                part.checks_indices.then(|| part.recordings.of(buffer)).flatten()
            {
                recording.indices.bind(Bound { buffer: indices, offset, size, kind });
            }
            (part.calls.cmd_bind_index_buffer)(buffer, indices, offset, kind)
        }
    }
);

/// The hooks that a device needs only if its indices [`are_checked`].
pub mod draws {
    use vkmend_vk::{hooks, vk};

    use super::Maintenance5;

    hooks!(
        unsafe fn cmd_bind_index_buffer(
            part: &Maintenance5,
            buffer: vk::CommandBuffer,
            indices: vk::Buffer,
            offset: vk::DeviceSize,
            kind: vk::IndexType,
        ) {
            // SAFETY: this is the same command with no size.
            unsafe {
                super::cmd_bind_index_buffer2(part, buffer, indices, offset, vk::WHOLE_SIZE, kind)
            }
        }

        unsafe fn cmd_draw_indexed(
            part: &Maintenance5,
            buffer: vk::CommandBuffer,
            count: u32,
            instances: u32,
            first: u32,
            vertex_offset: i32,
            first_instance: u32,
        ) {
            // SAFETY: `buffer` is recording, and the arguments go down as they came.
            unsafe {
                part.prepare_indices(buffer, (u64::from(first) + u64::from(count)).max(1));
                (part.calls.cmd_draw_indexed)(
                    buffer,
                    count,
                    instances,
                    first,
                    vertex_offset,
                    first_instance,
                )
            }
        }

        unsafe fn cmd_draw_multi_indexed_ext(
            part: &Maintenance5,
            buffer: vk::CommandBuffer,
            count: u32,
            draws: *const vk::MultiDrawIndexedInfoEXT,
            instances: u32,
            first_instance: u32,
            stride: u32,
            vertex_offset: *const i32,
        ) {
            let next = part.calls.cmd_draw_multi_indexed_ext;
            // SAFETY: `draws` has `count` elements, `stride` bytes apart, and goes down as it came.
            unsafe {
                let each =
                    (0..count as usize).map(|index| *draws.byte_add(index * stride as usize));
                let ends = each.map(|it| u64::from(it.first_index) + u64::from(it.index_count));
                part.prepare_indices(buffer, ends.fold(1, u64::max));
                next(buffer, count, draws, instances, first_instance, stride, vertex_offset)
            }
        }

        unsafe fn cmd_draw_indexed_indirect(
            part: &Maintenance5,
            buffer: vk::CommandBuffer,
            draws: vk::Buffer,
            offset: vk::DeviceSize,
            count: u32,
            stride: u32,
        ) {
            // SAFETY: `buffer` is recording, and the arguments go down as they came.
            unsafe {
                part.prepare_indices(buffer, u64::MAX);
                (part.calls.cmd_draw_indexed_indirect)(buffer, draws, offset, count, stride)
            }
        }

        unsafe fn cmd_draw_indexed_indirect_count(
            part: &Maintenance5,
            buffer: vk::CommandBuffer,
            draws: vk::Buffer,
            offset: vk::DeviceSize,
            counts: vk::Buffer,
            count_offset: vk::DeviceSize,
            most: u32,
            stride: u32,
        ) {
            let next = part.calls.cmd_draw_indexed_indirect_count;
            // SAFETY: `buffer` is recording, and the arguments go down as they came.
            unsafe {
                part.prepare_indices(buffer, u64::MAX);
                next(buffer, draws, offset, counts, count_offset, most, stride)
            }
        }
    );
}
