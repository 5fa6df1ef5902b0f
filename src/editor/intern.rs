//! Finds a type or constant that is already declared, since SPIR-V forbids most duplicate types.

use std::hash::{BuildHasher, RandomState};

use rspirv::spirv::Op;

use super::Editor;
use crate::module::{Id, Instruction, Section};

/// An open-addressed hash set of declarations. A slot holds only where the declaration is: an
/// offset into the module followed by the editor's fresh words, or 0. Copying keys out, as a
/// `HashMap` would, costs several times the size of a module that is mostly constants.
#[derive(Debug, Default)]
pub(super) struct Table {
    slots: Vec<u32>,
    used: usize,
    /// Random, so that no module can be made of collisions.
    multiplier: u64,
}

/// A declaration without its result.
#[derive(Clone, Copy, PartialEq)]
struct Key<'k> {
    opcode: u16,
    /// A constant's type; 0 for a type.
    ty: Id,
    operands: &'k [u32],
}

impl<'k> Key<'k> {
    fn of(inst: Instruction<'k>) -> Self {
        let ty = inst.result_type();
        Key {
            opcode: inst.opcode(),
            ty: ty.unwrap_or(0),
            operands: inst.tail(2 + usize::from(ty.is_some())),
        }
    }
}

/// Aggregates are left out, because their decorations tell equal ones apart.
fn is_reusable(inst: &Instruction) -> bool {
    use Op::*;
    matches!(
        inst.op(),
        TypeVoid
            | TypeBool
            | TypeInt
            | TypeFloat
            | TypeVector
            | TypeMatrix
            | TypeImage
            | TypeSampler
            | TypeSampledImage
            | TypePointer
            | TypeFunction
            | Constant
            | ConstantTrue
            | ConstantFalse
            | ConstantNull
            | ConstantComposite
    )
}

impl Editor<'_, '_> {
    /// The type `op operands`, declared at the end of the globals unless it already is.
    ///
    /// Change or remove declarations before asking for any: one that has been changed is never
    /// handed out, but one handed out earlier cannot be taken back.
    pub fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        self.constant(op, 0, operands)
    }

    /// The constant `op operands` of type `ty`, found or declared as by [`ty`](Self::ty).
    pub fn constant(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        if self.interned.used * 3 >= self.interned.slots.len() * 2 {
            self.grow_table();
        }
        let slot = match self.probe(Key { opcode: op as u16, ty, operands }) {
            Ok(id) => return id,
            Err(slot) => slot,
        };
        let id = self.id();
        let location = self.module.words().len() + self.fresh.len();
        let head = if op.is_type() { &[id][..] } else { &[ty, id] };
        self.append(Section::Globals, op, &[head, operands]);
        if !self.too_long {
            self.interned.slots[slot] = location as u32;
            self.interned.used += 1;
        }
        id
    }

    fn declaration(&self, location: u32) -> Option<Instruction<'_>> {
        let words = self.module.words();
        match (location as usize).checked_sub(words.len()) {
            Some(offset) => Instruction::at(&self.fresh, offset),
            None if location == 0 => None,
            None => Instruction::at(words, location as usize),
        }
    }

    /// The id declared with `key`, or else the free slot where it belongs.
    fn probe(&self, key: Key) -> Result<Id, usize> {
        let Table { slots, multiplier, .. } = &self.interned;
        let mix = |hash: u64, word: u32| {
            (hash.rotate_left(32) ^ u64::from(word)).wrapping_mul(*multiplier)
        };
        let hash =
            key.operands.iter().fold(mix(key.opcode.into(), key.ty), |hash, &word| mix(hash, word));
        let mut slot = (mix(hash, 0) >> 32) as usize;
        loop {
            slot &= slots.len() - 1;
            let Some(inst) = self.declaration(slots[slot]) else { return Err(slot) };
            if Key::of(inst) == key
                && let Some(id) = inst.result().filter(|&id| !self.retired.get(id))
            {
                return Ok(id);
            }
            slot += 1;
        }
    }

    #[cold]
    fn grow_table(&mut self) {
        let old = std::mem::take(&mut self.interned.slots);
        self.interned.used = 0;
        if old.is_empty() {
            // Declarations take four words or so, and some room is left for new ones.
            let expected = self.module.range(Section::Globals).len() / 3 + 32;
            self.interned.multiplier = RandomState::new().hash_one(0) | 1;
            self.interned.slots = vec![0; expected.next_power_of_two()];
            for inst in self.module.section(Section::Globals).filter(is_reusable) {
                if self.interned.used * 3 >= self.interned.slots.len() * 2 {
                    self.grow_table();
                }
                self.remember(inst.offset() as u32);
            }
        } else {
            self.interned.slots = vec![0; old.len() * 2];
            old.into_iter().for_each(|location| self.remember(location));
        }
    }

    fn remember(&mut self, location: u32) {
        let live = self
            .declaration(location)
            .filter(|inst| inst.result().is_some_and(|id| !self.retired.get(id)));
        if let Some(Err(slot)) = live.map(|inst| self.probe(Key::of(inst))) {
            self.interned.slots[slot] = location;
            self.interned.used += 1;
        }
    }
}
