//! Makes a geometry shader that emits triangle strips emit each triangle's edges or corners.
//!
//! Each edge or corner is a *piece*. They take more vertices than a strip does, and where that is
//! past the driver's limits, several invocations share the pieces of one, and then several draws.

use rspirv::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, GlslStd450Op, Op, StorageClass,
};

use super::triangle::{Shape, Triangle, Word};
use super::{Mode, NAME, Options, data_bytes};
use crate::editor::{DrawBlock, Editor};
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Leaf, Module, Scalar};
use crate::raster::leaves::leaves;
use crate::raster::polygon::{Mix, Polygon};
use crate::raster::strips::{Held, SPARE_COMPONENTS, Share, Strip};
use crate::raster::test;

/// The most clip distances that add edges, which is as many as any driver has.
const MOST_PLANES: usize = 8;
/// The places among the held vertices, after a triangle's own, for the ends of a clipped edge.
const ENDS: [i32; 2] = [3, 4];

pub(super) fn run(
    module: &Module,
    entry: EntryPoint,
    options: &Options,
) -> Result<Option<Vec<u32>>> {
    let Some(strip) = module.mode(entry, ExecutionMode::OutputTriangleStrip) else {
        return Ok(None);
    };
    if module.has_mode(entry, ExecutionMode::Xfb) {
        let why = "transform feedback would capture its lines; take it out with one-stream first";
        return Err(module.unsupported(entry.0, why));
    }
    let mut outputs = leaves(module, entry, StorageClass::Output)?;
    let share = share(module, entry, options, &outputs)?;
    if options.data.is_none() && (options.quads || options.depth_bias || share.draws > 1) {
        return Err(Error::unsupported("quads, depth bias and several draws need per-draw data"));
    }
    let has_size = outputs.iter().any(|leaf| leaf.is(BuiltIn::PointSize));
    let keeps_size = options.mode == Mode::Point && options.point_size;
    outputs.retain(|leaf| keeps_size || !leaf.is(BuiltIn::PointSize));

    let mut editor = Editor::for_entry(module, entry);
    let primitive = match (options.quads, options.mode) {
        (true, _) => ExecutionMode::OutputTriangleStrip,
        (false, Mode::Line) => ExecutionMode::OutputLineStrip,
        (false, Mode::Point) => ExecutionMode::OutputPoints,
    };
    editor.set_word(strip, 2, primitive as u32);
    share.set_modes(&mut editor, entry);
    let places = if planes(&outputs) > 0 { ENDS[1] + 1 } else { 3 };
    let hold = |leaf| Held::with_places(&mut editor, entry, leaf, places);
    let held = outputs.into_iter().map(hold).collect();
    let viewports = options.viewports.unwrap_or(1).max(1);
    let declare =
        |data| editor.draw_block(entry, "vkmend_rasterizer", data, data_bytes(viewports) as usize);
    let block = options.data.map(declare).transpose()?;
    let writes_size = primitive == ExecutionMode::OutputPoints && has_size != options.point_size;
    let pass = Geometry { entry, options, held, share, block, viewports, writes_size };
    let triangle = pass.triangle_function(&mut editor)?;
    let strip = Strip { corners: 3, last_provokes: options.last_provokes };
    strip.assemble(&mut editor, entry, NAME, &pass.held, triangle)?;
    pass.count_once(&mut editor);
    share.keep_invocation_id(&mut editor, entry)?;
    editor.finish()
}

/// How many of the clip distances add edges.
fn planes(outputs: &[Leaf]) -> u32 {
    outputs.iter().filter(|leaf| leaf.is(BuiltIn::ClipDistance)).count().min(MOST_PLANES) as u32
}

