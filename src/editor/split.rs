//! Repairs what splitting a block breaks: the `OpPhi`s that name it, a loop that it heads, and what
//! may not leave it: the sampled images that it makes, and a function's definition for debuggers.

use std::collections::BTreeMap;

use rspirv::spirv::Op;

use super::{Editor, Position};
use crate::module::{Id, Instruction, Instructions, Module};

impl Editor<'_, '_> {
    pub(super) fn repair_splits(&mut self) {
        let module = self.module;
        let mut splits = std::mem::take(&mut self.splits);
        splits.sort_by_key(|&(place, _)| place);
        let function_of = |split: &(Position, Id)| module.function_at(split.0.offset());
        for mut splits in splits.chunk_by(|a, b| function_of(a) == function_of(b)) {
            let Some(function) = function_of(&splits[0]) else { continue };
            let body: Vec<_> = module.body(function).collect();
            // For each block that was split, the label of its last part.
            let (mut ends, mut passed) = (BTreeMap::new(), BTreeMap::new());
            for block in body.chunk_by(|_, next| !next.is(Op::Label)) {
                let end = block[block.len() - 1].end();
                let own;
                (own, splits) = splits.split_at(splits.partition_point(|it| it.0.offset() < end));
                if let Some(&(_, last)) = own.last() {
                    let own_continue = self.keep_loop_header(block, &mut passed);
                    ends.insert(block[0].word(1), own_continue.unwrap_or(last));
                    self.remake_sampled_images(block, own);
                    self.keep_definition(function, block, own[0].0);
                }
            }
            for &phi in body.iter().filter(|inst| inst.is(Op::Phi)) {
                for index in (4..phi.words().len()).step_by(2) {
                    if let Some(&end) = ends.get(&phi.word(index)) {
                        self.set_word(phi, index, end);
                    }
                }
            }
        }
    }

    /// Moves the `OpLoopMerge` of a split header to its first part, where back edges go. A loop of
    /// one block also needs a continue target of its own, whose label this returns.
    fn keep_loop_header(
        &mut self,
        block: &[Instruction],
        passed: &mut BTreeMap<Id, Id>,
    ) -> Option<Id> {
        let &[merge, branch] = block.windows(2).find(|pair| pair[0].is(Op::LoopMerge))? else {
            return None;
        };
        let own_continue = (merge.word(2) == block[0].word(1)).then(|| self.id());
        self.replace(merge);
        if let Some(label) = own_continue {
            self.emit(Op::Branch, &[label]);
            self.emit(Op::Label, &[label]);
        }
        // Without the `OpLoopMerge`, a choice between two paths inside the loop needs its own merge.
        // SPIR-V now forbids such a header, but older validators accepted it.
        if self.module.successors(branch).filter(|to| !merge.tail(1)[..2].contains(to)).count() > 1
        {
            let join = join_of(self.module, merge, branch, passed);
            let label = join.unwrap_or_else(|| self.id());
            self.emit(Op::SelectionMerge, &[label, 0]);
            if join.is_none() {
                self.after(branch).emit(Op::Label, &[label]);
                self.emit(Op::Unreachable, &[]);
            }
        }
        let head = block.iter().rfind(|inst| inst.is(Op::Phi)).unwrap_or(&block[0]);
        self.cursor = Position::new(head.end(), Position::FIRST);
        let (targets, rest) = ([merge.word(1), own_continue.unwrap_or(merge.word(2))], self.id());
        self.emit_parts(Op::LoopMerge, &[&targets, merge.tail(3)]);
        self.emit(Op::Branch, &[rest]);
        self.emit(Op::Label, &[rest]);
        own_continue
    }

    fn keep_definition(&mut self, function: usize, block: &[Instruction], split: Position) {
        const DEBUG_FUNCTION_DEFINITION: u32 = 101;
        let module = self.module;
        for &inst in block.iter().filter(|it| it.offset() >= split.offset()) {
            let set =
                module.def_as(inst.word(3), Op::ExtInstImport).filter(|_| inst.is(Op::ExtInst));
            if inst.word(4) == DEBUG_FUNCTION_DEFINITION
                && set.is_some_and(|it| it.string_starts_with(2, "NonSemantic.Shader.DebugInfo."))
                && let Some(start) = module.prologue_end(function)
            {
                self.remove(inst);
                self.cursor = Position::new(start.end(), Position::FIRST);
                self.emit(Op::ExtInst, inst.tail(1));
            }
        }
    }

    fn remake_sampled_images(&mut self, block: &[Instruction], splits: &[(Position, Id)]) {
        if !block.iter().any(|inst| inst.is(Op::SampledImage)) {
            return;
        }
        let module = self.module;
        let part = |inst: Instruction| {
            splits
                .partition_point(|split| split.0 < Position::new(inst.offset(), Position::INSTEAD))
        };
        for &inst in block {
            inst.for_each_id(|index, id| {
                let made = module.def_as(id, Op::SampledImage);
                if let Some(made) = made.filter(|&made| part(made) != part(inst)) {
                    let again =
                        self.before(inst).value(Op::SampledImage, made.word(1), made.tail(3));
                    self.inherit(id, again);
                    self.set_word(inst, index, again);
                }
            });
        }
    }
}

/// The first block of a loop's body that both targets of its header's `branch` lead to, stepping
/// over the constructs within. `passed` has the blocks that any search has met, each with the target
/// that it came from, so that all searches together take linear time.
fn join_of(
    module: &Module,
    merge: Instruction,
    branch: Instruction,
    passed: &mut BTreeMap<Id, Id>,
) -> Option<Id> {
    let is_inside = |label: &Id| !merge.tail(1)[..2].contains(label);
    let next = |label: Id| {
        let rest =
            Instructions::new(module.words(), module.def(label)?.end()..module.words().len());
        rest.take_while(|inst| !inst.is(Op::Label)).find_map(|inst| match inst.op() {
            Op::SelectionMerge | Op::LoopMerge => Some(inst.word(1)),
            _ => module.successors(inst).find(is_inside),
        })
    };
    for target in module.successors(branch) {
        let mut block = Some(target);
        while let Some(label) = block {
            match passed.insert(label, target) {
                None => block = next(label),
                Some(from) => return (from == branch.word(2)).then_some(label),
            }
        }
    }
    None
}
