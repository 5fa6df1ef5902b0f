//! What a draw becomes while transform feedback is active, and draws by byte count.

use vkmend::transform_feedback::record::NODE_WORDS;
use vkmend_runtime::draw::{ByteCount, Call, Change, Draw, Indirect};
use vkmend_runtime::feedback::{Counter, Feedback, PreludeStep};
use vkmend_runtime::vk::{self, DeviceSize, DynamicState};
use vkmend_runtime::{BufferRange, DrawRules, Failure, Kernel, Recorder};

use super::indexed::{Indexing, Indices};
use super::pipelines::{CAPTURING, Capturing, Geometry};
use super::record::{Arguments, Record};
use crate::inexact::CAPTURE_ORDER;
use crate::streams;
use crate::topology::Assembly;

pub const IN_PASS: &str = "draws that a vertex shader captures";
pub const AFTER_DISPATCH: &str = "of those, placed by a dispatch";
pub const BEFORE_PASS: &str = "draws that a geometry shader captures before their pass";

/// The input primitives of a geometry shader that have an entry each: in an indirect command, and in
/// a direct one. Four streams of the latter fill the least `maxStorageBufferRange`.
const INDIRECT_ENTRIES: u32 = 1 << 20;
const DIRECT_ENTRIES: u32 = 1 << 23;

const fn kernel(name: &'static str, code: &'static [u8], buffers: usize, constants: u32) -> Kernel {
    let bindings = [vk::DescriptorType::STORAGE_BUFFER; 3].split_at(buffers).0;
    Kernel { name, code, bindings, constants }
}

static PLACE_VERTICES: Kernel =
    kernel("place vertices", include_bytes!("place_vertices.spv"), 3, 5);
static NUMBER_PRIMITIVES: Kernel =
    kernel("number primitives", include_bytes!("number_primitives.spv"), 2, 3);
static SUM_COUNTS: Kernel = kernel("sum counts", include_bytes!("sum_counts.spv"), 2, 1);

pub struct Draws {
    pub capturing: Option<Capturing>,
    /// The pipeline rasterizes a stream that has nothing, and its rasterizer discard is dynamic.
    pub discards: bool,
    pub indexing: Indexing,
}

impl DrawRules for Draws {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        if self.discards {
            recorder.change(Change::RasterizerDiscard(true));
        }
        let is_indirect = matches!(call, Call::Indirect(_) | Call::IndirectCount(..));
        let counted =
            if let Call::ByteCount(draw) = call { Some(count(recorder, draw)?) } else { None };
        let call = counted.as_ref().unwrap_or(call);
        let active = self.capturing.as_ref().zip(recorder.feedback());
        let Some(((capturing, feedback), arguments)) = active.zip(arguments(call)) else {
            return recorder.draw(call);
        };
        let state = recorder.state();
        let (topology, last_provokes) = (
            state.of(DynamicState::PRIMITIVE_TOPOLOGY).assembly.topology,
            state.pipeline.last_provokes,
        );
        let patch =
            state.of(DynamicState::PATCH_CONTROL_POINTS_EXT).tessellation.patch_control_points;
        let mut assembly = Assembly::new(topology, last_provokes, patch);
        if let Some(geometry) = capturing.geometry {
            assembly = assembly.before_geometry(geometry.corners, last_provokes);
        }
        let record = Record::new(recorder, &feedback, &capturing.buffers, assembly);
        let command = Command {
            recorder,
            call,
            arguments,
            feedback,
            assembly,
            record,
            bindings: capturing.bindings(),
        };
        // A vertex shader that has none of these leaves only the counters to the steps before the
        // pass.
        let reads_buffers = is_indirect || call.is_indexed() || feedback.condition.is_some();
        if feedback.follows_barrier && (reads_buffers || capturing.geometry.is_some()) {
            command.recorder.warn_inexact(&CAPTURE_ORDER);
        }
        match capturing.geometry {
            None => command.capture_vertices(self.indexing),
            Some(geometry) => command.capture_geometry(geometry),
        }
    }

    fn foreseen_variants(&self) -> Vec<u64> {
        self.capturing.iter().map(|_| CAPTURING).collect()
    }

    fn is_only_for_multi_indirect_or_byte_count(&self) -> bool {
        self.capturing.is_none() && !self.discards
    }
}

/// The draw that a draw by byte count stands for.
fn count(recorder: &mut dyn Recorder, draw: &ByteCount) -> Result<Call, Failure> {
    let &ByteCount { instances, first_instance, offset, stride, .. } = draw;
    match recorder.counter(draw.counter, draw.at) {
        Counter::At(word) => streams::count_before_pass(recorder, draw, word),
        Counter::Known(bytes) => {
            let count = bytes.saturating_sub(offset) / stride.max(1);
            Ok(Call::Direct(Draw {
                count,
                instances,
                first: 0,
                first_instance,
                vertex_offset: None,
            }))
        }
    }
}

/// `None` if the call draws no vertices.
fn arguments(call: &Call) -> Option<Arguments<'_>> {
    let (indirect, count) = match *call {
        Call::Indirect(indirect) => (indirect, None),
        Call::IndirectCount(indirect, (buffer, offset)) => {
            (indirect, Some(BufferRange { buffer, offset, size: 4 }))
        }
        _ => return call.direct().filter(|it| !it.is_empty()).map(Arguments::Direct),
    };
    let Indirect { count: draws, stride, .. } = indirect;
    Some(Arguments::Indirect { range: indirect.range()?, draws, stride, count })
}

/// One drawing command that is captured.
struct Command<'a> {
    recorder: &'a mut dyn Recorder,
    call: &'a Call,
    arguments: Arguments<'a>,
    feedback: Feedback,
    assembly: Assembly,
    record: Record,
    /// How many transform feedback buffers the variant has descriptors for.
    bindings: usize,
}

