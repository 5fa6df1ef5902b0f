//! Writes each segment of each call as one case, which an invocation runs when it has come to it.
//!
//! No value crosses from one case to another. A number is kept in a private variable, and a pointer
//! or an image is made again.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, Op};

use super::kept::{Holder, Kept};
use super::order::Step;
use super::segments::{Function, Segments, is_barrier, is_remade};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{EntryPoint, Id, Instruction, Module, Scalar, Section};

/// The case of an invocation that has ended.
pub const ENDED: u32 = u32::MAX;

/// One call of a function that may wait.
struct Call<'s, 'a> {
    function: &'s Function<'a>,
    /// The case of its first segment. The others follow.
    first: u32,
    /// The calling one, its `OpFunctionCall`, and the case that follows that.
    caller: Option<(usize, Instruction<'a>, u32)>,
}

/// Where an invocation goes after a case.
pub struct Exit {
    /// The id of the number of its next case.
    pub case: Id,
    /// The invocation has come to a barrier.
    pub waits: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holds {
    Value,
    /// What an `OpPhi` will be, while its last value may still be needed.
    Incoming,
}

pub struct Inliner<'s, 'a> {
    module: &'s Module<'a>,
    entry: EntryPoint<'a>,
    segments: &'s Segments<'a>,
    calls: Vec<Call<'s, 'a>>,
    /// The call that each case belongs to, and the case that it calls, if any.
    cases: Vec<(usize, Option<u32>)>,
    holder: Holder<'s, 'a>,
    /// By call and id.
    variables: BTreeMap<(usize, Id, Holds), Kept>,
    /// What the current case has, by call and id.
    values: BTreeMap<(usize, Id), Id>,
}

impl<'s, 'a> Inliner<'s, 'a> {
    pub fn new(
        module: &'s Module<'a>,
        entry: EntryPoint<'a>,
        segments: &'s Segments<'a>,
    ) -> Result<Self> {
        let mut inliner = Self {
            module,
            entry,
            segments,
            calls: Vec::new(),
            cases: Vec::new(),
            holder: Holder::new(module, entry),
            variables: BTreeMap::new(),
            values: BTreeMap::new(),
        };
        let mut words = inliner.add_call(&segments.functions[&entry.function()], None);
        let mut case = 0;
        while let Some(&(call, _)) = inliner.cases.get(case) {
            let last = inliner.code(case as u32).last().copied();
            if let Some((inst, callee)) = last.and_then(|it| Some((it, segments.callee(it)?))) {
                inliner.cases[case].1 = Some(inliner.cases.len() as u32);
                words += inliner.add_call(callee, Some((call, inst, case as u32 + 1)));
            }
            if words / limits::INLINED_GROWTH > module.words().len() {
                return Err(Error::limit(
                    "times its size once calls with barriers are inlined",
                    limits::INLINED_GROWTH,
                ));
            }
            if inliner.cases.len() > limits::SWITCH_CASES {
                return Err(Error::limit(
                    "blocks in inlined functions with barriers",
                    limits::SWITCH_CASES,
                ));
            }
            case += 1;
        }
        Ok(inliner)
    }

    fn add_call(
        &mut self,
        function: &'s Function<'a>,
        caller: Option<(usize, Instruction<'a>, u32)>,
    ) -> usize {
        let first = self.cases.len() as u32;
        self.cases.extend(function.segments.iter().map(|_| (self.calls.len(), None)));
        self.calls.push(Call { function, first, caller });
        function.words
    }

    fn code(&self, case: u32) -> &'s [Instruction<'a>] {
        let call = &self.calls[self.cases[case as usize].0];
        &call.function.segments[(case - call.first) as usize].code
    }

    /// The order of the cases of the call that begins with case `first`, counted from that one.
    pub fn order(&self, first: u32) -> &'s [Step] {
        &self.calls[self.cases[first as usize].0].function.order
    }

    /// The first case of the call with which a case ends, if it ends with one.
    pub fn callee(&self, case: u32) -> Option<u32> {
        self.cases[case as usize].1
    }

