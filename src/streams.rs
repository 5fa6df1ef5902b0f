//! Takes geometry streams out of a module that uses only stream 0, which is the one that every
//! geometry shader has. Zink declares the capability in all of its geometry shaders.

use rspirv::spirv::{Capability, Decoration, Op};

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Instruction, Module, Section, capabilities};

/// Whether the module declares `GeometryStreams`.
pub fn needed(words: &[u32]) -> bool {
    capabilities(words).any(|inst| inst.word(1) == Capability::GeometryStreams as u32)
}

pub(crate) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    let mut editor = Editor::new(module);
    let check =
        |inst: Instruction, stream: Option<i64>| match stream {
            Some(0) => Ok(()),
            Some(other) => Err(module
                .unsupported(inst, format!("it uses stream {other}, and there is only stream 0"))),
            None => Err(module.unsupported(inst, "its stream is not a plain constant")),
        };
    for inst in module.section(Section::Annotations) {
        let operands = match inst.op() {
            Op::Decorate => inst.tail(2),
            Op::MemberDecorate => inst.tail(3),
            _ => continue,
        };
        if operands.first() == Some(&(Decoration::Stream as u32)) {
            check(inst, operands.get(1).map(|&stream| stream.into()))?;
            editor.remove(inst);
        }
    }
    for inst in module.section(Section::Functions) {
        let plain = match inst.op() {
            Op::EmitStreamVertex => Op::EmitVertex,
            Op::EndStreamPrimitive => Op::EndPrimitive,
            _ => continue,
        };
        check(inst, module.integer(inst.word(1)))?;
        editor.replace(inst).emit(plain, &[]);
    }
    editor.remove_capability(Capability::GeometryStreams);
    // It implied this one.
    editor.capability(Capability::Geometry);
    editor.finish()
}
