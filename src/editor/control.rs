//! New functions, and structured `if` anywhere in a function.
//!
//! An `if` in one of the module's own blocks splits it. `split.rs` repairs what that breaks.

use rspirv::spirv::Op;

use super::{Editor, Position};
use crate::error::Result;
use crate::module::{Id, Instruction, Section};

impl Editor<'_, '_> {
    /// Writes a function called `name`, and puts the cursor back. `body` gets the parameters, and
    /// gives the value to return unless `returns` is void. It may declare other functions.
    pub fn function(
        &mut self,
        name: &str,
        returns: Id,
        parameters: &[Id],
        body: impl FnOnce(&mut Self, &[Id]) -> Result<Option<Id>>,
    ) -> Result<Id> {
        let outer = (self.cursor, self.label);
        let signature = self.ty(Op::TypeFunction, &[&[returns], parameters].concat());
        // Each level of nesting has a place of its own, so that every function stays in one piece.
        self.nesting += 1;
        self.cursor = Position(self.end_of(Section::Functions).0 + self.nesting);
        assert!(self.cursor.rank() < Position::BEFORE, "functions are declared too deep in others");
        let function = self.value(Op::Function, returns, &[0, signature]);
        self.name(function, name);
        let parameters: Vec<_> =
            parameters.iter().map(|&ty| self.value(Op::FunctionParameter, ty, &[])).collect();
        let first = self.id();
        self.start_block(first);
        match body(self, &parameters)? {
            Some(value) => self.emit(Op::ReturnValue, &[value]),
            None => self.emit(Op::Return, &[]),
        }
        self.emit(Op::FunctionEnd, &[]);
        self.nesting -= 1;
        (self.cursor, self.label) = outer;
        Ok(function)
    }

    /// A [`function`](Self::function) that takes and returns nothing.
    pub fn procedure(
        &mut self,
        name: &str,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Id> {
        let void = self.ty(Op::TypeVoid, &[]);
        self.function(name, void, &[], |editor, _| body(editor).map(|()| None))
    }

    /// Calls, at the cursor, a function that takes and returns nothing.
    pub fn call(&mut self, procedure: Id) {
        let void = self.ty(Op::TypeVoid, &[]);
        self.value(Op::FunctionCall, void, &[procedure]);
    }

    /// Writes `if (condition) then`. The cursor must be past the block's variables and `OpPhi`s and
    /// before its merge instruction, and `then` must leave it where it is.
    pub fn if_then(&mut self, condition: Id, then: impl FnOnce(&mut Self)) {
        let [taken, merge] = [(); 2].map(|()| self.id());
        self.branch(condition, taken, merge, merge);
        then(self);
        self.emit(Op::Branch, &[merge]);
        self.merge(merge);
    }

    /// Writes `condition ? arm(true) : arm(false)`, of type `ty`, where only one arm runs. The cursor
    /// is as for [`if_then`](Self::if_then).
    pub fn if_value(
        &mut self,
        condition: Id,
        ty: Id,
        mut arm: impl FnMut(&mut Self, bool) -> Id,
    ) -> Id {
        let [taken, other, merge] = [(); 3].map(|()| self.id());
        self.branch(condition, taken, other, merge);
        let first = [arm(self, true), self.label];
        self.emit(Op::Branch, &[merge]);
        self.start_block(other);
        let second = [arm(self, false), self.label];
        self.emit(Op::Branch, &[merge]);
        self.merge(merge);
        self.value(Op::Phi, ty, &[first, second].concat())
    }

    /// Writes a loop, in a new function, that ends when `body` gives false.
    pub fn do_while(&mut self, body: impl FnOnce(&mut Self) -> Result<Id>) -> Result<()> {
        let [header, first, last, merge] = [(); 4].map(|()| self.id());
        self.emit(Op::Branch, &[header]);
        self.start_block(header);
        self.emit(Op::LoopMerge, &[merge, last, 0]);
        self.emit(Op::Branch, &[first]);
        self.start_block(first);
        let again = body(self)?;
        self.emit(Op::Branch, &[last]);
        self.start_block(last);
        self.emit(Op::BranchConditional, &[again, header, merge]);
        self.start_block(merge);
        Ok(())
    }

    /// Has one of the module's instructions run only if `condition` holds. If it has a result, that
    /// is `otherwise` where it does not run. The cursor ends after it.
    pub fn guard(&mut self, inst: Instruction, condition: Id, otherwise: Id) {
        let [taken, merge] = [(); 2].map(|()| self.id());
        let other = inst.result_type().map_or(merge, |_| self.id());
        self.before(inst).branch(condition, taken, other, merge);
        self.splits.push((self.cursor, taken));
        self.after(inst).emit(Op::Branch, &[merge]);
        let Some(ty) = inst.result_type() else { return self.merge(merge) };
        let value = self.id();
        self.set_word(inst, 2, value);
        self.inherit(inst.word(2), value);
        self.start_block(other);
        self.emit(Op::Branch, &[merge]);
        self.merge(merge);
        self.emit(Op::Phi, &[ty, inst.word(2), value, taken, otherwise, other]);
    }

    /// A condition for each of `count` components, as `OpSelect` needs before SPIR-V 1.4.
    pub fn splat_condition(&mut self, condition: Id, count: u32) -> Id {
        if count == 1 {
            return condition;
        }
        let boolean = self.boolean();
        let ty = self.vector(boolean, count);
        self.value(Op::CompositeConstruct, ty, &vec![condition; count as usize])
    }

    /// Writes `if (condition) discard`. The cursor is as for [`if_then`](Self::if_then), and not in
    /// a loop's continue construct, which may only call a function that discards.
    pub fn kill_if(&mut self, condition: Id) {
        let [kill, merge] = [(); 2].map(|()| self.id());
        self.branch(condition, kill, merge, merge);
        self.emit(Op::Kill, &[]);
        self.merge(merge);
    }

    fn branch(&mut self, condition: Id, taken: Id, other: Id, merge: Id) {
        self.emit(Op::SelectionMerge, &[merge, 0]);
        self.emit(Op::BranchConditional, &[condition, taken, other]);
        self.start_block(taken);
    }

    fn merge(&mut self, label: Id) {
        self.start_block(label);
        if self.cursor.offset() < self.module.words().len() {
            self.splits.push((self.cursor, label));
        }
    }

    fn start_block(&mut self, label: Id) {
        self.emit(Op::Label, &[label]);
        self.label = label;
    }
}
