//! Arithmetic on 32-bit integers and Booleans that are known before the shader runs.

use rspirv::spirv::{Decoration, Op};

use super::{Id, Module, Section};

/// The result of `op` on the values that `operand(0)`, `operand(1)`... give. True is 1.
pub(crate) fn fold(op: Op, mut operand: impl FnMut(usize) -> Option<i32>) -> Option<i32> {
    use Op::*;
    let binary: fn(i32, i32) -> Option<i32> = match op {
        Bitcast => return operand(0),
        SNegate => return Some(operand(0)?.wrapping_neg()),
        Not => return Some(!operand(0)?),
        LogicalNot => return Some((operand(0)? == 0).into()),
        Select => {
            let chosen = if operand(0)? != 0 { 1 } else { 2 };
            return operand(chosen);
        }
        IAdd => |a, b| Some(a.wrapping_add(b)),
        ISub => |a, b| Some(a.wrapping_sub(b)),
        IMul => |a, b| Some(a.wrapping_mul(b)),
        SDiv => i32::checked_div,
        SRem => i32::checked_rem,
        SMod => |a, b| Some(a.checked_rem(b)?.checked_add(b)? % b),
        UDiv => |a, b| Some((a as u32).checked_div(b as u32)? as i32),
        UMod => |a, b| Some((a as u32).checked_rem(b as u32)? as i32),
        ShiftLeftLogical => |a, b| a.checked_shl(b as u32),
        ShiftRightArithmetic => |a, b| a.checked_shr(b as u32),
        ShiftRightLogical => |a, b| Some((a as u32).checked_shr(b as u32)? as i32),
        BitwiseAnd | LogicalAnd => |a, b| Some(a & b),
        BitwiseOr | LogicalOr => |a, b| Some(a | b),
        BitwiseXor => |a, b| Some(a ^ b),
        IEqual | LogicalEqual => |a, b| Some((a == b).into()),
        INotEqual | LogicalNotEqual => |a, b| Some((a != b).into()),
        SLessThan => |a, b| Some((a < b).into()),
        SLessThanEqual => |a, b| Some((a <= b).into()),
        SGreaterThan => |a, b| Some((a > b).into()),
        SGreaterThanEqual => |a, b| Some((a >= b).into()),
        ULessThan => |a, b| Some(((a as u32) < b as u32).into()),
        ULessThanEqual => |a, b| Some((a as u32 <= b as u32).into()),
        UGreaterThan => |a, b| Some((a as u32 > b as u32).into()),
        UGreaterThanEqual => |a, b| Some((a as u32 >= b as u32).into()),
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
        for id in self.section(Section::Globals).filter_map(|inst| inst.result()) {
            if let Some(value) = self.decoration(id, Decoration::SpecId).and_then(&value_of) {
                let is_number = self.def_as(id, Op::SpecConstant).is_some();
                self.specialized
                    .set(id, Some(if is_number { value as i32 } else { (value != 0).into() }));
            }
        }
    }

    /// The value of an integer or Boolean constant if nothing is specialized.
    pub fn default_value(&self, id: Id) -> Option<i32> {
        self.default_within(id, &mut 64)
    }

    /// `steps` bounds both the recursion and the work on an expression that shares its parts.
    fn default_within(&self, id: Id, steps: &mut u32) -> Option<i32> {
        *steps = steps.checked_sub(1)?;
        if let Some(value) = self.specialized.get(id) {
            return Some(value);
        }
        let inst = self.def(id)?;
        match inst.op() {
            Op::ConstantTrue | Op::SpecConstantTrue => Some(1),
            Op::ConstantFalse | Op::SpecConstantFalse => Some(0),
            Op::SpecConstant => Some(inst.word(3) as i32),
            Op::SpecConstantOp if self.is_foldable(inst.word(1)) => {
                fold(Op::from_u32(inst.word(3))?, |index| {
                    self.default_within(inst.word(4 + index), steps)
                })
            }
            _ => self.integer(id).map(|value| value as i32),
        }
    }
}
