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
#[derive(Clone, Copy)]
struct Key<'k> {
    opcode: u16,
    /// A constant's type; 0 for a type.
    ty: Id,
    operands: &'k [u32],
}

impl<'k> Key<'k> {
    /// The key of a type or constant, and its id.
    #[inline]
    fn of(inst: Instruction<'k>) -> (Self, Id) {
        let result = if declares_type(inst.opcode()) { 1 } else { 2 };
        let ty = if result == 2 { inst.word(1) } else { 0 };
        (Key { opcode: inst.opcode(), ty, operands: inst.tail(result + 1) }, inst.word(result))
    }

    #[inline]
    fn equals(self, other: Key) -> bool {
        // There are too few operands for a call to `memcmp` to pay.
        (self.opcode, self.ty) == (other.opcode, other.ty)
            && self.operands.iter().eq(other.operands)
    }
}

/// Tells the core types from the core constants.
fn declares_type(opcode: u16) -> bool {
    opcode < Op::ConstantTrue as u16
}

/// Aggregates are left out, because their decorations tell equal ones apart.
fn is_reusable(inst: &Instruction) -> bool {
    let within = |first: Op, last: Op| (first as u16..=last as u16).contains(&inst.opcode());
    within(Op::TypeVoid, Op::TypeSampledImage)
        || within(Op::TypePointer, Op::TypeFunction)
        || within(Op::ConstantTrue, Op::ConstantNull)
}

impl Editor<'_, '_> {
    /// The core type `op operands`, declared at the end of the globals unless it already is.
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
        let head = if declares_type(op as u16) { &[id][..] } else { &[ty, id] };
        self.append(Section::Globals, op, &[head, operands]);
        self.occupy((!self.too_long).then_some(slot), location as u32);
        id
    }

    #[inline]
    fn declaration(&self, location: u32) -> Option<Instruction<'_>> {
        let words = self.module.words();
        match (location as usize).checked_sub(words.len()) {
            Some(offset) => Instruction::at(&self.fresh, offset),
            None if location == 0 => None,
            None => Instruction::at(words, location as usize),
        }
    }

    /// The id declared with `key`, or else the free slot where it belongs.
    #[inline(always)]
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
            let (known, id) = Key::of(inst);
            if known.equals(key) && !self.retired.get(id) {
                return Ok(id);
            }
            slot += 1;
        }
    }

    #[inline(never)]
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
                self.occupy(self.free_slot(inst), inst.offset() as u32);
            }
        } else {
            self.interned.slots = vec![0; old.len() * 2];
            for location in old {
                let slot = self.declaration(location).and_then(|inst| self.free_slot(inst));
                self.occupy(slot, location);
            }
        }
    }

    /// Where `inst` belongs, unless it is retired or an equal one is known.
    #[inline(always)]
    fn free_slot(&self, inst: Instruction) -> Option<usize> {
        let (key, id) = Key::of(inst);
        if self.retired.get(id) { None } else { self.probe(key).err() }
    }

    #[inline]
    fn occupy(&mut self, slot: Option<usize>, location: u32) {
        if let Some(slot) = slot {
            self.interned.slots[slot] = location;
            self.interned.used += 1;
        }
    }
}
