//! What a draw becomes when the layer sets the offsets of some of its per-instance buffers.

use vkmend::cut::Piece;
use vkmend_runtime::draw::{ByteCount, Call, Change, Draw, VertexBuffer};
use vkmend_runtime::vk::DeviceSize;
use vkmend_runtime::{DrawRules, Failure, Recorder};

use crate::attributes::{Bound, pulling};
use crate::inexact;

pub const DRAWS_SPLIT: &str = "draws split for divisors";
pub const DRAWS_PULLED: &str = "draws whose shader applies divisors";

/// That of the widest component of a vertex format.
const ALIGNMENT: u32 = 8;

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

    /// Binds it for the run that begins `instance` instances into a draw.
    fn bind(
        &self,
        recorder: &mut dyn Recorder,
        bound: &Bound,
        first_instance: u32,
        instance: u32,
    ) -> Result<(), Failure> {
        let steps = self.held.and_then(|divisor| instance.checked_div(divisor)).unwrap_or(0);
        let skipped = (u64::from(first_instance) + u64::from(steps)).saturating_mul(bound.stride);
        let VertexBuffer { buffer, offset, size, stride } = bound.buffer;
        // No buffer may be bound past its end, where robust access reads zeros.
        let (buffer, offset, size) = match bound.bytes.saturating_sub(skipped) {
            0 if self.held.is_some() => {
                let (lead, extent) = (offset as u32 % ALIGNMENT, self.extent);
                let zeros = recorder.store(&vec![0; (lead + extent).div_ceil(4) as usize])?;
                (zeros.buffer, zeros.offset + u64::from(lead), size.map(|_| extent.into()))
            }
            0 => (buffer, offset, size.map(|_| 0)),
            rest => (buffer, offset + skipped, size.map(|_| rest)),
        };
        let stride = if self.held.is_some() { 0 } else { stride };
        let buffer = VertexBuffer { buffer, offset, size, stride };
        recorder.change(Change::VertexBuffer(self.binding, buffer));
        Ok(())
    }
}

/// The bindings that the vertex shader reads itself.
pub struct Pulled(pub Vec<u32>);

impl DrawRules for Pulled {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let mut data = Vec::new();
        pulling::supply(recorder, &self.0, &mut data)?;
        recorder.set_data(&data);
        recorder.count(DRAWS_PULLED);
        recorder.draw(call)
    }
}

pub struct Runs {
    pub moved: Vec<Moved>,
    /// The driver must be given no first instance.
    pub from_zero: bool,
    pub indirect_first_instance: bool,
    /// What the variant for indirect draws pulls, and whether the layout has room for that.
    pub pulled: Pulled,
    pub has_room: bool,
}

impl DrawRules for Runs {
    fn draw(&self, call: &Call, recorder: &mut dyn Recorder) -> Result<(), Failure> {
        let bound = self.moved.iter().filter_map(|&it| {
            Some((it, Bound::new(recorder, it.binding, it.stride).filter(|it| it.stride != 0)?))
        });
        let bound: Vec<_> = bound.collect();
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
            _ => {
                let varies = self.indirect_first_instance || bound.iter().any(|it| it.0.splits());
                if varies && (self.has_room || self.from_zero) {
                    recorder.use_variant(&[1])?;
                    return self.pulled.draw(call, recorder);
                } else if varies {
                    recorder.warn_inexact(&inexact::VERTEX_STORAGE);
                }
                bound.iter().try_for_each(|(it, bound)| it.bind(recorder, bound, 0, 0))?;
                recorder.draw(call)
            }
        }
    }
}

impl Runs {
    /// `call` makes the draw of a run from its first instance and its length.
    fn split(
        &self,
        recorder: &mut dyn Recorder,
        bound: &[(Moved, Bound)],
        (first, instances): (u32, u32),
        draw_index: i32,
        call: impl Fn(u32, u32) -> Call,
    ) -> Result<(), Failure> {
        let divisors = bound.iter().filter(|it| it.0.splits()).filter_map(|it| it.0.held);
        let dropped = if self.from_zero { first } else { 0 };
        let mut start = 0;
        while start < instances {
            let steps = divisors.clone().map(|divisor| divisor - start % divisor);
            let length = steps.fold(instances - start, u32::min);
            if start == 0 && length < instances {
                recorder.count(DRAWS_SPLIT);
            }
            bound.iter().try_for_each(|(it, bound)| it.bind(recorder, bound, first, start))?;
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
