//! What SPIR-V 1.4 does to whole composites: `OpSelect`, `OpCopyLogical`, and an `OpCopyMemory` with
//! operands for each side.

use std::collections::BTreeMap;

use rspirv::spirv::{Op, StorageClass};

use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{Id, Instruction, Scalar, Section};

/// The functions that were declared, so that code grows with the types and not with their sizes.
#[derive(Default)]
struct Functions {
    selects: BTreeMap<Id, Id>,
    /// By the types that they copy from and to.
    copies: BTreeMap<(Id, Id), Id>,
    parts: usize,
}

pub(super) fn lower(editor: &mut Editor) -> Result<()> {
    let (module, mut functions) = (editor.module(), Functions::default());
    for inst in module.section(Section::Functions) {
        match inst.op() {
            Op::Select => functions.select(editor, inst)?,
            Op::CopyLogical => {
                let from = module.type_of(inst.word(3)).unwrap_or(0);
                let copy = functions.copy(editor, inst, from, inst.word(1))?;
                let operands = [inst.word(1), inst.word(2), copy, inst.word(3)];
                editor.replace(inst).emit(Op::FunctionCall, &operands);
            }
            Op::CopyMemory if inst.copy_operands().1.is_some() => editor.split_copy(inst),
            _ => {}
        }
    }
    Ok(())
}

impl Functions {
    fn select(&mut self, editor: &mut Editor, inst: Instruction) -> Result<()> {
        let (module, ty) = (editor.module(), inst.word(1));
        let condition = module.type_of(inst.word(3)).and_then(|it| module.def_as(it, Op::TypeBool));
        let Some((whole, condition)) = module.def(ty).zip(condition) else { return Ok(()) };
        if whole.is(Op::TypeVector) {
            let each = editor.before(inst).splat_condition(inst.word(3), whole.word(3).min(16));
            editor.set_word(inst, 3, each);
        } else if matches!(whole.op(), Op::TypeMatrix | Op::TypeArray | Op::TypeStruct) {
            let parameters = [condition.word(1), ty, ty];
            let select = match self.selects.get(&ty) {
                Some(&select) => select,
                None => editor.function("vkmend_select", ty, &parameters, |editor, given| {
                    Ok(Some(editor.if_value(given[0], ty, |_, it| given[if it { 1 } else { 2 }])))
                })?,
            };
            self.selects.insert(ty, select);
            let head = [ty, inst.word(2), select];
            editor.replace(inst).emit_parts(Op::FunctionCall, &[&head, inst.tail(3)]);
        }
        Ok(())
    }

    /// A function that copies a value of type `from` to one of type `to`, for the instruction `user`.
    fn copy(&mut self, editor: &mut Editor, user: Instruction, from: Id, to: Id) -> Result<Id> {
        if let Some(&copy) = self.copies.get(&(from, to)) {
            return Ok(copy);
        }
        let module = editor.module();
        let (source, pairs): (_, Vec<_>) = match module.def(from).zip(module.def(to)) {
            Some((a, b)) if a.is(Op::TypeArray) && b.is(Op::TypeArray) => {
                (a, vec![(a.word(2), b.word(2))])
            }
            Some((a, b)) if a.is(Op::TypeStruct) && b.is(Op::TypeStruct) => {
                (a, a.tail(2).iter().copied().zip(b.tail(2).iter().copied()).collect())
            }
            _ => return Err(module.invalid(user, "its types do not match logically")),
        };
        self.parts += pairs.len();
        if self.parts > limits::UNROLLED_PARTS {
            return Err(Error::limit("members in logical copies", limits::UNROLLED_PARTS));
        }
        let mut parts = Vec::new();
        for (from, to) in pairs {
            let copy = (from != to).then(|| self.copy(editor, user, from, to)).transpose()?;
            parts.push(Part { from, to, copy });
        }
        let copy = editor.function("vkmend_copy_logical", to, &[from], |editor, given| {
            if source.is(Op::TypeArray) {
                return parts[0].copy_elements(editor, source, to, given[0]).map(Some);
            }
            let copy_member = |(index, part): (u32, &Part)| {
                let member = editor.value(Op::CompositeExtract, part.from, &[given[0], index]);
                part.convert(editor, member)
            };
            let members: Vec<_> = (0..).zip(&parts).map(copy_member).collect();
            Ok(Some(editor.value(Op::CompositeConstruct, to, &members)))
        })?;
        self.copies.insert((from, to), copy);
        Ok(copy)
    }
}

/// A member or an element: its two types, and the function that copies it if they differ.
struct Part {
    from: Id,
    to: Id,
    copy: Option<Id>,
}

impl Part {
    fn convert(&self, editor: &mut Editor, value: Id) -> Id {
        self.copy.map_or(value, |copy| editor.value(Op::FunctionCall, self.to, &[copy, value]))
    }

    /// A loop, since specialization may set the length.
    fn copy_elements(
        &self,
        editor: &mut Editor,
        from: Instruction,
        to: Id,
        array: Id,
    ) -> Result<Id> {
        const CLASS: StorageClass = StorageClass::Function;
        let (uint, boolean) = (editor.scalar(Scalar::Unsigned), editor.boolean());
        let [source, target, counter] = [from.word(1), to, uint].map(|ty| {
            let pointer = editor.pointer(CLASS, ty);
            editor.value(Op::Variable, pointer, &[CLASS as u32])
        });
        let (zero, one, length) = (editor.uint(0), editor.uint(1), editor.as_uint(from.word(3)));
        editor.emit(Op::Store, &[source, array]);
        editor.emit(Op::Store, &[counter, zero]);
        editor.do_while(|editor| {
            let index = editor.value(Op::Load, uint, &[counter]);
            let [source, target] = [(source, self.from), (target, self.to)].map(|(array, ty)| {
                let pointer = editor.pointer(CLASS, ty);
                editor.value(Op::AccessChain, pointer, &[array, index])
            });
            let element = editor.value(Op::Load, self.from, &[source]);
            let element = self.convert(editor, element);
            editor.emit(Op::Store, &[target, element]);
            let next = editor.value(Op::IAdd, uint, &[index, one]);
            editor.emit(Op::Store, &[counter, next]);
            Ok(editor.value(Op::ULessThan, boolean, &[next, length]))
        })?;
        Ok(editor.value(Op::Load, to, &[target]))
    }
}
