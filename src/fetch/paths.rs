//! A closer look at early reads that `flow` cannot rule out because it knows no values.
//!
//! This runs the shader along every path, knowing only small integers and Booleans, and which
//! unknown indices are equal. So it unrolls a loop over an output, takes one side of a constant
//! branch, and sees that `o[i]` is read after `o[i]` is written. It gives up after a fixed effort.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rspirv::spirv::{Op, StorageClass};

use super::flow::Flow;
use super::outputs::{ComponentMask, Reach};
use super::relevance::Relevance;
use crate::module::{EntryPoint, Id, Instruction, Instructions, Module, fold};

/// Instructions, operands and parts of states that one entry point may take.
const EFFORT: usize = 1 << 17;
/// A counter past this is forgotten, which ends the unrolling of its loop. No index gets so far.
const LARGEST: u32 = 40;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Value {
    Known(i32),
    /// Whatever the instruction with this result gave when it last ran.
    Same(Id),
}

/// One path, up to the start of a block or the return from a call.
#[derive(Clone, Default, Hash)]
struct State {
    offset: usize,
    label: Id,
    /// The (offset, label) that each open call returns to.
    returns: Vec<(usize, Id)>,
    written: ComponentMask,
    /// The results of loads, phis and parameters. Arithmetic is done when it is used.
    values: BTreeMap<Id, Value>,
    /// What variables hold.
    contents: BTreeMap<Id, Value>,
    /// Parts written at an unknown index, each as its variable and then its indices.
    parts: BTreeSet<Vec<Value>>,
}

/// The components among `suspects` that some path through `entry` may really read before it writes
/// them.
pub(super) fn confirm(
    module: &Module,
    flow: &Flow,
    entry: EntryPoint,
    suspects: ComponentMask,
) -> ComponentMask {
    let explore = || {
        let relevance = Relevance::new(module, flow, entry)?;
        let offset = module.def(entry.function())?.end();
        let pending = vec![State { offset, ..State::default() }];
        let mut paths = Paths {
            module,
            flow,
            relevance,
            pending,
            seen: BTreeSet::new(),
            unconfirmed: suspects,
            effort: EFFORT,
        };
        while let Some(state) = paths.pending.pop() {
            paths.run(state)?;
        }
        Some(suspects & !paths.unconfirmed)
    };
    explore().unwrap_or(suspects)
}

/// The search over a shader's paths. Each method gives `None` to give up.
struct Paths<'p> {
    module: &'p Module<'p>,
    flow: &'p Flow<'p, 'p>,
    relevance: Relevance,
    pending: Vec<State>,
    /// The hashes of the states that have been queued.
    seen: BTreeSet<u64>,
    unconfirmed: ComponentMask,
    effort: usize,
}

