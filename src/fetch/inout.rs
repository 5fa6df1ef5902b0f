//! Fills an output that is read before it is written from its attachment, as GL's `inout` does.

use rspirv::spirv::{BuiltIn, Capability, Op, StorageClass};

use super::Attachment;
use super::flow::Flow;
use super::outputs::{ColorLeaf, Output};
use super::reader::{Reader, Sample, narrow, zero};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Module, declarations};

/// Whether the code may read an output. Most shaders name outputs only as the targets of plain
/// stores.
pub(super) fn may_read_an_output(words: &[u32]) -> bool {
    const STORE: u32 = 3 << 16 | Op::Store as u32;
    let (mut outputs, mut count, mut functions) = ([0; 16], 0, words);
    for inst in declarations(words) {
        if inst.is(Op::Variable) && inst.word(3) == StorageClass::Output as u32 {
            let Some(free) = outputs.get_mut(count) else { return true };
            (*free, count) = (inst.word(2), count + 1);
        }
        functions = &words[inst.end()..];
    }
    // Words are compared with no regard to instructions, so no id may look like a store.
    words.get(3).is_none_or(|&bound| bound > STORE)
        || outputs[..count].iter().any(|&output| {
            let pairs = functions.iter().zip(functions.get(1..).unwrap_or_default());
            pairs.fold(false, |any, (&before, &word)| any | (word == output) & (before != STORE))
        })
}

/// A scalar or vector of an output that has to start with its attachment's value.
pub(super) struct Fetched<'f> {
    output: &'f Output<'f>,
    pub leaf: &'f ColorLeaf,
    /// The components of the attachment that reach the shader or its output.
    pub components: u8,
}

impl Fetched<'_> {
    pub fn check(&self, module: &Module) -> Result<()> {
        if self.output.uneven {
            return Err(module.unsupported(
                self.output.variable,
                "specialization sizes an inner array of an output that is read before it is written",
            ));
        }
        Ok(())
    }
}

/// What `entry` has to fetch. One early read makes a whole variable `inout`, so whatever else of it
/// some path leaves unwritten keeps the attachment's value too.
pub(super) fn fetched<'f>(flow: &'f Flow<'f, 'f>, entry: EntryPoint<'f>) -> Vec<Fetched<'f>> {
    let summary = flow.summary(entry);
    let read_first = summary.read_first;
    let mut fetched = Vec::new();
    for output in flow.outputs.of(entry) {
        // Before SPIR-V 1.4 an interface may list a variable twice, and invalid ones may overlap.
        let taken = fetched.iter().fold(0, |all, fetched: &Fetched| all | fetched.leaf.mask());
        if output.leaves.iter().all(|leaf| leaf.mask() & read_first & !taken == 0) {
            continue;
        }
        // An element that specialization leaves out is stored to the first, which so comes last.
        for leaf in output.leaves.iter().rev() {
            let mask = leaf.mask() & (read_first | !summary.must_write);
            if mask != 0 || output.open.is_some() && leaf.path[0] == 0 {
                fetched.push(Fetched {
                    output,
                    leaf,
                    components: (mask >> (leaf.location * 4)) as u8,
                });
            }
        }
    }
    fetched
}

/// Stores the attachments' values into the outputs at the start of each entry point.
pub(super) fn fill(
    module: &Module,
    entries: &[(EntryPoint, Vec<Fetched>)],
    editor: &mut Editor,
    reader: &mut Reader,
) -> Result<()> {
    for (position, (entry, outputs)) in entries.iter().enumerate() {
        if entries[..position].iter().any(|(earlier, _)| earlier.function() == entry.function()) {
            continue;
        }
        let (main, start) = module.entry_start(*entry)?;
        editor.after(start);
        let mut sample = Sample::First;
        for fetched @ Fetched { output, leaf, .. } in outputs {
            fetched.check(module)?;
            let (attachment, scalar) = (Attachment::Color(leaf.location), leaf.number.scalar);
            if matches!(sample, Sample::First)
                && reader.input(attachment).is_some_and(|input| input.multisampled)
            {
                // Each sample has a value of its own, so the shader has to run for each.
                editor.capability(Capability::SampleRateShading);
                sample = Sample::Given(editor.load_built_in(*entry, BuiltIn::SampleId));
            }
            let mut pointer = output.variable.word(2);
            let texel = reader.read(editor, main, attachment, scalar, sample);
            let texel = texel
                .inspect(|&texel| editor.inherit(pointer, texel))
                .unwrap_or_else(|| zero(editor, scalar));
            let value = narrow(editor, texel, scalar, leaf.component, leaf.number);
            if !leaf.path.is_empty() {
                let mut indices: Vec<Id> =
                    leaf.path.iter().map(|&index| editor.int(index as i32)).collect();
                if let Some(length) = output.open.filter(|_| leaf.path[0] != 0) {
                    indices[0] = index_or_first(module, editor, leaf.path[0], length);
                }
                let ty = editor.pointer(StorageClass::Output, leaf.ty);
                pointer = editor.value(Op::AccessChain, ty, &[&[pointer], &indices[..]].concat());
            }
            editor.emit(Op::Store, &[pointer, value]);
        }
    }
    Ok(())
}

/// `index < length ? index : 0`.
fn index_or_first(module: &Module, editor: &mut Editor, index: u32, length: Id) -> Id {
    let ty = module.type_of(length).unwrap_or(0);
    let words = if module.number(ty).is_some_and(|number| number.width > 32) { 2 } else { 1 };
    let [index, first] =
        [index, 0].map(|value| editor.constant(Op::Constant, ty, &[value, 0][..words]));
    let boolean = editor.ty(Op::TypeBool, &[]);
    let exists = editor.value(Op::ULessThan, boolean, &[index, length]);
    editor.value(Op::Select, ty, &[exists, index, first])
}
