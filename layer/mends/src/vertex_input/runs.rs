//! What a draw becomes when the layer sets the offsets of some of its per-instance buffers.

use std::mem::offset_of;

use vkmend::cut::Piece;
use vkmend_runtime::draw::{ByteCount, Call, Change, Draw, Indirect, Job, VertexBuffer};
use vkmend_runtime::vk::{self, DeviceSize};
use vkmend_runtime::{BufferRange, DrawRules, Failure, Kernel, Recorder};

pub const DRAWS_SPLIT: &str = "draws split for divisors";

/// The most that is bound where an indirect draw chooses the element. Each draw copies all of it.
const MAX_SEARCHED_BYTES: u32 = 1 << 20;
/// That of the widest component of a vertex format.
const ALIGNMENT: u32 = 8;

static FIRST_ELEMENT: Kernel = Kernel {
    name: "first element",
    code: include_bytes!("first_element.spv"),
    bindings: &[vk::DescriptorType::STORAGE_BUFFER_DYNAMIC],
    constants: 5,
};

/// A binding whose offset the layer sets.
#[derive(Clone, Copy)]
pub struct Moved {
    pub binding: u32,
    /// `None` if it is dynamic.
    pub stride: Option<DeviceSize>,
    /// The divisor, if it is held.
    pub held: Option<u32>,
    /// No attribute reads further into an element.
    pub extent: u32,
}

impl Moved {
    pub fn splits(&self) -> bool {
        self.held > Some(1)
    }
}

/// Such a binding at a draw.
struct Bound {
    moved: Moved,
    buffer: VertexBuffer,
    stride: DeviceSize,
    bytes: DeviceSize,
}

impl Bound {
    fn new(moved: Moved, recorder: &dyn Recorder) -> Option<Self> {
        let buffer = recorder.vertex_buffer(moved.binding)?;
        let bytes = recorder.bytes_bound(buffer.buffer, buffer.offset, buffer.size);
        let stride = moved.stride.unwrap_or(buffer.stride);
        (stride != 0).then_some(Self { moved, buffer, stride, bytes })
    }

    /// Binds it for the run that begins `instance` instances into a draw.
    fn bind(
        &self,
        recorder: &mut dyn Recorder,
        first_instance: u32,
        instance: u32,
    ) -> Result<(), Failure> {
        let steps = self.moved.held.and_then(|divisor| instance.checked_div(divisor)).unwrap_or(0);
        let skipped = (u64::from(first_instance) + u64::from(steps)).saturating_mul(self.stride);
        let VertexBuffer { buffer, offset, size, stride } = self.buffer;
        // No buffer may be bound past its end, where robust access reads zeros.
        let (buffer, offset, size) = match self.bytes.saturating_sub(skipped) {
            0 if self.moved.held.is_some() => {
                let (lead, extent) = (offset as u32 % ALIGNMENT, self.moved.extent);
                let zeros = recorder.store(&vec![0; (lead + extent).div_ceil(4) as usize])?;
                (zeros.buffer, zeros.offset + u64::from(lead), size.map(|_| extent.into()))
            }
            0 => (buffer, offset, size.map(|_| 0)),
            rest => (buffer, offset + skipped, size.map(|_| rest)),
        };
        let stride = if self.moved.held.is_some() { 0 } else { stride };
        let buffer = VertexBuffer { buffer, offset, size, stride };
        recorder.change(Change::VertexBuffer(self.moved.binding, buffer));
        Ok(())
    }

