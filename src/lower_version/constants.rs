//! The specialization constant operations of SPIR-V 1.4: `UConvert`, and `Select` of composites.
//!
//! New constants stand just before the one that uses them, so none is shared.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::spirv::Op;

use crate::editor::{Editor, integer_words};
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{Id, Instruction, Module, Section};

pub(super) fn lower(editor: &mut Editor) -> Result<()> {
    let (module, mut selects) = (editor.module(), None);
    for inst in module.section(Section::Globals).filter(|it| it.is(Op::SpecConstantOp)) {
        let is_scalar = |id| module.type_of(id).and_then(|it| module.def_as(it, Op::TypeBool));
        if inst.word(3) == Op::UConvert as u32 {
            convert(editor, inst)?;
        } else if inst.word(3) == Op::Select as u32 && is_scalar(inst.word(4)).is_some() {
            let objects = [inst.word(5), inst.word(6)];
            let selects = selects.get_or_insert_with(|| Selects::new(module));
            let (op, operands) =
                selects.select(editor.replace(inst), inst.word(4), inst.word(1), objects)?;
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

struct Selects {
    /// For each array type of a specialized length, the elements to which some constant gives a
    /// value. In every constant of that type, the others are null or undefined.
    given: BTreeMap<Id, BTreeSet<u32>>,
    parts: usize,
}

impl Selects {
    fn new(module: &Module) -> Self {
        let mut given = BTreeMap::<_, BTreeSet<_>>::new();
        let is_open = |ty| module.element(ty).is_some() && module.fixed_part_count(ty).is_none();
        for inst in module.section(Section::Globals) {
            let mut ty = inst.word(1);
            if matches!(inst.op(), Op::ConstantComposite | Op::SpecConstantComposite) && is_open(ty)
            {
                given.entry(ty).or_default().extend(0..inst.tail(3).len() as u32);
            } else if inst.is(Op::SpecConstantOp) && inst.word(3) == Op::CompositeInsert as u32 {
                for &index in inst.tail(6) {
                    if is_open(ty) {
                        given.entry(ty).or_default().insert(index);
                    }
                    ty = module.def(ty).map_or(0, |it| it.part_type(index));
                }
            }
        }
        Self { given, parts: 0 }
    }

    /// The opcode and the operands that select between `objects` of type `ty`, part by part.
    fn select(
        &mut self,
        editor: &mut Editor,
        condition: Id,
        ty: Id,
        objects: [Id; 2],
    ) -> Result<(Op, Vec<u32>)> {
        let module = editor.module();
        let is_composite = |it: &Instruction| {
            matches!(it.op(), Op::TypeStruct | Op::TypeVector | Op::TypeMatrix | Op::TypeArray)
        };
        let Some(whole) = module.def(ty).filter(is_composite) else {
            return Ok((
                Op::SpecConstantOp,
                vec![Op::Select as u32, condition, objects[0], objects[1]],
            ));
        };
        let count = if whole.is(Op::TypeVector) {
            Some(whole.word(3))
        } else {
            module.fixed_part_count(ty)
        };
        let indices: Vec<_> = match count {
            Some(count) => (0..count).take(limits::UNROLLED_PARTS + 1).collect(),
            None => self.given.get(&ty).into_iter().flatten().copied().collect(),
        };
        self.parts += indices.len();
        if self.parts > limits::UNROLLED_PARTS {
            return Err(Error::limit("parts of selected constants", limits::UNROLLED_PARTS));
        }
        let mut selected = Vec::new();
        for &index in &indices {
            let part = whole.part_type(index);
            let objects = objects.map(|whole| {
                editor.value(Op::SpecConstantOp, part, &[Op::CompositeExtract as u32, whole, index])
            });
            let (op, operands) = self.select(editor, condition, part, objects)?;
            selected.push(editor.value(op, part, &operands));
        }
        if count.is_some() {
            return Ok((Op::SpecConstantComposite, selected));
        }
        let insert = |(op, operands): (Op, Vec<u32>), (part, index)| {
            let so_far = editor.value(op, ty, &operands);
            (Op::SpecConstantOp, vec![Op::CompositeInsert as u32, part, so_far, index])
        };
        Ok(selected.into_iter().zip(indices).fold((Op::ConstantNull, Vec::new()), insert))
    }
}