pub(super) fn share(
    module: &Module,
    entry: EntryPoint,
    options: &Options,
    outputs: &[Leaf],
) -> Result<Share> {
    let (pieces, vertices) = match (options.quads, options.mode, planes(outputs)) {
        (true, _, planes) => (3 + planes, 4),
        // The outline is one strip.
        (false, Mode::Line, 0) => (1, 4),
        (false, Mode::Line, planes) => (3 + planes, 2),
        (false, Mode::Point, planes) => (3 + planes, 1),
    };
    let added = options.cull_distances.map_or(0, |[_, count]| count.min(128).div_ceil(4));
    let built_ins = outputs.iter().filter(|leaf| leaf.location().is_none()).count() as u32;
    let at_least = (outputs.len() as u32 - built_ins) / 4;
    let vectors = module.locations_of(outputs).0.count_ones().max(at_least) + added;
    let components = 4 * (vectors + 2) + built_ins + SPARE_COMPONENTS;
    let limits = options.limits.unwrap_or_default();
    Share::of_pieces(module, entry, limits, [3, pieces], [vertices, components])
}

struct Geometry<'o, 'a> {
    entry: EntryPoint<'a>,
    options: &'o Options,
    held: Vec<Held>,
    share: Share,
    block: Option<DrawBlock>,
    viewports: u32,
    /// Its points get a `PointSize` of 1.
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

impl Geometry<'_, '_> {
    fn all(&self, built_in: BuiltIn) -> impl Iterator<Item = &Held> {
        self.held.iter().filter(move |held| held.output.is(built_in))
    }

    /// Which of the draws this is, if there are several.
    fn draw(&self, editor: &mut Editor) -> Option<Id> {
        let block = self.block.filter(|_| self.share.draws > 1)?;
        Some(editor.load_draw_word(block, Word::Draw as u32, Scalar::Signed))
    }

    /// Leaves the shader's counters to the first of the invocations that share its work.
    fn count_once(&self, editor: &mut Editor) {
        for inst in editor.module().unused_atomics() {
            let draw = self.draw(editor.before(inst));
            let Some(number) = self.share.number(editor, self.entry, draw) else { return };
            let (zero, unused) = (editor.int(0), editor.null(inst.word(1)));
            let is_first = test(editor, Op::IEqual, &[number, zero]);
            editor.guard(inst, is_first, unused);
        }
    }

    /// Declares the function that takes the indices of a triangle's held vertices, and emits its
    /// edges or corners.
    fn triangle_function(&self, editor: &mut Editor) -> Result<Id> {
        let (options, emit) = (self.options, self.emit_function(editor)?);
        let (int, void) = (editor.scalar(Scalar::Signed), editor.ty(Op::TypeVoid, &[]));
        let is_own = self.share.is_shared().then(|| {
            let boolean = editor.boolean();
            editor.function("vkmend_is_own", boolean, &[], |editor, _| {
                let draw = self.draw(editor);
                Ok(self.share.test_in_draw(editor, self.entry, draw))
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
            editor.emit(Op::EndPrimitive, &[]);
        };
        let Some(is_own) = is_own else { return draw(editor) };
        let boolean = editor.boolean();
        let is_own = editor.value(Op::FunctionCall, boolean, &[is_own]);
        editor.if_then(is_own, draw);
    }

    /// Declares the function that emits one vertex. It takes the indices of that and of the
    /// provoking vertex, a position and a facing.
    fn emit_function(&self, editor: &mut Editor) -> Result<Id> {
        use BuiltIn::{Layer, PrimitiveId, PrimitiveShadingRateKHR, ViewportIndex};

        let (entry, options, class) = (self.entry, self.options, StorageClass::Output);
        let (int, void) = (editor.scalar(Scalar::Signed), editor.ty(Op::TypeVoid, &[]));
        let vector = editor.numbers(Scalar::Float, 4);
        editor.function("vkmend_emit", void, &[int, int, vector, int], |editor, given| {
            let [own, provoking, position, front] = [0, 1, 2, 3].map(|at| given[at]);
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
            if self.writes_size {
                if options.point_size {
                    editor.capability(Capability::GeometryPointSize);
                }
                let size = editor.built_in(entry, class, BuiltIn::PointSize, (Scalar::Float, 1));
                let one = editor.float(1.0);
                editor.store(size, None, one);
            }
            editor.emit(Op::EmitVertex, &[]);
            Ok(None)
        })
    }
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
