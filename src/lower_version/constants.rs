//! The specialization constant operations of SPIR-V 1.4: `UConvert`, and `Select` of composites.
//!
//! New constants stand just before the one that uses them, so none is shared.

use rspirv::spirv::Op;

use crate::editor::{Editor, integer_words};
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{Id, Instruction, Section};

pub(super) fn lower(editor: &mut Editor) -> Result<()> {
    let (module, mut parts) = (editor.module(), 0);
    for inst in module.section(Section::Globals).filter(|it| it.is(Op::SpecConstantOp)) {
        let is_scalar = |id| module.type_of(id).and_then(|it| module.def_as(it, Op::TypeBool));
        if inst.word(3) == Op::UConvert as u32 {
            convert(editor, inst)?;
        } else if inst.word(3) == Op::Select as u32 && is_scalar(inst.word(4)).is_some() {
            let objects = [inst.word(5), inst.word(6)];
            let (op, operands) =
                select(editor.replace(inst), inst, inst.word(1), objects, &mut parts)?;
            editor.emit_parts(op, &[&[inst.word(1), inst.word(2)], &operands]);
        }
    }
    Ok(())
}

/// Extends the sign, and then clears the bits that were added.
fn convert(editor: &mut Editor, inst: Instruction) -> Result<()> {
    let (module, ty) = (editor.module(), inst.word(1));
    let numbers = module.number_of(inst.word(4)).zip(module.number(ty));
    let numbers = numbers.filter(|(from, _)| (1..=64).contains(&from.width));
    let (from, to) = numbers.ok_or_else(|| module.invalid(inst, "it converts no integer"))?;
    let extended =
        editor.replace(inst).value(Op::SpecConstantOp, ty, &[Op::SConvert as u32, inst.word(4)]);
    let bits = u64::MAX >> (64 - from.width.min(to.width.max(1)));
    let mut mask = editor.value(Op::Constant, to.component, &integer_words(to.width, bits));
    if to.count > 1 {
        mask = editor.value(Op::ConstantComposite, ty, &vec![mask; to.count as usize]);
    }
    editor.emit(Op::SpecConstantOp, &[ty, inst.word(2), Op::BitwiseAnd as u32, extended, mask]);
    Ok(())
}

/// The opcode and the operands that select between `objects` of type `ty`, part by part.
fn select(
    editor: &mut Editor,
    inst: Instruction,
    ty: Id,
    objects: [Id; 2],
    parts: &mut usize,
) -> Result<(Op, Vec<u32>)> {
    let module = editor.module();
    let (types, count) = match module.def(ty) {
        Some(it) if it.is(Op::TypeStruct) => (it.tail(2), it.tail(2).len()),
        Some(it) if it.is(Op::TypeVector) || it.is(Op::TypeMatrix) => {
            (&it.words()[2..3], it.word(3) as usize)
        }
        Some(it) if it.is(Op::TypeArray) => {
            let why = "it selects between arrays whose length is specialized";
            let length = module.integer(it.word(3)).ok_or_else(|| module.unsupported(inst, why))?;
            (&it.words()[2..3], length as usize)
        }
        _ => {
            let operands = vec![Op::Select as u32, inst.word(4), objects[0], objects[1]];
            return Ok((Op::SpecConstantOp, operands));
        }
    };
    *parts = parts.saturating_add(count);
    if *parts > limits::UNROLLED_PARTS {
        return Err(Error::limit("parts of selected constants", limits::UNROLLED_PARTS));
    }
    let mut selected = Vec::new();
    for (index, &part) in (0..count as u32).zip(types.iter().cycle()) {
        let objects = objects.map(|whole| {
            editor.value(Op::SpecConstantOp, part, &[Op::CompositeExtract as u32, whole, index])
        });
        let (op, operands) = select(editor, inst, part, objects, parts)?;
        selected.push(editor.value(op, part, &operands));
    }
    Ok((Op::SpecConstantComposite, selected))
}
