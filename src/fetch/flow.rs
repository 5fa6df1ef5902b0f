//! Which components of the outputs some path reads before it has written them.
//!
//! Each function is summed up once, callees first, so the time is linear however calls fan out.
//! Every branch is taken to go both ways, and a store at a computed index to be sure of nothing.
//! Where that may be why an output looks read first, `paths` looks again: a needless fetch makes a
//! multisampled shader run for each sample, which can change its picture.

use rspirv::spirv::Op;

use super::components::UsedComponents;
use super::outputs::{ComponentMask, Outputs, Reach};
use super::paths;
use crate::error::Result;
use crate::module::{EntryPoint, Id, IdMap, Instruction, Module, Usage};

/// What running a function does to the outputs.
#[derive(Clone, Copy)]
pub(super) struct Summary {
    /// The components that some path reads before it writes them.
    pub read_first: ComponentMask,
    /// The components that every path which returns has written.
    pub must_write: ComponentMask,
    pub may_write: ComponentMask,
    /// The components that are loaded and stored back in place, as older compilers do with the rest
    /// of a swizzled store. That is a read only if no real write follows.
    pub kept: ComponentMask,
    /// Whether knowing values could tell more.
    vague: bool,
}

const NOTHING: Summary =
    Summary { read_first: 0, must_write: 0, may_write: 0, kept: 0, vague: false };

struct Block {
    /// The components that the block reads before it writes them.
    reads: ComponentMask,
    writes: ComponentMask,
    /// The components that are written on every path to the block that has been seen.
    before: ComponentMask,
    /// The offset of its last instruction.
    end: u32,
    reached: bool,
    queued: bool,
}

/// A load of a scalar or vector, which reads only what turns out to be used.
struct Load {
    value: Id,
    pointer: Reach,
    block: u32,
    /// The components that its block has not yet written.
    picked: u8,
}

pub(super) struct Flow<'m, 'a> {
    module: &'m Module<'a>,
    pub outputs: Outputs<'m, 'a>,
    summaries: Vec<Summary>,
    components: UsedComponents<'m, 'a>,
    /// The loads that are stored back in place.
    written_back: IdMap<bool>,
    /// One more than each label's index in `blocks`.
    labels: IdMap<u32>,
    // The rest is for the function at hand.
    blocks: Vec<Block>,
    loads: Vec<Load>,
    summary: Summary,
    /// The (pointer, value) of the last load, if nothing can have been written since.
    fresh_load: (Id, Id),
}

impl<'m, 'a> Flow<'m, 'a> {
    pub fn new(
        module: &'m Module<'a>,
        entries: impl Iterator<Item = EntryPoint<'a>> + Clone,
    ) -> Result<Self> {
        let mut flow = Flow {
            module,
            outputs: Outputs::new(module, entries.clone())?,
            summaries: vec![NOTHING; module.functions().len()],
            components: UsedComponents::new(module),
            written_back: module.id_map(),
            labels: module.id_map(),
            blocks: Vec::new(),
            loads: Vec::new(),
            summary: NOTHING,
            fresh_load: (0, 0),
        };
        for function in module.call_order(entries.map(EntryPoint::function))? {
            flow.summary = NOTHING;
            flow.blocks.clear();
            flow.loads.clear();
            module.body(function).for_each(|inst| flow.visit(inst));
            flow.summaries[function] = flow.solve();
        }
        Ok(flow)
    }

    /// What a whole run of `entry` does, its outputs' initializers included. What it only
    /// [keeps](Summary::kept) counts as read first.
    pub fn summary(&self, entry: EntryPoint<'a>) -> Summary {
        let summary = self
            .module
            .function_index(entry.function())
            .map_or(NOTHING, |main| self.summaries[main]);
        let initialized = self.outputs.of(entry).filter(|output| output.variable.word(4) != 0);
        let initialized =
            initialized.flat_map(|output| &output.leaves).fold(0, |all, leaf| all | leaf.mask());
        let mut early = (summary.read_first | summary.kept & !summary.must_write) & !initialized;
        if early != 0 && summary.vague {
            early = paths::confirm(self.module, self, entry, early);
        }
        Summary {
            read_first: early,
            must_write: summary.must_write | initialized,
            may_write: summary.may_write | initialized,
            ..summary
        }
    }

