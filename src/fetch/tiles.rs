//! Which colour attachments each tile image, or pointer to one, can stand for.

use rspirv::spirv::{Decoration, Dim, Op};

use super::outputs::Outputs;
use super::{Attachment, fragment_entries};
use crate::error::{Error, Result};
use crate::limits::COLOR_LOCATIONS;
use crate::module::{Id, IdMap, Image, Instruction, Module, Scalar, Section};

/// A bit for each location. For an array, it is the location of its first element.
pub(super) type LocationMask = u32;

/// The indices of the bits that are set in `mask`.
pub(super) fn bits(mut mask: u128) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(bit)
    })
}

/// A tile image type, an array of them, or a pointer to either.
#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Other,
    /// It covers this many locations, or the limit if that is fewer.
    Sized(u8),
    /// Specialization sets its size.
    Open,
}

/// One index into an array of tile images.
#[derive(Clone, Copy)]
pub(super) struct Step {
    /// The index if it is a constant, or else its id.
    pub index: Result<u32, Id>,
    /// Locations from one element to the next.
    pub stride: u32,
    /// The array's length, unless specialization sets it.
    length: Option<u32>,
}

pub(super) struct Tiles<'m, 'a> {
    module: &'m Module<'a>,
    kinds: IdMap<Kind>,
    /// Marks tile types, and values of those types.
    marked: IdMap<bool>,
    locations: IdMap<LocationMask>,
    /// For each [`Scalar`], the locations before which an array of open size has to end.
    ends: [LocationMask; 3],
    /// The functions that were followed, callers first.
    pub functions: Vec<usize>,
    /// The instructions in them that read an attachment.
    pub reads: Vec<Instruction<'a>>,
    /// The offsets of the other instructions in them that define or take a tile image.
    carriers: Vec<u32>,
}

impl<'m, 'a> Tiles<'m, 'a> {
    /// Follows the tile images through the functions `roots` and all that they call.
    pub fn new(module: &'m Module<'a>, roots: impl IntoIterator<Item = Id>) -> Result<Self> {
        let mut tiles = Tiles {
            module,
            kinds: module.id_map(),
            marked: module.id_map(),
            locations: module.id_map(),
            ends: [0; 3],
            functions: Vec::new(),
            reads: Vec::new(),
            carriers: Vec::new(),
        };
        for inst in module.section(Section::Globals) {
            if inst.is(Op::TypeImage) || tiles.marked.has_any(inst.tail(1)) {
                tiles.declare(inst)?;
            }
        }
        // Entry points may give their variables overlapping locations.
        if fragment_entries(module).nth(1).is_some() {
            tiles.ends = [0; 3];
        } else if module.variables().any(|variable| tiles.kinds.get(variable.word(1)) == Kind::Open)
        {
            // An attachment has the kind of number that is written to it.
            for leaf in Outputs::new(module, fragment_entries(module))?.certain_leaves() {
                let others = (0..3).filter(|&scalar| scalar != leaf.number.scalar as usize);
                others.for_each(|scalar| tiles.ends[scalar] |= 1 << leaf.location);
            }
        }
        let mut functions = module.call_order(roots)?;
        functions.reverse();
        for inst in functions.iter().flat_map(|&function| module.body(function)) {
            let reads = Op::ColorAttachmentReadEXT as u16..=Op::StencilAttachmentReadEXT as u16;
            if reads.contains(&inst.opcode()) {
                if inst.is(Op::ColorAttachmentReadEXT) && !tiles.is_tile(inst.word(3)) {
                    return Err(module.invalid(inst, "its operand is not a tile image"));
                }
                tiles.reads.push(inst);
            } else if tiles.marked.has_any(inst.tail(1)) {
                tiles.follow(inst)?;
            }
        }
        Ok(Tiles { functions, ..tiles })
    }

