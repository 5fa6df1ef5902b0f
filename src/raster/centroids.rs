//! Moves the centroid of a fragment that has lost samples to one that it keeps.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, GlslStd450Op, Op, StorageClass};

use super::test;
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{EntryPoint, Id, Instruction, Module, Scalar, Slot};

fn is_centroid(module: &Module, ty: Id, member: u32) -> bool {
    let mut decorations = module.interface_decorations(0, ty);
    decorations.any(|it| it.is(Decoration::Centroid) && it.member == Some(member))
}

/// The instructions that may read an input at the centroid, each with whether all of it is so read.
fn reads<'a>(module: &Module<'a>, entry: EntryPoint) -> Result<Vec<(Instruction<'a>, bool)>> {
    let mut pointers = BTreeMap::new();
    for input in module.located(entry, StorageClass::Input)? {
        let variable = input.slot.variable;
        pointers
            .insert(variable, module.decorations(variable).any(|it| it.is(Decoration::Centroid)));
    }
    let (mut reads, glsl) = (Vec::new(), module.import("GLSL.std.450"));
    for inst in module.reached(entry)? {
        let pointee = |pointer| module.pointee(module.type_of(pointer)?);
        match (inst.op(), pointers.get(&inst.word(3))) {
            (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, Some(&whole)) => {
                let (mut ty, mut all) = (pointee(inst.word(3)).unwrap_or(0), whole);
                for &index in inst.tail(4) {
                    let Some(outer) = module.def(ty) else { break };
                    let member = module.integer(index).filter(|_| outer.is(Op::TypeStruct));
                    all |= member.is_some_and(|member| is_centroid(module, ty, member as u32));
                    ty = outer.word((member.unwrap_or(0) as u16 as usize) + 2);
                }
                pointers.insert(inst.word(2), all);
            }
            (Op::Load, Some(&all)) => {
                let mut members = module.interface_decorations(0, module.innermost(inst.word(1)));
                let has_some = all || members.any(|it| it.is(Decoration::Centroid));
                reads.extend(has_some.then_some((inst, all)));
            }
            (Op::ExtInst, _)
                if (Some(inst.word(3)), inst.word(4))
                    == (glsl, GlslStd450Op::InterpolateAtCentroid as u32)
                    && pointers.contains_key(&inst.word(5)) =>
            {
                reads.push((inst, true))
            }
            _ => {}
        }
    }
    Ok(reads)
}

/// Has the shader take each centroid input at the sample whose number is in the variable that this
/// returns, unless that is negative. `None` if it has no such input.
pub(crate) fn move_to_sample(editor: &mut Editor, entry: EntryPoint) -> Result<Option<Slot>> {
    let module = editor.module();
    let reads = reads(module, entry)?;
    if reads.is_empty() {
        return Ok(None);
    }
    let int = editor.scalar(Scalar::Signed);
    let variable = editor.slot(entry, StorageClass::Private, int, None);
    let mut steps = limits::INTERFACE_PARTS + module.words().len();
    for (inst, all) in reads {
        let (ty, pointer) = (inst.word(1), inst.word(if inst.is(Op::Load) { 3 } else { 5 }));
        let usual = editor.replace(inst).value(inst.op(), ty, inst.tail(3));
        let (number, zero) = (editor.load(variable, None), editor.int(0));
        let is_moved = test(editor, Op::SGreaterThanEqual, &[number, zero]);
        let sample = editor.glsl(GlslStd450Op::SMax, int, &[number, zero]);
        let mut read = Read { pointer, is_moved, sample, steps: &mut steps };
        let value = read.part(editor, usual, (ty, all), &[])?;
        editor.emit(Op::CopyObject, &[ty, inst.word(2), value]);
    }
    Ok(Some(variable))
}

struct Read<'s> {
    pointer: Id,
    is_moved: Id,
    sample: Id,
    steps: &'s mut usize,
}

impl Read<'_> {
    /// What stands for `usual`, the part of the input that `path` leads to.
    fn part(
        &mut self,
        editor: &mut Editor,
        usual: Id,
        (ty, all): (Id, bool),
        path: &[Id],
    ) -> Result<Id> {
        let module = editor.module();
        *self.steps = (self.steps.checked_sub(1 + path.len() / 4))
            .ok_or_else(|| Error::limit("parts of centroid inputs", limits::INTERFACE_PARTS))?;
        if let Some(number) = module.number(ty) {
            if !all || (number.scalar, number.width) != (Scalar::Float, 32) {
                return Ok(usual);
            }
            let mut pointer = self.pointer;
            if !path.is_empty() {
                let part = editor.pointer(StorageClass::Input, ty);
                pointer = editor.value(Op::AccessChain, part, &[&[pointer], path].concat());
            }
            let moved = editor.glsl(GlslStd450Op::InterpolateAtSample, ty, &[pointer, self.sample]);
            let is_moved = editor.splat_condition(self.is_moved, number.count);
            return Ok(editor.value(Op::Select, ty, &[is_moved, moved, usual]));
        }
        let Some(inst) = module.def(ty) else { return Ok(usual) };
        let count = match inst.op() {
            Op::TypeStruct => inst.tail(2).len() as u32,
            Op::TypeMatrix => inst.word(3),
            Op::TypeArray => module.integer(inst.word(3)).unwrap_or(0) as u32,
            _ => 0,
        };
        let mut value = usual;
        for index in 0..count {
            let is_member = inst.is(Op::TypeStruct);
            let part = inst.word(2 + if is_member { index as usize } else { 0 });
            let all = all || is_member && is_centroid(module, ty, index);
            let path = [path, &[editor.int(index as i32)]].concat();
            let old = editor.value(Op::CompositeExtract, part, &[usual, index]);
            let new = self.part(editor, old, (part, all), &path)?;
            value = editor.value(Op::CompositeInsert, ty, &[new, value, index]);
        }
        Ok(value)
    }
}
