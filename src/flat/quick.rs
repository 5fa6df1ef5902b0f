//! The look that every module gets: one walk over the declarations, with a table on the stack.

use rspirv::spirv::Op;

use super::flags::{
    self, Flags, INTERPOLATION, MEMBER_TARGET, OTHER_STAGE, UNINTERPOLATED, Variable,
};
use crate::module::{EntryPoint, Id, instructions};

const BUCKETS: usize = 256;

#[derive(Clone, Copy, Default)]
struct Bucket {
    id: Id,
    flags: Flags,
    /// The first members of a structure that need no `Flat`. Later ones count as needing it.
    covered: u16,
}

/// Only interface variables and types that hold integers have flags, so a few buckets do.
struct Table {
    buckets: [Bucket; BUCKETS],
    used: usize,
}

impl Table {
    #[inline]
    fn find(&self, id: Id) -> usize {
        let mut index = id as usize % BUCKETS;
        while self.buckets[index].id != id && self.buckets[index].id != 0 {
            index = (index + 1) % BUCKETS;
        }
        index
    }

    #[inline]
    fn get(&self, id: Id) -> Bucket {
        self.buckets[self.find(id)]
    }

    /// Adds to what is known of `id`, or gives `None` if the table is full.
    #[inline]
    fn add(&mut self, id: Id, flags: Flags, covered: u16) -> Option<()> {
        if flags != 0 || covered != 0 {
            let bucket = &mut self.buckets[self.find(id)];
            self.used += usize::from(bucket.id == 0);
            *bucket = Bucket { id, flags: bucket.flags | flags, covered: bucket.covered | covered };
        }
        (self.used < BUCKETS * 7 / 8).then_some(())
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
    let mut table = Table { buckets: [Bucket::default(); BUCKETS], used: 0 };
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
                let stage = flags::of_stage(EntryPoint(inst).model());
                if stage != OTHER_STAGE {
                    for &id in EntryPoint(inst).interface() {
                        table.add(id, stage, 0)?;
                    }
                }
            }
            DECORATE => table.add(inst.word(1), flags::of_decoration(inst.word(2)), 0)?,
            MEMBER_DECORATE => {
                let flag = flags::of_decoration(inst.word(3));
                let target = if flag & INTERPOLATION != 0 { MEMBER_TARGET } else { 0 };
                let covered = if flag & UNINTERPOLATED != 0 { bit(inst.word(2)) } else { 0 };
                table.add(inst.word(1), target, covered)?;
            }
            GROUP if table.get(inst.word(1)).flags != 0 => return None,
            FIRST_TYPE..=LAST_TYPE if table.used == 0 => break,
            FIRST_TYPE..=LAST_TYPE => {
                let id = inst.word(1);
                let is_covered = |member| table.get(id).covered & bit(member) != 0;
                table.add(id, flags::of_type(inst, |part| table.get(part).flags, is_covered), 0)?;
            }
            VARIABLE if flags::forbidding_stage(inst.word(3)) != 0 => {
                let variable = Variable::new(inst, |id| table.get(id).flags);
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
