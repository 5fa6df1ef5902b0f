//! Takes out non-semantic instructions, for a driver without `VK_KHR_shader_non_semantic_info`.
//!
//! Only other non-semantic instructions may use their results, so nothing else changes.

use rspirv::spirv::Op;

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Instruction, Module, Section, declares_extension, instructions};

pub(crate) const EXTENSION: &str = "SPV_KHR_non_semantic_info";

/// Whether the module imports a non-semantic instruction set, or declares the extension.
pub fn needed(words: &[u32]) -> bool {
    let mut head = instructions(words).take_while(|inst| !inst.is(Op::MemoryModel));
    declares_extension(words, EXTENSION) || head.any(|inst| inst.imports_non_semantic())
}

pub(crate) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    let mut editor = Editor::new(module);
    editor.remove_extension(EXTENSION);
    editor.remove_extension("SPV_KHR_relaxed_extended_instruction");
    // `Editor::delete` would write new debug information in place of what it deletes.
    let goes = |inst: Instruction| inst.imports_non_semantic() || module.is_non_semantic(inst);
    instructions(module.words()).filter(|&inst| goes(inst)).for_each(|inst| editor.remove(inst));
    for inst in module.section(Section::Names).chain(module.section(Section::Annotations)) {
        if module.def(inst.word(1)).is_some_and(goes) {
            editor.remove(inst);
        }
    }
    editor.finish()
}
