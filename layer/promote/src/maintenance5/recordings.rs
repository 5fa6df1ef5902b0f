//! What the part keeps for each command buffer.

use rustc_hash::FxHashMap;
use vkmend_vk::{Allocator, LiveMap, Lock, VkResult, hooks, raw, vk};

use super::Maintenance5;
use super::indices::Indices;
use crate::host_buffer::HostBuffer;

#[derive(Default)]
pub struct Recordings {
    live: LiveMap<Recording>,
    pools: Lock<FxHashMap<vk::CommandBuffer, vk::CommandPool>>,
}

#[derive(Default)]
pub struct Recording {
    pub indices: Indices,
    /// The buffers that its copies go through.
    pub staging: Lock<Vec<HostBuffer>>,
    /// Why a command could not be recorded. `vkEndCommandBuffer` returns it.
    error: Lock<Option<vk::Result>>,
}

impl Recording {
    pub fn check<T>(&self, result: VkResult<T>) -> Option<T> {
        result.inspect_err(|&error| *self.error.lock() = Some(error)).ok()
    }
}

impl Recordings {
    /// # Safety
    ///
    /// `buffer` must not be freed while the result is in use.
    #[inline]
    pub unsafe fn of(&self, buffer: vk::CommandBuffer) -> Option<&Recording> {
        // SAFETY: `buffer` stays in the map until it is freed.
        unsafe { self.live.live(buffer) }
    }
}

hooks!(
    unsafe fn allocate_command_buffers(
        part: &Maintenance5,
        device: vk::Device,
        info: *const vk::CommandBufferAllocateInfo,
        out: *mut vk::CommandBuffer,
    ) -> VkResult<()> {
        // SAFETY: on success `out` holds as many command buffers as `info` counts.
        let (pool, buffers) = unsafe {
            (part.calls.allocate_command_buffers)(device, info, out).result()?;
            ((*info).command_pool, raw::slice(out, (*info).command_buffer_count))
        };
        for &buffer in buffers {
            part.recordings.live.insert(buffer, Recording::default());
            part.recordings.pools.lock().insert(buffer, pool);
        }
        Ok(())
    }

    unsafe fn free_command_buffers(
        part: &Maintenance5,
        device: vk::Device,
        pool: vk::CommandPool,
        count: u32,
        buffers: *const vk::CommandBuffer,
    ) {
        // SAFETY: `buffers` has `count` handles, and goes down as it came.
        unsafe {
            for buffer in raw::slice(buffers, count) {
                part.recordings.pools.lock().remove(buffer);
                part.recordings.live.remove(*buffer);
            }
            (part.calls.free_command_buffers)(device, pool, count, buffers)
        }
    }

    unsafe fn destroy_command_pool(
        part: &Maintenance5,
        device: vk::Device,
        pool: vk::CommandPool,
        allocator: Allocator,
    ) {
        let freed: Vec<_> = part.recordings.pools.lock().extract_if(|_, it| *it == pool).collect();
        freed.into_iter().for_each(|(buffer, _)| drop(part.recordings.live.remove(buffer)));
        // SAFETY: `pool` and `allocator` go down as they came.
        unsafe { (part.calls.destroy_command_pool)(device, pool, allocator) }
    }

    unsafe fn begin_command_buffer(
        part: &Maintenance5,
        buffer: vk::CommandBuffer,
        info: *const vk::CommandBufferBeginInfo,
    ) -> VkResult<()> {
        // SAFETY: `buffer` is live and not pending, and `info` goes down as it came.
        unsafe {
            if let Some(recording) = part.recordings.of(buffer) {
                recording.indices.unbind();
                recording.staging.lock().clear();
                *recording.error.lock() = None;
            }
            (part.calls.begin_command_buffer)(buffer, info).result()
        }
    }

    unsafe fn end_command_buffer(part: &Maintenance5, buffer: vk::CommandBuffer) -> VkResult<()> {
        // SAFETY: `buffer` is recording.
        unsafe {
            (part.calls.end_command_buffer)(buffer).result()?;
            part.recordings.of(buffer).and_then(|it| *it.error.lock()).map_or(Ok(()), Err)
        }
    }
);