impl Paths<'_> {
    fn spend(&mut self, effort: usize) -> Option<()> {
        self.effort = self.effort.checked_sub(effort)?;
        Some(())
    }

    fn queue(&mut self, state: State) -> Option<()> {
        self.spend(8 + state.size())?;
        if self.seen.insert(BuildHasherDefault::<DefaultHasher>::default().hash_one(&state)) {
            self.pending.push(state);
        }
        Some(())
    }

    /// Runs to the end of the block, or to a call.
    fn run(&mut self, mut state: State) -> Option<()> {
        let (module, words) = (self.module, self.module.words());
        for inst in Instructions::new(words, state.offset..words.len()) {
            if self.unconfirmed & !state.written == 0 {
                break;
            }
            self.spend(1 + inst.words().len() / 8)?;
            match inst.op() {
                Op::Label => state.label = inst.word(1),
                Op::Phi | Op::FunctionParameter => {}
                Op::Branch | Op::BranchConditional | Op::Switch => {
                    return self.branch(inst, &state);
                }
                Op::Return | Op::ReturnValue => {
                    let Some(back) = state.returns.pop() else { break };
                    (state.offset, state.label) = back;
                    return self.queue(state);
                }
                Op::FunctionEnd => return None,
                op if rspirv::grammar::reflect::is_block_terminator(op) => break,
                op => {
                    if let Some(result) = inst.result().filter(|&id| self.relevance.has(id)) {
                        self.spend(state.size())?;
                        state.renew(result);
                    }
                    if op != Op::FunctionCall {
                        self.access_variable(inst, &mut state);
                        self.access_output(inst, &mut state)?;
                    } else if module
                        .function_index(inst.word(3))
                        .is_some_and(|it| self.relevance.enters(it))
                    {
                        self.bind(&mut state, module.arguments(inst).collect())?;
                        state.returns.push((inst.end(), state.label));
                        state.offset = module.def(inst.word(3))?.end();
                        return self.queue(state);
                    }
                }
            }
        }
        Some(())
    }

    fn branch(&mut self, inst: Instruction, state: &State) -> Option<()> {
        let module = self.module;
        let taken = match (inst.op(), self.value(state, inst.word(1))) {
            (Op::BranchConditional, Value::Known(value)) => {
                Some(inst.word(if value != 0 { 2 } else { 3 }))
            }
            (Op::Switch, Value::Known(value)) => {
                let case = inst.tail(3).chunks_exact(2).find(|case| case[0] == value as u32);
                Some(case.map_or(inst.word(2), |case| case[1]))
            }
            _ => None,
        };
        for label in
            module.successors(inst).filter(|&label| taken.is_none_or(|taken| taken == label))
        {
            let mut next =
                State { offset: module.def_as(label, Op::Label)?.end(), label, ..state.clone() };
            let head = Instructions::new(module.words(), next.offset..module.words().len());
            let mut bindings = Vec::new();
            for phi in head.take_while(|&inst| {
                matches!(inst.op(), Op::Phi | Op::Line | Op::NoLine) || module.is_non_semantic(inst)
            }) {
                self.spend(1 + phi.words().len() / 8)?;
                if phi.is(Op::Phi) {
                    let from = phi.tail(3).chunks_exact(2).find(|from| from[1] == state.label)?;
                    bindings.push((phi.word(2), from[0]));
                }
            }
            let rebound = bindings.iter().any(|&(id, _)| id == inst.word(1));
            self.bind(&mut next, bindings)?;
            if inst.is(Op::BranchConditional) && !rebound {
                // Paths that differ only in a condition that has done its work can then meet.
                next.values.remove(&inst.word(1));
            }
            self.queue(next)?;
        }
        Some(())
    }

    /// Gives each (result, operand) its operand's value, all at once.
    fn bind(&mut self, state: &mut State, mut bindings: Vec<(Id, Id)>) -> Option<()> {
        bindings.retain(|&(id, _)| self.relevance.has(id));
        self.spend(bindings.len() * (bindings.len() + state.size()))?;
        let values: Vec<_> =
            bindings.iter().map(|&(_, operand)| self.value(state, operand)).collect();
        bindings.iter().for_each(|&(id, _)| state.renew(id));
        for (&(id, _), value) in bindings.iter().zip(values) {
            if value.is_worth_keeping()
                && bindings.iter().all(|&(renewed, _)| value != Value::Same(renewed))
            {
                state.values.insert(id, value);
            }
        }
        Some(())
    }

    fn value(&self, state: &State, id: Id) -> Value {
        self.value_within(state, id, &mut 16)
    }

    /// Evaluates `id` where it is used. That is sound: its operands dominate it, so none has run
    /// again since.
    fn value_within(&self, state: &State, id: Id, steps: &mut u32) -> Value {
        let module = self.module;
        let Some(inst) = module.def(id).filter(|inst| *steps > 0 && inst.result_type().is_some())
        else {
            return Value::Same(id);
        };
        *steps -= 1;
        let known = match inst.op() {
            _ if state.values.contains_key(&id) => return state.values[&id],
            _ if !module.is_foldable(inst.word(1)) => None,
            Op::ConstantTrue => Some(1),
            Op::ConstantFalse | Op::ConstantNull => Some(0),
            Op::Constant => Some(inst.word(3) as i32),
            Op::Load if self.class(inst.word(3)) == Some(StorageClass::Input as u32) => {
                return Value::Same(inst.word(3));
            }
            Op::CopyObject => return self.value_within(state, inst.word(3), steps),
            op => fold(op, |index| self.value_within(state, inst.word(3 + index), steps).known()),
        };
        known.map_or(Value::Same(id), Value::Known)
    }

    fn class(&self, variable: Id) -> Option<u32> {
        Some(self.module.def_as(variable, Op::Variable)?.word(3))
    }

    /// Follows the counters and indices that a shader keeps in variables.
    fn access_variable(&self, inst: Instruction, state: &mut State) {
        let (pointer, value) = match inst.op() {
            Op::Load => (inst.word(3), inst.word(2)),
            Op::Store => (inst.word(1), inst.word(2)),
            Op::Variable => (inst.word(2), inst.word(4)),
            _ => return,
        };
        let own = [StorageClass::Function, StorageClass::Private].map(|class| Some(class as u32));
        let Value::Same(variable) = self.value(state, pointer) else { return };
        if !self.relevance.has(pointer) || !own.contains(&self.class(variable)) {
            return;
        }
        if inst.is(Op::Load) {
            let held = *state.contents.entry(variable).or_insert(Value::Same(value));
            state.values.insert(value, held);
        } else {
            match Some(self.value(state, value))
                .filter(|held| value != 0 && held.is_worth_keeping())
            {
                Some(held) => state.contents.insert(variable, held),
                None => state.contents.remove(&variable),
            };
        }
    }

    fn access_output(&mut self, inst: Instruction, state: &mut State) -> Option<()> {
        let flow = self.flow;
        if !flow.outputs.pointers.has_any(inst.tail(1)) {
            return Some(());
        }
        let (read, write) = flow.effect(inst);
        for (id, picked) in read {
            self.spend(8 + state.size())?;
            let (pointer, path) = self.resolve(state, id)?;
            if !state.parts.iter().any(|part| path.starts_with(part)) {
                self.unconfirmed &= !(flow.outputs.mask(pointer, picked) & !state.written);
            }
        }
        if let Some(id) = write {
            self.spend(8)?;
            let (pointer, path) = self.resolve(state, id)?;
            state.written |= flow.outputs.sure_mask(pointer, 0xf);
            if !pointer.exact {
                state.parts.insert(path);
            }
        }
        Some(())
    }

    /// What the pointer `id` into an output points to on this path, and its variable and indices.
    fn resolve(&mut self, state: &State, id: Id) -> Option<(Reach, Vec<Value>)> {
        let outputs = &self.flow.outputs;
        let found = outputs.pointers.get(id)?;
        self.spend(4 * found.path.len())?;
        let (mut pointer, mut path) = (outputs.pointer(found.root)?, vec![Value::Same(found.root)]);
        for &index in found.path {
            let value = outputs
                .constant_index(pointer, index)
                .map_or_else(|| self.value(state, index), |index| Value::Known(index as i32));
            pointer = outputs.step(pointer, value.known().map(i64::from));
            path.push(value);
        }
        Some((pointer, path))
    }
}

impl Value {
    fn known(self) -> Option<i32> {
        match self {
            Value::Known(value) => Some(value),
            Value::Same(_) => None,
        }
    }

    fn is_worth_keeping(self) -> bool {
        self.known().is_none_or(|value| value.unsigned_abs() <= LARGEST)
    }
}

impl State {
    fn size(&self) -> usize {
        self.returns.len() + self.values.len() + self.contents.len() + self.parts.len()
    }

    /// Forgets all that rests on the last value of `id`, which is about to get a new one.
    fn renew(&mut self, id: Id) {
        let old = Value::Same(id);
        self.values.retain(|&key, value| key != id && *value != old);
        self.contents.retain(|_, value| *value != old);
        self.parts.retain(|part| !part.contains(&old));
    }
}
