//! Pipelines whose primitives are [captured apart](crate::Editor::capture_apart) from the draw that
//! rasterizes them.
//!
//! No pipeline may be bound during transform feedback, and to pause and resume it takes a barrier
//! that a pass does not allow. So the driver is not told when the application begins it. Each draw
//! is rasterized at once, and held with its state. When the application ends transform feedback,
//! the held draws are made again for each stream, between one begin and one end that have the
//! counters of that stream's buffers.

use vkmend::one_stream::Stream;

use super::{Drawing, Purpose};
use crate::command::feedback::Counters;
use crate::command::queries::Active;
use crate::command::transfers::Condition;
use crate::command::{Bound, Commands, Recording};
use crate::meta::memory::BufferRange;
use crate::meta::queries::Kind;
use crate::pipeline::Failure;
use crate::pipeline::captures::{ONE_STREAM, Streams};
use crate::pipeline::draw::{ByteCount, Call, Change, VertexBuffer};
use crate::pipeline::variants::Pipeline;
use crate::vk::{self, DynamicState};

/// Transform feedback that the application has begun, and the driver has not.
pub struct HeldFeedback {
    counters: Counters,
    streams: Streams,
    held: Vec<Held>,
    /// Those that were [captured](super::byte_count) for held draws by byte count.
    arguments: Vec<(ByteCount, BufferRange)>,
}

impl HeldFeedback {
    pub(super) fn note_arguments(&mut self, draw: ByteCount, arguments: BufferRange) {
        self.arguments.push((draw, arguments));
    }

    pub(super) fn arguments(&self, draw: &ByteCount) -> Option<BufferRange> {
        self.arguments.iter().find(|it| it.0 == *draw).map(|it| it.1)
    }
}

struct Held {
    call: Call,
    bound: Bound,
    condition: Condition,
    queries: Active,
}

impl Recording {
    pub(in crate::command) fn begin_feedback(
        &mut self,
        commands: &Commands,
        pass_on: impl Fn(),
        counters: impl FnOnce() -> Counters,
    ) {
        if self.is_pipeline_lost() {
            return;
        }
        let streams = self.pipeline().and_then(|pipeline| pipeline.first.streams);
        let is_held = self.lacks_jobs && commands.objects.captures_arguments();
        let streams = streams.or(is_held.then_some(ONE_STREAM));
        if self.pipeline().is_none() || streams.is_none() && self.can_draw_directly() {
            return pass_on();
        }
        (self.plan.needs_hooks, self.bound.needs_layer) = (true, true);
        match streams {
            _ if self.is_deferring() => {}
            None => self.open_feedback(counters(), u32::MAX),
            Some(streams) => {
                let (counters, held, arguments) = (counters(), Vec::new(), Vec::new());
                self.held_feedback =
                    Some(Box::new(HeldFeedback { counters, streams, held, arguments }));
            }
        }
    }

    pub(in crate::command) fn end_feedback(
        &mut self,
        commands: &Commands,
        pass_on: impl Fn(),
        counters: impl FnOnce() -> Counters,
    ) {
        if self.is_pipeline_lost() {
            return;
        }
        if self.open_feedback.is_some() {
            return self.close_feedback(commands, &counters());
        }
        let Some(pipeline) = self.pipeline().filter(|_| self.held_feedback.is_some()) else {
            return pass_on();
        };
        // A secondary whose plan is pending is recorded again.
        if self.result == vk::Result::SUCCESS && !(self.capture.active && self.plan.is_pending()) {
            let result = self.capture_held(commands, pipeline, &counters());
            self.check(result.map_err(|it| it.report(&commands.gpu, pipeline)));
        }
        self.held_feedback = None;
    }

    fn capture_held(
        &mut self,
        commands: &Commands,
        pipeline: &Pipeline,
        ends: &Counters,
    ) -> Result<(), Failure> {
        let Some(feedback) = &mut self.held_feedback else { return Ok(()) };
        let (starts, streams, held) =
            (feedback.counters.clone(), feedback.streams, std::mem::take(&mut feedback.held));
        // A counter whose buffer captures nothing is written too.
        let unused = !streams.iter().fold(0, |all, it| all | it.buffers);
        for (stream, Stream { is_emitted, buffers }) in (0..).zip(streams) {
            let is_counted = |it: &Held| !self.of_stream(commands, &it.queries, stream).is_empty();
            let held: Vec<_> =
                held.iter().filter(|it| is_emitted && (buffers != 0 || is_counted(it))).collect();
            let buffers = buffers | if stream == 0 { unused } else { 0 };
            if buffers != 0 || !held.is_empty() {
                self.with_capturing(commands, pipeline, stream, |it| {
                    it.open_feedback(starts.clone(), buffers);
                    let result = it.draw_held(commands, pipeline, stream, &held);
                    it.close_feedback(commands, ends);
                    result
                })?;
            }
        }
        Ok(())
    }

