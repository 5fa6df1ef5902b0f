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

/// The most indices that runs.comp takes, since they and its output must fit one descriptor.
const MOST_RESTARTABLE: u32 = 4_000_000;
/// The greatest `minStorageBufferOffsetAlignment`, which lets a job's output have a descriptor.
const ALIGNMENT: u32 = 256;

const fn kernel(name: &'static str, code: &'static [u8], constants: u32) -> Kernel {
    Kernel { name, code, bindings: &[vk::DescriptorType::STORAGE_BUFFER_DYNAMIC], constants }
}

static LISTS: Kernel = kernel("wireframe lists", include_bytes!("lists.spv"), 7);
static RUNS: Kernel = kernel("wireframe runs", include_bytes!("runs.spv"), 3);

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
        let lists = Lists { slots, vertices, skipped: indices.skipped };
        let Some((call, draws)) = lists.of(recorder, call)? else { return Ok(None) };

        // The draws in one block of memory then share a descriptor set.
        let whole = draws.with_neighbours();
        assembly.draws = ((draws.offset - whole.offset) / 4) as u32;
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

/// The output of a kernel. Its first constant is the word at which that begins, after the input.
fn run(
    recorder: &mut dyn Recorder,
    kernel: &'static Kernel,
    (input, output_words): (BufferRange, DeviceSize),
    own: &[u32],
) -> Result<BufferRange, Failure> {
    let bytes = |it| u32::try_from(it).map_err(|_| vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    let input_room = bytes(input.size.next_multiple_of(ALIGNMENT.into()))?;
    let mut constants = [input_room / 4; 8];
    constants[1..=own.len()].copy_from_slice(own);
    let output_bytes = bytes(4 * output_words)?;
    let job =
        Job { kernel: Some(kernel), output_bytes, constants, ..Job::copy_of(input, input_room) };
    jobs::output(recorder, job)
}

/// The indices that a command may read.
#[derive(Default)]
struct Indices {
    /// How many of those that are bound come before them.
    skipped: u32,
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
        let (buffer, offset) = (bound.buffer, bound.offset + before);
        let elements = VertexBuffer { buffer, offset, ..VertexBuffer::default() };
        let (descriptor, reached) =
            pulling::reach(recorder, Bound { buffer: elements, stride: width, bytes })?;
        (assembly.start, assembly.available) =
            (reached.buffer.offset as u32, reached.elements(width));
        let mut indices = Self { skipped, descriptor: Some(descriptor), runs: None };
        if restarts {
            if assembly.available > MOST_RESTARTABLE {
                recorder.warn_inexact(&inexact::WIREFRAME);
            }
            let count = assembly.available.min(MOST_RESTARTABLE);
            let input = BufferRange { buffer, offset, size: DeviceSize::from(count) * width };
            let constants = [count, 8 * assembly.width];
            indices.runs = Some(run(recorder, &RUNS, (input, u64::from(count) + 1), &constants)?);
            assembly.restartable = count;
        }
        Ok(indices)
    }
}

/// How draws become lists.
struct Lists {
    slots: topology::Assembly,
    /// Those of each slot.
    vertices: u32,
    /// The indices before the first that the shader can reach.
    skipped: u32,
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
        let (Indirect { indexed, count: draws, stride, .. }, slots) = (indirect, self.slots);
        let constants = [draws, stride / 4, indexed.into(), slots.size, slots.step, self.vertices];
        let words = DeviceSize::from(draws) * DeviceSize::from(DRAW_WORDS);
        let made @ BufferRange { buffer, offset, .. } =
            run(recorder, &LISTS, (input, words), &constants)?;
        let lists =
            Indirect { indexed: false, buffer, offset, count: draws, stride: 4 * DRAW_WORDS };
        Ok(Some((count.map_or(Call::Indirect(lists), |it| Call::IndirectCount(lists, it)), made)))
    }

    /// Does for one draw what [`LISTS`] does.
    fn direct(&self, draw: Draw) -> (Draw, [u32; DRAW_WORDS as usize]) {
        let count = self.slots.primitives(draw.count).min(u32::MAX / self.vertices) * self.vertices;
        let [first, vertex_offset] = match draw.vertex_offset {
            Some(offset) => [draw.first - self.skipped, offset.cast_unsigned()],
            None => [0, draw.first],
        };
        let list = Draw { count, first: 0, vertex_offset: None, ..draw };
        (list, [count, draw.instances, 0, draw.first_instance, first, vertex_offset])
    }
}
