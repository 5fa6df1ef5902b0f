//! Moves the centroid of a fragment that has lost samples to one that it keeps.

use rspirv::spirv::{Decoration, GlslStd450Op, Op, StorageClass};

use super::test;
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{EntryPoint, Id, Instruction, Module, PointerUse, Pointers, Scalar, Slot};

fn is_centroid(module: &Module, ty: Id, member: u32) -> bool {
    let mut decorations = module.interface_decorations(0, ty);
    decorations.any(|it| it.is(Decoration::Centroid) && it.member == Some(member))
}

/// The instructions that may read an input at the centroid, each with whether all of it is so read.
fn reads<'a>(module: &Module<'a>, entry: EntryPoint) -> Result<Vec<(Instruction<'a>, bool)>> {
    let inputs = module.slots(entry, StorageClass::Input).into_iter();
    let roots = inputs.filter(|&it| !module.holds_built_in(it)).map(|it| (it.variable, ()));
    let pointers = Pointers::find(module, roots, module.reached(entry)?);
    let read = |PointerUse { inst, pointer, .. }| {
        if module.glsl_op(inst) == Some(GlslStd450Op::InterpolateAtCentroid) {
            return Some((inst, true));
        }
        let mut all = module.decoration(pointer.root, Decoration::Centroid).is_some();
        let mut ty = module.pointee_of(pointer.root)?;
        for &index in pointer.path {
            let index = module.integer(index).unwrap_or(0) as u32;
            all |= is_centroid(module, ty, index);
            ty = module.def(ty)?.part_type(index);
        }
        let mut members = module.interface_decorations(0, module.innermost(ty));
        let has_some = all || members.any(|it| it.is(Decoration::Centroid));
        (has_some && (inst.is(Op::Load) || inst.is(Op::CopyMemory))).then_some((inst, all))
    };
    Ok(pointers.accesses().filter_map(read).collect())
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
        // An `OpCopyMemory` runs as it is, and a store then replaces what it copied.
        let pointer = inst.word(match inst.op() {
            Op::CopyMemory => 2,
            Op::Load => 3,
            _ => 5,
        });
        let ty = module.pointee_of(pointer).unwrap_or(0);
        let usual = match inst.op() {
            Op::CopyMemory => editor.after(inst).value(Op::Load, ty, &[pointer]),
            op => editor.replace(inst).value(op, ty, inst.tail(3)),
        };
        let (number, zero) = (editor.load(variable, None), editor.int(0));
        let is_moved = test(editor, Op::SGreaterThanEqual, &[number, zero]);
        let sample = editor.glsl(GlslStd450Op::SMax, int, &[number, zero]);
        let mut read = Read { pointer, is_moved, sample, steps: &mut steps };
        let value = read.part(editor, usual, (ty, all), &[])?;
        match inst.op() {
            Op::CopyMemory => editor.emit(Op::Store, &[inst.word(1), value]),
            _ => editor.emit(Op::CopyObject, &[ty, inst.word(2), value]),
        }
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
        let mut value = usual;
        for index in 0..module.fixed_part_count(ty).unwrap_or(0) {
            let (part, all) = (inst.part_type(index), all || is_centroid(module, ty, index));
            let path = [path, &[editor.int(index as i32)]].concat();
            let old = editor.value(Op::CompositeExtract, part, &[usual, index]);
            let new = self.part(editor, old, (part, all), &path)?;
            value = editor.value(Op::CompositeInsert, ty, &[new, value, index]);
        }
        Ok(value)
    }
}
