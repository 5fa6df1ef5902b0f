//! Takes geometry streams out of a module that uses only stream 0, which is the one that every
//! geometry shader has. Zink declares the capability in all of its geometry shaders.
//!
//! A module that uses another stream is left to [`one_stream`](crate::one_stream).

use rspirv::spirv::{Capability, Decoration, Op};

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Instruction, Module, Section, capabilities};

/// Whether the module declares `GeometryStreams`.
pub fn needed(words: &[u32]) -> bool {
    capabilities(words).any(|inst| inst.word(1) == Capability::GeometryStreams as u32)
}

pub(crate) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    let is_zero = |inst: Instruction| module.integer(inst.word(1)) == Some(0);
    if decorations(module, &[Decoration::Stream]).any(|inst| inst.words().last() != Some(&0))
        || !module.section(Section::Functions).filter(|&it| plain_form(it).is_some()).all(is_zero)
    {
        return Ok(None);
    }
    let mut editor = Editor::new(module);
    keep(&mut editor, |_| Ok(true))?;
    editor.finish()
}

/// Makes plain the instructions on a stream that `is_kept` accepts, and takes out the others.
pub(crate) fn keep(
    editor: &mut Editor,
    is_kept: impl Fn(Instruction) -> Result<bool>,
) -> Result<()> {
    let module = editor.module();
    decorations(module, &[Decoration::Stream]).for_each(|inst| editor.remove(inst));
    for inst in module.section(Section::Functions) {
        let Some(plain) = plain_form(inst) else { continue };
        match is_kept(inst)? {
            true => editor.replace(inst).emit(plain, &[]),
            false => editor.remove(inst),
        }
    }
    editor.remove_capability(Capability::GeometryStreams);
    // `GeometryStreams` may have been all that declared `Geometry`.
    editor.capability(Capability::Geometry);
    Ok(())
}

/// The instruction that does on stream 0 what `inst` does on the stream that it names.
pub(crate) fn plain_form(inst: Instruction) -> Option<Op> {
    match inst.op() {
        Op::EmitStreamVertex => Some(Op::EmitVertex),
        Op::EndStreamPrimitive => Some(Op::EndPrimitive),
        _ => None,
    }
}

/// The instructions that give any id or member one of these decorations.
pub(crate) fn decorations<'a>(
    module: &Module<'a>,
    wanted: &[Decoration],
) -> impl Iterator<Item = Instruction<'a>> {
    module.section(Section::Annotations).filter(|inst| {
        let decoration = match inst.op() {
            Op::Decorate => inst.word(2),
            Op::MemberDecorate => inst.word(3),
            _ => return false,
        };
        wanted.iter().any(|&it| it as u32 == decoration)
    })
}