    pub fn kept(&self) -> impl Iterator<Item = Kept> {
        self.variables.values().copied()
    }

    /// Declares the variables of every call. The cursor must be at the start of a function.
    pub fn declare_variables(&mut self, editor: &mut Editor) -> Result<()> {
        for (index, call) in self.calls.iter().enumerate() {
            for &inst in &call.function.variables {
                let variable = editor.value(Op::Variable, inst.word(1), &[inst.word(3)]);
                let kept = self.holder.adopt(editor, inst, variable)?;
                self.variables.insert((index, inst.word(2), Holds::Value), kept);
            }
        }
        Ok(())
    }

    /// One of the module's private variables.
    pub fn private(&self, editor: &mut Editor, inst: Instruction) -> Result<Kept> {
        self.holder.adopt(editor, inst, inst.word(2))
    }

    /// Writes a case at the cursor.
    pub fn write(&mut self, editor: &mut Editor, case: u32) -> Result<Exit> {
        self.values.clear();
        let (module, (call, callee)) = (self.module, self.cases[case as usize]);
        let Some((&last, code)) = self.code(case).split_last() else {
            return Err(module.invalid(self.entry.0, "a block does not end"));
        };
        for &inst in code {
            self.write_instruction(editor, call, inst)?;
        }
        let waits = is_barrier(module, last);
        let case = match (callee, last.op(), self.calls[call].caller) {
            (Some(first), ..) => editor.uint(first),
            _ if waits => editor.uint(case + 1),
            (_, Op::Branch | Op::BranchConditional | Op::Switch, _) => {
                let Call { function, first, .. } = self.calls[call];
                self.leave_block(editor, call, function.segments[(case - first) as usize].block)?;
                self.branch(editor, call, last)?
            }
            (_, Op::Return, Some((.., after))) => editor.uint(after),
            (_, Op::ReturnValue, Some((caller, inst, after))) => {
                let value = self.value(editor, call, last.word(1), 0)?;
                self.keep(editor, (caller, inst.word(2), Holds::Value), value)?;
                editor.uint(after)
            }
            _ => editor.uint(ENDED),
        };
        Ok(Exit { case, waits })
    }

    fn write_instruction(
        &mut self,
        editor: &mut Editor,
        call: usize,
        inst: Instruction,
    ) -> Result<()> {
        let id = inst.word(2);
        let value = match inst.op() {
            Op::Variable if inst.word(4) == 0 => return Ok(()),
            Op::Variable => return self.keep(editor, (call, id, Holds::Value), inst.word(4)),
            Op::Phi => self.load(editor, (call, id, Holds::Incoming))?,
            _ => self.copy(editor, call, inst, 0)?,
        };
        if inst.result_type().is_some() {
            self.values.insert((call, id), value);
            if self.segments.outlives.get(id) && !is_remade(self.module, inst) {
                self.keep(editor, (call, id, Holds::Value), value)?;
            }
        }
        Ok(())
    }

    /// Writes `inst` with this call's operands, and gives its new result.
    fn copy(
        &mut self,
        editor: &mut Editor,
        call: usize,
        inst: Instruction,
        depth: usize,
    ) -> Result<Id> {
        if !inst.is_known() {
            return Err(self
                .module
                .unsupported(inst, "it is unknown, and in a function with a barrier"));
        }
        let (mut words, mut operands) = (inst.words().to_vec(), Vec::new());
        inst.for_each_id(|at, id| operands.push((at, id)));
        for (at, id) in operands {
            words[at] = self.value(editor, call, id, depth)?;
        }
        let result = inst.result_type().map_or(0, |_| editor.id());
        if let Some(word) = words.get_mut(2).filter(|_| result != 0) {
            *word = result;
            editor.inherit(inst.word(2), result);
            if self.module.decoration(inst.word(2), Decoration::NoContraction).is_some() {
                editor.decorate(result, Decoration::NoContraction, &[]);
            }
        }
        editor.emit(inst.op(), &words[1..]);
        Ok(result)
    }

