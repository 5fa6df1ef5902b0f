//! Arithmetic on integers and Booleans that are known before the shader runs.

use rspirv::spirv::{Decoration, Op};

use super::{Id, IdMap, Instruction, Module, Scalar, Section};
use crate::limits;

/// The most operations on vectors and other composites that may lie behind one scalar.
const COMPOSITE_STEPS: u32 = 128;

/// The result of `op` on the 32-bit values that `operand(0)`, `operand(1)`... give. True is 1.
pub(crate) fn fold(op: Op, mut operand: impl FnMut(usize) -> Option<i32>) -> Option<i32> {
    fold_bits(op, 32, |index| operand(index).map(i64::from)).map(|value| value as i32)
}

/// [`fold`] for a first operand of `width` bits. Operands are sign-extended, and the result may
/// have any bits above its own width.
fn fold_bits(op: Op, width: u32, mut operand: impl FnMut(usize) -> Option<i64>) -> Option<i64> {
    use Op::*;
    let unsigned = |value: i64| value as u64 & u64::MAX >> (64 - width);
    let binary: &dyn Fn(i64, i64) -> Option<i64> = match op {
        Bitcast | SConvert => return operand(0),
        UConvert => return Some(unsigned(operand(0)?) as i64),
        SNegate => return Some(operand(0)?.wrapping_neg()),
        Not => return Some(!operand(0)?),
        LogicalNot => return Some((operand(0)? == 0).into()),
        Select => {
            let chosen = if operand(0)? != 0 { 1 } else { 2 };
            return operand(chosen);
        }
        IAdd => &|a, b| Some(a.wrapping_add(b)),
        ISub => &|a, b| Some(a.wrapping_sub(b)),
        IMul => &|a, b| Some(a.wrapping_mul(b)),
        SDiv => &i64::checked_div,
        SRem => &i64::checked_rem,
        SMod => &|a, b| a.checked_rem(b).map(|it| if it != 0 && it ^ b < 0 { it + b } else { it }),
        UDiv => &|a, b| Some(unsigned(a).checked_div(unsigned(b))? as i64),
        UMod => &|a, b| Some(unsigned(a).checked_rem(unsigned(b))? as i64),
        ShiftLeftLogical => &|a, b| (0..width.into()).contains(&b).then(|| a << b),
        ShiftRightArithmetic => &|a, b| (0..width.into()).contains(&b).then(|| a >> b),
        ShiftRightLogical => {
            &|a, b| (0..width.into()).contains(&b).then(|| (unsigned(a) >> b) as i64)
        }
        BitwiseAnd | LogicalAnd => &|a, b| Some(a & b),
        BitwiseOr | LogicalOr => &|a, b| Some(a | b),
        BitwiseXor => &|a, b| Some(a ^ b),
        IEqual | LogicalEqual => &|a, b| Some((a == b).into()),
        INotEqual | LogicalNotEqual => &|a, b| Some((a != b).into()),
        SLessThan => &|a, b| Some((a < b).into()),
        SLessThanEqual => &|a, b| Some((a <= b).into()),
        SGreaterThan => &|a, b| Some((a > b).into()),
        SGreaterThanEqual => &|a, b| Some((a >= b).into()),
        ULessThan => &|a, b| Some((unsigned(a) < unsigned(b)).into()),
        ULessThanEqual => &|a, b| Some((unsigned(a) <= unsigned(b)).into()),
        UGreaterThan => &|a, b| Some((unsigned(a) > unsigned(b)).into()),
        UGreaterThanEqual => &|a, b| Some((unsigned(a) >= unsigned(b)).into()),
        _ => return None,
    };
    binary(operand(0)?, operand(1)?)
}

