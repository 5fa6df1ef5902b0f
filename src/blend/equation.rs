//! Vulkan's blend equations, one component at a time.

use rspirv::spirv::{GlslStd450Op, Op};

use super::{Encoding, numbered};
use crate::arguments::record;
use crate::editor::Editor;
use crate::module::{Id, Scalar};

numbered! {
    /// A `VkBlendFactor`.
    Factor {
        Zero, One, SrcColor, OneMinusSrcColor, DstColor, OneMinusDstColor, SrcAlpha,
        OneMinusSrcAlpha, DstAlpha, OneMinusDstAlpha, ConstantColor, OneMinusConstantColor,
        ConstantAlpha, OneMinusConstantAlpha, SrcAlphaSaturate, Src1Color, OneMinusSrc1Color,
        Src1Alpha, OneMinusSrc1Alpha,
    }
}

numbered! {
    /// A core `VkBlendOp`, or `Src1`, whose result is the second source.
    Operation { Add, Subtract, ReverseSubtract, Min, Max, Src1 }
}

/// How the colour, or the alpha, is blended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Equation {
    /// The source's factor.
    pub src: Factor,
    /// The destination's factor.
    pub dst: Factor,
    /// What joins the two terms.
    pub op: Operation,
}
record!(Equation { src, dst, op });

/// One component of a blend factor. The shader writes it to alpha, where a driver without
/// dual-source blending can use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Weight {
    /// The factor, which must not depend on the attachment.
    pub factor: Factor,
    /// The component, from 0 for red to 3 for alpha.
    pub component: u32,
}
record!(Weight { factor, component });

impl Weight {
    pub(super) fn value(self, editor: &mut Editor, it: &Operands) -> Id {
        let one = editor.float(1.0);
        self.factor.weigh(editor, one, it, self.component.min(3) as usize)
    }
}

/// The floats that an equation can name, already within the encoding's range.
pub(super) struct Operands {
    pub encoding: Encoding,
    pub source: [Id; 4],
    pub second: [Id; 4],
    pub constants: [Id; 4],
    pub stored: [Id; 4],
}

impl Factor {
    /// Whether it depends on the attachment.
    pub fn reads_destination(self) -> bool {
        use Factor::*;
        matches!(self, DstColor | OneMinusDstColor | DstAlpha | OneMinusDstAlpha | SrcAlphaSaturate)
    }

    /// Whether it depends on the blend constants.
    pub fn reads_constants(self) -> bool {
        (Self::ConstantColor as u8..=Self::OneMinusConstantAlpha as u8).contains(&(self as u8))
    }

    /// `value` times this factor, for the component `at`.
    fn weigh(self, editor: &mut Editor, value: Id, it: &Operands, at: usize) -> Id {
        use Factor::*;
        let float = editor.scalar(Scalar::Float);
        let base = match self {
            Zero => return editor.float(0.0),
            One => return value,
            SrcAlphaSaturate if at == 3 => return value,
            SrcColor | OneMinusSrcColor => it.source[at],
            SrcAlpha | OneMinusSrcAlpha => it.source[3],
            DstColor | OneMinusDstColor => it.stored[at],
            DstAlpha | OneMinusDstAlpha | SrcAlphaSaturate => it.stored[3],
            ConstantColor | OneMinusConstantColor => it.constants[at],
            ConstantAlpha | OneMinusConstantAlpha => it.constants[3],
            Src1Color | OneMinusSrc1Color => it.second[at],
            Src1Alpha | OneMinusSrc1Alpha => it.second[3],
        };
        let factor = match self {
            SrcColor | SrcAlpha | DstColor | DstAlpha | ConstantColor | ConstantAlpha
            | Src1Color | Src1Alpha => base,
            _ => {
                let one = editor.float(1.0);
                let rest = editor.value(Op::FSub, float, &[one, base]);
                match (self, it.encoding) {
                    (SrcAlphaSaturate, _) => {
                        editor.glsl(GlslStd450Op::FMin, float, &[it.source[3], rest])
                    }
                    // One minus a negative number is above 1, and Vulkan clamps factors to the
                    // format's range too.
                    (_, Encoding::Snorm) => it.encoding.clamp(editor, rest),
                    _ => rest,
                }
            }
        };
        editor.value(Op::FMul, float, &[value, factor])
    }
}

impl Equation {
    /// The equation whose result is the source.
    pub const SOURCE: Self = Self { src: Factor::One, dst: Factor::Zero, op: Operation::Add };

    /// The two factors, unless the operation ignores them.
    pub fn factors(self) -> Option<[Factor; 2]> {
        matches!(self.op, Operation::Add | Operation::Subtract | Operation::ReverseSubtract)
            .then_some([self.src, self.dst])
    }

    /// Whether its result depends on the attachment.
    pub fn reads_destination(self) -> bool {
        match self.factors() {
            Some([src, dst]) => src.reads_destination() || dst != Factor::Zero,
            None => self.op != Operation::Src1,
        }
    }

    pub(super) fn apply(self, editor: &mut Editor, it: &Operands, at: usize) -> Id {
        let (float, pair) = (editor.scalar(Scalar::Float), [it.source[at], it.stored[at]]);
        let op = match self.op {
            Operation::Min => return editor.glsl(GlslStd450Op::FMin, float, &pair),
            Operation::Max => return editor.glsl(GlslStd450Op::FMax, float, &pair),
            Operation::Src1 => return it.second[at],
            Operation::Add => Op::FAdd,
            Operation::Subtract | Operation::ReverseSubtract => Op::FSub,
        };
        let mut terms =
            [self.src.weigh(editor, pair[0], it, at), self.dst.weigh(editor, pair[1], it, at)];
        if self.op == Operation::ReverseSubtract {
            terms.reverse();
        }
        editor.value(op, float, &terms)
    }
}