    /// The instructions, other than reads, that define or take a tile image.
    pub fn carriers(&self) -> impl Iterator<Item = Instruction<'a>> {
        self.carriers
            .iter()
            .filter_map(|&offset| Instruction::at(self.module.words(), offset as usize))
    }

    /// Whether `id` is a tile type or a value of one.
    pub fn is_tile(&self, id: Id) -> bool {
        self.marked.get(id)
    }

    /// The locations that `value` can stand for; none if nothing reaches it.
    pub fn locations(&self, value: Id) -> LocationMask {
        self.locations.get(value)
    }

    /// The attachments that one of the `reads` can read.
    pub fn attachments(&self, read: Instruction) -> impl Iterator<Item = Attachment> + use<> {
        let (colors, other) = match read.op() {
            Op::DepthAttachmentReadEXT => (0, Some(Attachment::Depth)),
            Op::StencilAttachmentReadEXT => (0, Some(Attachment::Stencil)),
            _ => (self.locations(read.word(3)), None),
        };
        bits(colors.into()).map(Attachment::Color).chain(other)
    }

    fn declare(&mut self, inst: Instruction) -> Result<()> {
        let module = self.module;
        let kind = match inst.op() {
            Op::TypeImage if Image(inst).has_dim(Dim::DimTileImageDataEXT) => Kind::Sized(1),
            Op::TypePointer => self.kinds.get(inst.word(3)),
            Op::TypeArray | Op::TypeRuntimeArray => {
                match (self.kinds.get(inst.word(2)), self.length(inst)) {
                    (Kind::Other, _) => Kind::Other,
                    (Kind::Sized(size), Some(length)) => {
                        Kind::Sized((u32::from(size) * length).min(COLOR_LOCATIONS as u32) as u8)
                    }
                    _ => Kind::Open,
                }
            }
            Op::Variable | Op::Undef | Op::ConstantNull if self.is_tile(inst.word(1)) => {
                self.marked.set(inst.word(2), true);
                // A variable with no location is no part of the interface, and reads nothing.
                if let Some(location) = module.decoration(inst.word(2), Decoration::Location) {
                    let bit = 1u32.checked_shl(location).ok_or_else(|| {
                        Error::limit("colour locations", COLOR_LOCATIONS).at(inst)
                    })?;
                    self.locations.set(inst.word(2), bit);
                    self.ends = self.ends.map(|ends| ends | bit);
                }
                Kind::Other
            }
            Op::TypeFunction => Kind::Other,
            _ => return self.refuse_any_use(inst),
        };
        if kind != Kind::Other {
            self.kinds.set(inst.word(1), kind);
            self.marked.set(inst.word(1), true);
        }
        Ok(())
    }

    /// An array type's length, or the limit on locations if that is less.
    fn length(&self, array: Instruction) -> Option<u32> {
        Some(self.module.integer(array.word(3))?.clamp(0, COLOR_LOCATIONS as i64) as u32)
    }

    fn follow(&mut self, inst: Instruction<'a>) -> Result<()> {
        let module = self.module;
        let defines_tile = self.is_tile(inst.word(1));
        match inst.op() {
            Op::FunctionParameter | Op::Undef if defines_tile => {}
            Op::Load
            | Op::CopyObject
            | Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::CompositeExtract
                if defines_tile && self.is_tile(inst.word(3)) =>
            {
                let mut locations = self.locations(inst.word(3));
                for step in self.steps(inst)? {
                    locations = self.advance(locations, step, inst.word(1));
                }
                self.locations.set(inst.word(2), locations);
            }
            Op::FunctionCall if !defines_tile => {
                for (parameter, argument) in module.arguments(inst) {
                    let locations = self.locations(argument) | self.locations(parameter);
                    self.locations.set(parameter, locations);
                }
            }
            _ => return self.refuse_any_use(inst),
        }
        if defines_tile {
            self.marked.set(inst.word(2), true);
        }
        self.carriers.push(inst.offset() as u32);
        Ok(())
    }

    /// The indices that a load, copy, access chain or extraction applies to its operand.
    pub fn steps(&self, inst: Instruction) -> Result<Vec<Step>> {
        let module = self.module;
        let indices = if inst.is(Op::Load) { &[] } else { inst.tail(4) };
        let mut ty = module.type_of(inst.word(3)).map_or(0, |ty| module.pointee(ty).unwrap_or(ty));
        let step = |&index: &u32| {
            let array = module.def(ty).filter(|_| module.element(ty).is_some());
            let array = array.ok_or_else(|| module.invalid(inst, "it has too many indices"))?;
            ty = array.word(2);
            let Kind::Sized(stride) = self.kinds.get(ty) else {
                return Err(
                    module.unsupported(inst, "specialization sizes an inner array of tile images")
                );
            };
            let constant = if inst.is(Op::CompositeExtract) {
                Some(index.into())
            } else {
                module.integer(index)
            };
            let index =
                constant.map(|constant| u32::try_from(constant).unwrap_or(u32::MAX)).ok_or(index);
            Ok(Step { index, stride: stride.into(), length: self.length(array) })
        };
        indices.iter().map(step).collect()
    }

    fn advance(&self, from: LocationMask, step: Step, ty: Id) -> LocationMask {
        let element = |index: u32| from.checked_shl(index.saturating_mul(step.stride)).unwrap_or(0);
        match (step.index, step.length) {
            (Ok(index), Some(length)) if index >= length => 0,
            (Ok(index), _) => element(index),
            (Err(_), Some(length)) => (0..length).fold(0, |all, index| all | element(index)),
            (Err(_), None) => {
                let module = self.module;
                let image = module.image(module.innermost(module.pointee(ty).unwrap_or(ty)));
                let number = image.and_then(|image| module.number(image.sampled_type()));
                let ends = self.ends[number.map_or(Scalar::Float, |number| number.scalar) as usize];
                let next = |&last: &LocationMask| {
                    last.checked_shl(step.stride.max(1))
                        .map(|next| next & !ends)
                        .filter(|&next| next != 0)
                };
                std::iter::successors(Some(from), next).fold(0, |all, locations| all | locations)
            }
        }
    }

    fn refuse_any_use(&self, inst: Instruction) -> Result<()> {
        let mut used = false;
        inst.for_each_possible_id(|_, id| used |= self.is_tile(id));
        if used && !self.module.is_non_semantic(inst) {
            return Err(self
                .module
                .unsupported(inst, "a tile image can only be loaded, indexed, passed and read"));
        }
        Ok(())
    }
}