impl Module<'_> {
    /// Whether `ty` is a Boolean or a 32-bit integer.
    pub(crate) fn is_foldable(&self, ty: Id) -> bool {
        self.def(ty).is_some_and(|ty| ty.is(Op::TypeBool) || ty.is(Op::TypeInt) && ty.word(2) == 32)
    }

    /// Takes what a pipeline gives for each `SpecId` as that constant's [default](Self::default_value).
    pub fn specialize(&mut self, value_of: impl Fn(u32) -> Option<u32>) {
        self.specialize_bits(|id| value_of(id).map(u64::from));
    }

    /// [`specialize`](Self::specialize) with a list of `SpecId`s and values. A 64-bit constant has
    /// two entries: its low word, and then its high one.
    pub fn specialize_with(&mut self, constants: &[[u32; 2]]) {
        if !constants.is_empty() {
            self.specialize_bits(|id| {
                let mut words =
                    constants.iter().filter(|it| it[0] == id).map(|it| u64::from(it[1]));
                Some(words.next()? | words.next().unwrap_or(0) << 32)
            });
        }
    }

    fn specialize_bits(&mut self, value_of: impl Fn(u32) -> Option<u64>) {
        self.folded.take();
        for inst in self.section(Section::Globals) {
            let is_number = inst.is(Op::SpecConstant);
            if (is_number || inst.is(Op::SpecConstantTrue) || inst.is(Op::SpecConstantFalse))
                && let Some(bits) =
                    self.decoration(inst.word(2), Decoration::SpecId).and_then(&value_of)
            {
                let value = if is_number { bits as i64 } else { (bits as u32 != 0).into() };
                self.specialized.set(inst.word(2), Some(value));
            }
        }
    }

    /// The value of a scalar constant under the specialization that the module has been given, if
    /// any. A float gives its bits, and a 64-bit number its low word.
    pub fn default_value(&self, id: Id) -> Option<i32> {
        let inst = self.def(id)?;
        let number = self.number(inst.word(1));
        let value = if inst.is(Op::SpecConstantOp) {
            self.folded.get_or_init(|| self.fold_all()).get(id)?
        } else {
            self.evaluate(&self.specialized, id, &[], &mut 1)
                .filter(|_| self.is_scalar(inst.word(1)))?
        };
        match number.filter(|it| it.scalar == Scalar::Unsigned && it.width < 32) {
            Some(narrow) => Some(value as i32 & !(-1 << narrow.width)),
            None => Some(value as i32),
        }
    }

    fn is_scalar(&self, ty: Id) -> bool {
        self.def(ty).is_some_and(|ty| matches!(ty.op(), Op::TypeBool | Op::TypeInt | Op::TypeFloat))
    }

    /// The values of all scalar expressions. A constant follows its operands, so one walk will do.
    fn fold_all(&self) -> IdMap<Option<i64>> {
        let mut known = self.specialized.clone();
        for inst in self.section(Section::Globals) {
            if inst.is(Op::SpecConstantOp) && self.is_scalar(inst.word(1)) {
                let value = self.evaluate(&known, inst.word(2), &[], &mut { COMPOSITE_STEPS });
                known.set(inst.word(2), value);
            }
        }
        known
    }

    /// The bits in a component of the value `id`; 64 unless it is a number.
    fn width(&self, id: Id) -> u32 {
        self.number_of(id).map_or(64, |number| number.width.clamp(1, 64))
    }

    /// The scalar that `path` picks within the constant `id`, sign-extended.
    fn evaluate(
        &self,
        known: &IdMap<Option<i64>>,
        id: Id,
        path: &[u32],
        steps: &mut u32,
    ) -> Option<i64> {
        *steps = steps.checked_sub(1)?;
        let inst = self.def(id)?;
        let value = match (known.get(id), inst.op()) {
            (Some(value), _) => value,
            (_, Op::ConstantTrue | Op::SpecConstantTrue) => 1,
            (_, Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull) => 0,
            (_, Op::Constant | Op::SpecConstant) => {
                i64::from(inst.word(4)) << 32 | i64::from(inst.word(3))
            }
            (_, Op::ConstantComposite | Op::SpecConstantComposite) => {
                let (&index, rest) = path.split_first()?;
                self.evaluate(known, *inst.tail(3).get(index as usize)?, rest, steps)?
            }
            (_, Op::SpecConstantOp) => self.evaluate_op(known, inst, path, steps)?,
            _ => return None,
        };
        let unused = 64 - self.width(id);
        Some(value << unused >> unused)
    }

    fn evaluate_op(
        &self,
        known: &IdMap<Option<i64>>,
        inst: Instruction,
        path: &[u32],
        steps: &mut u32,
    ) -> Option<i64> {
        let (first, second) = (inst.word(4), inst.word(5));
        let mut part = |id, path: &[u32]| self.evaluate(known, id, path, steps);
        match Op::from_u32(inst.word(3))? {
            Op::CompositeExtract if inst.tail(5).len() + path.len() <= limits::TYPE_DEPTH => {
                part(first, &[inst.tail(5), path].concat())
            }
            Op::CompositeInsert => match path.strip_prefix(inst.tail(6)) {
                Some(rest) => part(first, rest),
                None => part(second, path),
            },
            Op::VectorShuffle => {
                let component = *inst.tail(6).get(*path.first()? as usize)?;
                let count = self.def(self.type_of(first)?)?.word(3);
                match component.checked_sub(count) {
                    None => part(first, &[component]),
                    Some(component) => part(second, &[component]),
                }
            }
            // Any other operation works on each component. The condition of an `OpSelect` may be a
            // scalar.
            op => fold_bits(op, self.width(first), |index| {
                let operand = inst.word(4 + index);
                part(operand, if self.is_scalar(self.type_of(operand)?) { &[] } else { path })
            }),
        }
    }
}
