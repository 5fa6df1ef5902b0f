//! Makes a geometry shader that emits triangle strips emit each triangle's edges or corners.
//!
//! The last three vertices wait in private arrays. Edges take more vertices than a strip does, and
//! where that is past the driver's limits, several invocations share the triangles of one.

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};

use super::triangle::Triangle;
use super::{MARK, Mode, Options, data_bytes};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Module, Scalar};
use crate::raster::leaves::{Leaf, leaves, locations};
use crate::raster::strips::{Held, Share, Strip};

/// The components in each vertex that are left for the passes after this one.
const SPARE_COMPONENTS: u32 = 16;

pub(super) fn run(
    module: &Module,
    entry: EntryPoint,
    options: &Options,
) -> Result<Option<Vec<u32>>> {
    if !module.has_mode(entry, ExecutionMode::OutputTriangleStrip) {
        return Ok(None);
    }
    if module.has_mode(entry, ExecutionMode::Xfb) {
        return Err(module.unsupported(entry.0, "transform feedback would capture its lines"));
    }
    if options.data.is_none() && (options.quads || options.depth_bias) {
        return Err(Error::unsupported("quads and depth bias need per-draw data"));
    }
    let mut outputs = leaves(module, entry, StorageClass::Output)?;
    let has_size = outputs.iter().any(|leaf| leaf.is(BuiltIn::PointSize));
    outputs.retain(|leaf| !leaf.is(BuiltIn::PointSize));
    let mut editor = Editor::for_entry(module, entry);
    let share = set_modes(&mut editor, entry, options, &outputs)?;
    let held = outputs.into_iter().map(|leaf| Held::new(&mut editor, entry, leaf)).collect();
    let pass = Geometry { entry, options, held, share, has_size };
    let triangle = pass.triangle_function(&mut editor)?;
    let strip = Strip { corners: 3, last_provokes: options.last_provokes };
    strip.assemble(&mut editor, entry, MARK, &pass.held, triangle)?;
    share.keep_invocation_id(&mut editor, entry)?;
    editor.finish()
}

fn set_modes(
    editor: &mut Editor,
    entry: EntryPoint,
    options: &Options,
    outputs: &[Leaf],
) -> Result<Share> {
    let module = editor.module();
    let (primitive, per_triangle) = match (options.quads, options.mode) {
        (true, _) => (ExecutionMode::OutputTriangleStrip, 12),
        (false, Mode::Line) => (ExecutionMode::OutputLineStrip, 4),
        (false, Mode::Point) => (ExecutionMode::OutputPoints, 3),
    };
    let limits = options.limits.unwrap_or_default();
    let added = options.cull_distances.map_or(0, |[_, count]| count.min(128));
    let built_ins = outputs.iter().filter(|leaf| leaf.location().is_none()).count() as u32;
    let at_least = (outputs.len() as u32 - built_ins) / 4;
    let vectors = locations(module, outputs).0.count_ones().max(at_least) + added;
    let components = 4 * (vectors + 2) + built_ins + SPARE_COMPONENTS;
    let share = Share::new(module, entry, limits, 3, [per_triangle, components])?;
    share.set_modes(editor, entry);
    if let Some(strip) = module.mode(entry, ExecutionMode::OutputTriangleStrip) {
        editor.set_word(strip, 2, primitive as u32);
    }
    Ok(share)
}

struct Geometry<'o, 'a> {
    entry: EntryPoint<'a>,
    options: &'o Options,
    held: Vec<Held>,
    share: Share,
    /// The shader writes `PointSize`.
    has_size: bool,
}

impl Geometry<'_, '_> {
    fn all(&self, built_in: BuiltIn) -> impl Iterator<Item = &Held> {
        self.held.iter().filter(move |held| held.output.is(built_in))
    }

