//! The instructions that compute each component of their result from those of their operands.

use rspirv::spirv::{GlslStd450Op, Op};

use super::code::{Code, Component, Value, Wide};
use super::wide;
use crate::module::Id;

/// One of those instructions.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub op: Op,
    /// Which one it is, if `op` is `OpExtInst`.
    pub glsl: Option<GlslStd450Op>,
    /// The old type of a component of its result.
    pub ty: Id,
    /// The function that divides, if it needs that.
    pub division: Id,
}

pub(super) fn divides(op: Op) -> bool {
    matches!(op, Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod)
}

impl Code<'_, '_, '_> {
    /// One component of the result, or `None` if the instruction is not known to be of this kind.
    pub fn compute(&mut self, it: Operation, operands: &[Component]) -> Option<Value> {
        use Op::*;
        let (op, is_wide) = (it.op, wide(self.editor.module(), it.ty).is_some());
        Some(match (op, operands) {
            (ExtInst, _) => self.glsl(it, operands)?,
            (UConvert | SConvert, &[a]) if is_wide => Value::Wide(self.extend(a, op == SConvert)),
            (UConvert | SConvert, &[a]) => {
                let low = self.unpack(a.id).low;
                self.fit(low, it.ty, false)
            }
            (ConvertUToF | ConvertSToF, &[a]) => {
                let a = self.unpack(a.id);
                Value::Whole(self.int_to_float(a, op == ConvertSToF, it.ty))
            }
            (ConvertFToU | ConvertFToS, &[a]) => {
                Value::Wide(self.float_to_int(a, op == ConvertFToS))
            }
            (BitCount, &[a]) => {
                let a = self.extend(a, false);
                let counts = [a.low, a.high].map(|it| self.word(BitCount, &[it]));
                let count = self.word(IAdd, &counts);
                self.fit(count, it.ty, false)
            }
            (Select, &[condition, a, b]) => {
                let [a, b] = [a, b].map(|it| self.unpack(it.id));
                Value::Wide(self.select(condition.id, a, b))
            }
            (ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic, _)
            | (BitFieldInsert | BitFieldUExtract | BitFieldSExtract, _) => {
                let (values, counts) =
                    operands.split_at_checked(1 + usize::from(op == BitFieldInsert))?;
                let counts: Vec<_> = counts.iter().map(|&it| self.small(it)).collect();
                if !is_wide {
                    let all: Vec<_> = values.iter().map(|it| it.id).chain(counts).collect();
                    return Some(Value::Whole(self.op(op, it.ty, &all)));
                }
                let values: Vec<_> = values.iter().map(|it| self.unpack(it.id)).collect();
                Value::Wide(self.move_bits(op, &values, &counts)?)
            }
            (Not | SNegate | BitReverse | ExpectKHR, &[a, ..]) => {
                let a = self.unpack(a.id);
                Value::Wide(match op {
                    Not => self.not(a),
                    SNegate => self.negate(a),
                    BitReverse => {
                        Wide { low: self.word(op, &[a.high]), high: self.word(op, &[a.low]) }
                    }
                    _ => a,
                })
            }
            (_, &[a, b]) => {
                let [a, b] = [a, b].map(|it| self.unpack(it.id));
                self.binary(it, a, b)?
            }
            _ => return None,
        })
    }

    fn binary(&mut self, it: Operation, a: Wide, b: Wide) -> Option<Value> {
        use Op::*;
        let signed = matches!(it.op, SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual);
        let (holds, is_wanted) = match it.op {
            IAdd => return Some(Value::Wide(self.add(a, b))),
            ISub => return Some(Value::Wide(self.subtract(a, b))),
            IMul => return Some(Value::Wide(self.multiply(a, b))),
            BitwiseAnd | BitwiseOr | BitwiseXor => {
                return Some(Value::Wide(self.each(it.op, a, b)));
            }
            op if divides(op) => return Some(Value::Wide(self.division(it, a, b))),
            IEqual => (self.equal(a, b), true),
            INotEqual => (self.equal(a, b), false),
            ULessThan | SLessThan => (self.less(a, b, signed), true),
            UGreaterThan | SGreaterThan => (self.less(b, a, signed), true),
            ULessThanEqual | SLessThanEqual => (self.less(b, a, signed), false),
            UGreaterThanEqual | SGreaterThanEqual => (self.less(a, b, signed), false),
            _ => return None,
        };
        Some(Value::Whole(if is_wanted { holds } else { self.test(LogicalNot, &[holds]) }))
    }

    fn division(&mut self, it: Operation, a: Wide, b: Wide) -> Wide {
        if matches!(it.op, Op::UDiv | Op::UMod) {
            return self.divide(it.division, a, b)[usize::from(it.op == Op::UMod)];
        }
        let signs = [a, b].map(|it| self.is_negative(it));
        let sizes = [self.negate_if(signs[0], a), self.negate_if(signs[1], b)];
        let [quotient, remainder] = self.divide(it.division, sizes[0], sizes[1]);
        let differ = self.test(Op::LogicalNotEqual, &signs);
        if it.op == Op::SDiv {
            return self.negate_if(differ, quotient);
        }
        let remainder = self.negate_if(signs[0], remainder);
        if it.op == Op::SRem {
            return remainder;
        }
        // The modulus has the sign of the divisor.
        let bits = self.word(Op::BitwiseOr, &[remainder.low, remainder.high]);
        let is_inexact = self.test_with(Op::INotEqual, bits, 0);
        let (is_off, moved) =
            (self.test(Op::LogicalAnd, &[differ, is_inexact]), self.add(remainder, b));
        self.select(is_off, moved, remainder)
    }

    /// A shift, or an operation on a bit field.
    fn move_bits(&mut self, op: Op, values: &[Wide], counts: &[Id]) -> Option<Wide> {
        Some(match (values, counts) {
            (&[a], &[amount]) => self.shift(op, a, amount),
            (&[base, insert], &[offset, count]) => {
                let mask = self.mask(count);
                let [mask, insert] =
                    [mask, insert].map(|it| self.shift(Op::ShiftLeftLogical, it, offset));
                let changes = self.each(Op::BitwiseXor, base, insert);
                let changes = self.each(Op::BitwiseAnd, changes, mask);
                self.each(Op::BitwiseXor, base, changes)
            }
            (&[base], &[offset, count]) => {
                let (moved, mask) =
                    (self.shift(Op::ShiftRightLogical, base, offset), self.mask(count));
                let field = self.each(Op::BitwiseAnd, moved, mask);
                if op == Op::BitFieldUExtract {
                    return Some(field);
                }
                let one = self.uint(1);
                let below = self.shift(Op::ShiftRightLogical, mask, one);
                let sign = self.each(Op::BitwiseXor, mask, below);
                let flipped = self.each(Op::BitwiseXor, field, sign);
                self.subtract(flipped, sign)
            }
            _ => return None,
        })
    }

    fn glsl(&mut self, it: Operation, operands: &[Component]) -> Option<Value> {
        use GlslStd450Op::*;
        let op = it.glsl?;
        if let (Ldexp, &[float, exponent]) = (op, operands) {
            let exponent = self.unpack(exponent.id);
            let bounds = [i32::MIN, i32::MAX].map(|it| self.constant(i64::from(it) as u64));
            let exponent = self.max(exponent, bounds[0], true);
            let exponent = self.min(exponent, bounds[1], true).low;
            return Some(Value::Whole(self.editor.glsl(Ldexp, it.ty, &[float.id, exponent])));
        }
        let signed = matches!(op, SMin | SMax | SClamp);
        let operands: Vec<_> = operands.iter().map(|it| self.unpack(it.id)).collect();
        Some(Value::Wide(match (op, &operands[..]) {
            (UMin | SMin, &[a, b]) => self.min(a, b, signed),
            (UMax | SMax, &[a, b]) => self.max(a, b, signed),
            (UClamp | SClamp, &[a, least, most]) => {
                let a = self.max(a, least, signed);
                self.min(a, most, signed)
            }
            (SAbs, &[a]) => {
                let is_negative = self.is_negative(a);
                self.negate_if(is_negative, a)
            }
            (SSign, &[a]) => {
                let [least, most] = [u64::MAX, 1].map(|it| self.constant(it));
                let a = self.max(a, least, true);
                self.min(a, most, true)
            }
            (FindILsb | FindUMsb, &[a]) => {
                let bit = self.find_bit(op, a);
                return Some(self.fit(bit, it.ty, true));
            }
            (FindSMsb, &[a]) => {
                let (is_negative, flipped) = (self.is_negative(a), self.not(a));
                let a = self.select(is_negative, flipped, a);
                let bit = self.find_bit(FindUMsb, a);
                return Some(self.fit(bit, it.ty, true));
            }
            _ => return None,
        }))
    }

    /// Both members of what `OpIAddCarry`, `OpISubBorrow` or an extended multiplication gives.
    pub fn compute_two(&mut self, op: Op, a: Wide, b: Wide) -> [Wide; 2] {
        let (result, [less, greater]) = match op {
            Op::IAddCarry => {
                let sum = self.add(a, b);
                (sum, [sum, a])
            }
            Op::ISubBorrow => (self.subtract(a, b), [a, b]),
            _ => return self.multiply_extended(a, b, op == Op::SMulExtended),
        };
        let wraps = self.less(less, greater, false);
        let bit = self.bit(wraps);
        [result, self.zero_extend(bit)]
    }
}
