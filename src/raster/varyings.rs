//! Numbers on their way from one stage to the next, four to a location.

use rspirv::spirv::{Decoration, GlslStd450Op, Op, StorageClass};

use crate::editor::Editor;
use crate::module::{EntryPoint, Id, Scalar, Slot};

/// The varyings of one stage. The stage on the other side must declare the same location and count.
pub(crate) struct Varyings {
    /// Each variable, with the number of its components.
    vectors: Vec<(Slot, u32)>,
    component: Id,
}

impl Varyings {
    /// Declares `count` numbers from `location` on, for each of `vertices` or once.
    pub fn declare(
        editor: &mut Editor,
        entry: EntryPoint,
        (class, location): (StorageClass, u32),
        (scalar, count): (Scalar, u32),
        vertices: Option<Id>,
    ) -> Self {
        let vectors = (0..count.div_ceil(4)).map(|index| {
            let width = (count - 4 * index).min(4);
            let ty = editor.numbers(scalar, width);
            (editor.located(entry, class, location.saturating_add(index), ty, vertices), width)
        });
        Varyings { vectors: vectors.collect(), component: editor.scalar(scalar) }
    }

    /// Declares `count` floats for one vertex or fragment.
    pub fn floats(
        editor: &mut Editor,
        entry: EntryPoint,
        place: (StorageClass, u32),
        count: u32,
    ) -> Self {
        Self::declare(editor, entry, place, (Scalar::Float, count), None)
    }

    pub fn variables(&self) -> impl Iterator<Item = Id> {
        self.vectors.iter().map(|(slot, _)| slot.variable)
    }

    pub fn decorate(&self, editor: &mut Editor, decoration: Decoration, operands: &[u32]) {
        self.variables().for_each(|variable| editor.decorate(variable, decoration, operands));
    }

    pub fn store(&self, editor: &mut Editor, vertex: Option<Id>, values: &[Id]) {
        for (&(slot, _), values) in self.vectors.iter().zip(values.chunks(4)) {
            let vector = match values {
                &[only] => only,
                _ => editor.value(Op::CompositeConstruct, slot.ty, values),
            };
            editor.store(slot, vertex, vector);
        }
    }

    pub fn load(&self, editor: &mut Editor, vertex: Option<Id>) -> Vec<Id> {
        self.read(editor, usize::MAX, |editor, slot| editor.load(slot, vertex))
    }

    /// The first `count` of a fragment's inputs, at one of its samples.
    pub fn at_sample(&self, editor: &mut Editor, count: usize, sample: u32) -> Vec<Id> {
        let operands = [editor.int(sample as i32)];
        let function = [editor.import("GLSL.std.450"), GlslStd450Op::InterpolateAtSample as u32];
        self.interpolate(editor, count, function, &operands)
    }

    /// The first `count` of a fragment's inputs, through an extended instruction that interpolates.
    pub fn interpolate(
        &self,
        editor: &mut Editor,
        count: usize,
        function: [u32; 2],
        operands: &[Id],
    ) -> Vec<Id> {
        self.read(editor, count, |editor, slot| {
            editor.value(
                Op::ExtInst,
                slot.ty,
                &[&function, &[slot.variable][..], operands].concat(),
            )
        })
    }

    /// Makes outputs `Invariant` if one of the built-ins that they are worked out from is.
    pub fn inherit_invariance(&self, editor: &mut Editor, from: impl IntoIterator<Item = Slot>) {
        let module = editor.module();
        if from.into_iter().any(|it| module.slot_decoration(it, Decoration::Invariant).is_some()) {
            self.decorate(editor, Decoration::Invariant, &[]);
        }
    }

    fn read(
        &self,
        editor: &mut Editor,
        count: usize,
        mut read: impl FnMut(&mut Editor, Slot) -> Id,
    ) -> Vec<Id> {
        let mut values = Vec::new();
        for &(slot, width) in self.vectors.iter().take(count.div_ceil(4)) {
            let vector = read(editor, slot);
            values.extend((0..width).take(count - values.len()).map(|index| match width {
                1 => vector,
                _ => editor.value(Op::CompositeExtract, self.component, &[vector, index]),
            }));
        }
        values
    }
}
