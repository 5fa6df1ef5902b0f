//! Indices past the end of their buffer, which read as zero. Such a draw gets a padded copy.

use vkmend_runtime::draw::{Call, Change, Draw, IndexBuffer, Indirect, Job, SPILL_BYTES};
use vkmend_runtime::vk::{self, DescriptorType as Type, DeviceSize};
use vkmend_runtime::{BufferRange, Failure, Kernel, Recorder};

use crate::inexact::INDICES_PAST_END;

pub const DRAWS_PADDED: &str = "draws past the end of their indices";
/// The most indices past the end that a direct draw keeps. Any more only repeat a primitive.
const MAX_ZEROS: u32 = 1 << 22;
const ARGUMENT_BYTES: u32 = size_of::<vk::DrawIndexedIndirectCommand>() as u32;

static PAD_INDICES: Kernel = Kernel {
    name: "pad indices",
    code: include_bytes!("pad_indices.spv"),
    bindings: &[Type::STORAGE_BUFFER; 3],
    constants: 1,
};

/// The index buffer, and how many indices of it are bound.
#[derive(Clone, Copy)]
struct Bound {
    indices: IndexBuffer,
    count: u32,
}

/// Hands `call` on, so that it reads no index past the end.
pub fn draw(call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
    let Some(indices) = recorder.indices() else { return recorder.draw(call) };
    let bound = || {
        let bytes = recorder.bytes_bound(indices.buffer, indices.offset, indices.size);
        let count = (bytes / DeviceSize::from(indices.width())).try_into().unwrap_or(u32::MAX);
        Bound { indices, count }
    };
    match (call, call.direct()) {
        (&Call::Indirect(draws @ Indirect { indexed: true, count: 1.., .. }), _) => {
            bound().draw_indirect(recorder, draws, None)
        }
        (&Call::IndirectCount(draws @ Indirect { indexed: true, count: 1.., .. }, count), _) => {
            bound().draw_indirect(recorder, draws, Some(count))
        }
        (_, Some([Draw { vertex_offset: Some(_), .. }, ..])) => bound().draw_direct(recorder, call),
        _ => recorder.draw(call),
    }
}

impl Bound {
    /// The indices that are bound from a draw's first on.
    fn left(&self, draw: &Draw) -> u32 {
        self.count.saturating_sub(draw.first)
    }

    fn draw_direct(&self, recorder: &mut dyn Recorder, call: &Call) -> Result<(), Failure> {
        let draws = call.direct().unwrap_or_default();
        let past = draws.iter().map(|it| it.count.saturating_sub(self.left(it))).max().unwrap_or(0);
        if past == 0 {
            return recorder.draw(call);
        }
        let kept =
            draws.iter().filter(|it| it.count > 0).map(|it| self.left(it)).max().unwrap_or(0);
        let copy = self.padded_copy(recorder, kept, past.min(MAX_ZEROS))?;
        if past > MAX_ZEROS || copy.is_none() {
            recorder.warn_inexact(&INDICES_PAST_END);
        }
        // Each draw keeps its distance from the end of what is bound.
        let (end, zeros) = copy.map_or((self.count, 0), |_| (kept, MAX_ZEROS));
        let moved = |draw: &Draw| Draw {
            first: end.saturating_sub(self.left(draw)),
            count: draw.count.min(self.left(draw).saturating_add(zeros)),
            ..*draw
        };
        if let Some(copy) = copy {
            recorder.count(DRAWS_PADDED);
            self.bind(recorder, copy);
        }
        recorder.draw(&match call {
            Call::Direct(draw) => Call::Direct(moved(draw)),
            _ => Call::Multi(draws.iter().map(moved).collect()),
        })
    }

