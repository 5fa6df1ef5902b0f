//! Turns the bits of an attribute into the four numbers that vertex input would give.

use rspirv::spirv::{GlslStd450Op, Op};

use crate::arguments::{choice, record};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{Id, Scalar};

/// What the components of a format mean: the suffix of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Numeric {
    /// `UNORM`.
    Unorm,
    /// `SNORM`.
    Snorm,
    /// `USCALED`.
    Uscaled,
    /// `SSCALED`.
    Sscaled,
    /// `UINT`.
    Uint,
    /// `SINT`.
    Sint,
    /// `SFLOAT`, or with fewer than 16 bits `UFLOAT`.
    Float,
    /// `SRGB`.
    Srgb,
    /// The numbers of `E5B9G9R9_UFLOAT_PACK32`, whose exponent takes the place of alpha.
    SharedExponent,
}

choice!(Numeric { Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float, Srgb, SharedExponent });

/// Where the red, green, blue and alpha of a format lie in its little-endian bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// What they mean.
    pub numeric: Numeric,
    /// The width of each, or 0 if the format lacks it.
    pub bits: [u8; 4],
    /// The lowest bit of each.
    pub starts: [u8; 4],
}

record!(Layout { numeric, bits, starts });

impl Layout {
    /// The bytes up to the end of its last component.
    pub fn bytes(&self) -> u32 {
        let ends = (0..4).map(|at| u32::from(self.starts[at]) + u32::from(self.bits[at]));
        ends.max().unwrap_or(0).div_ceil(8)
    }

    /// Whether its components have 64 bits.
    pub(crate) fn is_wide(&self) -> bool {
        self.bits[0] == 64
    }

    /// Fails unless it has a component, and each fills two words or lies within one.
    pub(crate) fn check(&self) -> Result<()> {
        let fits = |(&bits, &start): (&u8, &u8)| match (self.is_wide(), self.numeric, bits) {
            (.., 0) => true,
            (true, ..) => bits == 64 && start % 32 == 0,
            (_, Numeric::Float, ..5 | 17..32) => false,
            _ => bits <= 32 - start % 32,
        };
        match self.bits != [0; 4] && self.bits.iter().zip(&self.starts).all(fits) {
            true => Ok(()),
            false => Err(Error::unsupported(format!("no vertex format is laid out as {self:?}"))),
        }
    }

    /// The vector of four that the unsigned `words` of a narrow format stand for, and its kind.
    pub(crate) fn decode(&self, editor: &mut Editor, words: &[Id]) -> (Id, Scalar) {
        let scalar = match self.numeric {
            Numeric::Uint => Scalar::Unsigned,
            Numeric::Sint => Scalar::Signed,
            _ => Scalar::Float,
        };
        let values = [0, 1, 2, 3].map(|at| {
            if self.bits[at] != 0 && (self.numeric, at) != (Numeric::SharedExponent, 3) {
                return self.component(editor, words, at);
            }
            match (scalar, at == 3) {
                (Scalar::Float, is_alpha) => editor.float(u8::from(is_alpha).into()),
                (Scalar::Signed, is_alpha) => editor.int(is_alpha.into()),
                (Scalar::Unsigned, is_alpha) => editor.uint(is_alpha.into()),
            }
        });
        let ty = editor.numbers(scalar, 4);
        (editor.value(Op::CompositeConstruct, ty, &values), scalar)
    }

    /// The bits of a component, with its sign extended if it has one.
    fn field(&self, editor: &mut Editor, words: &[Id], at: usize) -> Id {
        let (bits, start) = (u32::from(self.bits[at]), u32::from(self.starts[at]));
        let (word, uint) = (words[start as usize / 32], editor.scalar(Scalar::Unsigned));
        if bits == 32 {
            return word;
        }
        let extract = match self.numeric {
            Numeric::Snorm | Numeric::Sscaled | Numeric::Sint => Op::BitFieldSExtract,
            _ => Op::BitFieldUExtract,
        };
        let operands = [word, editor.uint(start % 32), editor.uint(bits)];
        editor.value(extract, uint, &operands)
    }

    fn component(&self, editor: &mut Editor, words: &[Id], at: usize) -> Id {
        let (field, bits) = (self.field(editor, words, at), u32::from(self.bits[at]));
        let float = editor.scalar(Scalar::Float);
        let normalized = |editor: &mut Editor, convert, bits: u32| {
            let largest = editor.float(((1_u64 << bits) - 1) as f32);
            let value = editor.value(convert, float, &[field]);
            editor.value(Op::FDiv, float, &[value, largest])
        };
        match self.numeric {
            Numeric::Uint => field,
            Numeric::Sint => {
                let int = editor.scalar(Scalar::Signed);
                editor.value(Op::Bitcast, int, &[field])
            }
            Numeric::Uscaled => editor.value(Op::ConvertUToF, float, &[field]),
            Numeric::Sscaled => editor.value(Op::ConvertSToF, float, &[field]),
            Numeric::Srgb if at < 3 => {
                let encoded = normalized(editor, Op::ConvertUToF, bits);
                linear(editor, encoded)
            }
            Numeric::Unorm | Numeric::Srgb => normalized(editor, Op::ConvertUToF, bits),
            Numeric::Snorm => {
                let operands = [normalized(editor, Op::ConvertSToF, bits - 1), editor.float(-1.0)];
                editor.glsl(GlslStd450Op::FMax, float, &operands)
            }
            Numeric::Float if bits == 32 => editor.value(Op::Bitcast, float, &[field]),
            Numeric::Float => small_float(editor, field, bits),
            Numeric::SharedExponent => {
                // The exponent is biased by 15, and the mantissa has no implied bit.
                let int = editor.scalar(Scalar::Signed);
                let operands = [self.field(editor, words, 3), editor.uint(15 + bits)];
                let exponent = editor.value(Op::ISub, int, &operands);
                let mantissa = editor.value(Op::ConvertUToF, float, &[field]);
                editor.glsl(GlslStd450Op::Ldexp, float, &[mantissa, exponent])
            }
        }
    }
}

/// A float of fewer than 16 bits is one of 16 without its sign and its last bits.
fn small_float(editor: &mut Editor, mut field: Id, bits: u32) -> Id {
    let (uint, float) = (editor.scalar(Scalar::Unsigned), editor.scalar(Scalar::Float));
    if bits < 16 {
        let shift = editor.uint(15 - bits);
        field = editor.value(Op::ShiftLeftLogical, uint, &[field, shift]);
    }
    let vec2 = editor.vector(float, 2);
    let pair = editor.glsl(GlslStd450Op::UnpackHalf2x16, vec2, &[field]);
    editor.value(Op::CompositeExtract, float, &[pair, 0])
}

/// Undoes the sRGB transfer function.
fn linear(editor: &mut Editor, encoded: Id) -> Id {
    let (float, boolean) = (editor.scalar(Scalar::Float), editor.boolean());
    let [knee, slope, lift, scale, power] =
        [0.04045, 12.92, 0.055, 1.055, 2.4].map(|it| editor.float(it));
    let low = editor.value(Op::FDiv, float, &[encoded, slope]);
    let lifted = editor.value(Op::FAdd, float, &[encoded, lift]);
    let base = editor.value(Op::FDiv, float, &[lifted, scale]);
    let high = editor.glsl(GlslStd450Op::Pow, float, &[base, power]);
    let is_low = editor.value(Op::FOrdLessThanEqual, boolean, &[encoded, knee]);
    editor.value(Op::Select, float, &[is_low, low, high])
}
