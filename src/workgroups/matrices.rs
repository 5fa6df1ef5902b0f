//! Without `Float16`, a matrix of half floats can only be loaded, copied and stored, and no variable of
//! the shader's can hold it. So each is moved column by column, and those can be kept across a barrier.

use std::collections::BTreeMap;

use rspirv::spirv::{Capability, MemoryAccess, Op, StorageClass};

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Instruction, Module, Section};

pub(super) fn split_halves(module: &Module) -> Result<Option<Vec<u32>>> {
    if module.has_capability(Capability::Float16) {
        return Ok(None);
    }
    let (mut editor, mut columns) = (Editor::new(module), BTreeMap::<Id, Vec<Id>>::new());
    for inst in module.section(Section::Functions) {
        let value = if inst.is(Op::Store) { inst.word(2) } else { inst.result().unwrap_or(0) };
        let matrix = module.type_of(value).and_then(|it| module.def_as(it, Op::TypeMatrix));
        let Some(matrix) =
            matrix.filter(|it| module.number(it.word(2)).is_some_and(|it| it.width == 16))
        else {
            continue;
        };
        let (column, count) = (matrix.word(2), matrix.word(3).min(4));
        let source = columns.get(&if inst.is(Op::Store) { value } else { inst.word(3) }).cloned();
        let own = match (inst.op(), source) {
            (Op::Load, _) => {
                editor.replace(inst);
                let load = |index| {
                    let (pointer, access) =
                        column_of(&mut editor, inst.word(3), column, index, inst.tail(4));
                    editor.value(Op::Load, column, &[&[pointer], &access[..]].concat())
                };
                (0..count).map(load).collect()
            }
            (Op::CopyObject, Some(source)) => {
                editor.remove(inst);
                source
            }
            (Op::Store, Some(source)) => {
                store(editor.replace(inst), inst, column, source);
                continue;
            }
            _ => continue,
        };
        editor.forget(value);
        columns.insert(value, own);
    }
    editor.finish()
}

fn store(editor: &mut Editor, inst: Instruction, column: Id, values: Vec<Id>) {
    for (index, value) in (0..).zip(values) {
        let (pointer, access) = column_of(editor, inst.word(1), column, index, inst.tail(3));
        editor.emit_parts(Op::Store, &[&[pointer, value], &access]);
    }
}

/// A pointer to one column of a matrix, and the memory operands for that. It is aligned only as a half is.
fn column_of(
    editor: &mut Editor,
    matrix: Id,
    ty: Id,
    index: u32,
    access: &[u32],
) -> (Id, Vec<u32>) {
    let module = editor.module();
    let class =
        module.type_of(matrix).and_then(|it| StorageClass::from_u32(module.def(it)?.word(2)));
    let (ty, index) =
        (editor.pointer(class.unwrap_or(StorageClass::StorageBuffer), ty), editor.uint(index));
    let mut access = access.to_vec();
    if let [mask, alignment, ..] = &mut access[..]
        && *mask & MemoryAccess::ALIGNED.bits() != 0
    {
        *alignment = 2;
    }
    (editor.value(Op::AccessChain, ty, &[matrix, index]), access)
}
