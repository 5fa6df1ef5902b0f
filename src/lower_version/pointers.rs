//! `OpPtrEqual`, `OpPtrNotEqual` and `OpPtrDiff`, which came with SPIR-V 1.4.
//!
//! Earlier versions cannot look at a logical pointer. So the indices that made the pointers are
//! compared, which needs each to come from a variable through access chains and selections.

use rspirv::spirv::Op;

use crate::editor::Editor;
use crate::error::Result;
use crate::limits;
use crate::module::{Id, Instruction, Scalar, Section};

pub(super) fn lower(editor: &mut Editor) -> Result<()> {
    let is_comparison =
        |it: &Instruction| matches!(it.op(), Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff);
    for inst in editor.module().section(Section::Functions).filter(is_comparison) {
        editor.replace(inst);
        let [a, b] =
            [3, 4].map(|word| path(editor, inst.word(word), &mut { limits::POINTER_DEPTH }));
        let why = "SPIR-V 1.3 cannot compare a pointer that comes from a phi, a call or memory";
        let (a, b) = a.zip(b).ok_or_else(|| editor.module().unsupported(inst, why))?;
        let head = [inst.word(1), inst.word(2)];
        if inst.is(Op::PtrDiff) {
            let uint = editor.scalar(Scalar::Unsigned);
            let difference = editor.value(Op::ISub, uint, &[a[a.len() - 1], b[b.len() - 1]]);
            let is_word = editor.module().number(head[0]).is_some_and(|it| it.width == 32);
            let op = if is_word { Op::Bitcast } else { Op::SConvert };
            editor.emit_parts(op, &[&head, &[difference]]);
            continue;
        }
        let mut equal = editor.constant(Op::ConstantTrue, head[0], &[]);
        for pair in padded(editor, a, b) {
            let same = editor.value(Op::IEqual, head[0], &pair);
            equal = editor.value(Op::LogicalAnd, head[0], &[equal, same]);
        }
        let op = if inst.is(Op::PtrEqual) { Op::CopyObject } else { Op::LogicalNot };
        editor.emit_parts(op, &[&head, &[equal]]);
    }
    Ok(())
}

/// Values that tell the pointer from any other: the id of its variable, and then its indices.
fn path(editor: &mut Editor, pointer: Id, steps: &mut usize) -> Option<Vec<Id>> {
    *steps = steps.checked_sub(1)?;
    let (inst, uint) = (editor.module().def(pointer)?, editor.scalar(Scalar::Unsigned));
    match inst.op() {
        Op::Variable => Some(vec![editor.uint(pointer)]),
        Op::ConstantNull => Some(vec![editor.uint(0)]),
        Op::CopyObject | Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain => {
            let mut path = path(editor, inst.word(3), steps)?;
            let indices = inst.tail(4).get(..limits::TYPE_DEPTH).unwrap_or(inst.tail(4));
            let mut indices: Vec<_> = indices.iter().map(|&it| editor.as_uint(it)).collect();
            if inst.is(Op::PtrAccessChain) {
                let last = path.pop()?;
                indices[0] = editor.value(Op::IAdd, uint, &[last, indices[0]]);
            }
            path.extend(indices);
            Some(path)
        }
        Op::Select => {
            let (a, b) = (path(editor, inst.word(4), steps)?, path(editor, inst.word(5), steps)?);
            let pairs = padded(editor, a, b);
            let select = |[a, b]: [Id; 2]| editor.value(Op::Select, uint, &[inst.word(3), a, b]);
            Some(pairs.into_iter().map(select).collect())
        }
        _ => None,
    }
}

/// The values of two paths in pairs, with zeros where one is shorter.
fn padded(editor: &mut Editor, a: Vec<Id>, b: Vec<Id>) -> Vec<[Id; 2]> {
    let zero = editor.uint(0);
    let pair = |index| [&a, &b].map(|path| path.get(index).copied().unwrap_or(zero));
    (0..a.len().max(b.len())).map(pair).collect()
}
