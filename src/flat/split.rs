//! Separates what is shared between a side that needs interpolation decorations and a side that
//! must have none. Each copy starts with the decorations of its original.

use rspirv::spirv::Op;

use super::marks::{self, DECORATIONS, INTERPOLATION, Marks, ON_MEMBERS, STAGES, VERTEX};
use super::survey::Survey;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, IdMap, Instruction, Module, Section};

/// More members than a vertex input or a fragment output has components for.
const MEMBERS: usize = 256;

/// Moves interpolation decorations from groups to their targets.
pub(super) fn groups(survey: &Survey) -> Result<Option<Vec<u32>>> {
    let module = survey.module;
    let mut editor = Editor::new(module);
    for inst in module.section(Section::Annotations) {
        let group = inst.word(1);
        if module.def_as(group, Op::DecorationGroup).is_none() {
            continue;
        }
        let (op, target_words) = match inst.op() {
            Op::GroupDecorate => (Op::Decorate, 1),
            Op::GroupMemberDecorate => (Op::MemberDecorate, 2),
            Op::Decorate if marks::of_decoration(inst.word(2)) & INTERPOLATION != 0 => {
                editor.remove(inst);
                continue;
            }
            _ => continue,
        };
        for (decoration, _) in DECORATIONS.into_iter().filter(|d| survey.marks(group) & d.1 != 0) {
            for target in inst.tail(2).chunks_exact(target_words) {
                editor.append(Section::Annotations, op, &[target, &[decoration as u32]]);
            }
        }
    }
    editor.finish()
}

/// Gives `stage` its own copy of each variable that it must not have decorated and another stage
/// does, and its own copy of each function through which both reach one.
pub(super) fn variables(survey: &Survey, stage: Marks) -> Result<Option<Vec<u32>>> {
    let module = survey.module;
    let mut copier = Copier::new(module);
    for variable in survey.variables() {
        if marks::forbidding_stage(variable.inst.word(3)) == stage
            && variable.is_never_interpolated()
            && variable.marks & STAGES != stage
            && (variable.has_forbidden() || variable.lacks_flat())
        {
            copier.rename(variable.id());
            copier.editor.after(variable.inst);
            copier.copy(variable.inst);
        }
    }
    if copier.copies.is_empty() {
        return Ok(None);
    }

    let entries = |ours: bool| {
        module.entry_points().filter(move |entry| (marks::of_stage(entry.model()) == stage) == ours)
    };
    let mut shared = vec![false; module.functions().len()];
    for function in module.call_order(entries(false).map(|entry| entry.function()))? {
        shared[function] = true;
    }
    // Callees come first, so a call to a function that was copied counts as a use of a copy.
    for function in module.call_order(entries(true).map(|entry| entry.function()))? {
        if !shared[function] {
            module.body(function).for_each(|inst| copier.redirect(inst));
        } else if module.body(function).any(|inst| copier.uses_original(inst)) {
            copier.copy_function(function)?;
        }
    }
    entries(true).for_each(|entry| copier.redirect(entry.0));
    // If two stages had one function, its execution modes were the fragment shader's.
    if stage != VERTEX {
        module.section(Section::ExecutionModes).for_each(|inst| copier.redirect(inst));
    }
    copier.finish()
}

