//! What follows from constants alone, under the module's specialization: the values of ordinary
//! instructions, and the blocks that never run.

use std::collections::BTreeMap;

use rspirv::spirv::Op;

use super::fold::fold;
use super::{EntryPoint, Id, Instruction, Module};
use crate::error::Result;

/// The most instructions that may lie behind one value.
const STEPS: u32 = 64;

/// By the offset of its label, whether each block of an entry point can run.
pub(crate) struct Blocks(BTreeMap<usize, bool>);

impl Blocks {
    pub fn may_run(&self, inst: Instruction) -> bool {
        self.0.range(..inst.offset()).next_back().is_none_or(|(_, &runs)| runs)
    }
}

impl<'a> Module<'a> {
    pub(crate) fn blocks(&self, entry: EntryPoint) -> Result<Blocks> {
        let (mut blocks, mut next, mut reached) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        let (mut label, mut is_first) = (0, false);
        for inst in self.reached(entry)? {
            match inst.op() {
                Op::Function => is_first = true,
                Op::Label => {
                    label = inst.offset();
                    blocks.insert(label, false);
                    reached.extend(std::mem::take(&mut is_first).then_some(label));
                }
                Op::Branch | Op::BranchConditional | Op::Switch => _ = next.insert(label, inst),
                _ => {}
            }
        }
        while let Some(label) = reached.pop() {
            blocks.insert(label, true);
            let Some(branch) = next.remove(&label) else { continue };
            let taken = self.taken(branch);
            let targets = self.successors(branch).filter(|&it| taken.is_none_or(|only| it == only));
            reached.extend(targets.filter_map(|target| Some(self.def(target)?.offset())));
        }
        Ok(Blocks(blocks))
    }

    /// The label that a branch chooses, if its condition is known.
    fn taken(&self, branch: Instruction) -> Option<Id> {
        let condition = self.known(branch.word(1)).filter(|_| !branch.is(Op::Branch))?;
        if branch.is(Op::BranchConditional) {
            return Some(branch.word(if condition != 0 { 2 } else { 3 }));
        }
        let case = branch.tail(3).chunks_exact(2).find(|case| case[0] == condition as u32);
        Some(case.map_or(branch.word(2), |case| case[1]))
    }

    /// The bits of a 32-bit number or a Boolean that depends on constants alone. DXVK unpacks its
    /// specialization constants with ordinary instructions, and Zink casts a float for a zero.
    pub(crate) fn known(&self, id: Id) -> Option<i32> {
        self.known_within(id, &mut { STEPS })
    }

    fn known_within(&self, id: Id, steps: &mut u32) -> Option<i32> {
        *steps = steps.checked_sub(1)?;
        let inst = self.def(id)?;
        let ty = inst.result_type()?;
        let is_word = self.number(ty).is_some_and(|it| (it.width, it.count) == (32, 1));
        if !(is_word || self.is_foldable(ty)) {
            return None;
        }
        let mut operand = |index: usize| self.known_within(inst.word(3 + index), steps);
        match inst.op() {
            Op::CopyObject => operand(0),
            Op::BitFieldUExtract => {
                let shifted = (operand(0)? as u32).checked_shr(operand(1)? as u32)?;
                Some((shifted & !u32::MAX.checked_shl(operand(2)? as u32).unwrap_or(0)) as i32)
            }
            op => self.default_value(id).or_else(|| fold(op, operand)),
        }
    }

    /// The value of an index of any width, if it is [known](Self::known).
    pub(crate) fn known_index(&self, id: Id) -> Option<i64> {
        self.integer(id).or_else(|| self.known(id).map(i64::from))
    }
}
