//! The lives of command pools and command buffers.

use std::cell::UnsafeCell;
use std::collections::HashSet;
use std::sync::Arc;

use vkmend_vk::{Allocator, Lock, REFUSED, VkResult, raw};

use super::deferred::CommandBuffer;
use super::{BUFFERS, Buffer, Commands, Recording, with_buffer};
use crate::vk::{self, Handle};

#[derive(Clone, Copy, Default)]
pub struct BufferKind {
    pub family: u32,
    pub protected: bool,
    pub secondary: bool,
    pub can_compute: bool,
}

pub struct Pool {
    kind: BufferKind,
    buffers: Lock<HashSet<vk::CommandBuffer>>,
}

impl Pool {
    fn new(kind: BufferKind) -> Self {
        Self { kind, buffers: Lock::default() }
    }

    fn add(&self, commands: &Commands, handle: vk::CommandBuffer, secondary: bool) {
        self.buffers.lock().insert(handle);
        let recording = Recording::new(commands, handle, BufferKind { secondary, ..self.kind });
        let state = UnsafeCell::new(CommandBuffer::new(recording));
        BUFFERS.insert(handle, Buffer { commands: commands.into(), state });
    }

    /// # Safety
    ///
    /// No other thread may be using the pool's buffers.
    unsafe fn reset_buffers(&self, release: bool) {
        let buffers: Vec<_> = self.buffers.lock().iter().copied().collect();
        for handle in buffers {
            // SAFETY: `handle` is one of the pool's, which this thread has.
            unsafe {
                with_buffer(handle, module_path!(), |it, commands| {
                    it.reset_as_told(commands, release)
                })
            };
        }
    }

    fn take_buffers(&self) -> Vec<Arc<Buffer>> {
        let buffers = std::mem::take(&mut *self.buffers.lock());
        buffers.into_iter().filter_map(|handle| BUFFERS.remove(handle)).collect()
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.take_buffers();
    }
}

impl CommandBuffer {
    /// A reset keeps what the last recording used, so a second one keeps nothing.
    fn reset_as_told(&mut self, commands: &Commands, release: bool) {
        (0..=u8::from(release)).for_each(|_| self.reset(commands));
    }
}