    /// The last `kept` indices and then `zeros`, unless the pass can have no job.
    fn padded_copy(
        &self,
        recorder: &mut dyn Recorder,
        kept: u32,
        zeros: u32,
    ) -> Result<Option<BufferRange>, Failure> {
        let bytes = |count: u32| DeviceSize::from(count) * DeviceSize::from(self.indices.width());
        let input_room = u32::try_from((bytes(kept) + bytes(zeros)).next_multiple_of(4))
            .map_err(|_| vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        if kept == 0 {
            return recorder.store(&vec![0; input_room as usize / 4]).map(Some);
        }
        let offset = self.indices.offset + bytes(self.count - kept);
        let input = BufferRange { buffer: self.indices.buffer, offset, size: bytes(kept) };
        recorder.job(Job::copy_of(input, input_room))
    }

    fn bind(&self, recorder: &mut dyn Recorder, copy: BufferRange) {
        recorder
            .change(Change::Indices(Some(IndexBuffer { kind: self.indices.kind, ..copy.into() })));
    }

    /// Makes the call twice, with the two lists of arguments that [`PAD_INDICES`] writes: first for
    /// the draws that stay within the index buffer, and then for the rest, which is usually empty.
    fn draw_indirect(
        &self,
        recorder: &mut dyn Recorder,
        draws: Indirect,
        count: Option<(vk::Buffer, DeviceSize)>,
    ) -> Result<(), Failure> {
        let call = |draws| count.map_or(Call::Indirect(draws), |it| Call::IndirectCount(draws, it));
        let job = self.job(recorder, draws, count).ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        let Some(BufferRange { buffer, offset, .. }) = recorder.job(job)? else {
            recorder.warn_inexact(&INDICES_PAST_END);
            return if self.count == 0 { Ok(()) } else { recorder.draw(&call(draws)) };
        };
        let list = |offset| call(Indirect { buffer, offset, stride: ARGUMENT_BYTES, ..draws });
        if self.count > 0 {
            recorder.draw(&list(offset))?;
        }
        let spill = recorder.spill()?;
        self.bind(recorder, spill);
        recorder.draw(&list(offset + DeviceSize::from(job.output_bytes / 2)))
    }

    /// `None` if its arguments take 4 GiB.
    fn job(
        &self,
        recorder: &dyn Recorder,
        draws: Indirect,
        count: Option<(vk::Buffer, DeviceSize)>,
    ) -> Option<Job> {
        let (indices, width) = (self.indices, self.indices.width());
        let stride = if draws.count > 1 { draws.stride } else { ARGUMENT_BYTES };
        let size = (draws.count - 1).checked_mul(stride)?.checked_add(ARGUMENT_BYTES)?;
        let input_room = size.checked_add(8)?;
        let source = match self.count {
            0 => BufferRange { offset: indices.offset, ..BufferRange::default() },
            _ => recorder.storage_range(indices.buffer, indices.offset),
        };
        let start = indices.offset - source.offset;
        let end = start + DeviceSize::from(self.count) * DeviceSize::from(width);
        // A shader cannot load the last word of a buffer that ends within it.
        let last_word = (self.count > 0).then_some((indices.buffer, source.offset + (end & !3)));
        let spill_words = if end <= source.size { SPILL_BYTES / 4 } else { 0 };
        let word = |place: Option<(vk::Buffer, DeviceSize)>| {
            place.map_or(BufferRange::default(), |(buffer, offset)| BufferRange {
                buffer,
                offset,
                size: 4,
            })
        };
        Some(Job {
            kernel: Some(&PAD_INDICES),
            inputs: [
                (BufferRange { buffer: draws.buffer, offset: draws.offset, size: size.into() }, 0),
                (word(last_word.filter(|_| !end.is_multiple_of(4))), input_room - 8),
                (word(count), input_room - 4),
            ],
            input_room,
            output_bytes: draws.count.checked_mul(2 * ARGUMENT_BYTES)?,
            constants: [
                draws.count,
                stride / 4,
                input_room / 4,
                count.is_some().into(),
                self.count,
                width,
                start as u32,
                spill_words,
            ],
            source: Some(source),
            accepts_stale: false,
        })
    }
}
