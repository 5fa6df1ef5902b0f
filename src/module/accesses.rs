//! Where an entry point reads and writes one of its inputs or outputs.

use std::collections::BTreeSet;

use rspirv::spirv::{Op, StorageClass};

use super::{EntryPoint, Id, Instruction, Module, PointerUse, Pointers, Slot, Usage};
use crate::error::Result;

/// One read or write of a [`Slot`].
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    /// The instruction; for an initializer, the variable.
    pub inst: Instruction<'a>,
    /// The index of the element or component, unless it concerns all.
    pub element: Option<Id>,
    /// Whether it may write.
    pub writes: bool,
    /// What it writes, if that is a value of just this slot or element.
    pub value: Option<Id>,
}

impl<'a> Module<'a> {
    /// Whether `inst` interpolates the input that its word 5 points to.
    pub fn interpolates(&self, inst: Instruction) -> bool {
        self.usage(inst, 5) == Usage::Interpolates
    }

    /// The accesses of `slot` in the functions that `entry` runs.
    pub fn accesses(&self, entry: EntryPoint, slot: Slot) -> Result<Vec<Access<'a>>> {
        // The indices that lead from the variable to the slot: a vertex, and then a member.
        let vertices = usize::from(slot.vertices.is_some());
        let outside = vertices + usize::from(slot.member.is_some());
        let mut accesses = Vec::new();
        if let Some(inst) = self.def(slot.variable).filter(|inst| inst.word(4) != 0) {
            let is_null = self.def_as(inst.word(4), Op::ConstantNull).is_some();
            let value = (outside == 0 || is_null).then(|| inst.word(4));
            accesses.push(Access { inst, element: None, writes: true, value });
        }
        let pointers = Pointers::find(self, [(slot.variable, ())], self.reached(entry)?);
        for PointerUse { inst, usage, pointer, .. } in pointers.accesses() {
            let member = slot.member.zip(pointer.path.get(vertices));
            if member.is_none_or(|(member, &index)| self.integer(index) == Some(member.into())) {
                accesses.push(Access {
                    inst,
                    element: pointer.path.get(outside).copied(),
                    writes: slot.class == StorageClass::Output && usage != Usage::Reads,
                    value: (inst.is(Op::Store) && pointer.path.len() >= outside)
                        .then(|| inst.word(2)),
                });
            }
        }
        Ok(accesses)
    }

    /// Of the blocks that are the roots of `pointers`, the members that the code names, each after
    /// its variable. `None` stands for a block that is read or written whole.
    pub(crate) fn members_used<T>(&self, pointers: &Pointers<T>) -> BTreeSet<(Id, Option<u32>)> {
        let member = |PointerUse { usage, pointer, .. }: PointerUse<T>| match pointer.path.first() {
            Some(&index) => Some((pointer.root, Some(self.integer(index)?.try_into().ok()?))),
            None => (usage != Usage::Derives).then_some((pointer.root, None)),
        };
        pointers.uses().filter_map(member).collect()
    }
}
