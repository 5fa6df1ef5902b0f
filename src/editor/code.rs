//! Writes new functions as expressions over unsigned words.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, Div, Mul, Shr, Sub};

use rspirv::spirv::{BuiltIn, GlslStd450Op, Op, StorageClass};

use super::Editor;
use crate::module::{EntryPoint, Id, Scalar};

/// The body of a new function. A pass adds methods for its own `resources`.
pub struct Code<'e, 'm, 'a, R> {
    pub resources: &'e R,
    editor: RefCell<&'e mut Editor<'m, 'a>>,
}

/// Hides the lifetimes of a [`Code`] from its words.
pub trait Writer {
    fn literal(&self, value: u32) -> Id;
    fn arithmetic(&self, op: Op, operands: &[Id]) -> Id;
    fn comparison(&self, op: Op, operands: [Id; 2]) -> Condition;
    fn least(&self, operands: [Id; 2]) -> Id;
}

impl<R> Writer for Code<'_, '_, '_, R> {
    fn literal(&self, value: u32) -> Id {
        self.edit(|editor| editor.uint(value))
    }

    fn arithmetic(&self, op: Op, operands: &[Id]) -> Id {
        let uint = self.uint();
        self.edit(|editor| editor.value(op, uint, operands))
    }

    fn comparison(&self, op: Op, operands: [Id; 2]) -> Condition {
        let boolean = self.edit(|editor| editor.boolean());
        Condition(self.edit(|editor| editor.value(op, boolean, &operands)))
    }

    fn least(&self, operands: [Id; 2]) -> Id {
        let uint = self.uint();
        self.edit(|editor| editor.glsl(GlslStd450Op::UMin, uint, &operands))
    }
}

/// An unsigned 32-bit value.
#[derive(Clone, Copy)]
pub struct Word<'c> {
    pub id: Id,
    code: &'c dyn Writer,
}

/// A Boolean value.
#[derive(Clone, Copy)]
pub struct Condition(Id);

/// A private variable that holds a word.
#[derive(Clone, Copy)]
pub struct Variable(Id);

impl Variable {
    pub fn new(editor: &mut Editor, entry: EntryPoint) -> Self {
        let uint = editor.scalar(Scalar::Unsigned);
        let variable = editor.variable(StorageClass::Private, uint);
        editor.list(entry, StorageClass::Private, variable);
        Self(variable)
    }
}

/// A [`Word`], or a constant.
pub enum Operand {
    Value(Id),
    Constant(u32),
}

impl From<Word<'_>> for Operand {
    fn from(word: Word) -> Self {
        Self::Value(word.id)
    }
}

impl From<u32> for Operand {
    fn from(value: u32) -> Self {
        Self::Constant(value)
    }
}

fn id(code: &dyn Writer, operand: impl Into<Operand>) -> Id {
    match operand.into() {
        Operand::Value(id) => id,
        Operand::Constant(value) => code.literal(value),
    }
}

macro_rules! operators {
    ($($name:ident::$method:ident => $op:ident,)*) => {$(
        impl<T: Into<Operand>> $name<T> for Word<'_> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                Self { id: self.code.arithmetic(Op::$op, &[self.id, id(self.code, other)]), ..self }
            }
        }
    )*};
}

operators! {
    Add::add => IAdd,
    Sub::sub => ISub,
    Mul::mul => IMul,
    Div::div => UDiv,
    BitAnd::bitand => BitwiseAnd,
    Shr::shr => ShiftRightLogical,
}

impl Word<'_> {
    pub fn min(self, other: impl Into<Operand>) -> Self {
        Self { id: self.code.least([self.id, id(self.code, other)]), ..self }
    }

    pub fn is_below(self, other: impl Into<Operand>) -> Condition {
        self.code.comparison(Op::ULessThan, [self.id, id(self.code, other)])
    }

    pub fn is(self, other: impl Into<Operand>) -> Condition {
        self.code.comparison(Op::IEqual, [self.id, id(self.code, other)])
    }

    pub fn is_not(self, other: impl Into<Operand>) -> Condition {
        self.code.comparison(Op::INotEqual, [self.id, id(self.code, other)])
    }
}

