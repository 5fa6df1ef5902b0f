//! Runs an entry point several times over, each to its next barrier in turn:
//!
//! ```text
//! do {
//!     for each turn {
//!         case = resume;
//!         if (case == 0) { the first segment, which sets case, or at a barrier resume }
//!         if (case == 1) { … }
//!         do { the segments of one of the shader's loops } while (case is its header);
//!         every variable moves one place along its ring of copies;
//!     }
//!     barrier();
//! } while (some turn has not ended);
//! ```
//!
//! The invocations of a subgroup meet after each `if` and each loop, so a subgroup operation finds
//! all that reach it. A ring needs no variable index, so a driver can keep it in registers.

use rspirv::spirv::{Op, StorageClass};

use super::inliner::{ENDED, Exit, Inliner};
use super::kept::Kept;
use super::order::Step;
use super::segments::Segments;
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Module, Scalar};
use crate::{Entry, limits};

/// Has the entry point run its invocations in turns. `turn` is a private variable, which counts
/// from 0 to below `turns`.
pub fn run(module: &Module, entry: &Entry, turn: Id, turns: u32) -> Result<Option<Vec<u32>>> {
    let entry = module.entry(crate::Stage::Compute, &entry.name)?;
    let segments = Segments::new(module, entry)?;
    let inliner = Inliner::new(module, entry, &segments)?;
    let mut editor = Editor::for_entry(module, entry);
    let (uint, boolean) = (editor.scalar(Scalar::Unsigned), editor.boolean());
    let [zero, one, ended, count] = [0, 1, ENDED, turns].map(|it| editor.uint(it));
    let [no, yes] =
        [Op::ConstantFalse, Op::ConstantTrue].map(|op| editor.constant(op, boolean, &[]));
    let [case, resume, is_live] = [(uint, zero), (uint, zero), (boolean, no)]
        .map(|(ty, first)| Kept::new(&mut editor, entry, ty, &[first]));

    let mut rings = vec![(resume, vec![zero])];
    for inst in module
        .variables()
        .filter(|it| it.word(3) == StorageClass::Private as u32 && it.word(2) != turn)
    {
        editor.list(entry, StorageClass::Private, inst.word(2));
        rings.push((inliner.private(&mut editor, inst)?, inst.tail(4).to_vec()));
    }
    let mut sweep = Sweep { inliner, case, resume };
    let take_turn = |editor: &mut Editor, sweep: &mut Sweep| {
        let first = resume.load(editor);
        case.store(editor, first);
        resume.store(editor, ended);
        sweep.write(editor, 0, sweep.inliner.order(0), 0)?;
        let next = resume.load(editor);
        let waits = editor.value(Op::INotEqual, boolean, &[next, ended]);
        editor.if_then(waits, |editor| is_live.store(editor, yes));
        rings.iter().for_each(|(kept, first)| rotate(editor, entry, *kept, first, turns));
        sweep.inliner.kept().for_each(|kept| rotate(editor, entry, kept, &[], turns));
        let last = editor.value(Op::Load, uint, &[turn]);
        let next = editor.value(Op::IAdd, uint, &[last, one]);
        editor.emit(Op::Store, &[turn, next]);
        Ok(editor.value(Op::ULessThan, boolean, &[next, count]))
    };
    editor.wrap("vkmend_workgroup", |editor, _| {
        sweep.inliner.declare_variables(editor)?;
        editor.do_while(|editor| {
            editor.emit(Op::Store, &[turn, zero]);
            is_live.store(editor, no);
            editor.do_while(|editor| take_turn(editor, &mut sweep))?;
            segments.barriers.iter().for_each(|operands| editor.emit(Op::ControlBarrier, operands));
            Ok(is_live.load(editor))
        })
    })?;
    editor.finish()
}

/// Offers an invocation each case in order.
struct Sweep<'s, 'a> {
    inliner: Inliner<'s, 'a>,
    /// The case that it has come to; [`ENDED`] if it runs no other in this turn.
    case: Kept,
    /// The case that follows the barrier at which it waits, or else [`ENDED`].
    resume: Kept,
}

impl Sweep<'_, '_> {
    /// Writes some steps of the call whose cases start at `first`.
    fn write(
        &mut self,
        editor: &mut Editor,
        first: u32,
        mut steps: &[Step],
        depth: usize,
    ) -> Result<()> {
        if depth > limits::LOOP_DEPTH {
            return Err(Error::limit(
                "loops and calls with barriers inside one another",
                limits::LOOP_DEPTH,
            ));
        }
        while let Some(&step) = steps.split_off_first() {
            match step {
                Step::Segment(place) => {
                    self.write_case(editor, first + place)?;
                    if let Some(callee) = self.inliner.callee(first + place) {
                        self.write(editor, callee, self.inliner.order(callee), depth + 1)?;
                    }
                }
                Step::Loop(length) => {
                    let body = steps.split_off(..length).unwrap_or_default();
                    let Some(&Step::Segment(header)) = body.first() else { continue };
                    editor.do_while(|editor| {
                        self.write(editor, first, body, depth + 1)?;
                        Ok(self.is_at(editor, first + header))
                    })?;
                }
            }
        }
        Ok(())
    }

    fn is_at(&self, editor: &mut Editor, case: u32) -> Id {
        let (boolean, operands) = (editor.boolean(), [self.case.load(editor), editor.uint(case)]);
        editor.value(Op::IEqual, boolean, &operands)
    }

    fn write_case(&mut self, editor: &mut Editor, case: u32) -> Result<()> {
        let (is_due, ended) = (self.is_at(editor, case), editor.uint(ENDED));
        let mut result = Ok(());
        editor.if_then(is_due, |editor| {
            result = self.inliner.write(editor, case).map(|Exit { case: next, waits }| {
                self.case.store(editor, if waits { ended } else { next });
                if waits {
                    self.resume.store(editor, next);
                }
            });
        });
        result
    }
}

/// Gives a variable the value that it has in the next turn.
fn rotate(
    editor: &mut Editor,
    entry: EntryPoint,
    Kept { mut variable, ty, .. }: Kept,
    first: &[Id],
    turns: u32,
) {
    let own = editor.value(Op::Load, ty, &[variable]);
    for _ in 1..turns {
        let copy = Kept::new(editor, entry, ty, first);
        let value = copy.load(editor);
        editor.emit(Op::Store, &[variable, value]);
        variable = copy.variable;
    }
    editor.emit(Op::Store, &[variable, own]);
}
