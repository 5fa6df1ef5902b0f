//! Takes apart the inputs and outputs that are vectors of three 64-bit integers, or arrays of those.
//!
//! Such a vector leaves half of its second location to other variables, and no type of 32-bit words
//! does. So it becomes a pair at its first location, and a scalar at its second.

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::wide;
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{Id, Module, Number, Scalar, Section, Slot};
use crate::raster::{blocks, test};
use crate::retype::{Place, Retyping, retype};

fn triple(module: &Module, ty: Id) -> Option<Number> {
    wide(module, module.innermost(ty)).filter(|it| it.count == 3)
}

/// Every input and output, once.
fn slots(module: &Module) -> Vec<Slot> {
    let classes = [StorageClass::Input, StorageClass::Output];
    let all = module.entry_points().flat_map(|entry| classes.map(|it| module.slots(entry, it)));
    let mut all: Vec<_> = all.flatten().collect();
    all.sort_by_key(|it| it.variable);
    all.dedup_by_key(|it| it.variable);
    all
}

/// Makes variables of the members of each block that has such a vector at a location of its own. Any
/// other structure takes its locations whole.
pub(super) fn leave_blocks(module: &Module) -> Result<Option<Vec<u32>>> {
    let mut editor = Editor::new(module);
    for block in slots(module) {
        let members = Vec::from_iter((0..).map_while(|member| module.member_slot(block, member)));
        if members.iter().any(|it| triple(module, it.ty).is_some())
            && module.decoration(block.variable, Decoration::Location).is_none()
        {
            blocks::loosen(&mut editor, &members, block.class)?;
            editor.delete(block.variable);
        }
    }
    editor.finish()
}

pub(super) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    let (mut editor, mut all, mut count) = (Editor::new(module), Vec::new(), 0_usize);
    for slot in slots(module) {
        let Some(vector) = triple(module, slot.ty) else { continue };
        let types = std::iter::successors(Some(slot.ty), |&ty| module.element(ty));
        let lengths =
            types.filter(|&ty| module.element(ty).is_some()).map(|ty| module.part_count(ty));
        let lengths = lengths.collect::<Option<Vec<_>>>().ok_or_else(|| {
            Error::unsupported("the length of an input or output cannot be worked out")
        })?;
        let elements = lengths.iter().copied().fold(1, u32::saturating_mul);
        count = count.saturating_add(elements as usize);
        if count > limits::LOCATIONS {
            return Err(Error::limit("locations of inputs and outputs", limits::LOCATIONS));
        }
        let variables = (0..elements).map(|element| {
            [0, 1].map(|half| {
                let ty = editor.vector(vector.component, 2 - half);
                declare(&mut editor, slot, ty, 2 * element + half, 24 * element + 16 * half)
            })
        });
        let (variables, is_per_vertex) = (variables.collect(), slot.vertices.is_some());
        all.push((slot.variable, Halves { variables, lengths, is_per_vertex }));
    }
    retype(&mut editor, all)?;
    editor.finish()
}

/// A variable for the `ty` that lies so many `locations` into `old`, and `bytes` into what is captured.
fn declare(editor: &mut Editor, old: Slot, ty: Id, locations: u32, bytes: u32) -> Id {
    let (module, ty) = (editor.module(), old.vertices.map_or(ty, |it| editor.array(ty, it)));
    let variable = editor.variable(old.class, ty);
    for found in module.decorations(old.variable) {
        let mut words = found.inst.tail(2).to_vec();
        for (decoration, more) in [(Decoration::Location, locations), (Decoration::Offset, bytes)] {
            if let Some(value) = words.get_mut(1).filter(|_| found.is(decoration)) {
                *value = value.wrapping_add(more);
            }
        }
        editor.append(Section::Annotations, found.inst.op(), &[&[variable], &words]);
    }
    for entry in module.entry_points().filter(|it| it.interface().contains(&old.variable)) {
        editor.list(entry, old.class, variable);
    }
    variable
}

struct Halves {
    /// The pair and the scalar of each vector.
    variables: Vec<[Id; 2]>,
    /// Those of its arrays from the outermost, but for one of vertices.
    lengths: Vec<u32>,
    is_per_vertex: bool,
}

impl Halves {
    /// Where one component of the vector at `place` may lie, each with the condition for that unless it
    /// is certain.
    fn places<'a>(
        &self,
        editor: &mut Editor,
        place: &Place<'a>,
        component: Id,
    ) -> Vec<(Place<'a>, Option<Id>)> {
        let (vertex, indices) = place.indices().split_at(usize::from(self.is_per_vertex));
        let mut numbers = vec![(0, None)];
        for (&index, &length) in indices.iter().zip(&self.lengths).chain([(&component, &3)]) {
            let own = (0..length).find(|&it| editor.uint(it) == index);
            let known = own.or(editor.module().integer(index).map(|it| it as u32));
            let index = if known.is_none() { editor.as_uint(index) } else { index };
            for (number, condition) in std::mem::take(&mut numbers) {
                for value in (0..length).filter(|&it| known.is_none_or(|known| known == it)) {
                    let operands = [index, editor.uint(value)];
                    let own = known.is_none().then(|| test(editor, Op::IEqual, &operands));
                    let both = own.into_iter().chain(condition);
                    let both = both.reduce(|a, b| test(editor, Op::LogicalAnd, &[a, b]));
                    numbers.push((number * length + value, both));
                }
            }
        }
        let locate = |(number, condition): (u32, _)| {
            let [pair, last] = *self.variables.get(number as usize / 3)?;
            let place = match number % 3 {
                2 => place.within(last, vertex),
                index => place.within(pair, vertex).part(editor.uint(index)),
            };
            Some((place, condition))
        };
        numbers.into_iter().filter_map(locate).collect()
    }
}

impl Retyping for Halves {
    const HAS_VARIABLES: bool = true;

    fn new_type(&self, editor: &mut Editor, _: Number) -> Option<Id> {
        Some(editor.scalar(Scalar::Unsigned))
    }

    fn read(&self, editor: &mut Editor, place: &Place, old: Number) -> Id {
        let components = [0, 1, 2].map(|index| {
            let (index, mut value) = (editor.uint(index), editor.null(old.component));
            for (place, condition) in self.places(editor, place, index) {
                let read = place.read(editor, old.component);
                value = condition
                    .map_or(read, |it| editor.value(Op::Select, old.component, &[it, read, value]));
            }
            value
        });
        let vector = editor.vector(old.component, 3);
        editor.value(Op::CompositeConstruct, vector, &components)
    }

    fn write(&self, editor: &mut Editor, place: &Place, old: Number, index: Id, component: Id) {
        for (place, condition) in self.places(editor, place, index) {
            let store = |editor: &mut Editor| place.write(editor, old.component, component);
            match condition {
                Some(condition) => editor.if_then(condition, store),
                None => store(editor),
            }
        }
    }
}
