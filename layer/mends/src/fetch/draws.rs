//! Draws whose primitives may read what earlier ones wrote, on a driver that does not order them.
//! The runtime puts a barrier before each draw that it is handed, so this hands it single primitives.

use vkmend::cut::{Piece, Uses};
use vkmend_runtime::attachments::Place;
use vkmend_runtime::draw::{Call, Change, Draw, Job, VertexBuffer};
use vkmend_runtime::vk::{self, DynamicState as Dynamic};
use vkmend_runtime::{BufferRange, DrawRules, Failure, Kernel, Recorder, Resolved, VertexBinding};

use super::Order;
use super::cut::{self, Assembly, CutKey, Cutting, Method, Pieces, Situation, Uncuttable};
use super::races::Read;
use crate::inexact::{UNORDERED, UNREADABLE};

pub const DRAWS_CUT: &str = "draws cut";

/// Gives each primitive of an indexed draw indices of its own. Where a fan begins, and which
/// triangles of a restarted strip are odd, is in the index buffer, which only the GPU may read.
static LIST: Kernel = Kernel {
    name: "list",
    code: include_bytes!("list.spv"),
    bindings: &[vk::DescriptorType::STORAGE_BUFFER_DYNAMIC],
    constants: 8,
};

pub fn flipped(face: vk::FrontFace) -> vk::FrontFace {
    if face == vk::FrontFace::CLOCKWISE {
        vk::FrontFace::COUNTER_CLOCKWISE
    } else {
        vk::FrontFace::CLOCKWISE
    }
}

pub struct FetchDraws {
    pub racing: Vec<Read>,
    /// `None` if its draws cannot be cut.
    pub cutter: Option<Cutter>,
    pub order: Order,
    /// Attachments of which the driver would read the first layer, whichever is drawn to.
    pub first_layer_only: Vec<Place>,
    /// Some attachment is there and cannot be read, so the shader gets zero for it.
    pub reads_zero: bool,
}

/// What the pipeline allows.
pub struct Cutter {
    pub uses: Uses,
    /// What the shaders of the application's own variant are told.
    pub first: Pieces,
    /// It is known to need a variant with the other front face.
    pub flips: bool,
    pub has_variants: bool,
    pub can_select: bool,
    /// Jobs can read index buffers.
    pub can_list: bool,
}

impl DrawRules for FetchDraws {
    fn foreseen_variants(&self) -> Vec<u64> {
        let flipping = self.cutter.iter().filter(|it| it.flips);
        flipping.map(|it| CutKey { flipped: true, pieces: it.first }.word()).collect()
    }

    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let is_layered =
            |&place: &Place| recorder.attachment(place).is_some_and(|it| it.layers > 1);
        if self.reads_zero || self.first_layer_only.iter().any(is_layered) {
            recorder.warn_inexact(&UNREADABLE);
        }
        recorder.set_data(&whole(0).words());
        let state = recorder.state();
        let races = self.racing.iter().any(|read| read.races(state));
        let races_aside = |read: &Read| {
            read.races_with_other_aspect(state, recorder.attachment(read.place).map(|it| it.layout))
        };
        let is_empty = matches!(call, Call::Indirect(indirect) if indirect.count == 0);
        if is_empty || !(races || self.racing.iter().any(races_aside)) {
            return recorder.draw(call);
        }
        if self.order == Order::Exact {
            if let Some((cutter, draws)) = self.cutter.as_ref().zip(call.direct())
                && let Ok(plan) = cutter.plan(draws, recorder)?
            {
                return match plan {
                    None => recorder.draw(call),
                    Some((plan, lists)) => cutter.draw_per_primitive(recorder, plan, draws, &lists),
                };
            }
            recorder.warn_inexact(&UNORDERED);
        }
        match &self.cutter {
            Some(cutter) => cutter.draw_separately(call, recorder),
            None => recorder.draw(call),
        }
    }
}