/// Gives a vertex input or fragment output its own structure type, if it shares one with a fragment
/// input that has or needs decorations on the members.
pub(super) fn structures(survey: &Survey) -> Result<Option<Vec<u32>>> {
    let module = survey.module;
    let mut decorated = module.id_map();
    for input in survey.variables().filter(|variable| variable.is_fragment_input()) {
        if input.lacks_flat() || input.marks & ON_MEMBERS != 0 {
            survey.structure(input).map(|ty| decorated.set(ty, true));
        }
    }
    let mut copier = Copier::new(module);
    // The former type of each variable that has a new one.
    let mut former = module.id_map::<Option<Instruction>>();
    for variable in survey.variables().filter(|variable| variable.is_never_interpolated()) {
        let structure = survey.structure(variable).filter(|&ty| decorated.get(ty));
        let Some(ty) = structure.and_then(|ty| module.def(ty)) else { continue };
        let (inst, id) = (variable.inst, ty.word(1));
        let is_plain = module.pointee(inst.word(1)) == Some(id) && inst.word(4) == 0;
        if !is_plain || ty.tail(2).len() > MEMBERS {
            let why = "it shares a structure with a fragment input, and is an array, has an \
                       initializer or is too large";
            return Err(module.unsupported(inst, why));
        }
        if copier.copies.get(id) == 0 {
            let copy = copier.rename(id);
            copier.editor.after(ty).emit_parts(Op::TypeStruct, &[&[copy], ty.tail(2)]);
        }
        let pointer = copier.editor.id();
        let operands = [pointer, inst.word(3), copier.copies.get(id)];
        copier.editor.before(inst).emit(Op::TypePointer, &operands);
        copier.editor.set_word(inst, 1, pointer);
        former.set(variable.id(), Some(ty));
    }
    if former.is_empty() {
        return Ok(None);
    }

    let Copier { editor, copies, .. } = &mut copier;
    for inst in module.section(Section::Functions) {
        let mut used = None;
        inst.for_each_id(|index, id| used = used.or(former.get(id).map(|ty| (index, ty))));
        let Some((index, ty)) = used else { continue };
        let copy = copies.get(ty.word(1));
        match (inst.op(), index) {
            (Op::Load, 3) => {
                let whole = editor.replace(inst).value(Op::Load, copy, inst.tail(3));
                let members = members(editor, ty, whole);
                editor.emit_parts(Op::CompositeConstruct, &[&inst.words()[1..3], &members]);
            }
            (Op::Store, 1) => {
                let members = members(editor.before(inst), ty, inst.word(2));
                let whole = editor.value(Op::CompositeConstruct, copy, &members);
                editor.set_word(inst, 2, whole);
            }
            // The members have the types that they had.
            (Op::AccessChain | Op::InBoundsAccessChain, 3) if inst.word(4) != 0 => {}
            _ if module.is_non_semantic(inst) => {}
            _ => {
                let why = "it uses all of a variable that shares a structure with a fragment input";
                return Err(module.unsupported(inst, why));
            }
        }
    }
    copier.finish()
}

/// Takes apart `whole`, which has the members of the structure `ty`.
fn members(editor: &mut Editor, ty: Instruction, whole: Id) -> Vec<Id> {
    let members = (0..).zip(ty.tail(2));
    members.map(|(index, &ty)| editor.value(Op::CompositeExtract, ty, &[whole, index])).collect()
}

/// An editor that knows which ids have copies.
struct Copier<'m, 'a> {
    module: &'m Module<'a>,
    editor: Editor<'m, 'a>,
    copies: IdMap<Id>,
    words: Vec<u32>,
}

impl<'m, 'a> Copier<'m, 'a> {
    fn new(module: &'m Module<'a>) -> Self {
        Copier { module, editor: Editor::new(module), copies: module.id_map(), words: Vec::new() }
    }

    /// Sets aside an id for the copy of `id`.
    fn rename(&mut self, id: Id) -> Id {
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
        let Copier { module, editor, copies, words } = self;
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
    fn finish(self) -> Result<Option<Vec<u32>>> {
        let Copier { module, mut editor, copies, .. } = self;
        for section in [Section::Names, Section::Annotations] {
            for inst in module.section(section).filter(|inst| inst.is_known()) {
                let op = inst.op();
                if op == Op::GroupDecorate || op == Op::GroupMemberDecorate {
                    let targets = inst.tail(2).chunks(if op == Op::GroupDecorate { 1 } else { 2 });
                    for target in targets.filter(|target| copies.get(target[0]) != 0) {
                        let head = [inst.word(1), copies.get(target[0])];
                        editor.append(section, op, &[&head, &target[1..]]);
                    }
                } else if let copy @ 1.. = copies.get(inst.word(1)) {
                    editor.append(section, op, &[&[copy], inst.tail(2)]);
                }
            }
        }
        editor.finish()
    }
}
