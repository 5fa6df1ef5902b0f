//! Separates what is shared between a side that needs interpolation decorations and a side that
//! must have none. Each copy starts with the decorations of its original.

use rspirv::spirv::Op;

use super::analysis::Analysis;
use super::flags::{self, Flags, STAGES, VERTEX};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, IdMap, Instruction, Module, Section};

/// Gives `stage` its own copy of each variable that it must not have decorated and another stage
/// does, and its own copy of each function through which both reach one.
pub(super) fn variables(analysis: &Analysis, stage: Flags) -> Result<Option<Vec<u32>>> {
    let module = analysis.module;
    let mut duplicator = Duplicator::new(module);
    for variable in analysis.variables() {
        if flags::forbidding_stage(variable.inst.word(3)) == stage
            && variable.is_never_interpolated()
            && variable.flags & STAGES != stage
            && (variable.has_forbidden() || variable.lacks_flat())
        {
            duplicator.rename(variable.id());
            duplicator.editor.after(variable.inst);
            duplicator.copy(variable.inst);
        }
    }
    if duplicator.copies.is_empty() {
        return Ok(None);
    }

    let entries = |ours: bool| {
        module.entry_points().filter(move |entry| (flags::of_stage(entry.model()) == stage) == ours)
    };
    let mut shared = vec![false; module.functions().len()];
    for function in module.call_order(entries(false).map(|entry| entry.function()))? {
        shared[function] = true;
    }
    // Callees come first, so a call to a function that was copied counts as a use of a copy.
    for function in module.call_order(entries(true).map(|entry| entry.function()))? {
        if !shared[function] {
            module.body(function).for_each(|inst| duplicator.redirect(inst));
        } else if module.body(function).any(|inst| duplicator.uses_original(inst)) {
            duplicator.copy_function(function)?;
        }
    }
    entries(true).for_each(|entry| duplicator.redirect(entry.0));
    // If two stages had one function, its execution modes were the fragment shader's.
    if stage != VERTEX {
        module.section(Section::ExecutionModes).for_each(|inst| duplicator.redirect(inst));
    }
    duplicator.finish()
}

/// An editor that knows which ids have copies.
pub(super) struct Duplicator<'m, 'a> {
    module: &'m Module<'a>,
    pub editor: Editor<'m, 'a>,
    pub copies: IdMap<Id>,
    words: Vec<u32>,
}

impl<'m, 'a> Duplicator<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        Duplicator {
            module,
            editor: Editor::new(module),
            copies: module.id_map(),
            words: Vec::new(),
        }
    }

    /// Sets aside an id for the copy of `id`.
    pub fn rename(&mut self, id: Id) -> Id {
        let copy = self.editor.id();
        self.copies.set(id, copy);
        copy
    }

    fn uses_original(&self, inst: Instruction) -> bool {
        let mut uses = false;
        if inst.tail(1).iter().any(|&word| self.copies.get(word) != 0) {
            inst.for_each_id(|_, id| uses |= self.copies.get(id) != 0);
        }
        uses
    }

    /// Makes `inst` use the copies.
    fn redirect(&mut self, inst: Instruction) {
        if self.uses_original(inst) {
            inst.for_each_id(|index, id| match self.copies.get(id) {
                0 => {}
                copy => self.editor.set_word(inst, index, copy),
            });
        }
    }

    /// Writes `inst` at the cursor, with the copies for its result and operands.
    fn copy(&mut self, inst: Instruction<'a>) {
        let Duplicator { module, editor, copies, words } = self;
        words.clear();
        words.extend_from_slice(inst.words());
        let mut rename = |index: usize, id: Id| match copies.get(id) {
            0 => {}
            copy => words[index] = copy,
        };
        inst.for_each_id(&mut rename);
        if let Some(result) = inst.result() {
            rename(1 + usize::from(inst.result_type().is_some()), result);
        }
        if inst.is(Op::Switch) {
            let is_wide = module.number_of(inst.word(1)).is_some_and(|number| number.width > 32);
            let labels = (2..inst.words().len()).step_by(2 + usize::from(is_wide));
            labels.for_each(|index| rename(index, inst.word(index)));
        }
        editor.emit(inst.op(), &words[1..]);
    }

    fn copy_function(&mut self, function: usize) -> Result<()> {
        let module = self.module;
        for inst in module.body(function) {
            if !inst.is_known() {
                let why = "its function has to be copied, and its operands are unknown";
                return Err(module.unsupported(inst, why));
            }
            inst.result().map(|result| self.rename(result));
        }
        self.editor.at_end(Section::Functions);
        module.body(function).for_each(|inst| self.copy(inst));
        Ok(())
    }

    /// Gives the copies the names and decorations of their originals, and applies the edits.
    pub fn finish(self) -> Result<Option<Vec<u32>>> {
        let Duplicator { module, mut editor, copies, .. } = self;
        for section in [Section::Names, Section::Annotations] {
            for inst in module.section(section).filter(|inst| inst.is_known()) {
                if let copy @ 1.. = copies.get(inst.word(1)) {
                    editor.append(section, inst.op(), &[&[copy], inst.tail(2)]);
                }
            }
        }
        editor.finish()
    }
}
