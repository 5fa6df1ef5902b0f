//! What a mend's rules can see of a draw and do to it.

use std::mem::{discriminant, replace};

use vkmend::transform_feedback::BUFFERS;

use super::{Drawing, Words};
use crate::gpu::Inexact;
use crate::gpu::Services;
use crate::meta::memory::BufferRange;
use crate::objects::attachments::Place;
use crate::pipeline::Failure;
use crate::pipeline::draw::{
    Attachment, ByteCount, Call, Change, DescriptorNeeds, IndexBuffer, Job, MappedUniform,
    Recorder, Shortfall, VertexBuffer,
};
use crate::pipeline::feedback::{Counter, Feedback, PreludeStep};
use crate::pipeline::state::Resolved;
use crate::vk::{self, DeviceSize, Handle};

impl Drawing<'_> {
    /// Panics, which fails the recording, unless the mend whose turn it is has declared `services`.
    fn require(&self, services: Services, used: &str) {
        self.commands.pipelines.owners[self.mend().mend].require(services, used);
    }
}

impl Recorder for Drawing<'_> {
    fn state(&self) -> Resolved<'_> {
        Resolved { pipeline: &self.mend().state, command_buffer: &self.recording.bound.state }
    }

    fn indices(&self) -> Option<IndexBuffer> {
        self.recording.bound.indices
    }

    fn vertex_buffer(&self, binding: u32) -> Option<VertexBuffer> {
        self.recording
            .bound
            .vertex_buffers
            .get(binding as usize)
            .copied()
            .filter(|it| !it.buffer.is_null())
    }

    fn bytes_bound(
        &self,
        buffer: vk::Buffer,
        offset: DeviceSize,
        size: Option<DeviceSize>,
    ) -> DeviceSize {
        self.require(Services::BUFFERS, "the sizes of buffers");
        match buffer.is_null() {
            true => 0,
            false => self.commands.objects.bytes_in(buffer, offset, size.unwrap_or(vk::WHOLE_SIZE)),
        }
    }

    fn storage_range(&self, buffer: vk::Buffer, offset: DeviceSize) -> BufferRange {
        let limits = &self.commands.gpu.driver.limits;
        let (size, most) = (
            self.bytes_bound(buffer, 0, None),
            DeviceSize::from(limits.max_storage_buffer_range & !3),
        );
        // Every draw from a buffer that fits gets the same descriptor.
        let start = offset.min(
            size.saturating_sub(most).next_multiple_of(limits.min_storage_buffer_offset_alignment),
        );
        let offset = start - start % limits.min_storage_buffer_offset_alignment;
        BufferRange { buffer, offset, size: size.saturating_sub(offset).min(most) }
    }

    fn shortfall(&self, needs: &DescriptorNeeds) -> Shortfall {
        self.recording.bound.graphics.shortfall(self.commands, needs)
    }

    fn holds_zeros(&self, uniform: &MappedUniform) -> bool {
        self.recording.bound.graphics.holds_zeros(self.commands, uniform) == Some(true)
    }

    fn attachment(&self, place: Place) -> Option<Attachment> {
        let pass = self.recording.readable()?;
        pass.attachment(place).map(|(layout, view)| Attachment { layout, layers: view.layers() })
    }

    fn can_read(&self, place: Place) -> bool {
        self.recording.pass.as_ref().is_none_or(|pass| pass.unreadable() & place.bit() == 0)
    }

    fn can_repeat(&self) -> bool {
        self.recording.can_repeat()
    }

    fn change(&mut self, change: Change) {
        let old = self.recording.bound.apply(change);
        let undoes_it = |undo: &Change| match (undo, &old) {
            (Change::VertexBuffer(a, _), Change::VertexBuffer(b, _)) => a == b,
            (Change::Viewport(a, _), Change::Viewport(b, _)) => a == b,
            _ => discriminant(undo) == discriminant(&old),
        };
        if !self.undo[self.own_undo..].iter().any(undoes_it) {
            self.undo.push(old);
        }
    }

    fn use_variant(&mut self, key: &[u64]) -> Result<(), Failure> {
        let mend = self.mend().mend;
        if self.key.iter().filter(|it| it.0 == mend).map(|it| &it.1).eq(key) {
            return Ok(());
        }
        self.key.retain(|it| it.0 < mend);
        self.key.extend(key.iter().map(|&word| (mend, word)));
        self.variant =
            self.recording.variant(self.commands, self.pipeline, &self.key, self.role)?;
        Ok(())
    }

    fn set_data(&mut self, words: &[u32]) {
        let mend = self.mend().mend;
        self.data.retain(|it| it.0 < mend);
        self.data.push((mend, Words::from_slice(words)));
    }

    fn add_vertex_storage(&mut self, range: BufferRange) -> bool {
        self.require(Services::JOBS, "vertex storage");
        self.recording.jobs.pulls_vertices = true;
        self.vertex_storage.push(range);
        let object = self.recording.pass.as_ref().and_then(|pass| pass.object.as_ref());
        !object.is_some_and(|it| it.writes_own_draw_inputs)
    }

    fn add_storage(&mut self, range: BufferRange) {
        self.vertex_storage.push(range);
    }

    fn reserve(&mut self, bytes: DeviceSize) -> Result<BufferRange, Failure> {
        if bytes > self.commands.gpu.driver.limits.max_storage_buffer_range.into() {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY.into());
        }
        Ok(self.recording.scratch.reserve(&self.commands.meta, bytes.max(1).next_multiple_of(4))?)
    }

    fn work_area(&mut self, bytes: DeviceSize) -> Result<BufferRange, Failure> {
        Ok(self.recording.work_area(self.commands, bytes)?)
    }

    fn feedback(&self) -> Option<Feedback> {
        self.recording.feedback(self.commands)
    }

    fn counter(&self, buffer: vk::Buffer, offset: DeviceSize) -> Counter {
        self.recording.counter(buffer, offset)
    }

    fn advance_feedback(&mut self, counters: [Counter; BUFFERS], counts: BufferRange) {
        self.require(Services::FEEDBACK, "transform feedback");
        self.recording.advance_feedback(counters, counts);
    }

    fn run_before_pass(&mut self, step: &PreludeStep) -> Result<(), Failure> {
        self.require(Services::JOBS, "steps before a pass");
        self.recording.prelude_step(self.commands, step)
    }

    fn store(&mut self, words: &[u32]) -> Result<BufferRange, Failure> {
        Ok(self.recording.scratch.store(&self.commands.meta, words, 0)?)
    }

    fn job(&mut self, job: Job) -> Result<Option<BufferRange>, Failure> {
        self.require(Services::JOBS, "jobs");
        Ok(self.recording.job(self.commands, job)?)
    }

    fn spill(&mut self) -> Result<BufferRange, Failure> {
        Ok(self.recording.spill(self.commands)?)
    }

    fn arguments_in_pass(&mut self, draw: &ByteCount) -> Result<Option<BufferRange>, Failure> {
        self.require(Services::ARGUMENTS, "arguments made in a pass");
        let has_one_view = self.recording.pass.as_ref().is_none_or(|it| it.view_mask() == 0);
        has_one_view.then(|| self.capture_arguments(draw)).transpose()
    }

    fn count(&mut self, total: &'static str) {
        self.commands.gpu.count(total, 1);
    }

    fn warn_inexact(&self, case: &Inexact) {
        self.commands.gpu.warn_inexact(case);
    }

    #[inline]
    fn draw(&mut self, call: &Call) -> Result<(), Failure> {
        let first = self.rules.map_or(0, |rules| rules.mend + 1);
        let Some(next) = self.variant.rules.iter().find(|rules| rules.mend >= first) else {
            return match self.variant.is_before_pass {
                true => self.record_before_pass(call),
                false => self.record(call),
            };
        };
        let outer =
            (self.rules.replace(next), self.variant, replace(&mut self.own_undo, self.undo.len()));
        let storage = self.vertex_storage.len();
        let result = next.draws.draw(call, self);
        self.vertex_storage.truncate(storage);
        self.undo_own();
        self.key.retain(|it| it.0 < first);
        self.data.retain(|it| it.0 < first);
        (self.rules, self.variant, self.own_undo) = outer;
        result
    }
}