    /// What stands for a call's `id` in the current case.
    fn value(&mut self, editor: &mut Editor, call: usize, id: Id, depth: usize) -> Result<Id> {
        let module = self.module;
        let is_local = |it: &Instruction| {
            it.offset() >= module.range(Section::Functions).start && !it.is(Op::Function)
        };
        let Some(inst) = module.def(id).filter(is_local) else { return Ok(id) };
        if let Some(&value) = self.values.get(&(call, id)) {
            return Ok(value);
        }
        if depth > limits::POINTER_DEPTH {
            return Err(Error::limit("steps that make a pointer", limits::POINTER_DEPTH)
                .at(module.site(inst)));
        }
        let value = match (inst.op(), self.calls[call].caller) {
            (Op::Variable, _) => self.variable(editor, (call, id, Holds::Value))?.variable,
            (Op::FunctionParameter, Some((caller, arguments, _))) => {
                let place = self.calls[call].function.parameters.iter().position(|&it| it == id);
                self.value(editor, caller, place.map_or(0, |at| arguments.word(4 + at)), depth + 1)?
            }
            _ if is_remade(module, inst) => self.copy(editor, call, inst, depth + 1)?,
            _ => self.load(editor, (call, id, Holds::Value))?,
        };
        self.values.insert((call, id), value);
        Ok(value)
    }

    fn variable(
        &mut self,
        editor: &mut Editor,
        key @ (_, id, _): (usize, Id, Holds),
    ) -> Result<Kept> {
        if let Some(&kept) = self.variables.get(&key) {
            return Ok(kept);
        }
        let inst = self.module.def(id).unwrap_or(self.entry.0);
        let ty =
            inst.result_type().ok_or_else(|| self.module.invalid(inst, "it is used as a value"))?;
        let kept = self.holder.declare(editor, inst, ty)?;
        self.variables.insert(key, kept);
        Ok(kept)
    }

    fn keep(&mut self, editor: &mut Editor, key: (usize, Id, Holds), value: Id) -> Result<()> {
        self.variable(editor, key).map(|kept| kept.store(editor, value))
    }

    fn load(&mut self, editor: &mut Editor, key: (usize, Id, Holds)) -> Result<Id> {
        let value = self.variable(editor, key)?.load(editor);
        editor.inherit(key.1, value);
        Ok(value)
    }

    fn leave_block(&mut self, editor: &mut Editor, call: usize, block: Id) -> Result<()> {
        for &(phi, id) in self.segments.phis.get(&block).into_iter().flatten() {
            let value = self.value(editor, call, id, 0)?;
            self.keep(editor, (call, phi, Holds::Incoming), value)?;
        }
        Ok(())
    }

    /// The number of the case that a branch leads to.
    fn branch(&mut self, editor: &mut Editor, call: usize, inst: Instruction<'a>) -> Result<Id> {
        let case_of =
            |label| self.segments.place.get(label).map_or(ENDED, |it| self.calls[call].first + it);
        let cases: Vec<_> =
            self.module.successors(inst).map(|label| editor.uint(case_of(label))).collect();
        let (uint, boolean) = (editor.scalar(Scalar::Unsigned), editor.boolean());
        let Some((&first, others)) = cases.split_first() else { return Ok(editor.uint(ENDED)) };
        if others.is_empty() {
            return Ok(first);
        }
        let selector = self.value(editor, call, inst.word(1), 0)?;
        if inst.is(Op::BranchConditional) {
            return Ok(editor.value(Op::Select, uint, &[selector, first, others[0]]));
        }
        let ty = self.module.type_of(inst.word(1)).unwrap_or(0);
        let targets = inst.tail(3).chunks_exact((inst.tail(3).len() / others.len()).max(1));
        Ok(targets.zip(others).fold(first, |otherwise, (target, &case)| {
            let literal = editor.constant(Op::Constant, ty, &target[..target.len() - 1]);
            let is_it = editor.value(Op::IEqual, boolean, &[selector, literal]);
            editor.value(Op::Select, uint, &[is_it, case, otherwise])
        }))
    }
}
