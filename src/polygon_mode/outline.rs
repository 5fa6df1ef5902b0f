//! What becomes of one triangle whose corners are held: its edges or corners, each of which is a
//! *piece*.

use rspirv::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, GlslStd450Op, Op, StorageClass,
};

use super::triangle::{Shape, Triangle, Word};
use super::{Mode, Options, data_bytes};
use crate::editor::{DrawBlock, Editor};
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Leaf, Scalar, Slot};
use crate::raster::polygon::{Mix, Polygon};
use crate::raster::strips::{Held, Share, increment};
use crate::raster::test;

/// The most clip distances that add edges, which is as many as any driver has.
const MOST_PLANES: usize = 8;
/// The places among the held vertices, after a triangle's own, for the ends of a clipped edge.
const ENDS: [i32; 2] = [3, 4];

/// How many of the clip distances add edges.
fn planes(outputs: &[Leaf]) -> u32 {
    outputs.iter().filter(|leaf| leaf.is(BuiltIn::ClipDistance)).count().min(MOST_PLANES) as u32
}

/// The most pieces that a triangle has, and the vertices in the strip of each.
pub(super) fn pieces(options: &Options, outputs: &[Leaf]) -> (u32, u32) {
    match (options.quads, options.mode, planes(outputs)) {
        (true, _, planes) => (3 + planes, 4),
        // The outline is one strip.
        (false, Mode::Line, 0) => (1, 4),
        (false, Mode::Line, planes) => (3 + planes, 2),
        (false, Mode::Point, planes) => (3 + planes, 1),
    }
}

/// Where the vertices of the pieces go.
#[derive(Clone, Copy)]
pub(super) enum Sink {
    /// A geometry shader emits its share of them.
    Geometry(Share),
    /// A vertex shader counts them in this integer, and keeps the one that finds it zero.
    Vertex(Slot),
}

pub(super) struct Outline<'o, 'a> {
    entry: EntryPoint<'a>,
    options: &'o Options,
    /// The outputs at each of a triangle's corners.
    pub held: Vec<Held>,
    sink: Sink,
    block: Option<DrawBlock>,
    viewports: u32,
    /// A geometry shader's points get a `PointSize` of 1.
    writes_size: bool,
}

/// A vertex to emit: its place among the held ones, and its position.
type Vertex = (Id, Id);

/// What the pieces of one triangle have in common.
struct Pieces<'t> {
    emit: Id,
    /// The function that counts a piece, and tells whether it is this invocation's.
    is_own: Option<Id>,
    provoking: Id,
    front: Id,
    /// The triangle, if the pieces are quads.
    triangle: Option<&'t Triangle>,
}

impl<'o, 'a> Outline<'o, 'a> {
    pub fn new(
        editor: &mut Editor,
        entry: EntryPoint<'a>,
        options: &'o Options,
        mut outputs: Vec<Leaf>,
        sink: Sink,
    ) -> Result<Self> {
        if editor.module().has_mode(entry, ExecutionMode::Xfb) {
            let why =
                "transform feedback would capture its lines; take it out with one-stream first";
            return Err(editor.module().unsupported(entry.0, why));
        }
        let repeats = matches!(sink, Sink::Geometry(share) if share.draws > 1);
        if options.data.is_none() && (options.quads || options.depth_bias || repeats) {
            return Err(Error::unsupported(
                "quads, depth bias and several draws need per-draw data",
            ));
        }
        let has_size = outputs.iter().any(|leaf| leaf.is(BuiltIn::PointSize));
        let keeps_size = options.mode == Mode::Point && options.point_size;
        outputs.retain(|leaf| keeps_size || !leaf.is(BuiltIn::PointSize));
        let places = if planes(&outputs) > 0 { ENDS[1] + 1 } else { 3 };
        let hold = |leaf| Held::with_places(editor, entry, leaf, places);
        let held = outputs.into_iter().map(hold).collect();
        let viewports = options.viewports.unwrap_or(1).max(1);
        let declare = |data| {
            editor.draw_block(entry, "vkmend_rasterizer", data, data_bytes(viewports) as usize)
        };
        let block = options.data.map(declare).transpose()?;
        let writes_size = options.draws_points() && has_size != options.point_size;
        Ok(Self { entry, options, held, sink, block, viewports, writes_size })
    }

    pub fn all(&self, built_in: BuiltIn) -> impl Iterator<Item = &Held> {
        self.held.iter().filter(move |held| held.output.is(built_in))
    }

    /// Which of the draws this is, if there are several.
    pub fn draw(&self, editor: &mut Editor, share: Share) -> Option<Id> {
        let block = self.block.filter(|_| share.draws > 1)?;
        Some(editor.load_draw_word(block, Word::Draw as u32, Scalar::Signed))
    }

