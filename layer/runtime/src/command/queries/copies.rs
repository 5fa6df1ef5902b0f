//! `vkCmdCopyQueryPoolResults` from a pool of [queries on geometry streams](crate::meta::queries).
//!
//! The driver's copy waits and gives the availability, but its values are zeros. The sums replace
//! those of the queries that are available. Any other query must leave the buffer as it was.

use vkmend_vk::VkResult;

use crate::command::compute::Dispatch;
use crate::command::{Commands, Recording, with_recording};
use crate::meta::kernels::Kernel;
use crate::meta::queries::{RESULT_BYTES, StreamPool};
use crate::meta::sets::Descriptor;
use crate::vk::{
    self, AccessFlags as Access, DeviceSize, PipelineStageFlags as Stages,
    QueryResultFlags as Flags,
};

static COPY_COUNTS: Kernel = Kernel {
    name: "copy counts",
    code: include_bytes!("copy_counts.spv"),
    bindings: &[vk::DescriptorType::STORAGE_BUFFER; 2],
    constants: 4,
};

/// Where the application wants the results.
struct Destination {
    buffer: vk::Buffer,
    offset: DeviceSize,
    stride: DeviceSize,
    flags: Flags,
}

impl Recording {
    fn copy_sums(
        &mut self,
        commands: &Commands,
        pool: &StreamPool,
        [first, count]: [u32; 2],
        Destination { buffer, offset, stride, flags }: Destination,
    ) -> VkResult<()> {
        let (handle, calls, values) = (self.handle, &commands.gpu.calls, pool.kind.values() as u32);
        let half = RESULT_BYTES * DeviceSize::from(count);
        let copies = self.scratch.store(&commands.meta, &[], 2 * half)?;
        let is_wide = flags.contains(Flags::TYPE_64);
        let size = DeviceSize::from(values) * if is_wide { 8 } else { 4 };
        let (mut there, mut back) = (Vec::new(), Vec::new());
        for at in 0..DeviceSize::from(count) {
            let (theirs, ours) = (offset + at * stride, copies.offset + at * RESULT_BYTES);
            there.push(vk::BufferCopy { src_offset: theirs, dst_offset: ours, size });
            back.push(vk::BufferCopy { src_offset: ours, dst_offset: theirs, size });
        }
        let transfer = (Stages::TRANSFER, Access::TRANSFER_READ | Access::TRANSFER_WRITE);
        let shader = (Stages::COMPUTE_SHADER, Access::SHADER_READ | Access::SHADER_WRITE);
        let copy = |buffer, offset, stride, flags| {
            let copy = calls.cmd_copy_query_pool_results;
            // SAFETY: no pass is active in `handle`, and `buffer` has room for `count` results.
            unsafe { copy(handle, pool.handle, first, count, buffer, offset, stride, flags) };
        };
        // A partial result is the driver's zero, so that is what must be kept.
        if flags.contains(Flags::PARTIAL) {
            copy(buffer, offset, stride, flags);
        }
        self.memory_barrier((Stages::ALL_COMMANDS, Access::MEMORY_WRITE), transfer);
        // SAFETY: `there` has `count` regions, which the application's own copy covers in `buffer`.
        unsafe { (calls.cmd_copy_buffer)(handle, buffer, copies.buffer, count, there.as_ptr()) };
        self.memory_barrier(transfer, transfer);
        copy(buffer, offset, stride, flags);
        copy(copies.buffer, copies.offset + half, RESULT_BYTES, Flags::WITH_AVAILABILITY);
        self.memory_barrier(transfer, shader);
        let dispatch = Dispatch {
            descriptors: &[pool.sums, copies].map(Descriptor::Buffer),
            dynamic_offsets: &[],
            constants: &[first, count, values, is_wide.into()],
            groups: [1; 3],
        };
        self.with_condition(None, |it| it.dispatch(commands, &COPY_COUNTS, &dispatch))?;
        self.restore_compute();
        self.memory_barrier((shader.0 | transfer.0, shader.1 | transfer.1), transfer);
        // SAFETY: `back` has `count` regions, the same as `there` has.
        unsafe { (calls.cmd_copy_buffer)(handle, copies.buffer, buffer, count, back.as_ptr()) };
        Ok(())
    }
}

hooks!(
    unsafe fn cmd_copy_query_pool_results(
        commands: &Commands,
        handle: vk::CommandBuffer,
        pool: vk::QueryPool,
        first: u32,
        count: u32,
        buffer: vk::Buffer,
        offset: DeviceSize,
        stride: DeviceSize,
        flags: Flags,
    ) {
        let Some(pool) = commands.stream_pool(pool).filter(|_| count > 0) else {
            let copy = commands.gpu.calls.cmd_copy_query_pool_results;
            // SAFETY: the arguments go down as they came.
            return unsafe { copy(handle, pool, first, count, buffer, offset, stride, flags) };
        };
        let target = Destination { buffer, offset, stride, flags };
        // SAFETY: the application records into `handle` from one thread.
        unsafe {
            with_recording(handle, module_path!(), |it, _| {
                let result = it.copy_sums(commands, &pool, [first, count], target);
                it.check(result);
            })
        };
    }
);
