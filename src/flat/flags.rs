//! What the pass knows about an id, as bits. The quick look and the analysis share the rules here.

use rspirv::spirv::{Decoration, ExecutionModel, Op, StorageClass};

use crate::module::{Id, Instruction};

pub(super) type Flags = u16;

pub(super) const FLAT: Flags = 1 << 0;
pub(super) const NO_PERSPECTIVE: Flags = 1 << 1;
const CENTROID: Flags = 1 << 2;
const SAMPLE: Flags = 1 << 3;
/// An input that gives each vertex's own value, and so needs no `Flat`.
const PER_VERTEX: Flags = 1 << 4;
/// A structure, or an array of one, with an interpolation decoration on a member.
pub(super) const ON_MEMBERS: Flags = 1 << 5;
/// A type with an integer or a double anywhere in it.
pub(super) const INTEGER: Flags = 1 << 6;
/// A type whose own decorations leave such a part to be interpolated.
pub(super) const EXPOSED: Flags = 1 << 7;
/// A variable that entry points of these stages list.
pub(super) const VERTEX: Flags = 1 << 8;
pub(super) const FRAGMENT: Flags = 1 << 9;
pub(super) const OTHER_STAGE: Flags = 1 << 10;
/// The target of an interpolation decoration for a member, which may yet turn out to be no structure.
pub(super) const MEMBER_TARGET: Flags = 1 << 11;

const OF_TYPES: Flags = INTEGER | EXPOSED | ON_MEMBERS;
pub(super) const INTERPOLATION: Flags = FLAT | NO_PERSPECTIVE | CENTROID | SAMPLE;
pub(super) const UNINTERPOLATED: Flags = FLAT | PER_VERTEX;
pub(super) const STAGES: Flags = VERTEX | FRAGMENT | OTHER_STAGE;

/// The decorations that vertex inputs and fragment outputs must not have.
pub(super) const DECORATIONS: [(Decoration, Flags); 4] = [
    (Decoration::Flat, FLAT),
    (Decoration::NoPerspective, NO_PERSPECTIVE),
    (Decoration::Centroid, CENTROID),
    (Decoration::Sample, SAMPLE),
];

#[inline]
pub(super) fn of_decoration(decoration: u32) -> Flags {
    let is = |other: Decoration| other as u32 == decoration;
    match DECORATIONS.iter().find(|(other, _)| is(*other)) {
        Some(&(_, flag)) => flag,
        None if is(Decoration::PerVertexKHR) || is(Decoration::ExplicitInterpAMD) => PER_VERTEX,
        None => 0,
    }
}

pub(super) fn of_stage(model: Option<ExecutionModel>) -> Flags {
    match model {
        Some(ExecutionModel::Vertex) => VERTEX,
        Some(ExecutionModel::Fragment) => FRAGMENT,
        _ => OTHER_STAGE,
    }
}

/// The stage in which variables of a storage class must have no interpolation decoration.
#[inline]
pub(super) fn forbidding_stage(class: u32) -> Flags {
    match class {
        _ if class == StorageClass::Input as u32 => VERTEX,
        _ if class == StorageClass::Output as u32 => FRAGMENT,
        _ => 0,
    }
}

/// What the type `inst` takes from its parts. `is_covered` tells a member that needs no `Flat`.
#[inline]
pub(super) fn of_type(
    inst: Instruction,
    flags: impl Fn(Id) -> Flags,
    is_covered: impl Fn(u32) -> bool,
) -> Flags {
    let whole = |part: usize| flags(inst.word(part)) & OF_TYPES;
    if inst.is(Op::TypeInt) || inst.is(Op::TypeFloat) && inst.word(2) == 64 {
        INTEGER | EXPOSED
    } else if inst.is(Op::TypeVector) || inst.is(Op::TypeMatrix) || inst.is(Op::TypeArray) {
        whole(2)
    } else if inst.is(Op::TypePointer) && forbidding_stage(inst.word(2)) != 0 {
        whole(3)
    } else if inst.is(Op::TypeStruct) {
        let integers = (0..).zip(inst.tail(2)).filter(|&(_, &ty)| flags(ty) & INTEGER != 0);
        let own = if flags(inst.word(1)) & MEMBER_TARGET != 0 { ON_MEMBERS } else { 0 };
        integers.fold(own, |all, (member, _)| {
            all | if is_covered(member) { INTEGER } else { INTEGER | EXPOSED }
        })
    } else {
        0
    }
}

/// A global variable with its own flags and its type's.
#[derive(Clone, Copy)]
pub(super) struct Variable<'a> {
    pub inst: Instruction<'a>,
    pub flags: Flags,
}

impl<'a> Variable<'a> {
    #[inline]
    pub fn new(inst: Instruction<'a>, flags: impl Fn(Id) -> Flags) -> Self {
        Variable { inst, flags: flags(inst.word(1)) & OF_TYPES | flags(inst.word(2)) }
    }

    pub fn id(self) -> Id {
        self.inst.word(2)
    }

    pub fn is_fragment_input(self) -> bool {
        self.inst.word(3) == StorageClass::Input as u32 && self.flags & FRAGMENT != 0
    }

    /// Whether it is a vertex input or a fragment output.
    pub fn is_never_interpolated(self) -> bool {
        self.flags & forbidding_stage(self.inst.word(3)) != 0
    }

    pub fn lacks_flat(self) -> bool {
        self.is_fragment_input() && self.flags & (EXPOSED | UNINTERPOLATED) == EXPOSED
    }

    pub fn has_forbidden(self) -> bool {
        self.is_never_interpolated() && self.flags & (INTERPOLATION | ON_MEMBERS) != 0
    }
}