    /// Whether a function, or one that it calls, can read or write an output.
    pub fn touches_outputs(&self, function: usize) -> bool {
        let summary = self.summaries[function];
        summary.read_first | summary.may_write != 0
    }

    /// The pointers into outputs through which `inst` may read, each with the components that are
    /// used, and the one through which it surely writes.
    pub fn effect(&self, inst: Instruction) -> (Vec<(Id, u8)>, Option<Id>) {
        let mut read = Vec::new();
        let write = [1, 6].into_iter().find(|&at| self.module.usage(inst, at) == Usage::Writes);
        match inst.op() {
            _ if inst.derives_pointer() => {}
            Op::Load
                if self.components.is_tracked(inst.word(2))
                    && !self.written_back.get(inst.word(2)) =>
            {
                read.push((inst.word(3), self.components.used(inst.word(2))));
            }
            _ if self.module.is_non_semantic(inst) => {}
            _ => inst.for_each_possible_id(|index, id| {
                read.extend((Some(index) != write).then_some((id, 0xf)))
            }),
        }
        read.retain(|&(id, _)| self.outputs.pointers.has(id));
        (read, write.map(|index| inst.word(index)).filter(|&id| self.outputs.pointers.has(id)))
    }

    #[inline]
    fn visit(&mut self, inst: Instruction<'a>) {
        if inst.is(Op::Label) {
            self.blocks.push(Block {
                reads: 0,
                writes: 0,
                before: ComponentMask::MAX,
                end: 0,
                reached: false,
                queued: false,
            });
            self.labels.set(inst.word(1), self.blocks.len() as u32);
            self.fresh_load = (0, 0);
            return;
        }
        // The opcodes that end a block and go on somewhere are consecutive.
        if (Op::Branch as u16..=Op::ReturnValue as u16).contains(&inst.opcode())
            && let Some(block) = self.blocks.last_mut()
        {
            block.end = inst.offset() as u32;
            if inst.is(Op::BranchConditional) || inst.is(Op::Switch) && inst.word(4) != 0 {
                let condition = self.module.def(inst.word(1)).map(Instruction::op);
                self.summary.vague |= matches!(
                    condition,
                    Some(
                        Op::Phi
                            | Op::Constant
                            | Op::ConstantTrue
                            | Op::ConstantFalse
                            | Op::ConstantNull
                    )
                );
            }
        }
        if !(self.outputs.pointers.has_any(inst.tail(1)) && self.access(inst)) {
            self.components.visit(inst);
        }
        if inst.is(Op::FunctionCall)
            && let Some(callee) = self.module.function_index(inst.word(3))
        {
            let callee = self.summaries[callee];
            self.read(callee.read_first);
            self.write(callee.must_write, callee.may_write);
            self.summary.kept |= callee.kept;
            self.summary.vague |= callee.vague && callee.read_first | callee.may_write != 0;
        }
    }

