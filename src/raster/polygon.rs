//! What is left of a primitive as planes cut it: a list of corners, each the three weights of the
//! primitive's own. A line is a polygon of two corners that is not closed.
//!
//! A new corner depends only on the two ends of its edge, in neither's order nor the plane's sign.
//! So neighbours, and the two sides of a plane, meet without a crack.

use rspirv::spirv::{Decoration, GlslStd450Op, Op, StorageClass};

use super::strips::{Held, counter, increment};
use super::{any, float, test};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Scalar, Slot};

pub(crate) struct Polygon {
    list: List,
    /// The function that keeps the part where a plane, given at each corner, is not negative.
    cut: Id,
    corners: u32,
    /// The counter of the loops.
    at: Slot,
}

#[derive(Clone, Copy)]
struct List {
    weights: Slot,
    count: Slot,
    most: u32,
}

impl List {
    fn declare(editor: &mut Editor, entry: EntryPoint, most: u32) -> Self {
        let (ty, length) = (editor.numbers(Scalar::Float, 3), editor.int(most as i32));
        let weights = editor.slot(entry, StorageClass::Private, ty, Some(length));
        List { weights, count: counter(editor, entry), most }
    }

    fn clear(self, editor: &mut Editor) {
        let zero = editor.int(0);
        editor.store(self.count, None, zero);
    }

    /// Adds a corner if there is room. Rounding can dent a polygon, which then gains more corners
    /// than it should.
    fn push(self, editor: &mut Editor, corner: Id) {
        let operands = [editor.load(self.count, None), editor.int(self.most as i32)];
        let has_room = test(editor, Op::SLessThan, &operands);
        editor.if_then(has_room, |editor| {
            let at = increment(editor, self.count);
            editor.store(self.weights, Some(at), corner);
        });
    }
}

/// An instruction that the driver may not fuse with its neighbours.
fn exact(editor: &mut Editor, op: Op, ty: Id, operands: &[Id]) -> Id {
    let id = editor.value(op, ty, operands);
    editor.decorate(id, Decoration::NoContraction, &[]);
    id
}

/// The sum of the products of `values`, which are floats or vectors of type `ty`, and `weights`.
fn mix(editor: &mut Editor, ty: Id, values: &[Id], weights: &[Id]) -> Id {
    let op = if ty == editor.scalar(Scalar::Float) { Op::FMul } else { Op::VectorTimesScalar };
    let products = values.iter().zip(weights).map(|(&a, &b)| exact(editor, op, ty, &[a, b]));
    let products: Vec<_> = products.collect();
    products.into_iter().reduce(|a, b| exact(editor, Op::FAdd, ty, &[a, b])).unwrap_or_default()
}

fn three(editor: &mut Editor, vector: Id) -> [Id; 3] {
    [0, 1, 2].map(|index| float(editor, Op::CompositeExtract, &[vector, index]))
}

impl Polygon {
    /// Declares a polygon for primitives of so many `corners`, which so many `planes` may cut.
    pub fn declare(
        editor: &mut Editor,
        entry: EntryPoint,
        corners: u32,
        planes: u32,
    ) -> Result<Self> {
        let most = if corners == 3 { 3 + planes } else { corners };
        let [list, kept] = [(); 2].map(|()| List::declare(editor, entry, most));
        let mut polygon = Polygon { list, cut: 0, corners, at: counter(editor, entry) };
        let (void, ty) = (editor.ty(Op::TypeVoid, &[]), editor.scalar(Scalar::Float));
        let parameters = vec![ty; corners as usize];
        polygon.cut = editor.function("vkmend_cut", void, &parameters, |editor, plane| {
            kept.clear(editor);
            polygon.for_each(editor, |editor, at, count| {
                polygon.cut_edge(editor, plane, [at, count], kept)
            })?;
            for (to, from) in [(list.weights, kept.weights), (list.count, kept.count)] {
                editor.emit(Op::CopyMemory, &[to.variable, from.variable]);
            }
            Ok(None)
        })?;
        Ok(polygon)
    }

    /// Runs `body` with each number below the count of corners, which must not be zero, and that count.
    fn for_each(&self, editor: &mut Editor, body: impl FnOnce(&mut Editor, Id, Id)) -> Result<()> {
        let (zero, count) = (editor.int(0), editor.load(self.list.count, None));
        editor.store(self.at, None, zero);
        editor.do_while(|editor| {
            let at = increment(editor, self.at);
            body(editor, at, count);
            let next = editor.load(self.at, None);
            Ok(test(editor, Op::SLessThan, &[next, count]))
        })
    }

    fn cut_edge(&self, editor: &mut Editor, plane: &[Id], [at, count]: [Id; 2], kept: List) {
        let (int, ty, zero) = (self.at.ty, editor.scalar(Scalar::Float), editor.float(0.0));
        let next = editor.load(self.at, None);
        let wrapped = editor.value(Op::SRem, int, &[next, count]);
        let ends = [at, wrapped].map(|at| editor.load(self.list.weights, Some(at)));
        let [from, to] = ends.map(|end| {
            let weights = three(editor, end);
            mix(editor, ty, plane, &weights)
        });
        let is_inside = test(editor, Op::FOrdGreaterThanEqual, &[from, zero]);
        editor.if_then(is_inside, |editor| kept.push(editor, ends[0]));

        let ways = [[from, to], [to, from]].map(|[inside, outside]| {
            let sides = [[zero, inside], [outside, zero]];
            let sides = sides.map(|operands| test(editor, Op::FOrdLessThan, &operands));
            test(editor, Op::LogicalAnd, &sides)
        });
        let mut crosses = any(editor, ways);
        if self.corners < 3 {
            let is_edge = test(editor, Op::SLessThan, &[next, count]);
            crosses = test(editor, Op::LogicalAnd, &[crosses, is_edge]);
        }
        editor.if_then(crosses, |editor| {
            let sizes = [to, from].map(|it| editor.glsl(GlslStd450Op::FAbs, ty, &[it]));
            let sum = exact(editor, Op::FAdd, ty, &sizes);
            let weights = sizes.map(|size| exact(editor, Op::FDiv, ty, &[size, sum]));
            let corner = mix(editor, self.list.weights.ty, &ends, &weights);
            kept.push(editor, corner);
        });
    }

