//! Writes out decoration groups, so that a pass can change one target's decorations alone.

use std::collections::BTreeSet;

use rspirv::spirv::{Decoration, Op};

use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{Module, Section};

/// A group may name any target, but by themselves these are errors on what is no variable or member.
const INTERPOLATION: [Decoration; 4] =
    [Decoration::Flat, Decoration::NoPerspective, Decoration::Centroid, Decoration::Sample];

/// The module with each group's decorations on its targets, or `None` if it applies no group.
/// [`rewrite`](crate::rewrite()) does this before any pass that changes a module.
pub fn expand_groups(module: &Module) -> Result<Option<Vec<u32>>> {
    if !module.applies_groups() {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    let annotations = module.section(Section::Annotations);
    // SPIR-V forbids most decorations to come twice.
    let mut written: BTreeSet<_> = annotations.clone().map(|inst| inst.words().to_vec()).collect();
    let mut budget = limits::GROUP_WORDS + module.words().len();
    for inst in annotations {
        let group = inst.word(1);
        if module.def_as(group, Op::DecorationGroup).is_none() {
            continue;
        }
        editor.replace(inst).forget(group);
        let target_words = match inst.op() {
            Op::GroupDecorate => 1,
            Op::GroupMemberDecorate => 2,
            _ => continue,
        };
        for target in inst.tail(2).chunks_exact(target_words) {
            let bearer = if target_words == 1 { Op::Variable } else { Op::TypeStruct };
            for found in module.own_decorations(group) {
                if INTERPOLATION.iter().any(|&it| found.is(it))
                    && module.def_as(target[0], bearer).is_none()
                {
                    continue;
                }
                let op = match (found.inst.op(), target_words) {
                    (op, 1) => op,
                    (Op::DecorateString, _) => Op::MemberDecorateString,
                    _ => Op::MemberDecorate,
                };
                let count = 1 + target_words + found.words.len();
                let too_many =
                    || Error::limit("words of decorations from groups", limits::GROUP_WORDS);
                budget = budget.checked_sub(count).ok_or_else(too_many)?;
                if written
                    .insert([&[(count as u32) << 16 | op as u32], target, found.words].concat())
                {
                    editor.emit_parts(op, &[target, found.words]);
                }
            }
        }
    }
    editor.finish()
}
