//! What must be recorded before a pass for its draws: the copies and dispatches of [`Job`]s, and a
//! barrier for vertex shaders that read vertex buffers.
//!
//! A draw gets the place of a job's output at once. The commands of its pass are held meanwhile, and
//! follow the jobs when the pass ends.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use vkmend_vk::{LOST, VkResult};

use super::compute::Dispatch;
use super::{Commands, Recording};
use crate::meta::memory::{BufferRange, Scratch};
use crate::meta::sets::Descriptor;
use crate::pipeline::draw::{Job, SPILL_BYTES};
use crate::vk::{self, AccessFlags as Access, DeviceSize, PipelineStageFlags as Stages};

#[derive(Default)]
pub struct Jobs {
    pub when: When,
    /// Those of the current pass, each with the place of its inputs and output.
    places: FxHashMap<Job, BufferRange>,
    /// The transform feedback counters that the current pass has written so far.
    pub counters: FxHashSet<(vk::Buffer, DeviceSize)>,
    /// The current pass has vertex shaders that read vertex buffers as storage buffers.
    pub pulls_vertices: bool,
    /// The held commands before this one put back what jobs disturb.
    first_of_pass: usize,
    /// Every pass of a command buffer uses the same spill area, which has memory of its own.
    spill: BufferRange,
    spill_memory: Scratch,
}

/// When a job that a draw asks for would run.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum When {
    #[default]
    Never,
    BeforePass,
    /// The draw is in a secondary, which cannot run it.
    InPrimary,
    /// A draw of that secondary has asked for one, so the primary must record it.
    Postponed,
}

impl Jobs {
    pub fn reset(&mut self) {
        self.spill_memory.reset();
        *self = Self { spill_memory: std::mem::take(&mut self.spill_memory), ..Self::default() };
    }
}

impl Recording {
    /// Call it before a pass begins whose draws may ask for jobs.
    pub(super) fn hold_pass(&mut self, can_run_jobs: bool) {
        self.out.hold();
        if can_run_jobs {
            self.jobs.when = When::BeforePass;
            self.restore_compute();
        }
        self.jobs.first_of_pass = self.out.hold();
    }

    /// Where the output of a job will be; `None` if it cannot run.
    pub(super) fn job(&mut self, commands: &Commands, job: Job) -> VkResult<Option<BufferRange>> {
        // The layer's own buffers may be the outputs of other jobs.
        let is_ready = |BufferRange { buffer, offset, size }| {
            size == 0
                || commands.objects.buffer_size(buffer).is_some()
                    && !self.jobs.counters.contains(&(buffer, offset))
        };
        match self.jobs.when {
            When::BeforePass if job.inputs.iter().all(|it| is_ready(it.0)) => {}
            When::Never | When::BeforePass => return Ok(None),
            When::InPrimary | When::Postponed => {
                self.jobs.when = When::Postponed;
                return Err(LOST);
            }
        }
        let place = match self.jobs.places.get(&job) {
            Some(&place) => place,
            None => {
                // A descriptor has one length, so few lengths make few sets.
                let room = DeviceSize::from(job.input_room) + DeviceSize::from(job.output_bytes);
                let place = self.scratch.store(&commands.meta, &[], room.next_power_of_two())?;
                *self.jobs.places.entry(job).or_insert(place)
            }
        };
        let (skipped, size) =
            job.kernel.map_or((0, job.input_room), |_| (job.input_room, job.output_bytes));
        Ok(Some(BufferRange {
            offset: place.offset + DeviceSize::from(skipped),
            size: size.into(),
            ..place
        }))
    }

    pub(super) fn spill(&mut self, commands: &Commands) -> VkResult<BufferRange> {
        if self.jobs.spill.size == 0 {
            self.jobs.spill = self.jobs.spill_memory.reserve(&commands.meta, SPILL_BYTES.into())?;
        }
        Ok(self.jobs.spill)
    }