    /// Makes a draw that is not being planned, with the captures and the counts that it needs.
    pub(super) fn draw_and_capture(
        &mut self,
        commands: &Commands,
        pipeline: &Pipeline,
        pass_on: &dyn Fn(),
        call: &Call,
    ) -> Result<(), Failure> {
        let is_apart = pipeline.first.streams.is_some() || self.held_feedback.is_some();
        if !is_apart && self.queries.is_empty() {
            return Drawing::new(self, commands, pipeline, pass_on, Purpose::Drawing)?.start(call);
        }
        let generated = self.queries.active(Kind::PrimitivesGenerated);
        let queries = self.queries.active(Kind::TransformFeedback).into_iter();
        let queries = queries.chain(generated.iter().copied()).collect();
        let counted = if is_apart { Active::new() } else { self.of_stream(commands, &queries, 0) };
        self.count_for(commands, &counted)?;
        Drawing::new(self, commands, pipeline, pass_on, Purpose::Drawing)?.start(call)?;

        if let Some(feedback) = &mut self.held_feedback {
            let (call, bound, condition) = (call.clone(), self.bound.clone(), self.condition);
            feedback.held.push(Held { call, bound, condition, queries });
            return Ok(());
        }
        let streams = pipeline.first.streams.unwrap_or_default();
        for stream in (0..).zip(streams).filter(|it| it.1.is_emitted).map(|it| it.0) {
            let counted = self.of_stream(commands, &generated, stream);
            if !counted.is_empty() {
                self.with_capturing(commands, pipeline, stream, |it| {
                    it.count_for(commands, &counted)?;
                    Drawing::new(it, commands, pipeline, pass_on, Purpose::Capturing(stream))?
                        .start(call)
                })?;
            }
        }
        Ok(())
    }

    /// Runs `draws` with the variant that captures `stream` bound.
    fn with_capturing(
        &mut self,
        commands: &Commands,
        pipeline: &Pipeline,
        stream: u32,
        draws: impl FnOnce(&mut Self) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut variant = |purpose| {
            Drawing::new(self, commands, pipeline, &|| {}, purpose).map(|it| it.variant.handle)
        };
        let (capturing, rasterizing) =
            (variant(Purpose::Capturing(stream))?, variant(Purpose::Drawing)?);
        self.bind_variant(commands, capturing)?;
        let result = draws(self);
        self.bind_variant(commands, rasterizing)?;
        self.restore_discard(commands, &pipeline.first.dynamic);
        result
    }

    /// A variant that discards statically has overwritten that state, if it is `dynamic` now.
    pub(super) fn restore_discard(&self, commands: &Commands, dynamic: &[DynamicState]) {
        if dynamic.contains(&DynamicState::RASTERIZER_DISCARD_ENABLE) {
            let discards = self.bound.state.rasterization.rasterizer_discard_enable;
            // SAFETY: the application has set this state in `handle`, to this value.
            unsafe {
                (commands.next.states.cmd_set_rasterizer_discard_enable)(
                    self.handle,
                    discards.into(),
                )
            };
        }
    }

    fn draw_held(
        &mut self,
        commands: &Commands,
        pipeline: &Pipeline,
        stream: u32,
        held: &[&Held],
    ) -> Result<(), Failure> {
        if held.is_empty() {
            return Ok(());
        }
        let (now, purpose) = (self.bound.clone(), Purpose::Capturing(stream));
        let result = held.iter().try_for_each(|Held { call, bound, condition, queries }| {
            self.count_for(commands, &self.of_stream(commands, queries, stream))?;
            self.with_condition(commands, *condition, |it| {
                let mut drawing = Drawing::new(it, commands, pipeline, &|| {}, purpose)?;
                drawing.return_to(bound);
                drawing.start(call)
            })
        });
        self.stop_counting(commands);
        Drawing::new(self, commands, pipeline, &|| {}, purpose)?.return_to(&now);
        result
    }
}

impl Drawing<'_> {
    /// Gives the driver again what was bound and set in `wanted`, as far as it acts before the
    /// rasterizer.
    fn return_to(&mut self, wanted: &Bound) {
        let (commands, handle) = (self.commands, self.recording.handle);
        wanted.send_vertex_state(&self.variant.dynamic, commands, handle);
        self.bind_vertex_buffers(&wanted.vertex_buffers);
        self.apply(Change::Indices(wanted.indices));
        let bound = &mut self.recording.bound;
        *bound = Bound { variant: bound.variant, needs_layer: true, ..wanted.clone() };
        bound.graphics.restore_all(commands, handle, vk::PipelineBindPoint::GRAPHICS);
        bound.constants.send(commands, handle);
    }

    /// Binds them from binding 0 on. A null one is only noted, unless the driver takes those.
    pub(super) fn bind_vertex_buffers(&mut self, buffers: &[VertexBuffer]) {
        let takes_nulls = self.commands.gpu.driver.has_feature("nullDescriptor");
        for (at, &buffer) in (0..).zip(buffers) {
            match takes_nulls || buffer.buffer != vk::Buffer::null() {
                true => _ = self.apply(Change::VertexBuffer(at, buffer)),
                false => *self.recording.bound.vertex_buffer(at) = buffer,
            }
        }
    }
}
