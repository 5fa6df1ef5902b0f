//! Broadcasts from an invocation whose number is no constant, which came with SPIR-V 1.5.

use std::collections::BTreeMap;

use rspirv::spirv::{Capability, Op};

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Instruction, Scalar, Section};

/// No subgroup of Vulkan is larger.
const LARGEST_SUBGROUP: u32 = 128;

pub(super) fn lower(editor: &mut Editor, has_shuffle: bool) -> Result<()> {
    let module = editor.module();
    let is_constant = |id| module.def(id).is_some_and(|it| it.op().is_constant());
    let mut searches = BTreeMap::new();
    for inst in module.section(Section::Functions) {
        let is_quad = inst.is(Op::GroupNonUniformQuadBroadcast);
        if !(is_quad || inst.is(Op::GroupNonUniformBroadcast)) || is_constant(inst.word(5)) {
            continue;
        }
        if is_quad {
            select_in_quad(editor, inst);
        } else if has_shuffle {
            editor.capability(Capability::GroupNonUniformShuffle);
            editor.replace(inst).emit(Op::GroupNonUniformShuffle, inst.tail(1));
        } else {
            let (ty, scope) = (inst.word(1), inst.word(3));
            let number = editor.replace(inst).as_uint(inst.word(5));
            let search = match searches.get(&ty) {
                Some(&search) => search,
                None => declare_search(editor, ty, scope)?,
            };
            searches.insert(ty, search);
            editor.emit(Op::FunctionCall, &[ty, inst.word(2), search, inst.word(4), number]);
        }
    }
    Ok(())
}

/// Broadcasts from all four invocations, and selects one value.
fn select_in_quad(editor: &mut Editor, inst: Instruction) {
    let (module, ty, boolean) = (editor.module(), inst.word(1), editor.boolean());
    let count = module.def_as(ty, Op::TypeVector).map_or(1, |it| it.word(3).clamp(2, 4));
    let wanted = editor.replace(inst).as_uint(inst.word(5));
    let mut value = editor.null(ty);
    for index in 0..4 {
        let index = editor.uint(index);
        let own = editor.value(inst.op(), ty, &[inst.word(3), inst.word(4), index]);
        let is_wanted = editor.value(Op::IEqual, boolean, &[wanted, index]);
        let is_wanted = editor.splat_condition(is_wanted, count);
        value = editor.value(Op::Select, ty, &[is_wanted, own, value]);
    }
    editor.emit(Op::CopyObject, &[ty, inst.word(2), value]);
}

/// A function that branches to the broadcast with the right constant. The number is the same in all
/// invocations, so they stay together.
fn declare_search(editor: &mut Editor, ty: Id, scope: Id) -> Result<Id> {
    fn search(editor: &mut Editor, own: [Id; 4], first: u32, count: u32) -> Id {
        let [ty, scope, value, number] = own;
        if count == 1 {
            let first = editor.uint(first);
            return editor.value(Op::GroupNonUniformBroadcast, ty, &[scope, value, first]);
        }
        let (boolean, middle) = (editor.boolean(), editor.uint(first + count / 2));
        let is_low = editor.value(Op::ULessThan, boolean, &[number, middle]);
        editor.if_value(is_low, ty, |editor, is_low| {
            search(editor, own, if is_low { first } else { first + count / 2 }, count / 2)
        })
    }
    let uint = editor.scalar(Scalar::Unsigned);
    editor.function("vkmend_broadcast", ty, &[ty, uint], |editor, given| {
        Ok(Some(search(editor, [ty, scope, given[0], given[1]], 0, LARGEST_SUBGROUP)))
    })
}
