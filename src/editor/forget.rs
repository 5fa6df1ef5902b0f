//! Keeps names, decorations, interfaces and debug information in step with ids that come and go.

use rspirv::spirv::Op;

use super::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Instruction, Instructions, Section};

const DEBUG_INFO_NONE: u32 = 0;

impl Editor<'_, '_> {
    /// Takes out the definition of `id`, and [forgets](Self::forget) it.
    pub fn delete(&mut self, id: Id) {
        if let Some(inst) = self.module.def(id) {
            self.remove(inst);
            self.forget(id);
        }
    }

    /// Takes out the names and decorations of `id`, and takes it out of interfaces and debug
    /// information. Any other use of it is for the pass to rewrite.
    pub fn forget(&mut self, id: Id) {
        self.forgotten.set(id, true);
    }

    /// Takes out the functions that `entry` does not run, which may use what a pass deletes.
    pub fn delete_unreached_functions(&mut self, entry: EntryPoint) -> Result<()> {
        let module = self.module;
        let mut is_reached = vec![false; module.functions().len()];
        module.call_order([entry.function()])?.into_iter().for_each(|it| is_reached[it] = true);
        let unreached = (0..is_reached.len()).filter(|&function| !is_reached[function]);
        for inst in unreached.flat_map(|function| module.body(function)) {
            self.remove(inst);
            inst.result().into_iter().for_each(|id| self.forget(id));
        }
        Ok(())
    }

    pub(super) fn update_references(&mut self) {
        self.update_interfaces();
        if self.forgotten.is_empty() {
            return;
        }
        self.update_non_semantic();
        let module = self.module;
        for inst in module.section(Section::Names).chain(module.section(Section::Annotations)) {
            if self.forgotten.get(inst.word(1)) {
                self.remove(inst);
            } else if inst.is(Op::GroupDecorate) || inst.is(Op::GroupMemberDecorate) {
                let targets = inst.tail(2).chunks(if inst.is(Op::GroupDecorate) { 1 } else { 2 });
                let kept: Vec<_> = targets
                    .filter(|target| !self.forgotten.get(target[0]))
                    .flatten()
                    .copied()
                    .collect();
                self.replace(inst).emit_parts(inst.op(), &[&[inst.word(1)], &kept]);
            }
        }
    }

    fn update_non_semantic(&mut self) {
        let module = self.module;
        if !module.section(Section::Imports).any(Instruction::imports_non_semantic) {
            return;
        }
        let (debug, functions) = (module.debug_info(), module.range(Section::Functions).start);
        let range = module.range(Section::Globals).start..module.words().len();
        for inst in Instructions::new(module.words(), range) {
            if !self.forgotten.has_any(inst.tail(5)) || !module.is_non_semantic(inst) {
                continue;
            }
            if inst.offset() < functions && Some(inst.word(3)) == debug {
                self.optimize_away(inst);
            } else {
                self.delete(inst.word(2));
            }
        }
    }

    fn update_interfaces(&mut self) {
        let only = self.entries.only.map(|entry| entry.0.offset());
        if self.listed.is_empty() && self.forgotten.is_empty() && only.is_none() {
            return;
        }
        let mut listed = std::mem::take(&mut self.listed);
        listed.sort_unstable();
        listed.dedup();
        for entry in self.module.entry_points() {
            let (old, offset) = (entry.interface(), entry.0.offset());
            if only.is_some_and(|only| only != offset) {
                self.remove(entry.0);
                continue;
            }
            let mut new: Vec<Id> =
                old.iter().copied().filter(|&id| !self.forgotten.get(id)).collect();
            let first = listed.partition_point(|&(entry, _)| entry < offset);
            let added = listed[first..]
                .iter()
                .take_while(|&&(entry, _)| entry == offset)
                .map(|&(_, id)| id);
            let added = added.filter(|&id| !self.forgotten.get(id));
            new.extend(added.filter(|id| *id >= self.module.bound() || !old.contains(id)));
            if new != old || self.entries.main.is_some() {
                let head = [entry.0.word(1), self.entries.main.unwrap_or(entry.function())];
                let name = &entry.0.words()[3..entry.0.words().len() - old.len()];
                self.replace(entry.0).emit_parts(Op::EntryPoint, &[&head, name, &new]);
            }
        }
    }

    /// Makes the description of a global that is gone say that it was optimized away.
    fn optimize_away(&mut self, inst: Instruction) {
        for (index, &id) in inst.words().iter().enumerate().skip(5) {
            if !self.forgotten.get(id) {
                continue;
            }
            let none = self.before(inst).value(
                Op::ExtInst,
                inst.word(1),
                &[inst.word(3), DEBUG_INFO_NONE],
            );
            self.set_word(inst, index, none);
        }
    }
}
