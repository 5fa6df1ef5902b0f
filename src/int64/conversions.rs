//! Conversions between 64-bit integers and floats, and their bits as other types.

use rspirv::spirv::{GlslStd450Op, Op};

use super::code::{Code, Component, Value, Wide};
use super::wide;
use crate::module::{Id, Instruction, Scalar};

impl Code<'_, '_, '_> {
    /// 2 to that power, as a float of 32 or 64 bits.
    fn power_of_two(&mut self, ty: Id, width: u32, power: i32) -> Id {
        match width {
            64 => self.editor.constant(Op::Constant, ty, &[0, ((1023 + power) as u32) << 20]),
            _ => self.editor.constant(Op::Constant, ty, &[((127 + power) as u32) << 23]),
        }
    }

    /// The float of type `ty` for an integer. The driver rounds once, as it does a word.
    pub fn int_to_float(&mut self, a: Wide, signed: bool, ty: Id) -> Id {
        let width = self.editor.module().number(ty).map_or(32, |it| it.width);
        if width == 64 {
            let high =
                self.op(if signed { Op::ConvertSToF } else { Op::ConvertUToF }, ty, &[a.high]);
            let factors = [high, self.power_of_two(ty, width, 32)];
            let terms = [self.op(Op::FMul, ty, &factors), self.op(Op::ConvertUToF, ty, &[a.low])];
            return self.op(Op::FAdd, ty, &terms);
        }
        let float = self.editor.scalar(Scalar::Float);
        let is_negative = signed.then(|| self.is_negative(a));
        let a = is_negative.map_or(a, |it| self.negate_if(it, a));
        let mut value = self.magnitude_to_float(a, float);
        if let Some(is_negative) = is_negative {
            let negated = self.op(Op::FNegate, float, &[value]);
            value = self.op(Op::Select, float, &[is_negative, negated, value]);
        }
        // Whatever a half float can hold is still exact here.
        if width == 32 { value } else { self.op(Op::FConvert, ty, &[value]) }
    }

    /// Converts the top 32 bits, with the lowest set if any below it is, and scales that.
    fn magnitude_to_float(&mut self, a: Wide, float: Id) -> Id {
        let uint = self.words(1);
        let top = self.editor.glsl(GlslStd450Op::FindUMsb, uint, &[a.high]);
        let excess = self.word_with(Op::IAdd, top, 1);
        let kept = self.shift(Op::ShiftRightLogical, a, excess).low;
        let mask = self.mask(excess).low;
        let lost = self.word(Op::BitwiseAnd, &[a.low, mask]);
        let is_inexact = self.test_with(Op::INotEqual, lost, 0);
        let sticky = self.bit(is_inexact);
        let kept = self.word(Op::BitwiseOr, &[kept, sticky]);
        let exponent = self.word_with(Op::IAdd, excess, 127);
        let scale = self.word_with(Op::ShiftLeftLogical, exponent, 23);
        let factors = [(Op::ConvertUToF, kept), (Op::Bitcast, scale)];
        let factors = factors.map(|(op, word)| self.op(op, float, &[word]));
        self.op(Op::FMul, float, &factors)
    }

    /// The integer part of a float. Every step is exact.
    pub fn float_to_int(&mut self, float: Component, signed: bool) -> Wide {
        let Component { mut id, mut ty } = float;
        let width = self.number(float).map_or(32, |it| it.width);
        if width < 32 {
            ty = self.editor.scalar(Scalar::Float);
            id = self.op(Op::FConvert, ty, &[id]);
        }
        let size = self.editor.glsl(GlslStd450Op::FAbs, ty, &[id]);
        let [down, up] = [-32, 32].map(|power| self.power_of_two(ty, width, power));
        let scaled = self.op(Op::FMul, ty, &[size, down]);
        let high = self.editor.glsl(GlslStd450Op::Trunc, ty, &[scaled]);
        let upper = self.op(Op::FMul, ty, &[high, up]);
        let low = self.op(Op::FSub, ty, &[size, upper]);
        let [low, high] = [low, high].map(|it| self.word(Op::ConvertFToU, &[it]));
        if !signed {
            return Wide { low, high };
        }
        let zero = self.editor.null(ty);
        let is_negative = self.test(Op::FOrdLessThan, &[id, zero]);
        self.negate_if(is_negative, Wide { low, high })
    }

    /// An `OpBitcast`, `OpConvertUToPtr` or `OpConvertPtrToU`, 64 bits at a time.
    pub fn bitcast(&mut self, inst: Instruction) {
        let (module, pair) = (self.editor.module(), self.words(2));
        let (from, to) = (module.type_of(inst.word(3)).unwrap_or(0), inst.word(1));
        if [from, to].iter().any(|&ty| module.number(ty).is_none()) {
            self.allow_pointer_bitcasts();
        }
        // The type of 64 bits of the side that is no 64-bit integer, and its number of components.
        let other = if wide(module, from).is_some() { to } else { from };
        let (part, count) = match module.number(other) {
            Some(_) if wide(module, other).is_some() => (pair, 1),
            Some(it) => {
                let count = 64 / it.width.clamp(8, 64);
                (self.editor.vector(it.component, count), count)
            }
            None => (other, 1),
        };
        let cast = |code: &mut Self, ty: Id, id: Id| match part == pair {
            true => Value::Whole(id),
            false => Value::Whole(code.op(Op::Bitcast, ty, &[id])),
        };
        let values: Vec<_> = if other == to {
            self.components(inst.word(3)).into_iter().map(|it| cast(self, part, it.id)).collect()
        } else if part == from {
            vec![cast(self, pair, inst.word(3))]
        } else {
            let ids: Vec<_> = self.components(inst.word(3)).iter().map(|it| it.id).collect();
            let group = |ids: &[Id]| {
                let id =
                    if count == 1 { ids[0] } else { self.op(Op::CompositeConstruct, part, ids) };
                cast(self, pair, id)
            };
            ids.chunks(count as usize).map(group).collect()
        };
        self.finish(inst, &values);
    }

    /// Before SPIR-V 1.5, only this extension lets a `uvec2` be cast to and from a device address.
    pub fn allow_pointer_bitcasts(&mut self) {
        if self.editor.module().version() < (1, 5) {
            self.editor.extension("SPV_KHR_physical_storage_buffer");
        }
    }
}