    /// Call it once a pass has ended. It records what was held, after what must come before that.
    pub(super) fn release_pass(&mut self, commands: &Commands, is_render_pass_object: bool) {
        if self.out.is_holding() {
            self.out.stop_holding();
            let mut jobs = std::mem::take(&mut self.jobs.places);
            let first = if jobs.is_empty() { self.jobs.first_of_pass } else { 0 };
            if !jobs.is_empty() {
                let result = self.run_jobs(commands, &jobs);
                self.check(result);
            }
            jobs.clear();
            self.jobs.places = jobs;
            if self.jobs.pulls_vertices {
                self.before_pulling_vertices(is_render_pass_object);
            }
            // SAFETY: the first held commands put back all that the jobs have disturbed.
            unsafe { self.out.send_held(first) };
        }
        self.jobs.when = When::Never;
        self.jobs.counters.clear();
        // Later writes must stay behind those reads.
        if std::mem::take(&mut self.jobs.pulls_vertices) {
            let none = Access::empty();
            self.memory_barrier((Stages::VERTEX_SHADER, none), (Stages::ALL_COMMANDS, none));
        }
    }

    /// Makes visible to vertex shaders what the application has made visible to vertex input.
    pub(super) fn before_pulling_vertices(&mut self, is_render_pass_object: bool) {
        let from = match is_render_pass_object {
            // The application may rely on a dependency of the pass itself, which comes later.
            true => (Stages::ALL_COMMANDS, Access::MEMORY_WRITE),
            false => (Stages::VERTEX_INPUT, Access::empty()),
        };
        self.memory_barrier(from, (Stages::VERTEX_SHADER, Access::SHADER_READ));
    }

    fn run_jobs(
        &mut self,
        commands: &Commands,
        placed: &FxHashMap<Job, BufferRange>,
    ) -> VkResult<()> {
        // What makes an input ready may be a dependency of the pass itself, which comes too late.
        let (copies, shader) = (
            Access::TRANSFER_READ | Access::TRANSFER_WRITE,
            Access::SHADER_READ | Access::SHADER_WRITE,
        );
        let working = Stages::COMPUTE_SHADER | Stages::TRANSFER;
        self.memory_barrier(
            (Stages::ALL_COMMANDS, Access::MEMORY_WRITE),
            (working, copies | shader),
        );
        placed.iter().for_each(|(job, place)| self.copy_inputs(commands, job, *place));
        if placed.iter().any(|(job, _)| job.source.is_some()) {
            self.empty_spill_area(commands)?;
        }
        self.memory_barrier(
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
        self.memory_barrier((working, Access::SHADER_WRITE | Access::TRANSFER_WRITE), drawing);
        Ok(())
    }

    fn copy_inputs(&self, commands: &Commands, job: &Job, place: BufferRange) {
        for (input, at) in job.inputs {
            let end = commands.objects.buffer_size(input.buffer).unwrap_or(0);
            let room = job.input_room.saturating_sub(at).into();
            let size = input.size.min(end.saturating_sub(input.offset)).min(room);
            let to = place.offset + DeviceSize::from(at);
            self.copy_for_jobs(commands, BufferRange { size, ..input }, place.buffer, to);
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

    fn empty_spill_area(&mut self, commands: &Commands) -> VkResult<()> {
        let spill = self.spill(commands)?;
        let zero = BufferRange { size: 4, ..self.scratch.store(&commands.meta, &[0], 0)? };
        self.copy_for_jobs(commands, zero, spill.buffer, spill.offset);
        Ok(())
    }

    fn run_kernel(&mut self, commands: &Commands, job: &Job, place: BufferRange) -> VkResult<()> {
        let Some(kernel) = job.kernel else { return Ok(()) };
        // No descriptor may be empty.
        let spill = self.jobs.spill;
        let more = job.source.map(|it| [if it.size == 0 { spill } else { it }, spill]);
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
