//! The lives of command pools and command buffers.

use std::cell::UnsafeCell;
use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;

use super::{BUFFERS, Buffer, Recording, with_recording};
use crate::fetch::{Fetch, with_fetch};
use crate::frame::{Lock, VkResult, raw};
use crate::vk::{self, Handle};

/// What it takes to allocate a command buffer that another can execute.
#[derive(Clone, Copy)]
pub struct Kind {
    pub family: u32,
    pub protected: bool,
    pub secondary: bool,
    /// It can run the compute shader that makes lists.
    pub can_list: bool,
}

pub struct Pool {
    kind: Kind,
    buffers: Lock<HashSet<vk::CommandBuffer>>,
}

impl Pool {
    pub fn new(kind: Kind) -> Self {
        Self { kind, buffers: Lock::default() }
    }

    pub fn add(&self, fetch: &Fetch, handle: vk::CommandBuffer, secondary: bool) {
        self.buffers.lock().insert(handle);
        let recording = Recording::new(fetch, handle, Kind { secondary, ..self.kind });
        BUFFERS.insert(handle, Buffer(UnsafeCell::new(recording)));
    }

    /// # Safety
    ///
    /// No other thread may be using the pool's buffers.
    pub unsafe fn reset_buffers(&self) {
        let buffers: Vec<_> = self.buffers.lock().iter().copied().collect();
        for handle in buffers {
            // SAFETY: as the caller promises.
            unsafe { with_recording(handle, |recording, fetch| recording.reset(fetch)) };
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let buffers = std::mem::take(&mut *self.buffers.lock());
        buffers.into_iter().for_each(|handle| drop(BUFFERS.remove(handle)));
        // SAFETY: only live command buffers are ever looked up.
        unsafe { BUFFERS.trim() };
    }
}

pub unsafe extern "system" fn create_pool(
    device: vk::Device,
    info: *const vk::CommandPoolCreateInfo,
    allocator: *const vk::AllocationCallbacks,
    out: *mut vk::CommandPool,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| -> VkResult<()> {
            (fetch.next.create_command_pool)(device, info, allocator, out).result()?;
            let protected = (*info).flags.contains(vk::CommandPoolCreateFlags::PROTECTED);
            let family = (*info).queue_family_index;
            let computes =
                fetch.setup.compute_families.checked_shr(family).is_some_and(|bits| bits & 1 != 0);
            let kind =
                Kind { family, protected, secondary: false, can_list: computes && !protected };
            fetch.command_pools.insert(*out, Pool::new(kind));
            Ok(())
        })
    }
}

pub unsafe extern "system" fn reset_pool(
    device: vk::Device,
    pool: vk::CommandPool,
    flags: vk::CommandPoolResetFlags,
) -> vk::Result {
    // SAFETY: valid usage, which gives this thread the pool and its buffers.
    unsafe {
        with_fetch(device, |fetch| -> VkResult<()> {
            (fetch.next.reset_command_pool)(device, pool, flags).result()?;
            fetch.command_pools.get(pool).inspect(|pool| pool.reset_buffers());
            Ok(())
        })
    }
}

pub unsafe extern "system" fn destroy_pool(
    device: vk::Device,
    pool: vk::CommandPool,
    allocator: *const vk::AllocationCallbacks,
) {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            fetch.command_pools.remove(pool);
            (fetch.next.destroy_command_pool)(device, pool, allocator);
        });
    }
}

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: *const vk::CommandBufferAllocateInfo,
    out: *mut vk::CommandBuffer,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| -> VkResult<()> {
            (fetch.next.allocate_command_buffers)(device, info, out).result()?;
            let secondary = (*info).level == vk::CommandBufferLevel::SECONDARY;
            if let Some(pool) = fetch.command_pools.get((*info).command_pool) {
                raw::slice(out, (*info).command_buffer_count)
                    .iter()
                    .for_each(|&handle| pool.add(fetch, handle, secondary));
            }
            Ok(())
        })
    }
}

pub unsafe extern "system" fn free(
    device: vk::Device,
    pool: vk::CommandPool,
    count: u32,
    handles: *const vk::CommandBuffer,
) {
    // SAFETY: valid usage.
    unsafe {
        with_fetch(device, |fetch| {
            for handle in raw::slice(handles, count).iter().filter(|handle| !handle.is_null()) {
                fetch.command_pools.get(pool).map(|pool| pool.buffers.lock().remove(handle));
                BUFFERS.remove(*handle);
            }
            (fetch.next.free_command_buffers)(device, pool, count, handles);
        });
    }
}

pub unsafe extern "system" fn begin(
    handle: vk::CommandBuffer,
    info: *const vk::CommandBufferBeginInfo,
) -> vk::Result {
    // SAFETY: valid usage. The inheritance of a primary is ignored, and may dangle.
    unsafe {
        with_recording(handle, |recording, fetch| {
            recording.reset(fetch);
            if recording.kind.secondary
                && (*info).flags.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE)
            {
                return recording.begin_inside_pass(fetch, &*info.cast());
            }
            (fetch.next.begin_command_buffer)(handle, info).result()
        })
    }
}

pub unsafe extern "system" fn end(handle: vk::CommandBuffer) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_recording(handle, |recording, fetch| {
            // Whatever follows a secondary cannot know what it read.
            recording.finish_reads(fetch);
            if !recording.capture.is_active() {
                recording.release_layouts();
            }
            recording.capture.stop();
            let totals = &fetch.context.totals;
            for (total, count) in [
                (&totals.barriers, &mut recording.hazards.added),
                (&totals.draws_cut, &mut recording.draws_cut),
            ] {
                if *count > 0 {
                    total.fetch_add(std::mem::take(count), Relaxed);
                }
            }
            (fetch.next.end_command_buffer)(handle).result()?;
            recording.result.result()
        })
    }
}

pub unsafe extern "system" fn reset(
    handle: vk::CommandBuffer,
    flags: vk::CommandBufferResetFlags,
) -> vk::Result {
    // SAFETY: valid usage.
    unsafe {
        with_recording(handle, |recording, fetch| {
            (fetch.next.reset_command_buffer)(handle, flags)
                .result()
                .map(|()| recording.reset(fetch))
        })
    }
}
