//! [`Job`]s: copies and dispatches before a pass, whose outputs its draws read.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use vkmend_vk::VkResult;

use super::compute::Dispatch;
use super::{Commands, Recording};
use crate::meta::memory::BufferRange;
use crate::meta::sets::Descriptor;
use crate::pipeline::draw::{Job, SPILL_BYTES};
use crate::vk::{self, AccessFlags as Access, DeviceSize, PipelineStageFlags as Stages};

/// Those of the jobs that ran before the current pass.
pub type Outputs = Option<Arc<FxHashMap<Job, BufferRange>>>;

impl Recording {
    /// Records the jobs' copies and dispatches; call just before beginning their render pass.
    pub(super) fn run_jobs(&mut self, commands: &Commands, jobs: FxHashSet<Job>) -> VkResult<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        // A descriptor has one length, so few lengths make few sets.
        let room = |job: &Job| {
            (DeviceSize::from(job.input_room) + DeviceSize::from(job.output_bytes))
                .next_power_of_two()
        };
        let placed = jobs
            .into_iter()
            .map(|job| Ok((job, self.scratch.store(&commands.meta, &[], room(&job))?)));
        let placed = placed.collect::<VkResult<Vec<_>>>()?;
        // What makes an input ready may be a dependency of the pass itself, which comes too late.
        let (copies, shader) = (
            Access::TRANSFER_READ | Access::TRANSFER_WRITE,
            Access::SHADER_READ | Access::SHADER_WRITE,
        );
        let working = Stages::COMPUTE_SHADER | Stages::TRANSFER;
        self.memory_barrier(
            commands,
            (Stages::ALL_COMMANDS, Access::MEMORY_WRITE),
            (working, copies | shader),
        );
        placed.iter().for_each(|(job, place)| self.copy_inputs(commands, job, *place));
        if placed.iter().any(|(job, _)| job.source.is_some()) {
            self.empty_spill_area(commands)?;
        }
        self.memory_barrier(
            commands,
            (Stages::TRANSFER, Access::TRANSFER_WRITE),
            (Stages::COMPUTE_SHADER, shader),
        );
        placed.iter().try_for_each(|(job, place)| self.run_kernel(commands, job, *place))?;
        let drawing = (
            Stages::DRAW_INDIRECT | Stages::VERTEX_INPUT | Stages::VERTEX_SHADER,
            Access::INDIRECT_COMMAND_READ
                | Access::INDEX_READ
                | Access::VERTEX_ATTRIBUTE_READ
                | Access::SHADER_READ,
        );
        self.memory_barrier(
            commands,
            (working, Access::SHADER_WRITE | Access::TRANSFER_WRITE),
            drawing,
        );
        self.restore_compute(commands);
        let output = |(job, place): (Job, BufferRange)| {
            let (skipped, size) =
                job.kernel.map_or((0, job.input_room), |_| (job.input_room, job.output_bytes));
            let offset = place.offset + DeviceSize::from(skipped);
            (job, BufferRange { offset, size: size.into(), ..place })
        };
        self.jobs = Some(Arc::new(placed.into_iter().map(output).collect()));
        Ok(())
    }

    fn copy_inputs(&self, commands: &Commands, job: &Job, place: BufferRange) {
        let room = DeviceSize::from(job.input_room);
        let words = (1..).zip(job.last_words).filter_map(|(from_end, word)| {
            word.map(|(buffer, offset)| {
                (BufferRange { buffer, offset, size: 4 }, room - 4 * from_end)
            })
        });
        let input = BufferRange { size: job.input.size.min(room), ..job.input };
        for (input, at) in std::iter::once((input, 0)).chain(words) {
            let end = commands.objects.buffer_size(input.buffer).unwrap_or(0);
            let size = input.size.min(end.saturating_sub(input.offset));
            self.copy_for_jobs(
                commands,
                BufferRange { size, ..input },
                place.buffer,
                place.offset + at,
            );
        }
    }

    fn copy_for_jobs(
        &self,
        commands: &Commands,
        from: BufferRange,
        to: vk::Buffer,
        dst_offset: DeviceSize,
    ) {
        let region = vk::BufferCopy { src_offset: from.offset, dst_offset, size: from.size };
        if from.size > 0 {
            // SAFETY: no pass is active, and `region` is inside both buffers.
            unsafe {
                (commands.gpu.calls.cmd_copy_buffer)(self.handle, from.buffer, to, 1, &region)
            };
        }
    }

    /// Every pass of a command buffer uses the same area.
    fn empty_spill_area(&mut self, commands: &Commands) -> VkResult<()> {
        if self.spill.size == 0 {
            self.spill = self.spill_memory.reserve(&commands.meta, SPILL_BYTES.into())?;
        }
        let zero = BufferRange { size: 4, ..self.scratch.store(&commands.meta, &[0], 0)? };
        self.copy_for_jobs(commands, zero, self.spill.buffer, self.spill.offset);
        Ok(())
    }

    fn run_kernel(&mut self, commands: &Commands, job: &Job, place: BufferRange) -> VkResult<()> {
        let Some(kernel) = job.kernel else { return Ok(()) };
        // No descriptor may be empty.
        let more = job.source.map(|it| [if it.size == 0 { self.spill } else { it }, self.spill]);
        let ranges =
            std::iter::once(BufferRange { offset: 0, ..place }).chain(more.into_iter().flatten());
        let descriptors: SmallVec<[_; 3]> = ranges.map(Descriptor::Buffer).collect();
        let dispatch = Dispatch {
            descriptors: &descriptors,
            dynamic_offsets: &[place.offset as u32],
            constants: &job.constants[..kernel.constants as usize],
            groups: [1; 3],
        };
        self.dispatch(commands, kernel, &dispatch)
    }
}
