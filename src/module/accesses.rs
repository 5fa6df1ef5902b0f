//! Where an entry point reads and writes one of its inputs or outputs.

use std::collections::BTreeMap;

use rspirv::spirv::{GlslStd450Op, Op, StorageClass};

use super::{EntryPoint, Id, Instruction, Module, Slot};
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

/// How many indices lie between a pointer and its variable, and the first within the slot.
type Path = (usize, Option<Id>);

impl<'a> Module<'a> {
    /// Whether `inst` interpolates the input that its word 5 points to.
    pub fn interpolates(&self, inst: Instruction) -> bool {
        use GlslStd450Op::{InterpolateAtCentroid, InterpolateAtOffset};
        inst.is(Op::ExtInst)
            && (InterpolateAtCentroid as u32..=InterpolateAtOffset as u32).contains(&inst.word(4))
            && self.def(inst.word(3)).is_some_and(|set| set.string_is(2, "GLSL.std.450"))
    }

    /// The accesses of `slot` in the functions that `entry` runs.
    pub fn accesses(&self, entry: EntryPoint, slot: Slot) -> Result<Vec<Access<'a>>> {
        let outside = usize::from(slot.vertices.is_some()) + usize::from(slot.member.is_some());
        let follow = |(depth, element): Path, &index: &Id| {
            let member = slot.member.filter(|_| depth + 1 == outside);
            let stays = member.is_none_or(|member| self.integer(index) == Some(member.into()));
            stays.then_some((depth + 1, if depth == outside { Some(index) } else { element }))
        };
        let mut pointers = BTreeMap::from([(slot.variable, (0, None))]);
        let mut accesses = Vec::new();
        if let Some(inst) = self.def(slot.variable).filter(|inst| inst.word(4) != 0) {
            let is_null = self.def_as(inst.word(4), Op::ConstantNull).is_some();
            let value = (outside == 0 || is_null).then(|| inst.word(4));
            accesses.push(Access { inst, element: None, writes: true, value });
        }
        for inst in self.reached(entry)? {
            if !inst.tail(1).iter().any(|word| pointers.contains_key(word))
                || self.is_non_semantic(inst)
            {
                continue;
            }
            if matches!(inst.op(), Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject) {
                let base = pointers.get(&inst.word(3));
                let path = base.and_then(|&base| inst.tail(4).iter().try_fold(base, follow));
                pointers.extend(path.map(|path| (inst.word(2), path)));
                continue;
            }
            inst.for_each_possible_id(|_, id| {
                if let Some(&(depth, element)) = pointers.get(&id) {
                    let writes = slot.class == StorageClass::Output && !inst.is(Op::Load);
                    let value = (inst.is(Op::Store) && depth >= outside).then(|| inst.word(2));
                    accesses.push(Access { inst, element, writes, value });
                }
            });
        }
        Ok(accesses)
    }
}
