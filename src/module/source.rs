//! From an instruction back to its source line, through `OpLine` or the non-semantic debug set.

use rspirv::spirv::Op;

use super::{Id, Instruction, Module, instructions};
use crate::error::{Site, SourceLine};
use crate::limits;

const DEBUG_LINE: u32 = 103;
const DEBUG_NO_LINE: u32 = 104;

impl Module<'_> {
    /// The id of the `NonSemantic.Shader.DebugInfo` instruction set, in whichever version.
    pub fn debug_info(&self) -> Option<Id> {
        self.section(super::Section::Imports)
            .find(|inst| inst.string_starts_with(2, "NonSemantic.Shader.DebugInfo."))?
            .result()
    }

    /// Names `inst` for a message, with its source line if the module has one.
    pub fn site(&self, inst: Instruction) -> Site {
        Site { source: self.source_line(inst), ..inst.into() }
    }

    fn source_line(&self, inst: Instruction) -> Option<SourceLine> {
        // Every instruction at which the current line changes or ends.
        let changes = self.lines.get_or_init(|| {
            let debug = self.debug_info();
            let changes = instructions(self.words).filter(|inst| match inst.op() {
                Op::Line | Op::NoLine => true,
                Op::ExtInst => {
                    Some(inst.word(3)) == debug
                        && matches!(inst.word(4), DEBUG_LINE | DEBUG_NO_LINE)
                }
                op => rspirv::grammar::reflect::is_block_terminator(op),
            });
            changes.map(|inst| inst.offset() as u32).collect()
        });
        let last =
            changes.partition_point(|&offset| (offset as usize) < inst.offset()).checked_sub(1)?;
        let change = Instruction::at(self.words, changes[last] as usize)?;
        let (file, line) = match change.op() {
            Op::Line => (change.word(1), change.word(2)),
            Op::ExtInst if change.word(4) == DEBUG_LINE => {
                (self.def(change.word(5))?.word(5), self.integer(change.word(6))? as u32)
            }
            _ => return None,
        };
        Some(SourceLine { file: self.file_name(file), line })
    }

    /// The text of the `OpString` `id`, cut to a length that every finding can have a copy of.
    pub(crate) fn file_name(&self, id: Id) -> String {
        let bytes = self.def_as(id, Op::String).into_iter().flat_map(|name| name.bytes(2));
        String::from_utf8_lossy(&bytes.take(limits::NAME_BYTES).collect::<Vec<_>>()).into_owned()
    }
}
