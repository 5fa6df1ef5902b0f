//! The look that every module gets: one walk over the declarations, with a table on the stack.

use rspirv::spirv::Op;

use super::marks::{
    self, INTERPOLATION, MEMBER_TARGET, Marks, OTHER_STAGE, UNINTERPOLATED, Variable,
};
use crate::module::{EntryPoint, Id, instructions};

const SLOTS: usize = 256;

#[derive(Clone, Copy, Default)]
struct Slot {
    id: Id,
    marks: Marks,
    /// The first members of a structure that need no `Flat`. Later ones count as needing it.
    covered: u16,
}

/// Only interface variables and types that hold integers have marks, so a few slots do.
struct Table {
    slots: [Slot; SLOTS],
    used: usize,
}

impl Table {
    #[inline]
    fn find(&self, id: Id) -> usize {
        let mut index = id as usize % SLOTS;
        while self.slots[index].id != id && self.slots[index].id != 0 {
            index = (index + 1) % SLOTS;
        }
        index
    }

    #[inline]
    fn get(&self, id: Id) -> Slot {
        self.slots[self.find(id)]
    }

    /// Adds to what is known of `id`, or gives `None` if the table is full.
    #[inline]
    fn add(&mut self, id: Id, marks: Marks, covered: u16) -> Option<()> {
        if marks != 0 || covered != 0 {
            let slot = &mut self.slots[self.find(id)];
            self.used += usize::from(slot.id == 0);
            *slot = Slot { id, marks: slot.marks | marks, covered: slot.covered | covered };
        }
        (self.used < SLOTS * 7 / 8).then_some(())
    }
}

/// Whether the pass may change the module. It allocates nothing and reads no function.
///
/// It says `true` when in doubt: for decoration groups, and for hundreds of interface variables.
pub fn needed(words: &[u32]) -> bool {
    clear(words).is_none()
}

/// `Some` if the module is certain to need nothing.
fn clear(words: &[u32]) -> Option<()> {
    let mut table = Table { slots: [Slot::default(); SLOTS], used: 0 };
    let bit = |member: u32| 1u16.checked_shl(member).unwrap_or(0);
    // The opcodes as numbers, so that the match is a jump table with no look-up in the grammar.
    const ENTRY_POINT: u16 = Op::EntryPoint as u16;
    const DECORATE: u16 = Op::Decorate as u16;
    const MEMBER_DECORATE: u16 = Op::MemberDecorate as u16;
    const GROUP: u16 = Op::DecorationGroup as u16;
    const FIRST_TYPE: u16 = Op::TypeInt as u16;
    const LAST_TYPE: u16 = Op::TypePointer as u16;
    const VARIABLE: u16 = Op::Variable as u16;
    const FUNCTION: u16 = Op::Function as u16;
    for inst in instructions(words) {
        match inst.opcode() {
            ENTRY_POINT => {
                let stage = marks::of_stage(EntryPoint(inst).model());
                if stage != OTHER_STAGE {
                    for &id in EntryPoint(inst).interface() {
                        table.add(id, stage, 0)?;
                    }
                }
            }
            DECORATE => table.add(inst.word(1), marks::of_decoration(inst.word(2)), 0)?,
            MEMBER_DECORATE => {
                let mark = marks::of_decoration(inst.word(3));
                let target = if mark & INTERPOLATION != 0 { MEMBER_TARGET } else { 0 };
                let covered = if mark & UNINTERPOLATED != 0 { bit(inst.word(2)) } else { 0 };
                table.add(inst.word(1), target, covered)?;
            }
            GROUP if table.get(inst.word(1)).marks != 0 => return None,
            FIRST_TYPE..=LAST_TYPE if table.used == 0 => break,
            FIRST_TYPE..=LAST_TYPE => {
                let id = inst.word(1);
                let is_covered = |member| table.get(id).covered & bit(member) != 0;
                table.add(id, marks::of_type(inst, |part| table.get(part).marks, is_covered), 0)?;
            }
            VARIABLE if marks::forbidding_stage(inst.word(3)) != 0 => {
                let variable = Variable::new(inst, |id| table.get(id).marks);
                if variable.lacks_flat() || variable.has_forbidden() {
                    return None;
                }
            }
            FUNCTION => break,
            _ => {}
        }
    }
    Some(())
}
