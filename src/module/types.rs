//! Questions about types and constants. Each answers `None` for an id of another kind.

use rspirv::spirv::{Dim, Op};

use super::{Id, Instruction, Module};

/// What a number is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    /// Floating point.
    Float,
    /// A signed integer.
    Signed,
    /// An unsigned integer.
    Unsigned,
}

/// A numeric scalar or vector type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    /// The type of one component.
    pub component: Id,
    /// What a component is.
    pub scalar: Scalar,
    /// Bits in a component.
    pub width: u32,
    /// Components: 1 for a scalar, 16 at most.
    pub count: u32,
}

/// An `OpTypeImage`.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a>(pub Instruction<'a>);

impl Image<'_> {
    /// The type's id.
    pub fn id(self) -> Id {
        self.0.word(1)
    }

    /// The type of a texel's component.
    pub fn sampled_type(self) -> Id {
        self.0.word(2)
    }

    /// Whether it has that dimensionality.
    pub fn has_dim(self, dim: Dim) -> bool {
        self.0.word(3) == dim as u32
    }

    /// Whether it has layers.
    pub fn arrayed(self) -> bool {
        self.0.word(5) != 0
    }
}

impl Instruction<'_> {
    /// The type of one member of this structure type, or of any element of this array or matrix type.
    pub fn part_type(self, index: u32) -> Id {
        self.word(if self.is(Op::TypeStruct) { (index as usize).saturating_add(2) } else { 2 })
    }
}

impl<'a> Module<'a> {
    /// The numeric scalar or vector type `ty`.
    #[inline]
    pub fn number(&self, ty: Id) -> Option<Number> {
        let mut inst = self.def(ty)?;
        let mut count = 1;
        if inst.is(Op::TypeVector) {
            count = Some(inst.word(3)).filter(|count| (2..=16).contains(count))?;
            inst = self.def(inst.word(2))?;
        }
        let scalar = match inst.op() {
            Op::TypeFloat => Scalar::Float,
            Op::TypeInt if inst.word(3) == 0 => Scalar::Unsigned,
            Op::TypeInt => Scalar::Signed,
            _ => return None,
        };
        Some(Number { component: inst.word(1), scalar, width: inst.word(2), count })
    }

    /// The type of the numeric scalar or vector `value`.
    #[inline]
    pub fn number_of(&self, value: Id) -> Option<Number> {
        self.number(self.type_of(value)?)
    }

    /// The type that the pointer type `ty` points to.
    #[inline]
    pub fn pointee(&self, ty: Id) -> Option<Id> {
        Some(self.def_as(ty, Op::TypePointer)?.word(3))
    }

    /// The element type of the array type `ty`, sized or not.
    pub fn element(&self, ty: Id) -> Option<Id> {
        self.def(ty)
            .filter(|inst| inst.is(Op::TypeArray) || inst.is(Op::TypeRuntimeArray))
            .map(|inst| inst.word(2))
    }

    /// How many members, columns or elements the type `ty` has. An array is as long as
    /// [`default_value`](Self::default_value) says.
    pub fn part_count(&self, ty: Id) -> Option<u32> {
        let inst = self.def(ty)?;
        match inst.op() {
            Op::TypeStruct => Some(inst.tail(2).len() as u32),
            Op::TypeMatrix => Some(inst.word(3)),
            Op::TypeArray => {
                self.default_value(inst.word(3)).map(|it| it as u32).filter(|&it| it != 0)
            }
            _ => None,
        }
    }

    /// [`part_count`](Self::part_count), unless specialization can change it.
    pub fn fixed_part_count(&self, ty: Id) -> Option<u32> {
        let length = self.def_as(ty, Op::TypeArray).map(|array| self.integer(array.word(3)));
        self.part_count(ty).filter(|_| length != Some(None))
    }

    /// `ty` with every level of array taken off.
    pub fn innermost(&self, mut ty: Id) -> Id {
        while let Some(element) = self.element(ty) {
            ty = element;
        }
        ty
    }

    /// The image type `ty`, or the one in the sampled-image type `ty`.
    #[inline]
    pub fn image(&self, ty: Id) -> Option<Image<'a>> {
        let mut inst = self.def(ty)?;
        if inst.is(Op::TypeSampledImage) {
            inst = self.def(inst.word(2))?;
        }
        inst.is(Op::TypeImage).then_some(Image(inst))
    }

    /// The value of the integer constant `id`, which specialization cannot change.
    pub fn integer(&self, id: Id) -> Option<i64> {
        let inst = self.def(id)?;
        let ty = self.def_as(inst.word(1), Op::TypeInt)?;
        match inst.op() {
            Op::ConstantNull => Some(0),
            Op::Constant if ty.word(2) > 32 => {
                Some(i64::from(inst.word(4)) << 32 | i64::from(inst.word(3)))
            }
            Op::Constant if ty.word(3) != 0 => Some((inst.word(3) as i32).into()),
            Op::Constant => Some(inst.word(3).into()),
            _ => None,
        }
    }
}
