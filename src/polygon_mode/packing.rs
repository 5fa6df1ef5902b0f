//! Gets more varyings into a geometry shader than its locations would hold.
//!
//! Only the components that the fragment shader reads travel, as a row of bits with no gaps. If they
//! are still too many, each float keeps only its upper bits.

use std::collections::BTreeMap;

use rspirv::spirv::{Op, StorageClass};

use super::Options;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Leaf, Module, Number, Scalar, Slot};

/// The fewest bits that an interpolated float keeps. Those lose bits first, since a flat float may
/// hold an integer's.
const LEAST_SMOOTH_BITS: u32 = 16;

/// Where each component lies in the row, by four times its location plus its number.
pub(super) struct Packing(BTreeMap<u32, Field>);

#[derive(Clone, Copy)]
struct Field {
    offset: u32,
    bits: u32,
    is_float: bool,
}

/// A leaf's type, and the first of its components. One of 64 bits takes two.
#[derive(Clone, Copy)]
pub(super) struct Varying {
    pub number: Number,
    first: u32,
}

impl Varying {
    pub fn of(module: &Module, leaf: &Leaf) -> Option<Self> {
        let first = leaf.location()? * 4 + leaf.component % 4;
        Some(Self { number: module.number(leaf.ty)?, first })
    }

    /// How many components one of its numbers takes.
    pub fn step(self) -> u32 {
        if self.number.width > 32 { 2 } else { 1 }
    }

    pub fn components(self) -> impl Iterator<Item = u32> {
        self.first..self.first + self.number.count * self.step()
    }

    /// Takes a value apart into an unsigned word for each component.
    fn split(self, editor: &mut Editor, value: Id) -> Vec<Id> {
        let Number { scalar, width, count, mut component } = self.number;
        let mut value = value;
        if width < 32 {
            let wide = editor.numbers(scalar, count);
            (value, component) =
                (editor.value(conversion(scalar), wide, &[value]), editor.scalar(scalar));
        }
        let bits = editor.numbers(Scalar::Unsigned, self.step());
        let numbers = parts(editor, value, component, count).into_iter().flat_map(|number| {
            let number = cast(editor, number, [component, bits]);
            let word = editor.scalar(Scalar::Unsigned);
            parts(editor, number, word, self.step())
        });
        numbers.collect()
    }

    /// The inverse of [`Self::split`], in a module where the types are `ty` and its `component`.
    fn join(self, editor: &mut Editor, words: &[Id], [ty, component]: [Id; 2]) -> Id {
        let Number { scalar, width, count, .. } = self.number;
        let component = if width < 32 { editor.scalar(scalar) } else { component };
        let bits = editor.numbers(Scalar::Unsigned, self.step());
        let numbers = words.chunks(self.step() as usize).map(|words| {
            let number = whole(editor, words, bits);
            cast(editor, number, [bits, component])
        });
        let (numbers, wide): (Vec<_>, _) = (numbers.collect(), editor.vector(component, count));
        let value = whole(editor, &numbers, wide);
        if width < 32 { editor.value(conversion(scalar), ty, &[value]) } else { value }
    }
}

fn conversion(scalar: Scalar) -> Op {
    if scalar == Scalar::Float { Op::FConvert } else { Op::SConvert }
}

fn cast(editor: &mut Editor, value: Id, [from, to]: [Id; 2]) -> Id {
    if from == to { value } else { editor.value(Op::Bitcast, to, &[value]) }
}

/// The components of a vector, or a scalar itself.
fn parts(editor: &mut Editor, value: Id, component: Id, count: u32) -> Vec<Id> {
    let part = |index| editor.value(Op::CompositeExtract, component, &[value, index]);
    if count == 1 { vec![value] } else { (0..count).map(part).collect() }
}

fn whole(editor: &mut Editor, parts: &[Id], ty: Id) -> Id {
    if let [only] = *parts { only } else { editor.value(Op::CompositeConstruct, ty, parts) }
}

/// `value op operand`, on unsigned words.
fn with_constant(editor: &mut Editor, op: Op, value: Id, operand: u32) -> Id {
    let (ty, constant) = (editor.scalar(Scalar::Unsigned), editor.uint(operand));
    if operand == 0 { value } else { editor.value(op, ty, &[value, constant]) }
}

fn either(editor: &mut Editor, a: Id, b: Id) -> Id {
    let ty = editor.scalar(Scalar::Unsigned);
    editor.value(Op::BitwiseOr, ty, &[a, b])
}

impl Field {
    fn write(self, editor: &mut Editor, mut word: Id, row: &mut [Option<Id>]) {
        let (at, shift, spare) = (self.offset as usize / 32, self.offset % 32, 32 - self.bits);
        if spare > 0 && self.is_float {
            let rounded = with_constant(editor, Op::IAdd, word, 1 << (spare - 1));
            word = with_constant(editor, Op::ShiftRightLogical, rounded, spare);
        } else if spare > 0 {
            word = with_constant(editor, Op::BitwiseAnd, word, u32::MAX >> spare);
        }
        let low = with_constant(editor, Op::ShiftLeftLogical, word, shift);
        row[at] = Some(row[at].map_or(low, |earlier| either(editor, earlier, low)));
        if shift > spare {
            row[at + 1] = Some(with_constant(editor, Op::ShiftRightLogical, word, 32 - shift));
        }
    }

