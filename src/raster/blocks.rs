//! Takes an output block of built-ins apart, so that each can come and go by itself.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Instruction, Module, Section};

const CLASS: StorageClass = StorageClass::Output;

/// Gives a variable to each member that is used, of the blocks whose variables `chosen` picks.
pub(crate) fn take_apart(module: &Module, chosen: impl Fn(Id) -> bool) -> Result<Option<Vec<u32>>> {
    let mut editor = Editor::new(module);
    let mut blocks = BTreeMap::new();
    for variable in module.variables().filter(|it| it.word(3) == CLASS as u32) {
        let ty = module.pointee(variable.word(1)).and_then(|ty| module.def_as(ty, Op::TypeStruct));
        let Some(ty) = ty.filter(|_| chosen(variable.word(2))) else { continue };
        if module.interface_decorations(0, ty.word(1)).any(|it| it.is(Decoration::BuiltIn)) {
            blocks.insert(variable.word(2), Block { variable, ty, members: BTreeMap::new() });
        }
    }
    if blocks.is_empty() {
        return Ok(None);
    }
    for inst in module.section(Section::Functions) {
        let mut used = None;
        inst.for_each_possible_id(|_, id| used = used.or(blocks.contains_key(&id).then_some(id)));
        if let Some(block) = used.and_then(|id| blocks.get_mut(&id)) {
            block.redirect(&mut editor, inst)?;
        }
    }
    blocks.into_keys().for_each(|variable| editor.delete(variable));
    editor.finish()
}

struct Block<'a> {
    variable: Instruction<'a>,
    ty: Instruction<'a>,
    /// The variables that members have been given.
    members: BTreeMap<u32, Id>,
}

impl Block<'_> {
    fn redirect(&mut self, editor: &mut Editor, inst: Instruction) -> Result<()> {
        let (module, types) = (editor.module(), (0..).zip(self.ty.tail(2)));
        let index = module.integer(inst.word(4)).and_then(|it| u32::try_from(it).ok());
        match (inst.op(), index.filter(|&index| (index as usize) < self.ty.tail(2).len())) {
            (Op::AccessChain | Op::InBoundsAccessChain, Some(index)) => {
                let head = [inst.word(1), inst.word(2), self.member(editor, index)];
                editor.replace(inst).emit_parts(inst.op(), &[&head, inst.tail(5)]);
            }
            (Op::Load, _) => {
                editor.replace(inst);
                let load = |(index, &ty)| {
                    let member = self.member(editor, index);
                    editor.value(Op::Load, ty, &[member])
                };
                let values: Vec<_> = types.map(load).collect();
                editor.emit_parts(Op::CompositeConstruct, &[&inst.words()[1..3], &values]);
            }
            (Op::Store, _) => {
                editor.replace(inst);
                for (index, &ty) in types {
                    let value = editor.value(Op::CompositeExtract, ty, &[inst.word(2), index]);
                    let member = self.member(editor, index);
                    editor.emit(Op::Store, &[member, value]);
                }
            }
            _ if module.is_non_semantic(inst) => {}
            _ => return Err(module.unsupported(inst, "it hands on a whole block of built-ins")),
        }
        Ok(())
    }

    fn member(&mut self, editor: &mut Editor, index: u32) -> Id {
        if let Some(&variable) = self.members.get(&index) {
            return variable;
        }
        let (module, ty) = (editor.module(), self.ty.word(2 + index as usize));
        let initializer = module.def(self.variable.word(4)).map(|all| match all.op() {
            Op::ConstantComposite | Op::SpecConstantComposite => all.word(3 + index as usize),
            _ => editor.null(ty),
        });
        let pointer = editor.pointer(CLASS, ty);
        let operands = [&[CLASS as u32], initializer.as_slice()].concat();
        let (whole, variable) =
            (self.variable.word(2), editor.global(Op::Variable, pointer, &operands));
        for found in module.interface_decorations(whole, self.ty.word(1)) {
            let is_own = found.member.is_none_or(|member| member == index);
            if is_own && (found.inst.is(Op::Decorate) || found.inst.is(Op::MemberDecorate)) {
                editor.append(Section::Annotations, Op::Decorate, &[&[variable], found.words]);
            }
        }
        for entry in module.entry_points().filter(|entry| entry.interface().contains(&whole)) {
            editor.list(entry, CLASS, variable);
        }
        self.members.insert(index, variable);
        variable
    }
}
