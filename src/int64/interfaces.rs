//! Packs each vector of 64-bit integers in an input or output into the locations that it took.
//!
//! Two components become a `uvec4`. More become a structure with a `uvec4` for the first two, and a
//! vector for the rest.

use rspirv::spirv::{Op, StorageClass};

use super::holding_vectors;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Module, Number, Scalar};
use crate::retype::{Place, Retyping, retype};

pub(super) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    let (mut editor, holders) = (Editor::new(module), holding_vectors(module));
    let classes = [StorageClass::Input as u32, StorageClass::Output as u32];
    let variables = module.variables().filter(|it| classes.contains(&it.word(3)));
    let variables = variables.filter(|it| holders.get(module.pointee(it.word(1)).unwrap_or(0)));
    retype(&mut editor, variables.map(|it| (it.word(2), Packed)).collect())?;
    editor.finish()
}

struct Packed;

/// The place of the vector that holds component `index`, and its number of words.
fn holder<'a>(editor: &mut Editor, place: &Place<'a>, old: Number, index: u32) -> (Place<'a>, u32) {
    match (old.count, index / 2) {
        (2, _) => (place.clone(), 4),
        (count, member) => (place.part(editor.uint(member)), 2 * (count - 2 * member).min(2)),
    }
}

impl Retyping for Packed {
    fn new_type(&self, editor: &mut Editor, old: Number) -> Option<Id> {
        if old.width != 64 || old.scalar == Scalar::Float || !(2..=4).contains(&old.count) {
            return None;
        }
        let first = editor.numbers(Scalar::Unsigned, 4);
        if old.count == 2 {
            return Some(first);
        }
        let rest = editor.numbers(Scalar::Unsigned, 2 * old.count - 4);
        Some(editor.ty(Op::TypeStruct, &[first, rest]))
    }

    fn read(&self, editor: &mut Editor, place: &Place, old: Number) -> Id {
        let mut parts = Vec::new();
        for index in (0..old.count).step_by(2) {
            let (place, words) = holder(editor, place, old, index);
            let ty = editor.numbers(Scalar::Unsigned, words);
            let (value, part) = (place.read(editor, ty), editor.vector(old.component, words / 2));
            parts.push(editor.value(Op::Bitcast, part, &[value]));
        }
        let whole = editor.vector(old.component, old.count);
        if old.count == 2 { parts[0] } else { editor.value(Op::CompositeConstruct, whole, &parts) }
    }

    /// Each word is stored alone, since other invocations may write the other components.
    fn write(&self, editor: &mut Editor, place: &Place, old: Number, index: Id, component: Id) {
        let [uint, pair] = [1, 2].map(|count| editor.numbers(Scalar::Unsigned, count));
        let words = editor.value(Op::Bitcast, pair, &[component]);
        let store = |editor: &mut Editor, index: u32| {
            let (place, _) = holder(editor, place, old, index);
            for word in 0..2 {
                let value = editor.value(Op::CompositeExtract, uint, &[words, word]);
                place.part(editor.uint(index % 2 * 2 + word)).write(editor, uint, value);
            }
        };
        if let Some(known) = (0..old.count).find(|&it| editor.uint(it) == index) {
            return store(editor, known);
        }
        let (index, boolean) = (editor.as_uint(index), editor.boolean());
        for each in 0..old.count {
            let operands = [index, editor.uint(each)];
            let is_this = editor.value(Op::IEqual, boolean, &operands);
            editor.if_then(is_this, |editor| store(editor, each));
        }
    }
}