    fn read(self, editor: &mut Editor, row: &[Id]) -> Id {
        let (at, shift, spare) = (self.offset as usize / 32, self.offset % 32, 32 - self.bits);
        let mut word = with_constant(editor, Op::ShiftRightLogical, row[at], shift);
        if shift > spare {
            let high = with_constant(editor, Op::ShiftLeftLogical, row[at + 1], 32 - shift);
            word = either(editor, word, high);
        }
        match self.is_float || spare == 0 {
            true => with_constant(editor, Op::ShiftLeftLogical, word, spare),
            false => with_constant(editor, Op::BitwiseAnd, word, u32::MAX >> spare),
        }
    }
}

impl Packing {
    pub fn new(module: &Module, outputs: &[Leaf], options: &Options) -> Self {
        // For each component, whether it is a float, and whether that is interpolated.
        let mut kinds = BTreeMap::new();
        for varying in outputs.iter().filter_map(|leaf| Varying::of(module, leaf)) {
            let is_float = varying.number.scalar == Scalar::Float && varying.step() == 1;
            let read = varying.components().filter(|it| !options.unread.contains(it));
            kinds.extend(
                read.map(|it| (it, [is_float, is_float && !options.flat.contains(&(it / 4))])),
            );
        }
        let room = options.packed_locations.map_or(u32::MAX, |it| it.saturating_mul(128));
        let (all, smooth) = (kinds.len() as u32, kinds.values().filter(|it| it[1]).count() as u32);
        let left = room.saturating_sub(32 * (all - smooth)) / smooth.max(1);
        let [other_bits, smooth_bits] = match left >= LEAST_SMOOTH_BITS {
            true => [32, left.min(32)],
            false => [(room / all.max(1)).clamp(1, 32); 2],
        };
        let mut end = 0;
        let field = |(component, [is_float, is_smooth]): (u32, [bool; 2])| {
            let (offset, bits) = (end, if is_smooth { smooth_bits } else { other_bits });
            end += bits;
            (component, Field { offset, bits, is_float })
        };
        Self(kinds.into_iter().map(field).collect())
    }

    /// Declares the row: a vector of four words in each location from 0 on.
    pub fn declare(
        &self,
        editor: &mut Editor,
        entry: EntryPoint,
        class: StorageClass,
        vertices: Option<Id>,
    ) -> Vec<Slot> {
        let end = self.0.values().next_back().map_or(0, |last| last.offset + last.bits);
        let declare = |location| {
            let ty = editor.numbers(Scalar::Unsigned, 4);
            editor.located(entry, class, location, ty, vertices)
        };
        (0..end.div_ceil(128)).map(declare).collect()
    }

    /// Writes the values of `outputs`, which the shader now keeps in private variables, to `row`.
    pub fn send(&self, editor: &mut Editor, outputs: &[(Leaf, Varying)], row: &[Slot]) {
        let mut words = vec![None; row.len() * 4];
        let is_sent = |it: &&(_, Varying)| it.1.components().any(|it| self.0.contains_key(&it));
        for (leaf, varying) in outputs.iter().filter(is_sent) {
            let value = leaf.load(editor, None);
            for (component, word) in varying.components().zip(varying.split(editor, value)) {
                self.0.get(&component).inspect(|field| field.write(editor, word, &mut words));
            }
        }
        for (&slot, words) in row.iter().zip(words.chunks(4)) {
            let words: Vec<_> =
                words.iter().map(|it| it.unwrap_or_else(|| editor.uint(0))).collect();
            let vector = whole(editor, &words, slot.ty);
            editor.store(slot, None, vector);
        }
    }

    /// Loads the words of one vertex's `row`, for [`Self::receive`].
    pub fn load(editor: &mut Editor, row: &[Slot], vertex: Id) -> Vec<Id> {
        let words = row.iter().flat_map(|&slot| {
            let (vector, word) = (editor.load(slot, Some(vertex)), editor.scalar(Scalar::Unsigned));
            parts(editor, vector, word, 4)
        });
        words.collect()
    }

    /// The value of a varying, whose type and component type are `types`; `None` if it is not read.
    pub fn receive(
        &self,
        editor: &mut Editor,
        words: &[Id],
        varying: Varying,
        types: [Id; 2],
    ) -> Option<Id> {
        let fields: Vec<_> = varying.components().map(|it| self.0.get(&it)).collect();
        fields.iter().flatten().next()?;
        let read = |field: &Option<&Field>| match field {
            Some(field) => field.read(editor, words),
            None => editor.uint(0),
        };
        let words: Vec<_> = fields.iter().map(read).collect();
        Some(varying.join(editor, &words, types))
    }
}

/// Moves `outputs` to private variables, and returns them as they are there.
pub(super) fn make_private(
    editor: &mut Editor,
    entry: EntryPoint,
    mut outputs: Vec<(Leaf, Varying)>,
) -> Result<Vec<(Leaf, Varying)>> {
    let mut slots: Vec<_> = outputs.iter().map(|it| it.0.slot).collect();
    slots.dedup();
    let private = editor.make_private(entry, &slots)?;
    slots.iter().for_each(|slot| editor.delete(slot.variable));
    for (variable, slot) in outputs.chunk_by_mut(|a, b| a.0.slot == b.0.slot).zip(private) {
        variable.iter_mut().for_each(|(leaf, _)| leaf.slot = slot);
    }
    Ok(outputs)
}
