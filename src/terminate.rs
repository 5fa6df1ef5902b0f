//! Serves `OpTerminateInvocation` on a driver without `shaderTerminateInvocation`.
//!
//! It becomes `OpKill`. Both end their block, so no more of the shader's code runs after either.

use rspirv::spirv::Op;

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Module, Section, declares_extension, instructions};

pub(crate) const EXTENSION: &str = "SPV_KHR_terminate_invocation";

/// Whether the module has the instruction or its extension.
pub fn needed(words: &[u32]) -> bool {
    let is_core = words.get(1).is_some_and(|&version| version >= 0x0001_0600);
    declares_extension(words, EXTENSION)
        || is_core && instructions(words).any(|inst| inst.is(Op::TerminateInvocation))
}

pub(crate) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    let mut editor = Editor::new(module);
    editor.remove_extension(EXTENSION);
    for inst in module.section(Section::Functions).filter(|it| it.is(Op::TerminateInvocation)) {
        editor.replace(inst).emit(Op::Kill, &[]);
    }
    editor.finish()
}