    /// Binds a copy of the element that one indirect draw starts at, which only the GPU knows.
    fn for_indirect(&self, recorder: &mut dyn Recorder, draw: Indirect) -> Result<Change, Failure> {
        let refuse = |why| {
            Failure::Refused(format!(
                "the driver has no divisor of 0, the draw is indirect, and {why}"
            ))
        };
        let bytes = u32::try_from(self.bytes).ok().filter(|&it| it <= MAX_SEARCHED_BYTES);
        let bytes = bytes.ok_or_else(|| refuse("more than 1 MiB of the vertex buffer is bound"))?;
        let VertexBuffer { buffer, offset, size, .. } = self.buffer;
        // The attributes' addresses stay as aligned as they were.
        let lead = offset as u32 % ALIGNMENT;
        let (input_room, output_bytes) = (
            (bytes + 4).next_multiple_of(ALIGNMENT),
            (lead + self.moved.extent).next_multiple_of(4),
        );
        let first_instance = match draw.indexed {
            true => offset_of!(vk::DrawIndexedIndirectCommand, first_instance),
            false => offset_of!(vk::DrawIndirectCommand, first_instance),
        };
        let copy = recorder.job(Job {
            kernel: Some(&FIRST_ELEMENT),
            input: BufferRange { buffer, offset, size: self.bytes },
            last_words: [Some((draw.buffer, draw.offset + first_instance as DeviceSize)), None],
            source: None,
            input_room,
            output_bytes,
            constants: [bytes, self.stride as u32, input_room / 4, output_bytes / 4, lead, 0, 0, 0],
        });
        let copy =
            copy.ok_or_else(|| refuse("its pass may write what it reads, or had to begin early"))?;
        let (offset, size) =
            (copy.offset + u64::from(lead), size.map(|_| self.moved.extent.into()));
        let copy = VertexBuffer { buffer: copy.buffer, offset, size, stride: 0 };
        Ok(Change::VertexBuffer(self.moved.binding, copy))
    }
}

pub struct Runs {
    pub moved: Vec<Moved>,
    /// The driver must be given no first instance.
    pub from_zero: bool,
    pub indirect_first_instance: bool,
}

impl DrawRules for Runs {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let bound: Vec<_> = self.moved.iter().filter_map(|&it| Bound::new(it, recorder)).collect();
        match *call {
            _ if bound.is_empty() && !self.from_zero => recorder.draw(call),
            Call::Direct(_) | Call::Multi(_) => {
                let draws = call.direct().unwrap_or_default().iter().zip(0..);
                draws.filter(|(draw, _)| draw.count > 0).try_for_each(|(&draw, index)| {
                    let run = |first_instance, instances| {
                        Call::Direct(Draw { first_instance, instances, ..draw })
                    };
                    self.split(recorder, &bound, (draw.first_instance, draw.instances), index, run)
                })
            }
            Call::ByteCount(draw) => {
                let run = |first_instance, instances| {
                    Call::ByteCount(ByteCount { first_instance, instances, ..draw })
                };
                self.split(recorder, &bound, (draw.first_instance, draw.instances), 0, run)
            }
            Call::Indirect(indirect) if indirect.count == 0 => Ok(()),
            _ if bound.iter().any(|it| it.moved.splits()) => Err(
                "the driver has no divisor above 1, and the instances of an indirect draw are not known while recording".into(),
            ),
            _ if !self.indirect_first_instance => {
                bound.iter().try_for_each(|it| it.bind(recorder, 0, 0))?;
                recorder.draw(call)
            }
            Call::Indirect(indirect) if !self.from_zero => (0..indirect.count).try_for_each(|index| {
                for bound in &bound {
                    let change = bound.for_indirect(recorder, indirect.nth(index))?;
                    recorder.change(change);
                }
                recorder.set_data(&Piece { draw_index: index as i32, ..Piece::default() }.words());
                recorder.draw(&Call::Indirect(indirect.nth(index)))
            }),
            _ if !self.from_zero => Err(
                "the driver has no divisor of 0, and the number of draws is not known while recording".into(),
            ),
            _ => Err(
                "the driver cannot start its divisors at a first instance, and that of an indirect draw is not known while recording".into(),
            ),
        }
    }
}

impl Runs {
    /// `call` makes the draw of a run from its first instance and its length.
    fn split(
        &self,
        recorder: &mut dyn Recorder,
        bound: &[Bound],
        (first, instances): (u32, u32),
        draw_index: i32,
        call: impl Fn(u32, u32) -> Call,
    ) -> Result<(), Failure> {
        let divisors = bound.iter().filter(|it| it.moved.splits()).filter_map(|it| it.moved.held);
        let dropped = if self.from_zero { first } else { 0 };
        let mut start = 0;
        while start < instances {
            let steps = divisors.clone().map(|divisor| divisor - start % divisor);
            let length = steps.fold(instances - start, u32::min);
            if start == 0 && length < instances {
                recorder.count(DRAWS_SPLIT);
            }
            bound.iter().try_for_each(|it| it.bind(recorder, first, start))?;
            let piece = Piece {
                base_instance: dropped.wrapping_sub(start).cast_signed(),
                instance_index: dropped.cast_signed(),
                draw_index,
                ..Piece::default()
            };
            recorder.set_data(&piece.words());
            recorder.draw(&call((first - dropped).wrapping_add(start), length))?;
            start += length;
        }
        Ok(())
    }
}