    /// Notes what `inst` does through pointers to outputs. True if its values are dealt with too.
    fn access(&mut self, inst: Instruction) -> bool {
        match inst.op() {
            _ if inst.derives_pointer() => {
                self.summary.vague |=
                    self.outputs.follow(inst).is_some_and(|pointer| !pointer.exact);
            }
            Op::Load => self.load(inst),
            Op::Store => {
                let Some(pointer) = self.outputs.pointer(inst.word(1)) else { return false };
                let (loaded_from, loaded) = self.fresh_load;
                let kept = (loaded_from == inst.word(1) && pointer.exact)
                    .then(|| self.components.use_moved(inst.word(2), loaded))
                    .flatten();
                let in_place = self.outputs.mask(pointer, kept.unwrap_or(0));
                self.summary.kept |= in_place;
                if in_place != 0 {
                    self.written_back.set(loaded, true);
                }
                self.write(
                    self.outputs.sure_mask(pointer, 0xf) & !in_place,
                    self.outputs.mask(pointer, 0xf),
                );
                return kept.is_some();
            }
            _ => {
                let (read, write) = self.effect(inst);
                for (id, _) in read {
                    self.read(self.reach(id));
                    // What else an instruction does with a pointer is not known.
                    self.write(0, if inst.is(Op::CopyMemory) { 0 } else { self.reach(id) });
                }
                if let Some(pointer) = write.and_then(|id| self.outputs.pointer(id)) {
                    self.write(
                        self.outputs.sure_mask(pointer, 0xf),
                        self.outputs.mask(pointer, 0xf),
                    );
                }
            }
        }
        false
    }

    fn load(&mut self, inst: Instruction) {
        let (value, from) = (inst.word(2), inst.word(3));
        let (Some(pointer), Some(block)) = (self.outputs.pointer(from), self.blocks.last()) else {
            return;
        };
        let unwritten = |picked| self.outputs.mask(pointer, picked) & !block.writes != 0;
        if !unwritten(0xf) {
            return;
        }
        if !pointer.exact || self.module.number(inst.word(1)).is_none() {
            return self.read(self.reach(from));
        }
        let picked = [1, 2, 4, 8].into_iter().filter(|&component| unwritten(component)).sum();
        self.loads.push(Load { value, pointer, block: self.blocks.len() as u32 - 1, picked });
        self.components.track(value);
        self.fresh_load = (from, value);
    }

    /// All that `id` may point to; nothing if it is no pointer into an output.
    fn reach(&self, id: Id) -> ComponentMask {
        self.outputs.pointer(id).map_or(0, |pointer| self.outputs.mask(pointer, 0xf))
    }

    fn read(&mut self, mask: ComponentMask) {
        if let Some(block) = self.blocks.last_mut() {
            block.reads |= mask & !block.writes;
        }
    }

    fn write(&mut self, surely: ComponentMask, maybe: ComponentMask) {
        self.fresh_load = (0, 0);
        self.summary.may_write |= maybe;
        if let Some(block) = self.blocks.last_mut() {
            block.writes |= surely;
        }
    }

    /// Carries "written on every path" through the function's blocks. A block is taken up again
    /// only when that set shrinks, which the number of components bounds.
    fn solve(&mut self) -> Summary {
        self.components.settle();
        for load in &self.loads {
            let used = self.components.used(load.value) & load.picked;
            self.blocks[load.block as usize].reads |= self.outputs.mask(load.pointer, used);
        }
        let Some(first) = self.blocks.first_mut() else { return NOTHING };
        (first.before, first.reached) = (0, true);
        let mut summary = Summary { must_write: ComponentMask::MAX, ..self.summary };
        let mut queue = std::collections::VecDeque::new();
        let mut next = Some(0);
        while let Some(block) = next.and_then(|index: usize| self.blocks.get_mut(index)) {
            block.queued = false;
            summary.read_first |= block.reads & !block.before;
            let after = block.before | block.writes;
            let end =
                Instruction::at(self.module.words(), block.end as usize).filter(|_| block.end != 0);
            if end.is_some_and(|end| end.is(Op::Return) || end.is(Op::ReturnValue)) {
                summary.must_write &= after;
            }
            for label in end.into_iter().flat_map(|end| self.module.successors(end)) {
                let index = (self.labels.get(label) as usize).wrapping_sub(1);
                let Some(successor) = self.blocks.get_mut(index) else { continue };
                if !successor.reached || successor.before & !after != 0 {
                    (successor.before, successor.reached) = (successor.before & after, true);
                    if !std::mem::replace(&mut successor.queued, true) {
                        queue.push_back(index);
                    }
                }
            }
            next = queue.pop_front();
        }
        summary
    }
}
