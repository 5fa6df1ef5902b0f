//! Pipelines whose primitives are [captured apart](crate::Editor::capture_apart) from the draw that
//! rasterizes them.
//!
//! No pipeline may be bound during transform feedback, and to pause and resume it takes a barrier
//! that a pass does not allow. So the driver is not told when the application begins it. Each draw
//! is rasterized at once, and held with its state. When the application ends transform feedback,
//! the held draws are made again for each stream, between one begin and one end that have the
//! counters of that stream's buffers.

use vkmend::one_stream::Stream;
use vkmend_vk::logged::Command;

use super::Drawing;
use crate::command::bound::Bound;
use crate::command::feedback::Counters;
use crate::command::log::Output;
use crate::command::queries::Active;
use crate::command::{Commands, Recording};
use crate::meta::memory::BufferRange;
use crate::meta::queries::Kind;
use crate::pipeline::Failure;
use crate::pipeline::captures::{ONE_STREAM, Streams};
use crate::pipeline::draw::{ByteCount, Call};
use crate::pipeline::dynamic::DynamicStates;
use crate::pipeline::variants::{Pipeline, Role};
use crate::vk::{self};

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
    queries: Active,
}

impl Recording {
    /// False if the command is to reach the driver as it came.
    pub(in crate::command) fn begin_feedback(&mut self, counters: Counters) -> bool {
        let Some(pipeline) = self.bound.pipeline() else { return false };
        match pipeline.first.streams.or(self.captures_arguments.then_some(ONE_STREAM)) {
            _ if pipeline.first.is_lost => {}
            None if self.can_draw_directly() => return false,
            None => self.open_feedback(counters, u32::MAX),
            Some(streams) => {
                let (held, arguments) = (Vec::new(), Vec::new());
                self.held_feedback =
                    Some(Box::new(HeldFeedback { counters, streams, held, arguments }));
            }
        }
        true
    }

    /// As for [`Self::begin_feedback`].
    pub(in crate::command) fn end_feedback(
        &mut self,
        commands: &Commands,
        counters: &Counters,
    ) -> bool {
        self.jobs.counters.extend(counters.places());
        if self.open_feedback.is_some() {
            self.close_feedback(counters);
            return true;
        }
        let Some(pipeline) = self.bound.pipeline().filter(|_| self.held_feedback.is_some()) else {
            return self.is_pipeline_lost();
        };
        if self.result == vk::Result::SUCCESS {
            let result = self.capture_held(commands, pipeline, counters);
            self.check(result.map_err(|it| it.report(&commands.gpu, pipeline)));
        }
        self.held_feedback = None;
        true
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
                    it.close_feedback(ends);
                    result
                })?;
            }
        }
        Ok(())
    }

    /// Makes a draw, with the captures and the counts that it needs.
    #[inline(always)]
    pub(super) fn draw_and_capture(
        &mut self,
        commands: &Commands,
        pipeline: &Pipeline,
        command: &Command,
        call: &Call,
    ) -> Result<(), Failure> {
        let is_apart = pipeline.first.streams.is_some() || self.held_feedback.is_some();
        match is_apart || !self.queries.is_empty() && !commands.serves_feedback {
            true => self.draw_and_count(commands, pipeline, (command, call), is_apart),
            false => self.rasterize(commands, pipeline, command, call),
        }
    }

    #[inline(never)]
    fn draw_and_count(
        &mut self,
        commands: &Commands,
        pipeline: &Pipeline,
        (command, call): (&Command, &Call),
        is_apart: bool,
    ) -> Result<(), Failure> {
        let generated = self.queries.active(Kind::PrimitivesGenerated);
        let queries = self.queries.active(Kind::TransformFeedback).into_iter();
        let queries = queries.chain(generated.iter().copied()).collect();
        let counted = if is_apart { Active::new() } else { self.of_stream(commands, &queries, 0) };
        self.count_for(commands, &counted)?;
        Drawing::new(self, commands, pipeline, Role::Rasterizing)?.start(Some(command), call)?;

        if let Some(feedback) = &mut self.held_feedback {
            feedback.held.push(Held { call: call.clone(), bound: self.bound.clone(), queries });
            return Ok(());
        }
        let streams = pipeline.first.streams.unwrap_or_default();
        for stream in (0..).zip(streams).filter(|it| it.1.is_emitted).map(|it| it.0) {
            let counted = self.of_stream(commands, &generated, stream);
            if !counted.is_empty() {
                self.with_capturing(commands, pipeline, stream, |it| {
                    it.count_for(commands, &counted)?;
                    Drawing::new(it, commands, pipeline, Role::Capturing(stream))?
                        .start(Some(command), call)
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
        let variant = |role| self.variant(commands, pipeline, &[], role);
        let (capturing, rasterizing) =
            (variant(Role::Capturing(stream))?, variant(Role::Rasterizing)?);
        self.bind_variant(commands, capturing)?;
        let result = draws(self);
        self.bind_variant(commands, rasterizing)?;
        result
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
        let now = self.bound.clone();
        let result = held.iter().try_for_each(|Held { call, bound, queries }| {
            self.count_for(commands, &self.of_stream(commands, queries, stream))?;
            self.with_condition(bound.condition, |it| {
                it.bound.return_to(bound, &mut it.out);
                Drawing::new(it, commands, pipeline, Role::Capturing(stream))?.start(None, call)
            })
        });
        self.stop_counting(commands);
        self.bound.return_to(&now, &mut self.out);
        result
    }
}

impl Bound {
    /// Has the next draw use what was bound and set in `wanted`, as far as that acts before the
    /// rasterizer.
    fn return_to(&mut self, wanted: &Self, out: &mut Output) {
        let (variant, mut dirty, condition) = (self.variant, self.dirty, self.condition);
        let dynamic = self.pipeline().map_or(DynamicStates::empty(), |it| it.first.dynamic);
        dirty.states |= dynamic & DynamicStates::OF_VERTICES;
        (dirty.indices, dirty.vertex_buffers) = (true, u64::MAX);
        self.clone_from(wanted);
        (self.variant, self.dirty, self.condition) = (variant, dirty, condition);
        self.graphics.mark_dirty();
        self.constants.send(out);
    }
}