/// How draws are cut, with the list of each if the method takes those.
type Listed = (Cutting, Vec<BufferRange>);

/// The piece that is all of one draw.
fn whole(draw_index: u32) -> Piece {
    Piece { only_primitive: -1, draw_index: draw_index as i32, ..Piece::default() }
}

impl Cutter {
    /// `Ok(Ok(None))` if the draws need no cuts.
    fn plan(
        &self,
        draws: &[Draw],
        recorder: &mut dyn Recorder,
    ) -> Result<Result<Option<Listed>, Uncuttable>, Failure> {
        let (situation, mut lists) = (self.situation(recorder.state()), Vec::new());
        let mut plan = cut::plan(&situation, draws);
        if matches!(plan, Ok(Some(Cutting { method: Method::Listed, .. }))) {
            for draw in draws {
                lists.extend(list(recorder, &situation.assembly, draw)?);
            }
            if lists.len() < draws.len() {
                plan = cut::plan(&Situation { can_list: false, ..situation }, draws);
            }
        }
        Ok(plan.map(|plan| Some((plan?, lists))))
    }

    fn draw_per_primitive(
        &self,
        recorder: &mut dyn Recorder,
        plan: Cutting,
        draws: &[Draw],
        lists: &[BufferRange],
    ) -> Result<(), Failure> {
        let state = recorder.state();
        let face = state
            .pipeline
            .is_dynamic(Dynamic::FRONT_FACE)
            .then_some(state.command_buffer.rasterization.front_face);
        let moved = if plan.moves_buffers { per_instance_buffers(recorder) } else { Vec::new() };
        recorder.count(DRAWS_CUT);
        for (draw_index, &draw) in
            (0..).zip(draws).filter(|(_, draw)| plan.assembly.shape().primitives(draw.count) > 0)
        {
            let indices = match plan.method {
                Method::OwnIndices => Some(recorder.store(&plan.own_indices(&draw))?),
                Method::Listed => Some(lists[draw_index as usize]),
                _ => None,
            };
            indices
                .into_iter()
                .for_each(|indices| recorder.change(Change::Indices(Some(indices.into()))));
            for instance in 0..draw.instances {
                // The draw's first instance gets what this one would have.
                for &(VertexBinding { binding, stride, divisor }, bound) in &moved {
                    let skipped = u64::from(stride)
                        * u64::from(divisor.and_then(|it| instance.checked_div(it)).unwrap_or(0));
                    let size = bound.size.map(|size| {
                        if size == vk::WHOLE_SIZE { size } else { size.saturating_sub(skipped) }
                    });
                    recorder.change(Change::VertexBuffer(
                        binding,
                        VertexBuffer { offset: bound.offset + skipped, size, ..bound },
                    ));
                }
                for cut in plan.cuts(draw, draw_index, instance) {
                    let key =
                        CutKey { flipped: cut.flipped && face.is_none(), pieces: plan.pieces };
                    self.use_variant(recorder, key)?;
                    if let Some(face) = face {
                        recorder.change(Change::FrontFace(if cut.flipped {
                            flipped(face)
                        } else {
                            face
                        }));
                    }
                    recorder.set_data(&cut.piece.words());
                    recorder.draw(&Call::Direct(cut.draw))?;
                }
            }
        }
        Ok(())
    }

    fn use_variant(&self, recorder: &mut dyn Recorder, key: CutKey) -> Result<(), Failure> {
        let is_other = self.has_variants && (key.flipped || key.pieces > self.first);
        let key = CutKey { pieces: key.pieces.max(self.first), ..key };
        recorder.use_variant(is_other.then(|| key.word()).as_slice())
    }

