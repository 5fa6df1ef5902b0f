//! What must be recorded before a pass for its draws: the copies and dispatches of [`Job`]s, and a
//! barrier for vertex shaders that read vertex buffers.
//!
//! A draw gets the place of a job's output at once. The commands of its pass are held meanwhile, and
//! follow the jobs when the pass ends.

use rustc_hash::{FxHashMap, FxHashSet};
use vkmend_vk::logged::Command::vkCmdCopyBuffer;
use vkmend_vk::{LOST, VkResult};

use super::compute::Dispatch;
use super::counters::PassCounters;
use super::prelude::Prelude;
use super::{Commands, Recording};
use crate::meta::memory::{BufferRange, Scratch};
use crate::meta::sets::Descriptor;
use crate::pipeline::draw::{Job, SPILL_BYTES};
use crate::vk::{self, AccessFlags as Access, DeviceSize, PipelineStageFlags as Stages};

/// Room for the arguments of over 150 single indirect draws.
const SLAB_BYTES: DeviceSize = 16 << 10;

/// A job's row in the table of a shared dispatch: its place, and its constants.
const ROW_WORDS: u32 = 9;

/// Memory of jobs that can share a dispatch, and of the tables of those dispatches.
struct Slab {
    range: BufferRange,
    mapped: *mut u32,
    used: DeviceSize,
    /// The bytes that are left once each of its jobs has its row.
    free: DeviceSize,
}

impl Slab {
    /// Writes the rows of some of its jobs, and gives the word at which they begin.
    fn add_table(&mut self, rows: &[u32]) -> u32 {
        let first = (self.used / 4) as usize;
        self.used += size_of_val(rows) as DeviceSize;
        // SAFETY: `free` has left room for each job's row, in memory that is not submitted yet.
        unsafe { self.mapped.add(first).copy_from_nonoverlapping(rows.as_ptr(), rows.len()) };
        first as u32
    }
}

#[derive(Default)]
pub struct Jobs {
    pub when: When,
    /// Those of the current pass, each with the place of its inputs and output.
    places: FxHashMap<Job, BufferRange>,
    /// The transform feedback counters that the current pass has written so far.
    pub counters: FxHashSet<(vk::Buffer, DeviceSize)>,
    /// The current pass has vertex shaders that read vertex buffers as storage buffers.
    pub pulls_vertices: bool,
    /// The counters of the current pass, where a mend serves transform feedback.
    pub feedback: PassCounters,
    pub prelude: Prelude,
    /// The held commands before this one put back what jobs disturb.
    first_of_pass: usize,
    /// Every pass of a command buffer uses the same spill area, which has memory of its own.
    spill: BufferRange,
    spill_memory: Scratch,
    slabs: Vec<Slab>,
}

/// When a job that a draw asks for would run.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum When {
    #[default]
    Never,
    BeforePass,
    /// The pass may write their inputs, so only those run that [accept that](Job::accepts_stale).
    IfStale,
    /// The draw is in a secondary, which cannot run it.
    InPrimary,
    /// A draw of that secondary has asked for one, so the primary must record it.
    Postponed,
}

impl Jobs {
    pub fn reset(&mut self) {
        self.spill_memory.reset();
        self.prelude.reset();
        let Self { spill_memory, prelude, .. } = std::mem::take(self);
        *self = Self { spill_memory, prelude, ..Self::default() };
    }
}

/// The first scope of a barrier before a pass that follows all that the application has made ready for
/// `stages`. It need not wait for earlier fragment shaders, which a tiler runs beside later work.
fn before_inputs(stages: Stages, pass_waits_itself: bool) -> (Stages, Access) {
    match pass_waits_itself {
        // The application may rely on a dependency of the pass itself, which comes later.
        true => (Stages::ALL_COMMANDS, Access::MEMORY_WRITE),
        false => (stages, Access::empty()),
    }
}

