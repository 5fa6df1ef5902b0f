//! Decides how a structure gets `Flat`, and gives a variable its own structure type where that takes one.
//!
//! `Flat` on the variable would stop a float beside the integers from being interpolated, so it goes
//! on the members. Mesa ignores it there unless the structure is a block, so it is made one. And a
//! block cannot be the type of a local variable or lie inside another.

use rspirv::spirv::Op;

use super::analysis::Analysis;
use super::flags::{self, INTEGER, ON_MEMBERS, Variable};
use super::split::Duplicator;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, IdMap, Instruction, Module, PointerUse, Pointers, Section, Usage};

/// More members than a stage has components of input or output for.
const MEMBERS: usize = 256;

pub(super) struct Structures {
    /// The structures with a member that `Flat` on the variable would change, or that would
    /// override it.
    mixed: IdMap<bool>,
    /// The structures that are also used otherwise than as a whole input or output.
    elsewhere: IdMap<bool>,
    /// The structures with a block inside, which therefore cannot be one.
    pub around_block: IdMap<bool>,
}

impl Structures {
    pub fn new(analysis: &Analysis) -> Self {
        let module = analysis.module;
        let [mut mixed, mut elsewhere, mut around_block] = [(); 3].map(|()| module.id_map());
        for inst in module.section(Section::Globals) {
            let parts = if inst.is(Op::TypeStruct) {
                let has_float = inst.tail(2).iter().any(|&ty| analysis.flags(ty) & INTEGER == 0);
                mixed
                    .set(inst.word(1), has_float || analysis.flags(inst.word(1)) & ON_MEMBERS != 0);
                let mut members = inst.tail(2).iter().map(|&ty| module.innermost(ty));
                let has_block = members.any(|ty| analysis.is_block(ty) || around_block.get(ty));
                around_block.set(inst.word(1), has_block);
                inst.tail(2)
            } else if inst.is(Op::TypePointer) && flags::forbidding_stage(inst.word(2)) == 0 {
                inst.tail(3)
            } else {
                continue;
            };
            parts.iter().for_each(|&part| _ = elsewhere.set(module.innermost(part), true));
        }
        Structures { mixed, elsewhere, around_block }
    }

    /// Whether `Flat` goes on the members of `ty`, which is a block or can become one.
    pub fn by_member(&self, analysis: &Analysis, ty: Id) -> bool {
        analysis.is_block(ty) || self.mixed.get(ty) && !self.elsewhere.get(ty)
    }
}

/// Gives a fragment input a type that can become a block, if its own cannot and needs to.
pub(super) fn for_blocks(analysis: &Analysis) -> Result<Option<Vec<u32>>> {
    let structures = Structures::new(analysis);
    let inputs = analysis.variables().filter(|&input| {
        let is_stuck = |ty| structures.mixed.get(ty) && !structures.by_member(analysis, ty);
        input.lacks_flat()
            && plain_structure(analysis.module, input).is_some_and(|ty| is_stuck(ty.word(1)))
    });
    retype(analysis.module, inputs)
}

/// Gives a vertex input or fragment output its own type, if it shares one with a fragment input
/// that has or needs decorations on the members.
pub(super) fn for_forbidden(analysis: &Analysis) -> Result<Option<Vec<u32>>> {
    let structures = Structures::new(analysis);
    let mut decorated = analysis.module.id_map();
    for input in analysis.variables().filter(|variable| variable.is_fragment_input()) {
        if let Some(ty) = analysis.structure(input)
            && (input.flags & ON_MEMBERS != 0
                || input.lacks_flat() && structures.by_member(analysis, ty))
        {
            decorated.set(ty, true);
        }
    }
    let sharing = analysis.variables().filter(|&variable| {
        variable.is_never_interpolated()
            && analysis.structure(variable).is_some_and(|ty| decorated.get(ty))
    });
    retype(analysis.module, sharing)
}

