//! Declares the size tables, and loads a descriptor's word.

use std::collections::BTreeMap;

use rspirv::spirv::{Op, StorageClass};

use super::{Binding, OPAQUE};
use crate::editor::{Editor, WordBuffers};
use crate::module::{EntryPoint, Id, Instruction, Scalar};

/// That of every variable of the pass's, by which it also knows its own output.
pub const NAME: &str = "vkmend_sizes";

/// Where the word of a descriptor is.
#[derive(Clone, Copy)]
pub enum Descriptor {
    /// In the table of a binding.
    Bound(Binding, Index),
    /// In the private variable that another function filled.
    Passed(Id),
    /// In an array whose [place](Tables::place) is in such a variable.
    InPassedArray(Id, Index),
    /// It is this value.
    Computed(Id),
}

/// An element of an array of descriptors.
#[derive(Clone, Copy)]
pub enum Index {
    Fixed(u32),
    Value(Id),
}

impl Descriptor {
    /// An element of the array that begins with this one.
    pub fn at(self, index: Index) -> Self {
        match self {
            Self::Bound(binding, _) => Self::Bound(binding, index),
            Self::InPassedArray(variable, _) => Self::InPassedArray(variable, index),
            single => single,
        }
    }
}

pub struct Tables<'a> {
    entry: EntryPoint<'a>,
    buffers: WordBuffers<'a>,
    /// The set and binding of each table that describes an array which was passed to a function.
    passed: Vec<(u32, u32)>,
    /// Where the current function's code starts, and the words that are loaded there.
    start: Option<Instruction<'a>>,
    loaded: BTreeMap<((u32, u32), u32), Id>,
}

impl<'a> Tables<'a> {
    pub fn new(entry: EntryPoint<'a>) -> Self {
        let buffers = WordBuffers::new(entry, NAME);
        Self { entry, buffers, passed: Vec::new(), start: None, loaded: BTreeMap::new() }
    }

    pub fn enter(&mut self, start: Option<Instruction<'a>>) {
        self.start = start;
        self.loaded.clear();
    }

    /// A new private variable. Nothing recurses, so one can stand for a parameter or a local.
    pub fn private(&self, editor: &mut Editor, ty: Id) -> Id {
        let variable = editor.variable(StorageClass::Private, ty);
        editor.name(variable, NAME);
        editor.list(self.entry, StorageClass::Private, variable);
        variable
    }

    /// The word of a descriptor that `inst` uses. It leaves the cursor before `inst`.
    pub fn word(&mut self, editor: &mut Editor, inst: Instruction, descriptor: Descriptor) -> Id {
        let uint = editor.before(inst).scalar(Scalar::Unsigned);
        match descriptor {
            Descriptor::Computed(word) => word,
            Descriptor::Passed(variable) => editor.value(Op::Load, uint, &[variable]),
            Descriptor::InPassedArray(variable, index) => self.in_passed(editor, variable, index),
            Descriptor::Bound(Binding { set, table, first, .. }, Index::Value(index)) => {
                let operands = [narrow(editor, index), editor.uint(first)];
                let at = editor.value(Op::IAdd, uint, &operands);
                self.buffers.load(editor, (set, table), at)
            }
            Descriptor::Bound(Binding { set, table, first, .. }, Index::Fixed(element)) => {
                let at = first.wrapping_add(element);
                let word = *self.loaded.entry(((set, table), at)).or_insert_with(|| {
                    let at = editor.uint(at);
                    self.buffers.load(editor.after(self.start.unwrap_or(inst)), (set, table), at)
                });
                editor.before(inst);
                word
            }
        }
    }

    /// Where an array's words are, made at the cursor: a `uvec2` of its table's number among those
    /// that were passed, and its first word. One that no table describes gets a number that none has.
    pub fn place(&mut self, editor: &mut Editor, array: Option<Descriptor>) -> Id {
        let uvec2 = editor.numbers(Scalar::Unsigned, 2);
        let place = match array {
            Some(Descriptor::InPassedArray(variable, _)) => {
                return editor.value(Op::Load, uvec2, &[variable]);
            }
            Some(Descriptor::Bound(Binding { set, table, first, .. }, _)) => {
                let known = self.passed.iter().position(|&it| it == (set, table));
                self.passed.extend(known.is_none().then_some((set, table)));
                [known.unwrap_or(self.passed.len() - 1) as u32, first]
            }
            _ => [u32::MAX, 0],
        };
        let place = place.map(|it| editor.uint(it));
        editor.constant(Op::ConstantComposite, uvec2, &place)
    }

    /// Callers are visited first, so every table that the variable may name is known.
    fn in_passed(&mut self, editor: &mut Editor, variable: Id, index: Index) -> Id {
        let (uint, boolean) = (editor.scalar(Scalar::Unsigned), editor.boolean());
        let place = self.place(editor, Some(Descriptor::InPassedArray(variable, index)));
        let [number, first] =
            [0, 1].map(|at| editor.value(Op::CompositeExtract, uint, &[place, at]));
        let index = match index {
            Index::Fixed(element) => editor.uint(element),
            Index::Value(index) => narrow(editor, index),
        };
        let (at, zero) = (editor.value(Op::IAdd, uint, &[first, index]), editor.uint(0));
        (0..).zip(&self.passed).fold(editor.uint(!OPAQUE), |otherwise, (own, &table)| {
            let own = editor.uint(own);
            let is_it = editor.value(Op::IEqual, boolean, &[number, own]);
            let at = editor.value(Op::Select, uint, &[is_it, at, zero]);
            let word = self.buffers.load(editor, table, at);
            editor.value(Op::Select, uint, &[is_it, word, otherwise])
        })
    }
}

/// An index as 32 bits, made at the cursor. One that is negative or larger comes out huge.
pub fn narrow(editor: &mut Editor, index: Id) -> Id {
    let (module, uint) = (editor.module(), editor.scalar(Scalar::Unsigned));
    let Some(number) = module.number_of(index) else { return index };
    if number.count > 1 && number.width == 32 {
        return editor.value(Op::CompositeExtract, number.component, &[index, 0]);
    }
    match number.width {
        32 => index,
        ..32 => editor.value(Op::SConvert, uint, &[index]),
        _ => {
            let (boolean, most) = (editor.boolean(), editor.uint(u32::MAX));
            let limit = editor.constant(Op::Constant, number.component, &[u32::MAX, 0]);
            let fits = editor.value(Op::ULessThan, boolean, &[index, limit]);
            let low = editor.value(Op::UConvert, uint, &[index]);
            editor.value(Op::Select, uint, &[fits, low, most])
        }
    }
}
