//! A vertex shader that makes the edges or corners itself, and the plain lists that its draws become.

use vkmend::polygon_mode::{Assembly, DRAW_WORDS, Mode, Options};
use vkmend_runtime::draw::{Call, Change, Draw, IndexBuffer, Indirect, Job, VertexBuffer};
use vkmend_runtime::vk::{
    self, DeviceSize, DynamicState as Dynamic, PrimitiveTopology as Topology,
    ShaderStageFlags as Stages,
};
use vkmend_runtime::{ASSEMBLY_BUFFERS, BufferRange, Editor, Failure, Kernel, Recorder, State};

use super::draws::PolygonKey;
use crate::attributes::{self, Bound, pulling};
use crate::raster::pass_through::{interface, with_shader};
use crate::{inexact, jobs, streams, topology};

/// The most bytes before a command's indices that are searched for restarts too.
const MOST_BEHIND: DeviceSize = 32 << 20;
/// The greatest `minStorageBufferOffsetAlignment`.
const ALIGNMENT: DeviceSize = 256;

static LISTS: Kernel = Kernel {
    name: "wireframe lists",
    code: include_bytes!("lists.spv"),
    bindings: &[vk::DescriptorType::STORAGE_BUFFER_DYNAMIC],
    constants: 8,
};
static RUNS: Kernel = Kernel {
    name: "wireframe runs",
    code: include_bytes!("runs.spv"),
    bindings: &[vk::DescriptorType::STORAGE_BUFFER; 3],
    constants: 1,
};

pub struct Assembler {
    /// The bindings that advance by vertex.
    pulled: Vec<u32>,
    /// The topology of the list and its vertices for each triangle, without quads and with them.
    lists: [(Topology, u32); 2],
}

fn by_vertex(state: &State) -> Vec<u32> {
    let bindings = state.vertex_bindings.iter().filter(|it| it.divisor.is_none());
    let is_read = |&it: &u32| attributes::of_binding(state, it).next().is_some();
    bindings.map(|it| it.binding).filter(is_read).collect()
}

fn topology_of(options: &Options) -> Topology {
    match options.mode {
        _ if options.quads => Topology::TRIANGLE_LIST,
        Mode::Line => Topology::LINE_LIST,
        Mode::Point => Topology::POINT_LIST,
    }
}

impl Assembler {
    /// The shader has no triangle's number to give a fragment, and it needs storage buffers.
    pub fn can_serve(pipeline: &Editor) -> Result<bool, Failure> {
        let needed = by_vertex(pipeline.state()).len() as u32 + ASSEMBLY_BUFFERS;
        Ok(needed <= pipeline.room_for_vertex_storage()?
            && !interface(pipeline, Stages::FRAGMENT)?.primitive_id)
    }

    /// Makes the pipeline draw a list, and completes the `options` of its pass. Those of its
    /// `variants` are without quads and with them.
    pub fn new(
        pipeline: &mut Editor,
        variants: &[Options; 2],
        options: &mut Options,
    ) -> Result<Self, Failure> {
        let list = |options| {
            let vertices = with_shader(pipeline, Stages::VERTEX, |it| it.vertices(options))?;
            Ok::<_, Failure>((topology_of(options), vertices.ok_or("it has no vertex shader")?))
        };
        let lists = [list(&variants[0])?, list(&variants[1])?];
        let pulled = by_vertex(pipeline.state());
        pulling::edit(pipeline, &pulled)?;
        options.assembly_binding = Some(pipeline.vertex_storage(ASSEMBLY_BUFFERS)?);
        let bytes = size_of_val(&Assembly::default().words()) as u32;
        options.assembly = Some(pipeline.draw_data(Stages::VERTEX, bytes)?);
        let assembly = &mut pipeline.state_mut().assembly;
        (assembly.topology, assembly.primitive_restart_enable) = (topology_of(options), false);
        Ok(Self { pulled, lists })
    }

