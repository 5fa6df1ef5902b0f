//! Takes an output block of built-ins apart, so that each can come and go by itself.

use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Module, Pointers, QUALITIES, Section, Slot};

const CLASS: StorageClass = StorageClass::Output;

/// Gives a variable to each member that is used, of the blocks whose variables `chosen` picks.
pub(crate) fn take_apart(module: &Module, chosen: impl Fn(Id) -> bool) -> Result<Option<Vec<u32>>> {
    let outputs = module.variables().filter(|it| it.word(3) == CLASS as u32);
    let blocks = outputs.filter_map(|it| module.whole_slot(None, it.word(2))).filter(|block| {
        let mut members = module.interface_decorations(0, block.ty);
        chosen(block.variable) && members.any(|it| it.is(Decoration::BuiltIn))
    });
    let blocks: Vec<_> = blocks.collect();
    let roots = blocks.iter().map(|block| (block.variable, ()));
    let pointers = Pointers::find(module, roots, module.section(Section::Functions));
    let used = module.members_used(&pointers);

    let mut editor = Editor::new(module);
    let mut members = Vec::new();
    for &block in &blocks {
        let is_used = |member| used.contains(&(block.variable, member));
        let all = (0..).map_while(|member| module.member_slot(block, member));
        members.extend(all.filter(|it| is_used(None) || is_used(it.member)));
        editor.delete(block.variable);
    }
    for unused in
        pointers.uses().filter(|it| it.inst.derives_pointer() && it.pointer.path.is_empty())
    {
        editor.delete(unused.inst.word(2));
    }
    loosen(&mut editor, &members, CLASS)?;
    editor.finish()
}

/// Moves some members of blocks to variables of their own, with their decorations.
pub(crate) fn loosen(editor: &mut Editor, members: &[Slot], class: StorageClass) -> Result<()> {
    let loose = editor.redirect_everywhere(members, class)?.0;
    for (&member, loose) in members.iter().zip(loose) {
        copy_decorations(editor, member, loose.variable);
    }
    Ok(())
}

/// Gives `variable` the decorations of a member, and those of its block's variable that it lacks.
fn copy_decorations(editor: &mut Editor, member: Slot, variable: Id) {
    let module = editor.module();
    let block = module.innermost(module.pointee_of(member.variable).unwrap_or(0));
    for found in module.interface_decorations(member.variable, block) {
        let is_wanted = match found.member {
            None => !QUALITIES.iter().any(|&it| found.is(it)),
            own => own == member.member,
        };
        if is_wanted && (found.inst.is(Op::Decorate) || found.inst.is(Op::MemberDecorate)) {
            editor.append(Section::Annotations, Op::Decorate, &[&[variable], found.words]);
        }
    }
}