hooks!(
    unsafe fn create_command_pool(
        commands: &Commands,
        device: vk::Device,
        info: *const vk::CommandPoolCreateInfo,
        allocator: Allocator,
        out: *mut vk::CommandPool,
    ) -> VkResult<()> {
        // SAFETY: `info` is a valid create info, and the driver has written `out` once it succeeds.
        let (info, handle) = unsafe {
            (commands.gpu.calls.create_command_pool)(device, info, allocator, out).result()?;
            (*info, *out)
        };
        let (family, protected) =
            (info.queue_family_index, info.flags.contains(vk::CommandPoolCreateFlags::PROTECTED));
        let queues = commands.gpu.physical.queue_families.get(family as usize);
        let can_compute =
            !protected && queues.is_some_and(|it| it.queue_flags.contains(vk::QueueFlags::COMPUTE));
        commands.pools.insert(
            handle,
            Pool::new(BufferKind { family, protected, secondary: false, can_compute }),
        );
        Ok(())
    }

    unsafe fn reset_command_pool(
        commands: &Commands,
        device: vk::Device,
        pool: vk::CommandPool,
        flags: vk::CommandPoolResetFlags,
    ) -> VkResult<()> {
        // SAFETY: the application keeps other threads off `pool` and its buffers during this call.
        unsafe {
            (commands.gpu.calls.reset_command_pool)(device, pool, flags).result()?;
            let release = flags.contains(vk::CommandPoolResetFlags::RELEASE_RESOURCES);
            commands.pools.get(pool).inspect(|pool| pool.reset_buffers(release));
        }
        Ok(())
    }

    unsafe fn destroy_command_pool(
        commands: &Commands,
        device: vk::Device,
        pool: vk::CommandPool,
        allocator: Allocator,
    ) {
        // The driver's command buffers go before the sets and the memory that they name.
        let _buffers = commands.pools.remove(pool).map(|pool| pool.take_buffers());
        // SAFETY: `pool` and `allocator` go down as they came.
        unsafe { (commands.gpu.calls.destroy_command_pool)(device, pool, allocator) };
    }

    unsafe fn allocate_command_buffers(
        commands: &Commands,
        device: vk::Device,
        info: *const vk::CommandBufferAllocateInfo,
        out: *mut vk::CommandBuffer,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and the driver has written as many handles to `out` as it counts.
        let (info, handles) = unsafe {
            (commands.gpu.calls.allocate_command_buffers)(device, info, out).result()?;
            (*info, raw::slice(out, (*info).command_buffer_count))
        };
        let (pool, secondary) = (
            commands.pools.get(info.command_pool).ok_or(REFUSED)?,
            info.level == vk::CommandBufferLevel::SECONDARY,
        );
        handles.iter().for_each(|&handle| pool.add(commands, handle, secondary));
        Ok(())
    }

    unsafe fn free_command_buffers(
        commands: &Commands,
        device: vk::Device,
        pool: vk::CommandPool,
        count: u32,
        handles: *const vk::CommandBuffer,
    ) {
        // SAFETY: `handles` has `count` elements, and goes down as it came.
        unsafe {
            let mut kept_past_the_drivers = Vec::new();
            for handle in raw::slice(handles, count).iter().filter(|handle| !handle.is_null()) {
                commands.pools.get(pool).map(|pool| pool.buffers.lock().remove(handle));
                kept_past_the_drivers.extend(BUFFERS.remove(*handle));
            }
            (commands.gpu.calls.free_command_buffers)(device, pool, count, handles);
        }
    }

    unsafe fn begin_command_buffer(
        commands: &Commands,
        handle: vk::CommandBuffer,
        info: *const vk::CommandBufferBeginInfo,
    ) -> VkResult<()> {
        // SAFETY: `handle` is this thread's, and `info` valid. Its inheritance is ignored, and may
        // dangle, unless the buffer is a secondary.
        unsafe {
            with_buffer(handle, module_path!(), |buffer, _| {
                // After the application's own reset, another would free what that one kept.
                if buffer.recording.is_begun {
                    buffer.reset(commands);
                }
                let continues = buffer.recording.kind.secondary
                    && (*info).flags.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE);
                (buffer.recording.is_begun, buffer.recording.block_writes.is_in_pass) =
                    (true, continues);
                if buffer.recording.kind.secondary
                    && !continues
                    && commands.objects.converts_rendering()
                {
                    buffer.whole.begin();
                }
                if continues && commands.objects.defers_passes() {
                    return buffer.begin_inside_pass(commands, &*info.cast());
                }
                (commands.gpu.calls.begin_command_buffer)(handle, info).result()
            })
            .ok_or(REFUSED)?
        }
    }

    unsafe fn end_command_buffer(_commands: &Commands, handle: vk::CommandBuffer) -> VkResult<()> {
        // SAFETY: the application records into `handle` from one thread.
        unsafe { with_buffer(handle, module_path!(), CommandBuffer::end) }.ok_or(REFUSED)?
    }

    unsafe fn reset_command_buffer(
        commands: &Commands,
        handle: vk::CommandBuffer,
        flags: vk::CommandBufferResetFlags,
    ) -> VkResult<()> {
        // SAFETY: the application keeps other threads off `handle`, which is not pending.
        unsafe {
            (commands.gpu.calls.reset_command_buffer)(handle, flags).result()?;
            let release = flags.contains(vk::CommandBufferResetFlags::RELEASE_RESOURCES);
            with_buffer(handle, module_path!(), |it, _| it.reset_as_told(commands, release))
                .ok_or(REFUSED)
        }
    }
);