    /// Supplies the shader's buffers, and adds its per-draw data. Returns the call that draws the
    /// list, unless it would be empty.
    pub fn prepare(
        &self,
        call: &Call,
        recorder: &mut dyn Recorder,
        key: PolygonKey,
        data: &mut Vec<u32>,
    ) -> Result<Option<Call>, Failure> {
        let (state, (list, vertices)) = (recorder.state(), self.lists[usize::from(key.quads)]);
        let given = state.of(Dynamic::PRIMITIVE_TOPOLOGY).assembly.topology;
        let given = topology::Assembly::new(given, key.last_provokes, 0);
        let restarts =
            state.of(Dynamic::PRIMITIVE_RESTART_ENABLE).assembly.primitive_restart_enable;
        for (dynamic, change) in [
            (Dynamic::PRIMITIVE_TOPOLOGY, Change::Topology(list)),
            (Dynamic::PRIMITIVE_RESTART_ENABLE, Change::PrimitiveRestart(false)),
        ] {
            if recorder.state().pipeline.is_dynamic(dynamic) {
                recorder.change(change);
            }
        }
        let mut assembly = Assembly {
            size: given.size,
            step: given.step,
            corners: [false, true].map(|odd| [0, 1, 2].map(|corner| given.vertex(odd, corner))),
            ..Assembly::default()
        };
        let indices = Indices::new(recorder, call, restarts, &mut assembly)?;
        let slots = topology::Assembly { step: assembly.slot_step(), ..given };
        let lists = Lists { slots, vertices, shift: indices.shift };
        let Some((call, draws)) = lists.of(recorder, call)? else { return Ok(None) };

        let whole;
        (whole, assembly.draws) = descriptor_for(draws);
        pulling::supply(recorder, &self.pulled, data)?;
        data.extend(assembly.words());
        for range in [None, indices.descriptor, indices.runs] {
            if !recorder.add_vertex_storage(range.unwrap_or(whole)) {
                recorder.warn_inexact(&inexact::VERTEX_STORAGE);
            }
        }
        Ok(Some(call))
    }
}

/// A descriptor that a range of the layer's shares with its neighbours, and its first word in that.
fn descriptor_for(range: BufferRange) -> (BufferRange, u32) {
    let behind = range.offset % ALIGNMENT;
    let whole = BufferRange { offset: range.offset - behind, size: range.size + behind, ..range };
    let whole = whole.with_neighbours();
    (whole, ((range.offset - whole.offset) / 4) as u32)
}

/// The indices that a command may read.
#[derive(Default)]
struct Indices {
    /// What makes a draw's first index a position among them, in wrapping arithmetic.
    shift: u32,
    descriptor: Option<BufferRange>,
    /// What [`RUNS`] has made of them.
    runs: Option<BufferRange>,
}

impl Indices {
    /// Describes them in `assembly` too.
    fn new(
        recorder: &mut dyn Recorder,
        call: &Call,
        restarts: bool,
        assembly: &mut Assembly,
    ) -> Result<Self, Failure> {
        if !call.is_indexed() {
            return Ok(Self::default());
        }
        let bound = recorder.indices().unwrap_or(IndexBuffer::from(BufferRange::default()));
        let (width, draws) = (DeviceSize::from(bound.width()), call.direct().unwrap_or_default());
        assembly.width = bound.width();
        let skipped = draws.iter().map(|it| it.first).min().unwrap_or(0);
        let end = draws.iter().map(|it| (u64::from(it.first) + u64::from(it.count)) * width).max();
        let before = DeviceSize::from(skipped) * width;
        let bytes = recorder.bytes_bound(bound.buffer, bound.offset, bound.size);
        let bytes = bytes.min(end.unwrap_or(bytes)).saturating_sub(before);
        if bytes < width {
            return Ok(Self::default());
        }
        // A search for restarts begins and ends at round numbers, so that few serve all the draws from
        // one buffer. An indirect draw may reach all that is bound.
        let offset = bound.offset + before;
        let behind = if restarts { offset % bytes.next_power_of_two().min(MOST_BEHIND) } else { 0 };
        let buffer =
            VertexBuffer { buffer: bound.buffer, offset: offset - behind, ..<_>::default() };
        let (descriptor, reached) =
            pulling::reach(recorder, Bound { buffer, stride: width, bytes: behind + bytes })?;
        (assembly.start, assembly.available) =
            (reached.buffer.offset as u32, reached.elements(width));
        let runs = restarts.then(|| find_restarts(recorder, descriptor, assembly)).transpose()?;
        let shift = ((behind / width) as u32).wrapping_sub(skipped);
        Ok(Self { shift, descriptor: Some(descriptor), runs })
    }
}

