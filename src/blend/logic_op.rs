//! Logic ops, on the integers that an attachment stores.

use rspirv::spirv::{GlslStd450Op, Op};

use super::{Encoding, numbered};
use crate::editor::Editor;
use crate::module::{Id, Scalar};

numbered! {
    /// A `VkLogicOp`.
    LogicOp {
        Clear, And, AndReverse, Copy, AndInverted, NoOp, Xor, Or, Nor, Equivalent, Invert,
        OrReverse, CopyInverted, OrInverted, Nand, Set,
    }
}

impl LogicOp {
    /// Whether its result depends on the attachment.
    pub fn reads_destination(self) -> bool {
        !matches!(self, Self::Clear | Self::Copy | Self::CopyInverted | Self::Set)
    }

    /// The value to write to a component of `bits` bits, given the source and what is stored.
    pub(super) fn apply(
        self,
        editor: &mut Editor,
        encoding: Encoding,
        bits: u8,
        (source, stored): (Id, Option<Id>),
    ) -> Id {
        let component = Component { encoding, bits: bits.clamp(1, 32).into() };
        let source = component.encode(editor, source);
        let stored = stored.map_or(source, |stored| component.encode(editor, stored));
        let ty = component.integer(editor);
        let result = self.combine(editor, ty, source, stored);
        component.decode(editor, result)
    }

    fn combine(self, editor: &mut Editor, ty: Id, source: Id, stored: Id) -> Id {
        use LogicOp::*;
        let mut not = |value| editor.value(Op::Not, ty, &[value]);
        let (op, operands) = match self {
            Clear => return editor.null(ty),
            Copy => return source,
            NoOp => return stored,
            And => (Op::BitwiseAnd, [source, stored]),
            AndReverse => (Op::BitwiseAnd, [source, not(stored)]),
            AndInverted => (Op::BitwiseAnd, [not(source), stored]),
            Xor => (Op::BitwiseXor, [source, stored]),
            Or => (Op::BitwiseOr, [source, stored]),
            // An op's number is its truth table, so the last eight invert the first eight.
            _ => {
                let inverse = Self::ALL[15 - self as usize].combine(editor, ty, source, stored);
                return editor.value(Op::Not, ty, &[inverse]);
            }
        };
        editor.value(op, ty, &operands)
    }
}

#[derive(Clone, Copy)]
struct Component {
    encoding: Encoding,
    bits: u32,
}

impl Component {
    fn is_signed(self) -> bool {
        matches!(self.encoding, Encoding::Snorm | Encoding::Sint)
    }

    fn integer(self, editor: &mut Editor) -> Id {
        editor.scalar(if self.is_signed() { Scalar::Signed } else { Scalar::Unsigned })
    }

    /// The integer that stands for 1.0, if the encoding is normalized.
    fn scale(self, editor: &mut Editor) -> Option<Id> {
        let most = (1_u64 << (self.bits - u32::from(self.is_signed()))) - 1;
        (self.encoding.scalar() == Scalar::Float).then(|| editor.float(most as f32))
    }

    fn encode(self, editor: &mut Editor, value: Id) -> Id {
        let Some(scale) = self.scale(editor) else { return value };
        let (float, integer) = (editor.scalar(Scalar::Float), self.integer(editor));
        let clamped = self.encoding.clamp(editor, value);
        let scaled = editor.value(Op::FMul, float, &[clamped, scale]);
        let rounded = editor.glsl(GlslStd450Op::RoundEven, float, &[scaled]);
        let convert = if self.is_signed() { Op::ConvertFToS } else { Op::ConvertFToU };
        editor.value(convert, integer, &[rounded])
    }

    /// Turns a logic op's result into the value to output. Bits above the component's own are
    /// cleared, since the driver may clamp what is out of range.
    fn decode(self, editor: &mut Editor, mut value: Id) -> Id {
        let (extract, convert) = match self.is_signed() {
            true => (Op::BitFieldSExtract, Op::ConvertSToF),
            false => (Op::BitFieldUExtract, Op::ConvertUToF),
        };
        if self.bits < u32::BITS {
            let (ty, first, count) = (self.integer(editor), editor.uint(0), editor.uint(self.bits));
            value = editor.value(extract, ty, &[value, first, count]);
        }
        let Some(scale) = self.scale(editor) else { return value };
        let float = editor.scalar(Scalar::Float);
        let whole = editor.value(convert, float, &[value]);
        editor.value(Op::FDiv, float, &[whole, scale])
    }
}
