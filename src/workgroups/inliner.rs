//! Writes each segment of each call as one case of a switch.
//!
//! No value crosses from one case to another. A number is kept in a private variable, and a pointer
//! or an image is made again.

use std::collections::BTreeMap;

use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::segments::{Function, Segments, is_remade};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{EntryPoint, Id, IdMap, Instruction, Module, Scalar, Section};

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
    /// It has come to a barrier.
    pub waits: bool,
}

/// A variable that each invocation needs a copy of.
#[derive(Clone, Copy)]
pub struct Kept {
    pub variable: Id,
    pub ty: Id,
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
    /// Types that only a buffer can hold.
    is_stored: IdMap<bool>,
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
            is_stored: stored_types(module),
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

    pub fn cases(&self) -> u32 {
        self.cases.len() as u32
    }

    pub fn kept(&self) -> impl Iterator<Item = Kept> {
        self.variables.values().copied()
    }

    /// Declares the variables of every call. The cursor must be at the start of a function.
    pub fn declare_variables(&mut self, editor: &mut Editor) -> Result<()> {
        for (index, call) in self.calls.iter().enumerate() {
            for &inst in &call.function.variables {
                let variable = editor.value(Op::Variable, inst.word(1), &[inst.word(3)]);
                let kept = Kept { variable, ty: self.module.pointee(inst.word(1)).unwrap_or(0) };
                self.check_type(inst, kept.ty)?;
                self.variables.insert((index, inst.word(2), Holds::Value), kept);
            }
        }
        Ok(())
    }

    pub fn check_type(&self, inst: Instruction, ty: Id) -> Result<()> {
        match self.is_stored.get(ty) {
            true => Err(self
                .module
                .unsupported(inst, "a value of this type cannot be kept across a barrier")),
            false => Ok(()),
        }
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
        let waits = last.is(Op::ControlBarrier);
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
            _ if is_remade(module, inst) && is_pure(module, inst) => {
                self.copy(editor, call, inst, depth + 1)?
            }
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
        self.check_type(inst, ty)?;
        let kept = Kept { variable: editor.variable(StorageClass::Private, ty), ty };
        editor.list(self.entry, StorageClass::Private, kept.variable);
        self.variables.insert(key, kept);
        Ok(kept)
    }

    fn keep(&mut self, editor: &mut Editor, key: (usize, Id, Holds), value: Id) -> Result<()> {
        self.variable(editor, key).map(|kept| editor.emit(Op::Store, &[kept.variable, value]))
    }

    fn load(&mut self, editor: &mut Editor, key: (usize, Id, Holds)) -> Result<Id> {
        let Kept { variable, ty } = self.variable(editor, key)?;
        let value = editor.value(Op::Load, ty, &[variable]);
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

/// Whether an instruction that makes a pointer or an image would make the same one again.
fn is_pure(module: &Module, inst: Instruction) -> bool {
    match inst.op() {
        Op::Phi | Op::FunctionCall => false,
        Op::Load => module.pointee(inst.word(1)).is_none(),
        _ => true,
    }
}

/// The types that no private variable may have.
fn stored_types(module: &Module) -> IdMap<bool> {
    use Capability::{Float16, Int8, Int16};
    let [float16, int16, int8] = [Float16, Int16, Int8].map(|it| module.has_capability(it));
    let mut is_stored = module.id_map();
    for inst in module.section(Section::Globals) {
        let has_layout = || {
            module
                .decorations(inst.word(1))
                .any(|it| it.is(Decoration::Offset) || it.is(Decoration::ArrayStride))
        };
        let stored = match (inst.op(), inst.word(2)) {
            (Op::TypeFloat, 16) => !float16,
            (Op::TypeInt, 16) => !int16,
            (Op::TypeInt, 8) => !int8,
            (Op::TypeBool | Op::TypeFloat | Op::TypeInt, _) => false,
            (Op::TypeVector | Op::TypeMatrix, part) => is_stored.get(part),
            (Op::TypeArray | Op::TypeStruct, _) => is_stored.has_any(inst.tail(2)) || has_layout(),
            _ => {
                inst.result_type().is_none() && inst.result().is_some()
                    || inst.is(Op::TypeForwardPointer)
            }
        };
        stored.then(|| is_stored.set(inst.word(1), true));
    }
    is_stored
}