impl<'e, 'm, 'a, R> Code<'e, 'm, 'a, R> {
    /// It writes at the cursor, which must be in a new function of an editor
    /// [for one entry point](Editor::for_entry).
    pub fn new(editor: &'e mut Editor<'m, 'a>, resources: &'e R) -> Self {
        Self { resources, editor: RefCell::new(editor) }
    }

    /// Runs `edit`, which must not use this or its words meanwhile.
    pub fn edit<T>(&self, edit: impl FnOnce(&mut Editor) -> T) -> T {
        edit(&mut self.editor.borrow_mut())
    }

    fn uint(&self) -> Id {
        self.edit(|editor| editor.scalar(Scalar::Unsigned))
    }

    pub fn word(&self, id: Id) -> Word<'_> {
        Word { id, code: self }
    }

    pub fn constant(&self, value: u32) -> Word<'_> {
        self.word(self.literal(value))
    }

    pub fn built_in(&self, built_in: BuiltIn) -> Word<'_> {
        let value = self.edit(|editor| editor.load_built_in(editor.only_entry(), built_in));
        self.word(value) + 0
    }

    pub fn select(
        &self,
        condition: Condition,
        then: impl Into<Operand>,
        otherwise: impl Into<Operand>,
    ) -> Word<'_> {
        self.word(self.arithmetic(Op::Select, &[condition.0, id(self, then), id(self, otherwise)]))
    }

    pub fn both(&self, first: Condition, second: Condition) -> Condition {
        self.comparison(Op::LogicalAnd, [first.0, second.0])
    }

    pub fn variable(&self, value: impl Into<Operand>) -> Variable {
        let variable = self.edit(|editor| Variable::new(editor, editor.only_entry()));
        self.set(variable, value);
        variable
    }

    pub fn get(&self, variable: Variable) -> Word<'_> {
        self.word(self.arithmetic(Op::Load, &[variable.0]))
    }

    pub fn set(&self, variable: Variable, value: impl Into<Operand>) {
        self.emit(Op::Store, &[variable.0, id(self, value)]);
    }

    /// Adds one to a variable, and gives what it held before.
    pub fn increment(&self, variable: Variable) -> Word<'_> {
        let before = self.get(variable);
        self.set(variable, before + 1);
        before
    }

    pub fn when(&self, condition: Condition, then: impl FnOnce()) {
        self.either(condition, then, || {});
    }

    pub fn either(&self, condition: Condition, then: impl FnOnce(), otherwise: impl FnOnce()) {
        let [first, second, merge] = self.labels();
        self.emit(Op::SelectionMerge, &[merge, 0]);
        self.emit(Op::BranchConditional, &[condition.0, first, second]);
        self.block(first, then, merge);
        self.block(second, otherwise, merge);
        self.emit(Op::Label, &[merge]);
    }

    /// Writes a `while` loop. Its `condition` must not branch.
    pub fn repeat_while(&self, condition: impl FnOnce() -> Condition, body: impl FnOnce()) {
        let [header, first, last, merge] = self.labels();
        self.emit(Op::Branch, &[header]);
        self.emit(Op::Label, &[header]);
        let again = condition();
        self.emit(Op::LoopMerge, &[merge, last, 0]);
        self.emit(Op::BranchConditional, &[again.0, first, merge]);
        self.block(first, body, last);
        self.block(last, || {}, header);
        self.emit(Op::Label, &[merge]);
    }

    fn labels<const N: usize>(&self) -> [Id; N] {
        [(); N].map(|()| self.edit(|editor| editor.id()))
    }

    fn block(&self, label: Id, body: impl FnOnce(), next: Id) {
        self.emit(Op::Label, &[label]);
        body();
        self.emit(Op::Branch, &[next]);
    }

    pub fn emit(&self, op: Op, operands: &[u32]) {
        self.edit(|editor| editor.emit(op, operands));
    }
}
