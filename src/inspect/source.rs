//! Quotes source lines from the text that a module embeds.

use std::collections::BTreeMap;

use rspirv::spirv::Op;

use crate::limits;
use crate::module::{Id, Module, Section};

const DEBUG_SOURCE: u32 = 35;
const DEBUG_SOURCE_CONTINUED: u32 = 102;

/// A line of the shader's source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The file's name as the compiler recorded it; may be empty.
    pub file: String,
    /// The line's number.
    pub line: u32,
    /// The line itself, trimmed, if the module embeds its source.
    pub text: Option<String>,
}

/// Fills in the `text` of each of `sources`.
pub(super) fn quote<'s>(module: &Module, sources: impl Iterator<Item = &'s mut Source>) {
    let mut wanted: BTreeMap<String, BTreeMap<u32, Vec<&mut Source>>> = BTreeMap::new();
    for source in sources {
        wanted.entry(source.file.clone()).or_default().entry(source.line).or_default().push(source);
    }
    if wanted.is_empty() {
        return;
    }
    for (file, text) in files(module) {
        let Some(lines) = wanted.get_mut(&module.file_name(file)) else { continue };
        // glslang puts lines of its own first, then `#line 1`. So the last line with a number wins.
        let mut found = BTreeMap::new();
        let text = String::from_utf8_lossy(&text);
        let mut number = 1u32;
        for line in text.lines().map(str::trim) {
            let directive = line.strip_prefix("#line").and_then(|s| s.split_whitespace().next());
            if let Some(next) = directive.and_then(|next| next.parse().ok()) {
                number = next;
                continue;
            }
            if lines.contains_key(&number) {
                found.insert(number, line);
            }
            number = number.saturating_add(1);
        }
        for (number, line) in found {
            let line: String = line.chars().take(limits::NAME_BYTES).collect();
            lines.remove(&number).into_iter().flatten().for_each(|s| s.text = Some(line.clone()));
        }
    }
}

/// The text of each file, by the id of its name.
fn files(module: &Module) -> BTreeMap<Id, Vec<u8>> {
    let debug = module.debug_info();
    let mut files: BTreeMap<Id, Vec<u8>> = BTreeMap::new();
    // A string that many instructions name is read once.
    let mut read = module.id_map();
    let mut string = |id| module.def_as(id, Op::String).filter(|_| !read.set(id, true));
    let mut file = 0;
    for inst in module.section(Section::Sources).chain(module.section(Section::Globals)) {
        let is_debug = inst.is(Op::ExtInst) && Some(inst.word(3)) == debug;
        let text = match (inst.op(), inst.word(4)) {
            (Op::Source, _) => {
                file = inst.word(3);
                Some(inst.bytes(4))
            }
            (Op::SourceContinued, _) => Some(inst.bytes(1)),
            (_, DEBUG_SOURCE) if is_debug => {
                file = inst.word(5);
                string(inst.word(6)).map(|text| text.bytes(2))
            }
            (_, DEBUG_SOURCE_CONTINUED) if is_debug => {
                string(inst.word(5)).map(|text| text.bytes(2))
            }
            _ => None,
        };
        if let Some(text) = text {
            files.entry(file).or_default().extend(text);
        }
    }
    files
}