    /// Declares the function that takes the indices of a triangle's held vertices, and emits its
    /// edges or corners.
    pub fn triangle_function(&self, editor: &mut Editor) -> Result<Id> {
        let (options, emit) = (self.options, self.emit_function(editor)?);
        let (int, void) = (editor.scalar(Scalar::Signed), editor.ty(Op::TypeVoid, &[]));
        let share = if let Sink::Geometry(share) = self.sink { Some(share) } else { None };
        let is_own = share.filter(|it| it.is_shared()).map(|share| {
            let boolean = editor.boolean();
            editor.function("vkmend_is_own", boolean, &[], |editor, _| {
                let draw = self.draw(editor, share);
                Ok(share.test_in_draw(editor, self.entry, draw))
            })
        });
        let is_own = is_own.transpose()?;
        let planes = self.all(BuiltIn::ClipDistance).take(MOST_PLANES).count() as u32;
        let polygon = (planes > 0).then(|| Polygon::declare(editor, self.entry, 3, planes));
        let polygon = polygon.transpose()?;
        editor.function("vkmend_triangle", void, &[int; 3], |editor, at| {
            // Without a position, nothing need be drawn.
            let Some(position) = self.all(BuiltIn::Position).next() else { return Ok(None) };
            let provoking = at[if options.last_provokes { 2 } else { 0 }];
            let mut corners = [0, 1, 2].map(|corner| position.get(editor, at[corner]));
            let mut conditions = Vec::from_iter(
                self.all(BuiltIn::CullDistance).map(|it| it.is_inside_at_any(editor, at)),
            );
            let viewport = self.all(BuiltIn::ViewportIndex).next().filter(|_| self.viewports > 1);
            let viewport = viewport.map(|held| (held.get(editor, provoking), self.viewports));
            let triangle = self.block.map(|block| Triangle::new(editor, corners, block, viewport));
            conditions.extend(triangle.as_ref().map(|it| it.is_kept(editor)));
            let front = triangle.as_ref().map(|it| it.front_as_integer(editor));
            let front = front.unwrap_or_else(|| editor.int(1));

            let mut result = Ok(());
            let mut draw = |editor: &mut Editor| {
                if let Some(triangle) = triangle.as_ref().filter(|_| options.depth_bias) {
                    corners = triangle.biased(editor);
                }
                let triangle = triangle.as_ref().filter(|_| options.quads);
                let pieces = Pieces { emit, is_own, provoking, front, triangle };
                match &polygon {
                    Some(polygon) => result = self.clipped(editor, &pieces, polygon, at, corners),
                    None => self.whole(editor, &pieces, [0, 1, 2].map(|it| (at[it], corners[it]))),
                }
            };
            match conditions.into_iter().reduce(|a, b| test(editor, Op::LogicalAnd, &[a, b])) {
                Some(is_kept) => editor.if_then(is_kept, draw),
                None => draw(editor),
            }
            result.map(|()| None)
        })
    }

    fn whole(&self, editor: &mut Editor, pieces: &Pieces, [a, b, c]: [Vertex; 3]) {
        let all: &[&[Vertex]] = match (self.options.mode, self.options.quads) {
            (Mode::Line, false) => &[&[c, a, b, c]],
            (Mode::Line, true) => &[&[c, a], &[a, b], &[b, c]],
            (Mode::Point, _) => &[&[a], &[b], &[c]],
        };
        all.iter().for_each(|piece| self.piece(editor, pieces, piece));
    }

    /// Draws the polygon that the clip distances leave, with the edges and corners that they add.
    fn clipped(
        &self,
        editor: &mut Editor,
        pieces: &Pieces,
        polygon: &Polygon,
        at: &[Id],
        corners: [Id; 3],
    ) -> Result<()> {
        polygon.reset(editor);
        for distance in self.all(BuiltIn::ClipDistance).take(MOST_PLANES) {
            let plane: Vec<_> = at.iter().map(|&at| distance.get(editor, at)).collect();
            polygon.cut(editor, &plane);
        }
        let skipped = usize::from(self.options.mode == Mode::Point);
        polygon.for_each_edge(editor, |editor, ends| {
            let ends = ENDS.into_iter().zip(ends).skip(skipped).map(|(place, weights)| {
                let mix = Mix::new(editor, &corners, weights, &self.options.no_perspective);
                let place = editor.int(place);
                self.held.iter().for_each(|held| hold_mixed(editor, held, &mix, at, place));
                (place, mix.position)
            });
            let ends: Vec<_> = ends.collect();
            self.piece(editor, pieces, &ends);
        })
    }