/// The type of a variable that is one structure, small enough to take apart at each use.
fn plain_structure<'a>(module: &Module<'a>, variable: Variable) -> Option<Instruction<'a>> {
    let ty = module.def_as(module.pointee(variable.inst.word(1))?, Op::TypeStruct)?;
    let has_initializer = variable.inst.word(4) != 0;
    (!has_initializer && ty.tail(2).len() <= MEMBERS).then_some(ty)
}

/// Makes `variables` use copies of their types. Values keep theirs, so each whole load and store
/// converts.
fn retype<'a>(
    module: &Module<'a>,
    variables: impl Iterator<Item = Variable<'a>>,
) -> Result<Option<Vec<u32>>> {
    let mut duplicator = Duplicator::new(module);
    // For each variable, its former type and its new one.
    let mut types = Vec::new();
    for variable in variables {
        let inst = variable.inst;
        let ty = plain_structure(module, variable).ok_or_else(|| {
            let why = "it shares a structure with a fragment input, and is an array, has an \
                       initializer or is too large";
            module.unsupported(inst, why)
        })?;
        let mut copy = duplicator.copies.get(ty.word(1));
        if copy == 0 {
            copy = duplicator.rename(ty.word(1));
            duplicator.editor.after(ty).emit_parts(Op::TypeStruct, &[&[copy], ty.tail(2)]);
        }
        let pointer = duplicator.editor.id();
        duplicator.editor.before(inst).emit(Op::TypePointer, &[pointer, inst.word(3), copy]);
        duplicator.editor.set_word(inst, 1, pointer);
        types.push((variable.id(), (ty.word(1), copy)));
    }
    if types.is_empty() {
        return Ok(None);
    }

    let editor = &mut duplicator.editor;
    let pointers = Pointers::find(module, types, module.section(Section::Functions));
    // The variable and its new type, for a pointer to all of one. The members keep their types.
    let whole =
        |id| pointers.get(id).filter(|it| it.path.is_empty()).map(|it| (it.root, it.data.1));
    for PointerUse { inst, operand, usage, pointer } in pointers.uses() {
        let Some((variable, copy)) = whole(inst.word(operand)) else { continue };
        let former = pointer.data.0;
        match (inst.op(), operand) {
            _ if usage == Usage::Derives && pointer.path.is_empty() => editor.delete(inst.word(2)),
            _ if usage == Usage::Derives => editor.set_word(inst, operand, variable),
            (Op::Load, 3) => {
                let operands = [&[variable], inst.tail(4)].concat();
                let whole = editor.replace(inst).value(Op::Load, copy, &operands);
                let members = members(module, editor, former, whole);
                editor.emit_parts(Op::CompositeConstruct, &[&inst.words()[1..3], &members]);
            }
            (Op::Store, 1) => {
                let members = members(module, editor.before(inst), former, inst.word(2));
                let whole = editor.value(Op::CompositeConstruct, copy, &members);
                editor.set_word(inst, 1, variable);
                editor.set_word(inst, 2, whole);
            }
            (Op::CopyMemory, 2) if whole(inst.word(1)).is_some() => {}
            (Op::CopyMemory, 1 | 2) => {
                let [(target, to), (source, from)] =
                    [inst.word(1), inst.word(2)].map(|id| whole(id).unwrap_or((id, former)));
                let whole = editor.replace(inst).value(Op::Load, from, &[source]);
                let members = members(module, editor, former, whole);
                let whole = editor.value(Op::CompositeConstruct, to, &members);
                editor.emit(Op::Store, &[target, whole]);
            }
            _ => {
                let why = "it points to all of a structure whose type has to change";
                return Err(module.unsupported(inst, why));
            }
        }
    }
    duplicator.finish()
}

/// Takes apart `whole`, which has the members of the structure `ty`.
fn members(module: &Module, editor: &mut Editor, ty: Id, whole: Id) -> Vec<Id> {
    let members = (0..).zip(module.def(ty).map_or(&[][..], |ty| ty.tail(2)));
    members.map(|(index, &ty)| editor.value(Op::CompositeExtract, ty, &[whole, index])).collect()
}
