//! `vkCmdCopyQueryPoolResults` and `vkCmdResetQueryPool`, on a pool of
//! [queries on geometry streams](crate::meta::queries).
//!
//! The application's buffer need not be a storage buffer, and must stay as it was where a query is not
//! available. So a kernel writes the results over copies of their places, which are then copied back.

use vkmend_vk::VkResult;

use crate::command::compute::Dispatch;
use crate::command::{Commands, Recording};
use crate::meta::kernels::Kernel;
use crate::meta::queries::StreamPool;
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

/// The room that the kernel has for one query's result.
const COPY_BYTES: DeviceSize = 32;

/// Where the application wants the results.
pub struct Destination {
    pub buffer: vk::Buffer,
    pub offset: DeviceSize,
    pub stride: DeviceSize,
    pub flags: Flags,
}

impl Recording {
    /// False if the pool is the driver's.
    pub(in crate::command) fn reset_queries(
        &mut self,
        commands: &Commands,
        pool: vk::QueryPool,
        [first, count]: [u32; 2],
    ) -> bool {
        let Some(pool) = commands.stream_pool(pool) else { return false };
        if count > 0 {
            self.fill_queries(commands, std::iter::once(pool.range(first, count)), 0);
        }
        true
    }

    /// False if the pool is the driver's, or no query is copied.
    pub(in crate::command) fn copy_queries(
        &mut self,
        commands: &Commands,
        pool: vk::QueryPool,
        [first, count]: [u32; 2],
        target: Destination,
    ) -> bool {
        let Some(pool) = commands.stream_pool(pool).filter(|_| count > 0) else { return false };
        let result = self.copy_sums(commands, &pool, [first, count], target);
        self.check(result);
        true
    }

    fn copy_sums(
        &mut self,
        commands: &Commands,
        pool: &StreamPool,
        [first, count]: [u32; 2],
        Destination { buffer, offset, stride, flags }: Destination,
    ) -> VkResult<()> {
        let (handle, calls, values) = (self.handle, &commands.gpu.calls, pool.kind.values() as u32);
        let copies = self.scratch.reserve(&commands.meta, COPY_BYTES * DeviceSize::from(count))?;
        let numbers = values + u32::from(flags.contains(Flags::WITH_AVAILABILITY));
        let size = DeviceSize::from(numbers) * if flags.contains(Flags::TYPE_64) { 8 } else { 4 };
        let (mut there, mut back) = (Vec::new(), Vec::new());
        for at in 0..DeviceSize::from(count) {
            let (theirs, ours) = (offset + at * stride, copies.offset + at * COPY_BYTES);
            there.push(vk::BufferCopy { src_offset: theirs, dst_offset: ours, size });
            back.push(vk::BufferCopy { src_offset: ours, dst_offset: theirs, size });
        }
        let transfer = (Stages::TRANSFER, Access::TRANSFER_READ | Access::TRANSFER_WRITE);
        let shader = (Stages::COMPUTE_SHADER, Access::SHADER_READ | Access::SHADER_WRITE);
        self.memory_barrier((Stages::ALL_COMMANDS, Access::MEMORY_WRITE), transfer);
        // SAFETY: `there` has `count` regions, which the application's own copy covers in `buffer`.
        unsafe { (calls.cmd_copy_buffer)(handle, buffer, copies.buffer, count, there.as_ptr()) };
        self.memory_barrier(transfer, shader);
        let dispatch = Dispatch {
            descriptors: &[pool.queries, copies].map(Descriptor::Buffer),
            dynamic_offsets: &[],
            constants: &[first, count, values, flags.as_raw()],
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
