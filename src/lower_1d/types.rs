//! Makes 1D image types 2D, and merges the duplicate types that this leaves.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rspirv::spirv::{Dim, Op};

use crate::editor::Editor;
use crate::module::{Id, IdMap, Image, Instruction, Module, Section};

/// For each type that is gone, the earlier and equal one that stands for it.
pub(super) struct Merged(IdMap<Id>);

impl Merged {
    pub fn resolve(&self, id: Id) -> Id {
        match self.0.get(id) {
            0 => id,
            kept => kept,
        }
    }

    /// Points `inst` at the types that are kept.
    #[inline]
    pub fn apply(&self, inst: Instruction, editor: &mut Editor) {
        if self.0.has_any(inst.tail(1)) {
            inst.for_each_id(|index, id| {
                if self.0.get(id) != 0 {
                    editor.set_word(inst, index, self.resolve(id));
                }
            });
        }
    }
}

pub(super) fn lower(module: &Module, editor: &mut Editor) -> Merged {
    let mut merged = Merged(module.id_map());
    // Only image, sampled-image and function types must be unique and can hold an image. Equal
    // pointers, arrays and structures may stay apart, and their users still agree with each other.
    let mut seen: BTreeMap<(u16, Vec<u32>), Id> = BTreeMap::new();
    let mut images =
        module.section(Section::Globals).filter(|inst| inst.is(Op::TypeImage)).map(Image);
    let may_collide = images.any(|image| image.has_dim(Dim::Dim2D));
    for inst in module.section(Section::Globals) {
        let op = inst.op();
        let is_1d = op == Op::TypeImage && Image(inst).has_dim(Dim::Dim1D);
        if is_1d {
            editor.set_word(inst, 3, Dim::Dim2D as u32);
        }
        let holds_image = || match op {
            Op::TypeFunction => inst.tail(2).iter().any(|&ty| module.image(ty).is_some()),
            _ => op == Op::TypeImage || op == Op::TypeSampledImage,
        };
        if may_collide && holds_image() {
            let mut operands = inst.tail(2).to_vec();
            if is_1d {
                operands[1] = Dim::Dim2D as u32;
            } else if op != Op::TypeImage {
                operands.iter_mut().for_each(|id| *id = merged.resolve(*id));
            }
            match seen.entry((inst.opcode(), operands)) {
                Entry::Vacant(slot) => _ = slot.insert(inst.word(1)),
                Entry::Occupied(kept) => {
                    merged.0.set(inst.word(1), *kept.get());
                    editor.delete(inst.word(1));
                }
            }
        }
        merged.apply(inst, editor);
    }
    merged
}