/// Completes an `assembly` whose indices are in `source`, and returns its buffer of restarts.
fn find_restarts(
    recorder: &mut dyn Recorder,
    source: BufferRange,
    assembly: &mut Assembly,
) -> Result<BufferRange, Failure> {
    let &mut Assembly { start, width, available, .. } = assembly;
    let readable = (source.size as u32 & !3).saturating_sub(start) / width;
    let count = available.checked_next_power_of_two().unwrap_or(0).min(readable).max(available);
    let table = recorder.job(Job {
        kernel: Some(&RUNS),
        output_bytes: 8 * (count / 32 + 1),
        constants: [start, count, width, 0, 0, 0, 0, 0],
        source: Some(source),
        accepts_stale: true,
        ..Job::default()
    })?;
    let (descriptor, word) = descriptor_for(table.ok_or("no job can run before its pass")?);
    assembly.restarts = Some(word);
    Ok(descriptor)
}

/// How draws become lists.
struct Lists {
    slots: topology::Assembly,
    /// Those of each slot.
    vertices: u32,
    /// That of the [`Indices`].
    shift: u32,
}

impl Lists {
    /// The call that takes the place of `call`, and the draws as its shader reads them.
    fn of(
        &self,
        recorder: &mut dyn Recorder,
        call: &Call,
    ) -> Result<Option<(Call, BufferRange)>, Failure> {
        let (indirect, count) = match *call {
            Call::Direct(draw) => {
                let (list, words) = self.direct(draw);
                return Ok(Some((Call::Direct(list), recorder.store(&words)?)));
            }
            Call::Multi(ref draws) if !draws.is_empty() => {
                let (lists, words): (_, Vec<_>) = draws.iter().map(|&it| self.direct(it)).unzip();
                return Ok(Some((Call::Multi(lists), recorder.store(words.as_flattened())?)));
            }
            Call::Indirect(indirect) => (indirect, None),
            Call::IndirectCount(indirect, count) => (indirect, Some(count)),
            Call::ByteCount(ref draw) => {
                let counter = BufferRange { buffer: draw.counter, offset: draw.at, size: 4 };
                let counted = streams::count_before_pass(recorder, draw, counter)?;
                return self.of(recorder, &counted);
            }
            Call::Multi(_) | Call::Opaque => return Ok(None),
        };
        let Some(input) = indirect.range() else { return Ok(None) };
        let Indirect { indexed, count: draws, stride, .. } = indirect;
        let &Self { slots: topology::Assembly { size, step, .. }, vertices, shift } = self;
        let bytes = |it| u32::try_from(it).map_err(|_| vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        let room = bytes(input.size.next_multiple_of(4))?;
        let job = Job {
            kernel: Some(&LISTS),
            output_bytes: bytes(DeviceSize::from(draws) * DeviceSize::from(4 * DRAW_WORDS))?,
            constants: [room / 4, draws, stride / 4, indexed.into(), size, step, vertices, shift],
            accepts_stale: true,
            ..Job::copy_of(input, room)
        };
        let made @ BufferRange { buffer, offset, .. } =
            recorder.job(job)?.map_or_else(|| jobs::as_step(recorder, job), Ok)?;
        let lists =
            Indirect { indexed: false, buffer, offset, count: draws, stride: 4 * DRAW_WORDS };
        Ok(Some((count.map_or(Call::Indirect(lists), |it| Call::IndirectCount(lists, it)), made)))
    }

    /// Does for one draw what [`LISTS`] does.
    fn direct(&self, draw: Draw) -> (Draw, [u32; DRAW_WORDS as usize]) {
        let count = self.slots.primitives(draw.count).min(u32::MAX / self.vertices) * self.vertices;
        let [first, vertex_offset] = match draw.vertex_offset {
            Some(offset) => [draw.first.wrapping_add(self.shift), offset.cast_unsigned()],
            None => [0, draw.first],
        };
        let list = Draw { count, first: 0, vertex_offset: None, ..draw };
        (list, [count, draw.instances, 0, draw.first_instance, first, vertex_offset])
    }
}