    /// Emits a point, a line or an outline, if it is this invocation's.
    fn piece(&self, editor: &mut Editor, pieces: &Pieces, vertices: &[Vertex]) {
        let &Pieces { emit, is_own, provoking, front, triangle } = pieces;
        let draw = |editor: &mut Editor| {
            let quad = triangle.map(|triangle| {
                let ends = [vertices[0], vertices[vertices.len() - 1]];
                let shape = match self.options.mode {
                    Mode::Line => Shape::Line,
                    Mode::Point => {
                        let size = self.all(BuiltIn::PointSize).next();
                        Shape::Point(size.map(|size| size.get(editor, ends[0].0)))
                    }
                };
                let corners = triangle.quad(editor, ends.map(|end| end.1), shape);
                corners.map(|(end, position)| (ends[end].0, position))
            });
            let void = editor.ty(Op::TypeVoid, &[]);
            for &(place, position) in quad.as_ref().map_or(vertices, |quad| quad) {
                editor.value(Op::FunctionCall, void, &[emit, place, provoking, position, front]);
            }
            if let Sink::Geometry(_) = self.sink {
                editor.emit(Op::EndPrimitive, &[]);
            }
        };
        let Some(is_own) = is_own else { return draw(editor) };
        let boolean = editor.boolean();
        let is_own = editor.value(Op::FunctionCall, boolean, &[is_own]);
        editor.if_then(is_own, draw);
    }

    /// Declares the function that emits one vertex. It takes the indices of that and of the
    /// provoking vertex, a position and a facing.
    fn emit_function(&self, editor: &mut Editor) -> Result<Id> {
        let (int, void) = (editor.scalar(Scalar::Signed), editor.ty(Op::TypeVoid, &[]));
        let vector = editor.numbers(Scalar::Float, 4);
        editor.function("vkmend_emit", void, &[int, int, vector, int], |editor, given| {
            let write =
                |editor: &mut Editor| self.write_outputs(editor, [0, 1, 2, 3].map(|at| given[at]));
            if let Sink::Vertex(count) = self.sink {
                let operands = [increment(editor, count), editor.int(0)];
                let is_own = test(editor, Op::IEqual, &operands);
                editor.if_then(is_own, write);
                return Ok(None);
            }
            write(editor);
            if self.writes_size {
                if self.options.point_size {
                    editor.capability(Capability::GeometryPointSize);
                }
                write_size_of_one(editor, self.entry);
            }
            editor.emit(Op::EmitVertex, &[]);
            Ok(None)
        })
    }

    fn write_outputs(&self, editor: &mut Editor, [own, provoking, position, front]: [Id; 4]) {
        use BuiltIn::{Layer, PrimitiveId, PrimitiveShadingRateKHR, ViewportIndex};

        let (entry, options, class) = (self.entry, self.options, StorageClass::Output);
        let (int, vector) = (editor.scalar(Scalar::Signed), editor.numbers(Scalar::Float, 4));
        for held @ Held { output, .. } in &self.held {
            let is_flat = [PrimitiveId, Layer, ViewportIndex, PrimitiveShadingRateKHR]
                .into_iter()
                .any(|it| output.is(it))
                || output.location().is_some_and(|it| options.flat.contains(&it));
            if output.is(BuiltIn::Position) {
                output.store(editor, position);
            } else if output.is(BuiltIn::CullDistance) {
                // The triangle passed the cull test, so its edges must pass it too.
                let inside = editor.float(1.0);
                output.store(editor, inside);
            } else {
                held.restore(editor, if is_flat { provoking } else { own });
            }
        }
        if let Some(location) = options.front_facing {
            let output = editor.located(entry, class, location, int, None);
            editor.decorate(output.variable, Decoration::Flat, &[]);
            editor.store(output, None, front);
        }
        if let Some([first, count]) = options.cull_distances {
            let mut distances = self.all(BuiltIn::CullDistance);
            for location in (0..count.min(128).div_ceil(4)).map(|at| first.saturating_add(at)) {
                let four = [(); 4].map(|()| match distances.next() {
                    Some(distance) => distance.get(editor, own),
                    None => editor.float(0.0),
                });
                let value = editor.value(Op::CompositeConstruct, vector, &four);
                let output = editor.located(entry, class, location, vector, None);
                editor.store(output, None, value);
            }
        }
    }
}

pub(super) fn write_size_of_one(editor: &mut Editor, entry: EntryPoint) {
    let size = editor.built_in(entry, StorageClass::Output, BuiltIn::PointSize, (Scalar::Float, 1));
    let one = editor.float(1.0);
    editor.store(size, None, one);
}

/// Puts in `place` the value that an output has between the corners `at`.
fn hold_mixed(editor: &mut Editor, held: &Held, mix: &Mix, at: &[Id], place: Id) {
    // What cannot be mixed is flat, and will be taken from the provoking vertex.
    let Some(mut value) = mix.of(editor, held, at) else { return };
    if held.output.is(BuiltIn::ClipDistance) {
        // Rounding must not put a vertex on the plane outside it.
        let zero = editor.float(0.0);
        value = editor.glsl(GlslStd450Op::FMax, held.output.ty, &[value, zero]);
    }
    held.set(editor, place, value);
}
