//! Pushes through a large layout, and the memory that each command buffer takes for them.

use std::ffi::c_void;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vkmend_vk::vk::{self, ShaderStageFlags as Stages};
use vkmend_vk::{Allocator, Lock, VkResult, hooks, raw};

use super::memory::{Page, Values};
use super::{ADDRESS_OFFSET, OFFERED_BYTES, PushConstants};

/// Every command buffer of a device, with its pool. A recording is taken out while it is in use.
pub type Buffers = Lock<FxHashMap<vk::CommandBuffer, (vk::CommandPool, Option<Box<Recording>>)>>;

/// What one command buffer has pushed through large layouts since it began.
#[derive(Default)]
pub struct Recording {
    /// The values for each set of stages that has an address. Draws and dispatches keep theirs apart.
    values: SmallVec<[(Stages, Values); 2]>,
    /// Only the last has room.
    pages: Vec<Page>,
    /// What `vkEndCommandBuffer` is to return, if memory ran out.
    failure: Option<vk::Result>,
}

impl PushConstants {
    /// Notes a push, and gives the address of a copy of all values as they now are.
    fn store(
        &self,
        recording: &mut Recording,
        stages: Stages,
        offset: usize,
        bytes: &[u8],
    ) -> VkResult<vk::DeviceAddress> {
        let Recording { values, pages, failure } = recording;
        failure.map_or(Ok(()), Err)?;
        let index = values.iter().position(|it| it.0 == stages).unwrap_or_else(|| {
            values.push((stages, [0; OFFERED_BYTES as usize]));
            values.len() - 1
        });
        let own = &mut values[index].1;
        own.iter_mut().skip(offset).zip(bytes).for_each(|(to, from)| *to = *from);
        loop {
            if let Some(address) = pages.last_mut().and_then(|page| page.write(own)) {
                return Ok(address);
            }
            pages.push(self.memory.take()?);
        }
    }

    /// `vkCmdPushConstants` through a large `layout`, in which `with_address` have the address.
    #[inline(never)]
    unsafe fn push(
        &self,
        buffer: vk::CommandBuffer,
        (layout, with_address): (vk::PipelineLayout, Stages),
        (stages, offset): (Stages, u32),
        bytes: &[u8],
    ) {
        let push = |stages, offset, bytes: &[u8]| {
            let (size, values) = (bytes.len() as u32, bytes.as_ptr().cast());
            // SAFETY: `values` has `size` bytes, for which `layout` has just these `stages`.
            unsafe { (self.next.cmd_push_constants)(buffer, layout, stages, offset, size, values) }
        };
        let before_address = (ADDRESS_OFFSET.saturating_sub(offset) as usize).min(bytes.len());
        if before_address > 0 {
            push(stages, offset, &bytes[..before_address]);
        }
        if !stages.intersects(with_address) {
            return;
        }
        let kept = self.buffers.lock().get_mut(&buffer).and_then(|it| it.1.take());
        let mut recording = kept.unwrap_or_default();
        match self.store(&mut recording, with_address, offset as usize, bytes) {
            Ok(address) => push(with_address, ADDRESS_OFFSET, &address.to_ne_bytes()),
            Err(error) => recording.failure = Some(error),
        }
        self.buffers.lock().entry(buffer).or_default().1 = Some(recording);
    }

    /// Frees the memory of recordings that no submission uses any more.
    fn release(&self, recordings: impl IntoIterator<Item = Box<Recording>>) {
        recordings.into_iter().for_each(|it| self.memory.give_back(it.pages));
    }
}

hooks!(
    unsafe fn cmd_push_constants(
        part: &PushConstants,
        buffer: vk::CommandBuffer,
        layout: vk::PipelineLayout,
        stages: Stages,
        offset: u32,
        size: u32,
        values: *const c_void,
    ) {
        // SAFETY: `values` has `size` bytes.
        unsafe {
            match part.stages_with_address(layout) {
                Some(own) => part.push(
                    buffer,
                    (layout, own),
                    (stages, offset),
                    raw::slice(values.cast(), size),
                ),
                None => {
                    (part.next.cmd_push_constants)(buffer, layout, stages, offset, size, values)
                }
            }
        }
    }

    unsafe fn cmd_push_constants2(
        part: &PushConstants,
        buffer: vk::CommandBuffer,
        info: *const vk::PushConstantsInfoKHR,
    ) {
        // SAFETY: `info` is valid, and its `pValues` has `size` bytes.
        unsafe {
            let vk::PushConstantsInfoKHR { layout, stage_flags, offset, size, p_values, .. } =
                *info;
            match part.stages_with_address(layout) {
                Some(own) => part.push(
                    buffer,
                    (layout, own),
                    (stage_flags, offset),
                    raw::slice(p_values.cast(), size),
                ),
                None => (part.next.cmd_push_constants2)(buffer, info),
            }
        }
    }

    unsafe fn allocate_command_buffers(
        part: &PushConstants,
        device: vk::Device,
        info: *const vk::CommandBufferAllocateInfo,
        out: *mut vk::CommandBuffer,
    ) -> VkResult<()> {
        // SAFETY: `info` is valid, and `out` has as many handles as it counts once the driver
        // succeeds.
        let (pool, made) = unsafe {
            (part.next.allocate_command_buffers)(device, info, out).result()?;
            ((*info).command_pool, raw::slice(out, (*info).command_buffer_count))
        };
        part.buffers.lock().extend(made.iter().map(|&buffer| (buffer, (pool, None))));
        Ok(())
    }

    /// Whatever reset the command buffer, this follows before it is used again.
    unsafe fn begin_command_buffer(
        part: &PushConstants,
        buffer: vk::CommandBuffer,
        info: *const vk::CommandBufferBeginInfo,
    ) -> VkResult<()> {
        if part.may_have_large_layouts() {
            let last = part.buffers.lock().get_mut(&buffer).and_then(|it| it.1.take());
            part.release(last);
        }
        // SAFETY: `buffer` and `info` go down as they came.
        unsafe { (part.next.begin_command_buffer)(buffer, info) }.result()
    }

    unsafe fn end_command_buffer(part: &PushConstants, buffer: vk::CommandBuffer) -> VkResult<()> {
        // SAFETY: `buffer` is being recorded.
        unsafe { (part.next.end_command_buffer)(buffer) }.result()?;
        let failure = || part.buffers.lock().get(&buffer)?.1.as_ref()?.failure;
        part.may_have_large_layouts().then(failure).flatten().map_or(Ok(()), Err)
    }

    unsafe fn free_command_buffers(
        part: &PushConstants,
        device: vk::Device,
        pool: vk::CommandPool,
        count: u32,
        buffers: *const vk::CommandBuffer,
    ) {
        // SAFETY: `buffers` has `count` handles, and goes down as it came.
        unsafe {
            let forget = |buffer| part.buffers.lock().remove(buffer)?.1;
            part.release(raw::slice(buffers, count).iter().filter_map(forget));
            (part.next.free_command_buffers)(device, pool, count, buffers);
        }
    }

    unsafe fn destroy_command_pool(
        part: &PushConstants,
        device: vk::Device,
        pool: vk::CommandPool,
        allocator: Allocator,
    ) {
        let own: Vec<_> = part.buffers.lock().extract_if(|_, it| it.0 == pool).collect();
        part.release(own.into_iter().filter_map(|(_, (_, recording))| recording));
        // SAFETY: `pool` and `allocator` go down as they came.
        unsafe { (part.next.destroy_command_pool)(device, pool, allocator) }
    }
);
