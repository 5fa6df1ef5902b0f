//! Makes a geometry shader that emits triangle strips emit each triangle's edges or corners.
//!
//! The last three vertices wait in private arrays. Edges take more vertices than a strip does, and
//! where that is past the driver's limits, several invocations share the triangles of one.

use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};

use super::interface::{Leaf, leaves, locations};
use super::triangle::Triangle;
use super::{MARK, Mode, Options, data_bytes};
use crate::editor::Editor;
use crate::error::{Error, Result};
use crate::module::{EntryPoint, Id, Module, Scalar, Slot};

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
    let count = counter(&mut editor, entry);
    let vertex = pass.vertex_function(&mut editor, count)?;

    for inst in module.reached(entry)? {
        let names_a_stream = inst.is(Op::EmitStreamVertex) || inst.is(Op::EndStreamPrimitive);
        if names_a_stream && module.default_value(inst.word(1)) != Some(0) {
            return Err(module.unsupported(inst, "it emits triangles to a second stream"));
        }
        if inst.is(Op::EmitVertex) || inst.is(Op::EmitStreamVertex) {
            editor.replace(inst).call(vertex);
        } else if inst.is(Op::EndPrimitive) || inst.is(Op::EndStreamPrimitive) {
            let zero = editor.int(0);
            editor.replace(inst).store(count, None, zero);
        }
    }
    if share.invocations > 1 {
        keep_invocation_id(&mut editor, entry, share)?;
    }
    editor.finish()
}

/// How the triangles of one of the shader's own invocations are shared out.
#[derive(Clone, Copy)]
struct Share {
    invocations: u32,
    triangles: u32,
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
    let (Some(strip), Some(vertices)) = (
        module.mode(entry, ExecutionMode::OutputTriangleStrip),
        module.mode(entry, ExecutionMode::OutputVertices),
    ) else {
        return Err(module.invalid(entry.0, "a geometry shader must have OutputVertices"));
    };
    let own = module.mode(entry, ExecutionMode::Invocations);
    let limits = options.limits.unwrap_or_default();
    let added = options.cull_distances.map_or(0, |[_, count]| count.min(128));
    let built_ins = outputs.iter().filter(|leaf| leaf.location().is_none()).count() as u32;
    let at_least = (outputs.len() as u32 - built_ins) / 4;
    let vectors = locations(module, outputs).0.count_ones().max(at_least) + added;
    let components = 4 * (vectors + 2) + built_ins + SPARE_COMPONENTS;
    let room = limits.vertices.min(limits.components / components) / per_triangle;
    let triangles = vertices.word(3).saturating_sub(2).max(1);
    let invocations = triangles.div_ceil(room.max(1));
    let all = invocations.saturating_mul(own.map_or(1, |inst| inst.word(3)));
    if room == 0 || invocations > 1 && all > limits.invocations {
        return Err(module.unsupported(
            vertices,
            format!("the driver's geometry shaders cannot emit the edges of {triangles} triangles"),
        ));
    }
    if invocations > 1
        && let Some(store) = module.reached(entry)?.find(|&inst| module.stores(inst))
    {
        let why = "its edges need several invocations, and each would store to memory again";
        return Err(module.unsupported(store, why));
    }
    let share = Share { invocations, triangles: triangles.div_ceil(invocations) };
    editor.set_word(strip, 2, primitive as u32);
    editor.set_word(vertices, 3, share.triangles * per_triangle);
    match own {
        Some(inst) => editor.set_word(inst, 3, all),
        None => editor.add_mode(ExecutionMode::Invocations, &[all]),
    }
    Ok(share)
}

fn keep_invocation_id(editor: &mut Editor, entry: EntryPoint, share: Share) -> Result<()> {
    let own = editor.module().built_in(entry, StorageClass::Input, BuiltIn::InvocationId);
    let Some(own) = own else { return Ok(()) };
    let private = editor.make_private(entry, &[own])?[0];
    editor.wrap("vkmend_invocation", |editor, main| {
        let operands = [editor.load(own, None), editor.int(share.invocations as i32)];
        let id = editor.value(Op::SDiv, own.ty, &operands);
        editor.store(private, None, id);
        editor.call(main);
        Ok(())
    })
}

/// A private integer that starts at zero.
fn counter(editor: &mut Editor, entry: EntryPoint) -> Slot {
    let (class, ty, zero) = (StorageClass::Private, editor.scalar(Scalar::Signed), editor.int(0));
    let pointer = editor.pointer(class, ty);
    let variable = editor.global(Op::Variable, pointer, &[class as u32, zero]);
    editor.list(entry, class, variable);
    Slot { variable, class, vertices: None, member: None, ty }
}

