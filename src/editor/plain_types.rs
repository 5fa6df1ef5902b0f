//! The types and initializers of variables that stand for inputs and outputs.
//!
//! A private variable may not be a block, nor have members that are built-ins or have locations or
//! offsets. The *plain type* of such a structure, or of an array of one, is an undecorated copy.

use std::collections::BTreeMap;

use rspirv::spirv::{Capability, Decoration, Op};

use super::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{Id, Instruction, Scalar, Section, Slot};

const PLACING: [Decoration; 5] = [
    Decoration::Block,
    Decoration::BuiltIn,
    Decoration::Location,
    Decoration::Component,
    Decoration::Offset,
];

#[derive(Default)]
pub(super) struct PlainTypes {
    types: BTreeMap<Id, Id>,
    /// How many constants have been taken out of others.
    extracted: usize,
}

impl PlainTypes {
    /// The plain type of `ty`, which is `ty` itself if that will do.
    pub fn ty(&mut self, editor: &mut Editor, ty: Id) -> Id {
        let module = editor.module();
        // The capability for 16-bit inputs and outputs does not allow other variables of their types.
        let column = module.def_as(ty, Op::TypeMatrix).map_or(ty, |matrix| matrix.word(2));
        match module.number(column).filter(|it| it.width == 16).map(|it| it.scalar) {
            Some(Scalar::Float) => editor.capability(Capability::Float16),
            Some(_) => editor.capability(Capability::Int16),
            None => {}
        }
        let inst = module.def(ty).filter(|it| it.is(Op::TypeStruct) || it.is(Op::TypeArray));
        let Some(inst) = inst.filter(|_| !self.types.contains_key(&ty)) else {
            return self.declared(ty);
        };
        let mut operands = inst.tail(2).to_vec();
        let types = if inst.is(Op::TypeArray) { 1 } else { operands.len() };
        operands.iter_mut().take(types).for_each(|part| *part = self.ty(editor, *part));
        let mut decorations = module.decorations(ty);
        let mut plain = ty;
        if operands != inst.tail(2) || decorations.any(|it| PLACING.iter().any(|&own| it.is(own))) {
            plain = editor.id();
            editor.append(Section::Globals, inst.op(), &[&[plain], &operands]);
        }
        self.types.insert(ty, plain);
        plain
    }

    /// The plain type of a part of a type that [`ty`](Self::ty) has been given.
    pub fn declared(&self, ty: Id) -> Id {
        self.types.get(&ty).copied().unwrap_or(ty)
    }

    /// The share of `slot` in its variable's initializer `all`, as a constant of type `ty`.
    pub fn initializer(
        &mut self,
        editor: &mut Editor,
        all: Instruction,
        slot: Slot,
        ty: Id,
    ) -> Result<Id> {
        match (slot.member, slot.vertices) {
            (None, _) => self.part(editor, all, &[], all.word(1)),
            _ if all.is(Op::ConstantNull) => Ok(editor.null(ty)),
            (Some(member), None) => self.part(editor, all, &[member], slot.ty),
            (Some(member), Some(_)) => {
                let vertices = 0..count(editor, all, all.word(1))?;
                let parts =
                    vertices.map(|vertex| self.part(editor, all, &[vertex, member], slot.ty));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                Ok(composite(editor, all, ty, &parts))
            }
        }
    }

    /// What `path` picks within the constant `all`, whose old type is `ty`, in its plain type.
    fn part(&mut self, editor: &mut Editor, all: Instruction, path: &[u32], ty: Id) -> Result<Id> {
        let (module, plain) = (editor.module(), self.declared(ty));
        self.extracted += 1 + path.len() / 4;
        if self.extracted > limits::INTERFACE_PARTS + module.words().len() {
            let what = "parts in the initializers of outputs";
            return Err(Error::limit(what, limits::INTERFACE_PARTS).at(module.site(all)));
        }
        let is_composite = all.is(Op::ConstantComposite) || all.is(Op::SpecConstantComposite);
        match path {
            [] if plain == ty => Ok(all.word(2)),
            [index, rest @ ..] if is_composite => {
                let part = module.def(all.word((*index as usize).saturating_add(3)));
                let part = part.ok_or_else(|| module.invalid(all, "it lacks a constituent"))?;
                self.part(editor, part, rest, ty)
            }
            _ if all.is(Op::ConstantNull) || all.is(Op::Undef) => Ok(editor.null(plain)),
            _ if plain == ty => {
                let operands = [&[Op::CompositeExtract as u32, all.word(2)], path].concat();
                Ok(editor.global(Op::SpecConstantOp, ty, &operands))
            }
            _ => {
                let inst = module.def(ty).unwrap_or(all);
                let parts = (0..count(editor, all, ty)?).map(|index| {
                    self.part(editor, all, &[path, &[index]].concat(), inst.part_type(index))
                });
                let parts = parts.collect::<Result<Vec<_>>>()?;
                Ok(composite(editor, all, plain, &parts))
            }
        }
    }
}

/// How many parts a `ty` within the initializer `all` has.
fn count(editor: &Editor, all: Instruction, ty: Id) -> Result<u32> {
    let module = editor.module();
    let why = "it initializes an array of blocks whose length is not fixed";
    module.fixed_part_count(ty).ok_or_else(|| module.unsupported(all, why))
}

/// A constant made of `parts` that came out of `all`, and so is a specialization constant if that is.
fn composite(editor: &mut Editor, all: Instruction, ty: Id, parts: &[Id]) -> Id {
    let is_fixed = all.is(Op::ConstantComposite);
    editor.global(
        if is_fixed { Op::ConstantComposite } else { Op::SpecConstantComposite },
        ty,
        parts,
    )
}
