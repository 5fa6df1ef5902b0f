//! Runs an entry point several times over, each to its next barrier in turn:
//!
//! ```text
//! do {
//!     for each turn {
//!         do switch (case) { the segments } while (it neither waits nor has ended);
//!         every variable moves one place along its ring of copies;
//!     }
//!     barrier();
//! } while (some turn has not ended);
//! ```
//!
//! A ring needs no variable index, so a driver can keep it in registers.

use rspirv::spirv::{Op, StorageClass};

use super::inliner::{ENDED, Exit, Inliner, Kept};
use super::segments::Segments;
use crate::Entry;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Module, Scalar};

/// `turn` is a private variable, which counts from 0 to below `turns`.
pub fn run(module: &Module, entry: &Entry, turn: Id, turns: u32) -> Result<Option<Vec<u32>>> {
    let entry = module.entry(crate::Stage::Compute, &entry.name)?;
    let segments = Segments::new(module, entry)?;
    let mut inliner = Inliner::new(module, entry, &segments)?;
    let mut editor = Editor::for_entry(module, entry);
    let (uint, boolean) = (editor.scalar(Scalar::Unsigned), editor.boolean());
    let [zero, one, ended, count] = [0, 1, ENDED, turns].map(|it| editor.uint(it));
    let [no, yes] =
        [Op::ConstantFalse, Op::ConstantTrue].map(|op| editor.constant(op, boolean, &[]));
    let case = private(&mut editor, entry, uint, &[zero]);
    let [goes_on, is_live] = [(); 2].map(|()| private(&mut editor, entry, boolean, &[]));

    let mut rings = vec![(Kept { variable: case, ty: uint }, vec![zero])];
    for inst in module
        .variables()
        .filter(|it| it.word(3) == StorageClass::Private as u32 && it.word(2) != turn)
    {
        let kept = Kept { variable: inst.word(2), ty: module.pointee(inst.word(1)).unwrap_or(0) };
        inliner.check_type(inst, kept.ty)?;
        editor.list(entry, StorageClass::Private, kept.variable);
        rings.push((kept, inst.tail(4).to_vec()));
    }
    let step = |editor: &mut Editor, inliner: &mut Inliner| {
        editor.emit(Op::Store, &[goes_on, no]);
        let selector = editor.value(Op::Load, uint, &[case]);
        editor.switch(selector, inliner.cases(), |editor, number| {
            let Exit { case: next, waits } = inliner.write(editor, number)?;
            editor.emit(Op::Store, &[case, next]);
            editor.emit(Op::Store, &[goes_on, if waits { no } else { yes }]);
            Ok(())
        })?;
        Ok(editor.value(Op::Load, boolean, &[goes_on]))
    };
    let take_turn = |editor: &mut Editor, inliner: &mut Inliner| {
        editor.do_while(|editor| step(editor, inliner))?;
        let next = editor.value(Op::Load, uint, &[case]);
        let waits = editor.value(Op::INotEqual, boolean, &[next, ended]);
        editor.if_then(waits, |editor| editor.emit(Op::Store, &[is_live, yes]));
        rings.iter().for_each(|(kept, first)| rotate(editor, entry, *kept, first, turns));
        inliner.kept().for_each(|kept| rotate(editor, entry, kept, &[], turns));
        let last = editor.value(Op::Load, uint, &[turn]);
        let next = editor.value(Op::IAdd, uint, &[last, one]);
        editor.emit(Op::Store, &[turn, next]);
        Ok(editor.value(Op::ULessThan, boolean, &[next, count]))
    };
    editor.wrap("vkmend_workgroup", |editor, _| {
        inliner.declare_variables(editor)?;
        editor.do_while(|editor| {
            editor.emit(Op::Store, &[turn, zero]);
            editor.emit(Op::Store, &[is_live, no]);
            editor.do_while(|editor| take_turn(editor, &mut inliner))?;
            segments.barriers.iter().for_each(|operands| editor.emit(Op::ControlBarrier, operands));
            Ok(editor.value(Op::Load, boolean, &[is_live]))
        })
    })?;
    editor.finish()
}

/// `first` is its initializer, or empty.
fn private(editor: &mut Editor, entry: EntryPoint, ty: Id, first: &[Id]) -> Id {
    let class = StorageClass::Private;
    let pointer = editor.pointer(class, ty);
    let variable = editor.global(Op::Variable, pointer, &[&[class as u32], first].concat());
    editor.list(entry, class, variable);
    variable
}

/// Gives a variable the value that it has in the next turn.
fn rotate(
    editor: &mut Editor,
    entry: EntryPoint,
    Kept { mut variable, ty }: Kept,
    first: &[Id],
    turns: u32,
) {
    let own = editor.value(Op::Load, ty, &[variable]);
    for _ in 1..turns {
        let copy = private(editor, entry, ty, first);
        let value = editor.value(Op::Load, ty, &[copy]);
        editor.emit(Op::Store, &[variable, value]);
        variable = copy;
    }
    editor.emit(Op::Store, &[variable, own]);
}