impl Command<'_> {
    /// Switches to the variant that stores, and gives it its buffers.
    fn use_capturing(&mut self, record: BufferRange, table: BufferRange) -> Result<u32, Failure> {
        self.recorder.use_variant(&[CAPTURING])?;
        // The records of one block of memory then share a descriptor set.
        let whole = record.with_neighbours();
        let table = if table == record { whole } else { table };
        let buffers = self.record.descriptors[..self.bindings].iter().map(|it| it.unwrap_or(whole));
        [whole, table].into_iter().chain(buffers).for_each(|it| self.recorder.add_storage(it));
        Ok(((record.offset - whole.offset) / 4) as u32)
    }

    /// The draw stores as it rasterizes.
    fn capture_vertices(mut self, indexing: Indexing) -> Result<(), Failure> {
        let (record, table) = match self.arguments {
            Arguments::Direct(draws) if self.record.is_known() && !self.call.is_indexed() => {
                self.record.place(draws);
                let (record, _) = self.record.store(self.recorder, &self.feedback, true)?;
                (record, record)
            }
            _ => self.place_by_dispatch(indexing)?,
        };
        let start = self.use_capturing(record, table)?;
        self.recorder.set_data(&[start]);
        self.recorder.count(IN_PASS);
        self.recorder.draw(self.call)
    }

    /// Returns the record and the table.
    fn place_by_dispatch(
        &mut self,
        indexing: Indexing,
    ) -> Result<(BufferRange, BufferRange), Failure> {
        let bound = self.recorder.indices().filter(|_| self.call.is_indexed());
        let indices = bound.map(|it| Indices::new(self.recorder, it, self.arguments));
        let nodes = indices.as_ref().map(|it| self.nodes(indexing, it));
        let (indices, heads) =
            (indices.unwrap_or_default(), nodes.map_or(0, |it| (it / 2).next_power_of_two()));
        self.record.set_table(heads, indices.last_word);
        match self.arguments {
            Arguments::Direct(draws) => {
                let moved = Vec::from_iter(draws.iter().map(|it| indices.moved(it)));
                self.record.leave_to_kernel(Arguments::Direct(&moved))?
            }
            indirect => self.record.leave_to_kernel(indirect)?,
        }
        let (record, copies) = self.record.store(self.recorder, &self.feedback, false)?;
        let table = match nodes {
            Some(nodes) => self.recorder.reserve(4 * u64::from(heads + nodes * NODE_WORDS))?,
            None => record,
        };
        let state = self.recorder.state().of(DynamicState::PRIMITIVE_RESTART_ENABLE);
        let restarts = state.assembly.primitive_restart_enable.into();
        let Indices { descriptor, width, start, available, .. } = indices;
        self.recorder.count(AFTER_DISPATCH);
        self.recorder.run_before_pass(&PreludeStep {
            copies: &copies,
            kernel: &PLACE_VERTICES,
            buffers: &[record, table, descriptor.unwrap_or(record)],
            constants: &[width * 8, start, available, restarts, nodes.unwrap_or(0)],
            groups: 1,
        })?;
        Ok((record, table))
    }

    /// The corners that the hash table must have room for.
    fn nodes(&self, indexing: Indexing, indices: &Indices) -> u32 {
        let room = if self.record.writes_nothing() { 0 } else { self.record.room() };
        let most = indexing.primitives(self.arguments, indices, self.assembly).min(room.into());
        let nodes = (most as u32).saturating_mul(self.assembly.corners);
        if nodes > indexing.most_nodes && matches!(self.arguments, Arguments::Direct(_)) {
            self.recorder.warn_inexact(&CAPTURE_ORDER);
        }
        nodes.min(indexing.most_nodes)
    }

    /// Two draws before the pass count and store. The one in the pass only rasterizes.
    fn capture_geometry(
        mut self,
        Geometry { streams, stores, .. }: Geometry,
    ) -> Result<(), Failure> {
        let entries = match self.arguments {
            Arguments::Direct(draws) => {
                let of =
                    |it: &Draw| self.assembly.primitives(it.count).saturating_mul(it.instances);
                let all = draws.iter().map(of).fold(1, u32::saturating_add);
                if all > DIRECT_ENTRIES {
                    self.recorder.warn_inexact(&CAPTURE_ORDER);
                }
                all.min(DIRECT_ENTRIES)
            }
            Arguments::Indirect { .. } => INDIRECT_ENTRIES,
        };
        self.record.leave_to_kernel(self.arguments)?;
        let (record, copies) = self.record.store(self.recorder, &self.feedback, false)?;
        let table = self.recorder.work_area(DeviceSize::from(4 * entries * streams))?;
        let constants = &[self.call.is_indexed().into(), entries, streams];
        let numbering = PreludeStep {
            copies: &copies,
            kernel: &NUMBER_PRIMITIVES,
            buffers: &[record, table],
            constants,
            groups: 1,
        };
        let summing = PreludeStep {
            copies: &[],
            kernel: &SUM_COUNTS,
            constants: &[streams],
            groups: 4,
            ..numbering
        };

        let state = self.recorder.state().of(DynamicState::RASTERIZER_DISCARD_ENABLE);
        let is_unseen =
            state.rasterization.rasterizer_discard_enable && !stores && self.recorder.can_repeat();
        if !is_unseen {
            self.recorder.draw(self.call)?;
        }
        let start = self.use_capturing(record, table)?;
        self.recorder.count(BEFORE_PASS);
        for (is_storing, step) in [(0, numbering), (1, summing)] {
            self.recorder.run_before_pass(&step)?;
            self.recorder.set_data(&[start, is_storing]);
            self.recorder.draw(self.call)?;
        }
        Ok(())
    }
}