impl Recording {
    /// Call it before a pass begins whose draws may ask for jobs.
    pub(super) fn hold_pass(&mut self, commands: &Commands, can_run_jobs: bool, has_prelude: bool) {
        self.out.hold();
        if can_run_jobs {
            self.jobs.when = When::BeforePass;
        } else if has_prelude {
            self.jobs.when = When::IfStale;
        }
        if has_prelude {
            self.open_prelude(commands);
        } else if can_run_jobs {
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
            When::IfStale if !job.accepts_stale => return Ok(None),
            When::BeforePass | When::IfStale if job.inputs.iter().all(|it| is_ready(it.0)) => {}
            When::Never | When::BeforePass | When::IfStale => return Ok(None),
            When::InPrimary | When::Postponed => {
                self.jobs.when = When::Postponed;
                return Err(LOST);
            }
        }
        let place = match self.jobs.places.get(&job) {
            Some(&place) => place,
            None => {
                let room = DeviceSize::from(job.input_room) + DeviceSize::from(job.output_bytes);
                let place = match job.source {
                    Some(_) => self.place_in_slab(commands, room)?,
                    // A descriptor has one length, so few lengths make few sets.
                    None => self.scratch.store(&commands.meta, &[], room.next_power_of_two())?,
                };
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

    fn place_in_slab(&mut self, commands: &Commands, size: DeviceSize) -> VkResult<BufferRange> {
        let (slabs, needed) = (&mut self.jobs.slabs, size + DeviceSize::from(ROW_WORDS) * 4);
        if slabs.last().is_none_or(|slab| slab.free < needed) {
            let range = self.scratch.store(&commands.meta, &[], needed.max(SLAB_BYTES))?;
            slabs.push(Slab {
                range,
                mapped: self.scratch.last_mapped(range),
                used: 0,
                free: range.size,
            });
        }
        let slab = slabs.last_mut().expect("one was just made");
        let offset = slab.range.offset + slab.used;
        (slab.used, slab.free) = (slab.used + size, slab.free - needed);
        Ok(BufferRange { offset, size, ..slab.range })
    }

    pub(super) fn spill(&mut self, commands: &Commands) -> VkResult<BufferRange> {
        if self.jobs.spill.size == 0 {
            self.jobs.spill = self.jobs.spill_memory.reserve(&commands.meta, SPILL_BYTES.into())?;
        }
        Ok(self.jobs.spill)
    }

    /// Call it once a pass has ended. It records what was held, after what must come before that.
    pub(super) fn release_pass(&mut self, commands: &Commands, pass_waits_itself: bool) {
        if self.out.is_holding() {
            self.out.stop_holding();
            let mut jobs = std::mem::take(&mut self.jobs.places);
            let is_undisturbed = jobs.is_empty() && self.jobs.prelude.is_empty();
            let first = if is_undisturbed { self.jobs.first_of_pass } else { 0 };
            if !jobs.is_empty() {
                let result = self.run_jobs(commands, &jobs, pass_waits_itself);
                self.check(result);
            }
            jobs.clear();
            self.jobs.places = jobs;
            self.send_prelude(commands);
            if self.jobs.pulls_vertices {
                self.before_pulling_vertices(pass_waits_itself);
            }
            // SAFETY: the first held commands put back all that the jobs have disturbed.
            unsafe { self.out.send_held(first) };
        }
        self.jobs.when = When::Never;
        self.jobs.counters.clear();
        let result = self.write_counters(commands);
        self.check(result);
        // Later writes must stay behind those reads.
        if std::mem::take(&mut self.jobs.pulls_vertices) {
            let none = Access::empty();
            self.memory_barrier((Stages::VERTEX_SHADER, none), (Stages::ALL_COMMANDS, none));
        }
    }

    /// Makes visible to vertex shaders what the application has made visible to vertex input.
    pub(super) fn before_pulling_vertices(&mut self, pass_waits_itself: bool) {
        let from = before_inputs(Stages::VERTEX_INPUT, pass_waits_itself);
        self.memory_barrier(from, (Stages::VERTEX_SHADER, Access::SHADER_READ));
    }

    fn run_jobs(
        &mut self,
        commands: &Commands,
        placed: &FxHashMap<Job, BufferRange>,
        pass_waits_itself: bool,
    ) -> VkResult<()> {
        let inputs = Stages::DRAW_INDIRECT | Stages::VERTEX_INPUT | Stages::VERTEX_SHADER;
        let (copies, shader) = (
            Access::TRANSFER_READ | Access::TRANSFER_WRITE,
            Access::SHADER_READ | Access::SHADER_WRITE,
        );
        let working = Stages::COMPUTE_SHADER | Stages::TRANSFER;
        self.memory_barrier(before_inputs(inputs, pass_waits_itself), (working, copies | shader));
        let mut all: Vec<_> =
            placed.iter().flat_map(|(job, place)| copies_of(commands, job, *place)).collect();
        if placed.keys().any(|job| job.source.is_some()) {
            let zero = BufferRange { size: 4, ..self.scratch.store(&commands.meta, &[0], 0)? };
            all.push((zero, self.spill(commands)?));
        }
        self.copy_buffers(all);
        self.memory_barrier(
            (Stages::TRANSFER, Access::TRANSFER_WRITE),
            (Stages::COMPUTE_SHADER, shader),
        );
        self.run_kernels(commands, placed)?;
        // Per-draw data shares their buffer. Validation ignores its dynamic offset, and would see a
        // hazard.
        let drawing = (
            inputs,
            Access::INDIRECT_COMMAND_READ
                | Access::INDEX_READ
                | Access::VERTEX_ATTRIBUTE_READ
                | Access::UNIFORM_READ
                | Access::SHADER_READ,
        );
        self.memory_barrier((working, Access::SHADER_WRITE | Access::TRANSFER_WRITE), drawing);
        Ok(())
    }

    /// Copies each range to the start of the other, with one command for each pair of buffers.
    pub(super) fn copy_buffers(&mut self, mut all: Vec<(BufferRange, BufferRange)>) {
        let buffers = |(from, to): &(BufferRange, BufferRange)| (from.buffer, to.buffer);
        all.sort_unstable_by_key(buffers);
        for copies in all.chunk_by(|a, b| buffers(a) == buffers(b)) {
            let region = |(from, to): &(BufferRange, BufferRange)| vk::BufferCopy {
                src_offset: from.offset,
                dst_offset: to.offset,
                size: from.size,
            };
            let ((from, to), regions) =
                (buffers(&copies[0]), Vec::from_iter(copies.iter().map(region)));
            // SAFETY: no pass is active, and each of `regions` is inside both buffers.
            unsafe {
                self.out.emit(vkCmdCopyBuffer(from, to, regions.len() as u32, regions.as_ptr()))
            };
        }
    }

    fn run_kernels(
        &mut self,
        commands: &Commands,
        placed: &FxHashMap<Job, BufferRange>,
    ) -> VkResult<()> {
        let mut tables = FxHashMap::<_, Vec<u32>>::default();
        for (job, &place) in placed {
            let Some(kernel) = job.kernel else { continue };
            let Some(source) = job.source else {
                let dispatch = Dispatch {
                    descriptors: &[Descriptor::Buffer(BufferRange { offset: 0, ..place })],
                    dynamic_offsets: &[place.offset as u32],
                    constants: &job.constants[..kernel.constants as usize],
                    groups: [1; 3],
                };
                self.dispatch(commands, kernel, &dispatch)?;
                continue;
            };
            let holds = |Slab { range, .. }: &Slab| {
                range.buffer == place.buffer
                    && (range.offset..range.offset + range.size).contains(&place.offset)
            };
            let slab = self.jobs.slabs.iter().rposition(holds).expect("such a job is in a slab");
            let rows = tables.entry((kernel, slab, source)).or_default();
            rows.push(((place.offset - self.jobs.slabs[slab].range.offset) / 4) as u32);
            rows.extend(job.constants);
        }
        // A source that is the layer's own may be the output of one of those.
        let is_own =
            |it: &BufferRange| it.size > 0 && commands.objects.buffer_size(it.buffer).is_none();
        if tables.keys().any(|it| is_own(&it.2)) {
            let stage = Stages::COMPUTE_SHADER;
            self.memory_barrier((stage, Access::SHADER_WRITE), (stage, Access::SHADER_READ));
        }
        for ((kernel, slab, source), rows) in tables {
            let (slab, spill) = (&mut self.jobs.slabs[slab], self.jobs.spill);
            // No descriptor may be empty.
            let buffers = [slab.range, if source.size == 0 { spill } else { source }, spill];
            let dispatch = Dispatch {
                descriptors: &buffers.map(Descriptor::Buffer),
                dynamic_offsets: &[],
                constants: &[slab.add_table(&rows)],
                groups: [rows.len() as u32 / ROW_WORDS, 1, 1],
            };
            self.dispatch(commands, kernel, &dispatch)?;
        }
        Ok(())
    }
}

/// The inputs of a job that exist, each with where it goes.
fn copies_of(
    commands: &Commands,
    job: &Job,
    place: BufferRange,
) -> impl Iterator<Item = (BufferRange, BufferRange)> {
    job.inputs.into_iter().filter(|it| it.0.size > 0).filter_map(move |(input, at)| {
        let end = commands.objects.buffer_size(input.buffer)?;
        let room = job.input_room.saturating_sub(at).into();
        let size = input.size.min(end.saturating_sub(input.offset)).min(room);
        let to = BufferRange { offset: place.offset + DeviceSize::from(at), ..place };
        (size > 0).then_some((BufferRange { size, ..input }, to))
    })
}
