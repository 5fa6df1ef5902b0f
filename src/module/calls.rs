//! Functions, who calls whom, and where a block goes next.

use std::ops::Range;

use rspirv::spirv::Op;

use super::{EntryPoint, Id, Instruction, Instructions, Module};
use crate::error::{Error, Result};

/// A function of a module.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its id.
    pub id: Id,
    pub(super) words: Range<u32>,
    pub(super) calls: Range<u32>,
}

impl<'a> Module<'a> {
    /// The functions, in the module's order. Other methods name one by its index here.
    pub fn functions(&self) -> &[Function] {
        &self.functions
    }

    /// The index of the function `id`.
    pub fn function_index(&self, id: Id) -> Option<usize> {
        self.function_at(self.def_as(id, Op::Function)?.offset())
    }

    /// The index of the function that holds the word at `offset`.
    pub fn function_at(&self, offset: usize) -> Option<usize> {
        let index =
            self.functions.partition_point(|function| function.words.end as usize <= offset);
        (self.functions.get(index)?.words.start as usize <= offset).then_some(index)
    }

    /// A function's instructions, from its `OpFunction` to its `OpFunctionEnd`.
    pub fn body(&self, function: usize) -> Instructions<'a> {
        let words = &self.functions[function].words;
        Instructions::new(self.words, words.start as usize..words.end as usize)
    }

    /// A function's `OpFunctionParameter` instructions.
    pub fn parameters(&self, function: usize) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        self.body(function)
            .take_while(|inst| !inst.is(Op::Label))
            .filter(|inst| inst.is(Op::FunctionParameter))
    }

    /// The instruction after which a function's code starts: its first label, or its last variable.
    pub fn prologue_end(&self, function: usize) -> Option<Instruction<'a>> {
        let mut body = self.body(function);
        let label = body.find(|inst| inst.is(Op::Label))?;
        let is_variable =
            |inst: &Instruction| inst.is(Op::Variable) || inst.is(Op::UntypedVariableKHR);
        let prologue = body.take_while(|inst| {
            is_variable(inst)
                || matches!(
                    inst.op(),
                    Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR
                )
        });
        prologue.filter(is_variable).last().or(Some(label))
    }

    /// The index of an entry point's function, and its [`prologue_end`](Self::prologue_end).
    pub fn entry_start(&self, entry: EntryPoint) -> Result<(usize, Instruction<'a>)> {
        self.function_index(entry.function())
            .and_then(|function| Some((function, self.prologue_end(function)?)))
            .ok_or_else(|| self.invalid(entry.0, "its function has no body"))
    }

    /// A function's `OpFunctionCall` instructions: word 3 is the callee, and the arguments follow.
    pub fn calls(&self, function: usize) -> impl Iterator<Item = Instruction<'a>> + '_ {
        let calls = &self.functions[function].calls;
        let offsets = &self.calls[calls.start as usize..calls.end as usize];
        offsets.iter().filter_map(|&offset| Instruction::at(self.words, offset as usize))
    }

    /// The indices of the functions `roots` and of all that they call, each once, callees before
    /// their callers. Recursion, which shaders may not use, is an error.
    pub fn call_order(&self, roots: impl IntoIterator<Item = Id>) -> Result<Vec<usize>> {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            New,
            Open,
            Done,
        }
        let mut states = vec![State::New; self.functions.len()];
        let mut order = Vec::new();
        let mut stack = Vec::new();
        for root in roots {
            let root = self
                .function_index(root)
                .ok_or_else(|| Error::invalid(format!("%{root} is not a function")))?;
            if states[root] == State::New {
                states[root] = State::Open;
                stack.push((root, self.calls(root)));
            }
            while let Some((function, calls)) = stack.last_mut() {
                let Some(call) = calls.next() else {
                    states[*function] = State::Done;
                    order.push(*function);
                    stack.pop();
                    continue;
                };
                let callee = self
                    .function_index(call.word(3))
                    .ok_or_else(|| self.invalid(call, "it calls no function"))?;
                match states[callee] {
                    State::New => {
                        states[callee] = State::Open;
                        stack.push((callee, self.calls(callee)));
                    }
                    State::Open => return Err(self.invalid(call, "the call is recursive")),
                    State::Done => {}
                }
            }
        }
        Ok(order)
    }

    /// The instructions of every function that `entry` runs.
    pub fn reached(
        &self,
        entry: EntryPoint,
    ) -> Result<impl Iterator<Item = Instruction<'a>> + use<'_, 'a>> {
        Ok(self.call_order([entry.function()])?.into_iter().flat_map(|it| self.body(it)))
    }

    /// The labels to which `inst` branches; none unless it is a branch.
    pub fn successors(&self, inst: Instruction<'a>) -> impl Iterator<Item = Id> + use<'a> {
        let (labels, step) = match inst.op() {
            Op::Branch => (inst.tail(1), 1),
            Op::BranchConditional => (inst.words().get(2..4).unwrap_or_default(), 1),
            Op::Switch => {
                let selector = self.type_of(inst.word(1)).and_then(|ty| self.number(ty));
                (inst.tail(2), if selector.is_some_and(|number| number.width > 32) { 3 } else { 2 })
            }
            _ => (&[][..], 1),
        };
        labels.iter().copied().step_by(step)
    }
}
