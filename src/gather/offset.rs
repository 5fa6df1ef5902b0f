//! Finds the offset operand of an image instruction, and its value where that is a constant.

use rspirv::spirv::{ImageOperands, Op};

use crate::module::{Id, Instruction, Module};

/// The operands that hold one offset.
const SINGLE: ImageOperands = ImageOperands::CONST_OFFSET.union(ImageOperands::OFFSET);
/// The operands that hold an array of four, one for each gathered texel.
const FOUR: ImageOperands = ImageOperands::CONST_OFFSETS.union(ImageOperands::OFFSETS);
/// The operands that are followed by an id. `Grad` is followed by two.
const WITH_ID: u32 = 0x3ff;

/// `OpImageGatherQCOM`, which is newer than the grammar.
pub(super) const GATHER_QCOM: u16 = 4545;

/// What an image instruction does with its texels.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Gather,
    Sample,
    /// Reads or writes one, at an integer coordinate.
    Fetch,
}

impl Access {
    /// What `inst` does, and the word that holds its mask of image operands.
    #[inline]
    fn of(inst: Instruction) -> Option<(Access, usize)> {
        use Op::*;
        Some(match inst.op() {
            ImageGather | ImageDrefGather | ImageSparseGather | ImageSparseDrefGather => {
                (Access::Gather, 6)
            }
            ImageFetch | ImageSparseFetch | ImageRead | ImageSparseRead => (Access::Fetch, 5),
            ImageWrite => (Access::Fetch, 4),
            ImageSampleImplicitLod
            | ImageSampleExplicitLod
            | ImageSampleProjImplicitLod
            | ImageSampleProjExplicitLod
            | ImageSparseSampleImplicitLod
            | ImageSparseSampleExplicitLod => (Access::Sample, 5),
            ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
            | ImageSparseSampleDrefImplicitLod
            | ImageSparseSampleDrefExplicitLod => (Access::Sample, 6),
            ImageSampleFootprintNV => (Access::Sample, 7),
            _ if inst.opcode() == GATHER_QCOM => (Access::Gather, 7),
            _ => return None,
        })
    }
}

/// An image instruction that has an offset.
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a> {
    pub inst: Instruction<'a>,
    pub access: Access,
    /// Which of the four offset operands it has.
    pub operand: ImageOperands,
    /// The word that holds the mask of image operands.
    mask_at: usize,
}

impl<'a> Lookup<'a> {
    #[inline]
    pub fn of(inst: Instruction<'a>) -> Option<Self> {
        let (access, mask_at) = Access::of(inst)?;
        let operand = ImageOperands::from_bits_retain(inst.word(mask_at)) & (SINGLE | FOUR);
        (!operand.is_empty()).then_some(Lookup { inst, access, operand, mask_at })
    }

    pub fn mask(self) -> ImageOperands {
        ImageOperands::from_bits_retain(self.inst.word(self.mask_at))
    }

    /// The word that holds the coordinate.
    pub fn coordinate_at(self) -> usize {
        if self.inst.is(Op::ImageWrite) { 2 } else { 4 }
    }

    pub fn has_four(self) -> bool {
        self.operand.intersects(FOUR)
    }

    /// The offset, or the array of four.
    pub fn value(self) -> Id {
        self.inst.word(self.place_of(self.operand))
    }

    /// The word at which `operand` is or would go: operands come in the order of their bits.
    fn place_of(self, operand: ImageOperands) -> usize {
        let earlier = self.mask().bits() & ((1 << operand.bits().trailing_zeros()) - 1);
        let ids = (earlier & WITH_ID).count_ones() as usize;
        self.mask_at + 1 + ids + usize::from(earlier & ImageOperands::GRAD.bits() != 0)
    }

    /// Fills `words` with all but the opcode of the same instruction, at `coordinate` and with
    /// `constant` as its only offset. The instruction has to hold its [`value`](Self::value).
    pub fn respell(self, words: &mut Vec<u32>, coordinate: Id, constant: Option<Id>) {
        words.clear();
        words.extend_from_slice(self.inst.tail(1));
        words[self.coordinate_at() - 1] = coordinate;
        words.remove(self.place_of(self.operand) - 1);
        let mut mask = self.mask() - self.operand;
        if let Some(constant) = constant {
            words.insert(self.place_of(ImageOperands::CONST_OFFSET) - 1, constant);
            mask |= ImageOperands::CONST_OFFSET;
        }
        words[self.mask_at - 1] = mask.bits();
        if mask.is_empty() {
            words.truncate(self.mask_at - 1);
        }
    }

    /// The id of each offset that has one of its own: the only one, or those of a constant array.
    pub fn offsets(self, module: &Module<'a>) -> &'a [Id] {
        if !self.has_four() {
            return self.inst.tail(self.place_of(self.operand)).get(..1).unwrap_or_default();
        }
        let array = module.def(self.value()).filter(|array| is_composite(*array));
        array.map(|array| array.tail(3)).filter(|offsets| offsets.len() == 4).unwrap_or_default()
    }
}

fn is_composite(inst: Instruction) -> bool {
    inst.is(Op::ConstantComposite) || inst.is(Op::SpecConstantComposite)
}

/// The components of an offset, each with its value unless specialization or the shader decides it.
pub(crate) fn components<'m>(
    module: &'m Module,
    offset: Id,
) -> impl Iterator<Item = Option<i32>> + 'm {
    // An offset is signed, whatever its type says.
    components_by(module, offset, |id| module.integer(id).map(|value| value as i32))
}

/// The components of an offset if nothing is specialized.
pub(crate) fn defaults<'m>(
    module: &'m Module,
    offset: Id,
) -> impl Iterator<Item = Option<i32>> + 'm {
    components_by(module, offset, |id| module.default_value(id))
}

fn components_by<'m>(
    module: &'m Module,
    offset: Id,
    value: impl Fn(Id) -> Option<i32> + 'm,
) -> impl Iterator<Item = Option<i32>> + 'm {
    let def = module.def(offset);
    let parts = def.filter(|def| is_composite(*def)).map_or(&[][..], |def| def.tail(3));
    let is_null = def.is_some_and(|def| def.is(Op::ConstantNull));
    let whole = parts.is_empty().then(|| if is_null { Some(0) } else { value(offset) });
    parts.iter().take(4).map(move |&part| value(part)).chain(whole)
}