    /// Takes the places of a triangle's vertices in the arrays, and emits what is drawn of it.
    fn triangle_function(&self, editor: &mut Editor) -> Result<Id> {
        let (options, emit) = (self.options, self.emit_function(editor)?);
        let (int, void) = (editor.scalar(Scalar::Signed), editor.ty(Op::TypeVoid, &[]));
        let viewports = options.viewports.unwrap_or(1).max(1);
        let block = |data| {
            editor.draw_block(self.entry, "vkmend_rasterizer", data, data_bytes(viewports) as usize)
        };
        let block = options.data.map(block).transpose()?;
        editor.function("vkmend_triangle", void, &[int; 3], |editor, at| {
            // Without a position, nothing need be drawn.
            let Some(position) = self.all(BuiltIn::Position).next() else { return Ok(None) };
            let provoking = at[if options.last_provokes { 2 } else { 0 }];
            let mut corners = [0, 1, 2].map(|corner| position.get(editor, at[corner]));
            let mut conditions = Vec::from_iter(
                self.all(BuiltIn::CullDistance).map(|it| it.is_inside_at_any(editor, at)),
            );
            conditions.extend(self.share.test(editor, self.entry));
            let viewport = self.all(BuiltIn::ViewportIndex).next().filter(|_| viewports > 1);
            let viewport = viewport.map(|held| (held.get(editor, provoking), viewports));
            let triangle = block.map(|block| Triangle::new(editor, corners, block, viewport));
            conditions.extend(triangle.as_ref().map(|it| it.is_kept(editor)));
            let front = triangle.as_ref().map(|it| it.front_as_integer(editor));
            let front = front.unwrap_or_else(|| editor.int(1));

            let boolean = editor.boolean();
            let both = |a, b| editor.value(Op::LogicalAnd, boolean, &[a, b]);
            let kept = conditions.into_iter().reduce(both);
            let mut draw = |editor: &mut Editor| {
                if let Some(triangle) = triangle.as_ref().filter(|_| options.depth_bias) {
                    corners = triangle.biased(editor);
                }
                let strips = match (triangle.as_ref().filter(|_| options.quads), options.mode) {
                    (Some(triangle), mode) => triangle.quads(editor, corners, mode),
                    (None, Mode::Line) => vec![[2, 0, 1, 2].map(|it| (it, corners[it])).to_vec()],
                    (None, Mode::Point) => vec![[0, 1, 2].map(|it| (it, corners[it])).to_vec()],
                };
                for strip in strips {
                    for (corner, position) in strip {
                        let call = [emit, at[corner], provoking, position, front];
                        editor.value(Op::FunctionCall, void, &call);
                    }
                    editor.emit(Op::EndPrimitive, &[]);
                }
            };
            match kept {
                Some(kept) => editor.if_then(kept, draw),
                None => draw(editor),
            }
            Ok(None)
        })
    }

    /// Takes the places of a vertex and of the provoking one, a position and a facing.
    fn emit_function(&self, editor: &mut Editor) -> Result<Id> {
        let (entry, options, class) = (self.entry, self.options, StorageClass::Output);
        let (int, void) = (editor.scalar(Scalar::Signed), editor.ty(Op::TypeVoid, &[]));
        let (float, vector) = (editor.scalar(Scalar::Float), editor.numbers(Scalar::Float, 4));
        editor.function("vkmend_emit", void, &[int, int, vector, int], |editor, given| {
            let [own, provoking, position, front] = [0, 1, 2, 3].map(|at| given[at]);
            for held @ Held { output, .. } in &self.held {
                let is_flat = [BuiltIn::PrimitiveId, BuiltIn::Layer, BuiltIn::ViewportIndex]
                    .into_iter()
                    .any(|it| output.is(it))
                    || output.location().is_some_and(|it| options.flat.contains(&it));
                if output.is(BuiltIn::Position) {
                    output.store(editor, position);
                } else if output.is(BuiltIn::CullDistance) {
                    // The triangle has passed, so its edges must.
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
            if let Some([location, count @ (1..)]) = options.cull_distances {
                let length = editor.uint(count);
                let ty = editor.array(float, length);
                let output = editor.located(entry, class, location, ty, None);
                for (index, held) in (0..count).zip(self.all(BuiltIn::CullDistance)) {
                    let (index, value) = (editor.uint(index), held.get(editor, own));
                    let pointer = editor.pointer_into(output, None, &[index], float);
                    editor.emit(Op::Store, &[pointer, value]);
                }
            }
            if options.mode == Mode::Point
                && !options.quads
                && (options.point_size || self.has_size)
            {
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