    /// Runs `then` if enough corners are left for a primitive.
    fn if_left(&self, editor: &mut Editor, then: impl FnOnce(&mut Editor)) {
        let operands = [editor.load(self.list.count, None), editor.int(self.corners as i32)];
        let is_left = test(editor, Op::SGreaterThanEqual, &operands);
        editor.if_then(is_left, then);
    }

    /// Makes the polygon the whole primitive.
    pub fn reset(&self, editor: &mut Editor) {
        let List { weights, count, .. } = self.list;
        for corner in 0..self.corners as i32 {
            let parts = [0, 1, 2].map(|at| editor.float((at == corner).into()));
            let value = editor.constant(Op::ConstantComposite, weights.ty, &parts);
            let at = editor.int(corner);
            editor.store(weights, Some(at), value);
        }
        let corners = editor.int(self.corners as i32);
        editor.store(count, None, corners);
    }

    /// Keeps the part where `plane`, a distance at each of the primitive's corners, is not negative.
    pub fn cut(&self, editor: &mut Editor, plane: &[Id]) {
        let void = editor.ty(Op::TypeVoid, &[]);
        self.if_left(editor, |editor| {
            editor.value(Op::FunctionCall, void, &[&[self.cut], plane].concat());
        });
    }

    /// Runs `edge` with the weights of the two ends of each edge that is left, in the primitive's winding.
    pub fn for_each_edge(
        &self,
        editor: &mut Editor,
        edge: impl FnOnce(&mut Editor, [[Id; 3]; 2]),
    ) -> Result<()> {
        let (int, one, mut result) = (self.at.ty, editor.int(1), Ok(()));
        self.if_left(editor, |editor| {
            result = self.for_each(editor, |editor, at, count| {
                let around = editor.value(Op::IAdd, int, &[at, count]);
                let before = editor.value(Op::ISub, int, &[around, one]);
                let before = editor.value(Op::SRem, int, &[before, count]);
                let ends = [before, at].map(|at| editor.load(self.list.weights, Some(at)));
                let ends = ends.map(|weights| three(editor, weights));
                edge(editor, ends);
            });
        });
        result
    }

    /// Emits what is left as one strip, with the primitive's winding. `vertex` emits a corner.
    pub fn emit(
        &self,
        editor: &mut Editor,
        vertex: impl FnOnce(&mut Editor, [Id; 3]),
    ) -> Result<()> {
        let (int, mut result) = (self.at.ty, Ok(()));
        let [zero, one] = [0, 1].map(|it| editor.int(it));
        self.if_left(editor, |editor| {
            // The corners go in the order 0, 1, last, 2, last but one, and so on.
            result = self.for_each(editor, |editor, at, count| {
                let half = editor.value(Op::ShiftRightLogical, int, &[at, one]);
                let forward = editor.value(Op::IAdd, int, &[half, one]);
                let backward = editor.value(Op::ISub, int, &[count, half]);
                let backward = editor.value(Op::SRem, int, &[backward, count]);
                let odd = editor.value(Op::BitwiseAnd, int, &[at, one]);
                let is_odd = test(editor, Op::INotEqual, &[odd, zero]);
                let corner = editor.value(Op::Select, int, &[is_odd, forward, backward]);
                let weights = editor.load(self.list.weights, Some(corner));
                let weights = three(editor, weights);
                vertex(editor, weights);
            });
            editor.emit(Op::EndPrimitive, &[]);
        });
        result
    }
}

/// A vertex between a primitive's corners.
pub(crate) struct Mix<'l> {
    pub position: Id,
    weights: [Id; 3],
    /// The weights for the locations in `no_perspective`.
    on_screen: Vec<Id>,
    no_perspective: &'l [u32],
}

impl<'l> Mix<'l> {
    /// `corners` are the positions, and `no_perspective` the locations that are so interpolated.
    pub fn new(
        editor: &mut Editor,
        corners: &[Id],
        weights: [Id; 3],
        no_perspective: &'l [u32],
    ) -> Self {
        let vector = editor.numbers(Scalar::Float, 4);
        let position = mix(editor, vector, corners, &weights);
        let corners = corners.iter().zip(weights).filter(|_| !no_perspective.is_empty());
        let on_screen = corners.map(|(&corner, weight)| {
            let [own, w] =
                [corner, position].map(|it| float(editor, Op::CompositeExtract, &[it, 3]));
            let share = float(editor, Op::FMul, &[weight, own]);
            float(editor, Op::FDiv, &[share, w])
        });
        Self { position, weights, on_screen: on_screen.collect(), no_perspective }
    }

    /// The value of an output whose corners are held `at` these places, unless it can only be flat.
    pub fn of(&self, editor: &mut Editor, held: &Held, at: &[Id]) -> Option<Id> {
        let number = editor.module().number(held.output.ty);
        let number = number.filter(|it| it.scalar == Scalar::Float && it.width <= 32)?;
        let values: Vec<_> = at.iter().map(|&at| held.get(editor, at)).collect();
        let is_linear = held.output.location().is_some_and(|it| self.no_perspective.contains(&it));
        let wide = editor.numbers(Scalar::Float, number.count);
        Some(mix(editor, wide, &values, if is_linear { &self.on_screen } else { &self.weights }))
    }
}