/// Adds one, and returns the value before that.
fn increment(editor: &mut Editor, counter: Slot) -> Id {
    let operands = [editor.load(counter, None), editor.int(1)];
    let next = editor.value(Op::IAdd, counter.ty, &operands);
    editor.store(counter, None, next);
    operands[0]
}

/// A part of the outputs, and its last three values.
struct Held {
    output: Leaf,
    array: Slot,
    /// For 16-bit numbers, which a shader may be able only to load, store and convert.
    conversion: Option<Op>,
}

impl Held {
    fn new(editor: &mut Editor, entry: EntryPoint, output: Leaf) -> Self {
        let narrow = editor.module().number(output.ty).filter(|number| number.width < 32);
        let ty = narrow.map_or(output.ty, |number| editor.numbers(number.scalar, number.count));
        let conversion =
            narrow.map(|it| if it.scalar == Scalar::Float { Op::FConvert } else { Op::SConvert });
        let three = editor.int(3);
        let array = editor.slot(entry, StorageClass::Private, ty, Some(three));
        Held { output, array, conversion }
    }

    fn save(&self, editor: &mut Editor, vertex: Id) {
        let value = self.output.load(editor, None);
        let value = self.conversion.map_or(value, |op| editor.value(op, self.array.ty, &[value]));
        editor.store(self.array, Some(vertex), value);
    }

    fn get(&self, editor: &mut Editor, vertex: Id) -> Id {
        editor.load(self.array, Some(vertex))
    }

    fn restore(&self, editor: &mut Editor, vertex: Id) {
        let value = self.get(editor, vertex);
        let value = self.conversion.map_or(value, |op| editor.value(op, self.output.ty, &[value]));
        self.output.store(editor, value);
    }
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

    /// What takes the place of `OpEmitVertex`. `count` has the vertices of the strip so far.
    fn vertex_function(&self, editor: &mut Editor, count: Slot) -> Result<Id> {
        let triangle = self.triangle_function(editor)?;
        let (int, boolean, void) = (count.ty, editor.boolean(), editor.ty(Op::TypeVoid, &[]));
        let [zero, one, two, three] = [0, 1, 2, 3].map(|value| editor.int(value));
        editor.procedure(MARK, |editor| {
            let number = increment(editor, count);
            let [a, b, c] = [one, two, zero].map(|ahead| {
                let sum = editor.value(Op::IAdd, int, &[number, ahead]);
                editor.value(Op::SRem, int, &[sum, three])
            });
            self.held.iter().for_each(|held| held.save(editor, c));
            let is_whole = editor.value(Op::SGreaterThan, boolean, &[number, one]);
            editor.if_then(is_whole, |editor| {
                // In every other triangle of a strip, the two that do not provoke change places.
                let odd = editor.value(Op::BitwiseAnd, int, &[number, one]);
                let odd = editor.value(Op::INotEqual, boolean, &[odd, zero]);
                let mut pick = |x, y| editor.value(Op::Select, int, &[odd, y, x]);
                let call = match self.options.last_provokes {
                    true => [triangle, pick(a, b), pick(b, a), c],
                    false => [triangle, a, pick(b, c), pick(c, b)],
                };
                editor.value(Op::FunctionCall, void, &call);
                // Outputs are undefined now, but shaders count on drivers that keep them.
                self.held.iter().for_each(|held| held.restore(editor, c));
            });
            Ok(())
        })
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
            let mut conditions = self.cull_distance_tests(editor, at);
            conditions.extend(self.share_test(editor));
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

    /// For each cull distance, whether some vertex is inside.
    fn cull_distance_tests(&self, editor: &mut Editor, at: &[Id]) -> Vec<Id> {
        let test = |held: &Held| {
            let (boolean, zero) = (editor.boolean(), editor.float(0.0));
            let [a, b, c] = [0, 1, 2].map(|corner| {
                let distance = held.get(editor, at[corner]);
                editor.value(Op::FUnordGreaterThanEqual, boolean, &[distance, zero])
            });
            let either = editor.value(Op::LogicalOr, boolean, &[a, b]);
            editor.value(Op::LogicalOr, boolean, &[either, c])
        };
        self.all(BuiltIn::CullDistance).map(test).collect()
    }

    /// Whether the triangle is this invocation's, if it has only a share.
    fn share_test(&self, editor: &mut Editor) -> Option<Id> {
        let Share { invocations: invocations @ 2.., triangles } = self.share else { return None };
        let (made, boolean) = (counter(editor, self.entry), editor.boolean());
        let operands = [increment(editor, made), editor.int(triangles as i32)];
        let owner = editor.value(Op::SDiv, made.ty, &operands);
        let id = editor.load_built_in(self.entry, BuiltIn::InvocationId);
        let invocations = editor.int(invocations as i32);
        let own = editor.value(Op::SRem, made.ty, &[id, invocations]);
        Some(editor.value(Op::IEqual, boolean, &[owner, own]))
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