    pub fn situation(&self, state: Resolved) -> Situation {
        let bindings = &state.of(Dynamic::VERTEX_INPUT_EXT).vertex_bindings;
        Situation {
            assembly: Assembly {
                topology: state.of(Dynamic::PRIMITIVE_TOPOLOGY).assembly.topology,
                restart: state
                    .of(Dynamic::PRIMITIVE_RESTART_ENABLE)
                    .assembly
                    .primitive_restart_enable,
                stippled: state.of(Dynamic::LINE_STIPPLE_ENABLE_EXT).stippled,
                last_provokes: state.of(Dynamic::PROVOKING_VERTEX_MODE_EXT).last_provokes,
            },
            uses: self.uses,
            tests_facing: !state.of(Dynamic::CULL_MODE).rasterization.cull_mode.is_empty()
                || state.of(Dynamic::STENCIL_TEST_ENABLE).depth_stencil.stencil_test_enable,
            divisors: bindings.iter().any(|it| it.divisor.is_some_and(|divisor| divisor != 1)),
            can_flip: self.has_variants || state.pipeline.is_dynamic(Dynamic::FRONT_FACE),
            can_select: self.can_select,
            can_list: self.can_list,
        }
    }

    /// The draws of one call can be kept apart, even where their primitives cannot.
    fn draw_separately(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let count = match call {
            Call::Indirect(indirect) => indirect.count,
            Call::Multi(draws) => draws.len() as u32,
            _ => 1,
        };
        if count < 2 {
            return recorder.draw(call);
        }
        let pieces = if self.uses.draw_index { Pieces::Offsets } else { Pieces::Nothing };
        self.use_variant(recorder, CutKey { flipped: false, pieces })?;
        (0..count).try_for_each(|index| {
            recorder.set_data(&whole(index).words());
            recorder.draw(&match call {
                Call::Indirect(indirect) => Call::Indirect(indirect.nth(index)),
                _ => Call::Direct(call.direct().unwrap_or_default()[index as usize]),
            })
        })
    }
}

/// The indices that [`LIST`] makes of a draw's, if it can run.
fn list(
    recorder: &mut dyn Recorder,
    assembly: &Assembly,
    draw: &Draw,
) -> Result<Option<BufferRange>, Failure> {
    let (Some(indices), shape) = (recorder.indices(), assembly.shape()) else { return Ok(None) };
    let width = indices.width();
    let (skipped, bytes) = (u64::from(draw.first) * u64::from(width), draw.count * width);
    // Robust access reads what is not bound as zero.
    let size = indices.size.unwrap_or(vk::WHOLE_SIZE).saturating_sub(skipped).min(bytes.into());
    let (input_room, [a, b]) = (bytes.next_multiple_of(4), assembly.swapped_corners());
    let fan = assembly.topology == vk::PrimitiveTopology::TRIANGLE_FAN;
    let input = BufferRange { buffer: indices.buffer, offset: indices.offset + skipped, size };
    recorder.job(Job {
        kernel: Some(&LIST),
        output_bytes: shape.primitives(draw.count) * shape.size * 4,
        constants: [
            draw.count,
            width * 8,
            assembly.restart.into(),
            shape.size,
            shape.step,
            fan.into(),
            a,
            b,
        ],
        ..Job::copy_of(input, input_room)
    })
}

/// Each with the stride that is in force.
fn per_instance_buffers(recorder: &dyn Recorder) -> Vec<(VertexBinding, VertexBuffer)> {
    let state = recorder.state();
    let dynamic = [Dynamic::VERTEX_INPUT_BINDING_STRIDE, Dynamic::VERTEX_INPUT_EXT]
        .iter()
        .any(|&it| state.pipeline.is_dynamic(it));
    let bindings = state
        .of(Dynamic::VERTEX_INPUT_EXT)
        .vertex_bindings
        .iter()
        .filter(|it| it.divisor.is_some());
    let with_buffer = bindings.filter_map(|&binding| {
        let bound = recorder.vertex_buffer(binding.binding)?;
        Some((
            VertexBinding {
                stride: if dynamic { bound.stride as u32 } else { binding.stride },
                ..binding
            },
            bound,
        ))
    });
    with_buffer.collect()
}
