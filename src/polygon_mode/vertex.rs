//! Makes a vertex shader draw the edges or corners of its triangles, with no geometry shader.
//!
//! The draw becomes a plain list of lines, points or triangles, with so many
//! [vertices](super::Shader::vertices) for each *slot* that may hold a triangle. An invocation
//! finds the corners of its slot, runs the shader's own code for each, and keeps one vertex of the
//! pieces. So the shader must [pull](crate::vertex_pull) the attributes that advance by vertex.

use std::cell::RefCell;

use rspirv::spirv::{BuiltIn, GlslStd450Op, Op, StorageClass};

use super::outline::{Outline, Sink, pieces, write_size_of_one};
use super::{NAME, Options};
use crate::DrawData;
use crate::editor::code::{self, Condition, Word};
use crate::editor::{DrawBlock, Editor, WordBuffers};
use crate::error::Result;
use crate::module::{EntryPoint, Id, Leaf, Module, Scalar, Section, Slot};
use crate::raster::leaves::leaves;
use crate::raster::strips::counter;
use crate::raster::{components, outside_if, test};

/// The words for each `DrawIndex` in the buffer of draws: the `VkDrawIndirectCommand` of the list, the
/// first index, and the vertex offset. Without indices, those two are zero and the first vertex.
pub const DRAW_WORDS: u32 = 6;
/// In place of a corner's vertex, for the centre of a fan.
const CENTRE: u32 = 15;
/// In place of the word at which the restarts begin.
const NO_RESTARTS: u32 = u32::MAX;

/// How a command's vertices become triangles.
#[derive(Clone, Copy, Debug, Default)]
pub struct Assembly {
    /// The word at which the command's draws begin, in their buffer.
    pub draws: u32,
    /// The byte at which its indices begin, in their buffer, whose first word must exist.
    pub start: u32,
    /// The bytes of an index; zero without indices.
    pub width: u32,
    /// How many indices there are. Any later one reads as zero.
    pub available: u32,
    /// With primitive restart, the word at which a table begins in the buffer of restarts. It has two
    /// words for each 32 positions, up to that of the indices' end: a bit for each that is a restart,
    /// and the position after the last restart before them all, or zero.
    pub restarts: Option<u32>,
    /// The vertices of the first triangle.
    pub size: u32,
    /// The vertices from the start of one triangle to the start of the next.
    pub step: u32,
    /// Which of its vertices each corner of an even and of an odd triangle is; `None` for the
    /// centre of a fan.
    pub corners: [[Option<u32>; 3]; 2],
}

impl Assembly {
    /// The vertices from one slot to the next. After a restart, a triangle may begin anywhere.
    pub fn slot_step(&self) -> u32 {
        if self.restarts.is_none() { self.step } else { 1 }
    }

    /// The words of per-draw data, as the shader reads them.
    pub fn words(&self) -> [u32; 8] {
        let Self { draws, start, width, available, restarts, size, step, corners } = *self;
        let restarts = restarts.unwrap_or(NO_RESTARTS);
        let corners = corners.as_flattened().iter().map(|it| it.unwrap_or(CENTRE));
        [draws, start, width, available, restarts, size, step, nibbles(corners)]
    }
}

/// Up to eight numbers below 16 in one word, the first in its lowest bits.
fn nibbles(all: impl DoubleEndedIterator<Item = u32>) -> u32 {
    all.rfold(0, |word, it| word << 4 | it)
}

/// The strips of a triangle's pieces, as a list.
pub(super) struct List {
    pieces: u32,
    /// The vertices in the strip of a piece.
    strip: u32,
    /// Which of those each vertex of its list is.
    order: &'static [u32],
}

impl List {
    pub fn new(options: &Options, outputs: &[Leaf]) -> Self {
        let (pieces, strip) = pieces(options, outputs);
        let order: &[u32] = match strip {
            _ if options.quads => &[0, 1, 2, 2, 1, 3],
            1 => &[0],
            2 => &[0, 1],
            _ => &[0, 1, 1, 2, 2, 3],
        };
        Self { pieces, strip, order }
    }

    pub fn vertices(&self) -> u32 {
        self.pieces * self.order.len() as u32
    }

    /// How many vertices of the strips come before that vertex of the list.
    fn place<'c>(&self, code: &'c Code, vertex: Word<'c>) -> Word<'c> {
        let length = self.order.len() as u32;
        let (piece, order) = (vertex / length, code.constant(nibbles(self.order.iter().copied())));
        piece * self.strip + (order >> ((vertex - piece * length) * 4) & 15)
    }
}

/// The storage buffers, in the order of their bindings.
#[derive(Clone, Copy)]
enum Buffer {
    Draws,
    Indices,
    Restarts,
}

struct Resources<'a> {
    block: DrawBlock,
    /// The set, and the first binding.
    place: (u32, u32),
    buffers: RefCell<WordBuffers<'a>>,
}

type Code<'e, 'r, 'm, 'a> = code::Code<'e, 'm, 'a, Resources<'r>>;

/// An invocation's slot. Positions count indices, or without those the draw's vertices.
struct Triangle<'c> {
    /// The words of the [`Assembly`].
    assembly: [Word<'c>; 8],
    vertex_offset: Word<'c>,
    /// The position at which its run of vertices begins, and its own.
    run: Word<'c>,
    first: Word<'c>,
    /// The vertices of its corners, in four bits each.
    corners: Word<'c>,
    /// False if a restart leaves the slot empty.
    exists: Condition,
}

fn load<'c>(code: &'c Code, buffer: Buffer, at: Word) -> Word<'c> {
    let Resources { place: (set, first), buffers, .. } = code.resources;
    let place = (*set, first.saturating_add(buffer as u32));
    code.word(code.edit(|editor| buffers.borrow_mut().load(editor, place, at.id)))
}

/// The position after the last restart before `end`, from the `table` of [`Assembly::restarts`].
fn run_before<'c>(code: &'c Code, table: Word<'c>, end: Word<'c>) -> Word<'c> {
    let [all, earlier] = [0, 1].map(|at| load(code, Buffer::Restarts, table + (end >> 5) * 2 + at));
    let before = all & code.constant(u32::MAX >> 1) >> (code.constant(31) - (end & 31));
    let last = code.word(code.edit(|editor| {
        let uint = editor.scalar(Scalar::Unsigned);
        editor.glsl(GlslStd450Op::FindUMsb, uint, &[before.id])
    }));
    code.select(before.is(0), earlier, (end & !31) + last + 1)
}

impl<'c> Triangle<'c> {
    fn new(code: &'c Code, slot: Word<'c>) -> Self {
        let block = code.resources.block;
        let word = |at| code.edit(|it| it.load_draw_word(block, at as u32, Scalar::Unsigned));
        let assembly = std::array::from_fn(|at| code.word(word(at)));
        let [draws, _, _, available, restarts, size, step, corners] = assembly;
        let draw = draws + code.built_in(BuiltIn::DrawIndex) * DRAW_WORDS;
        let [start, vertex_offset] = [4, 5].map(|at| load(code, Buffer::Draws, draw + at));
        let start = start.min(available);
        let is_plain = restarts.is(NO_RESTARTS);
        let first = start + slot * code.select(is_plain, step, 1);
        // Without restarts, whatever the buffer holds comes out as zero.
        let end = code.select(is_plain, 0, (first + size).min(available));
        let run = run_before(code, code.select(is_plain, 0, restarts), end).min(end);
        let run = code.select(run.is_below(start), start, run);
        let number = (first - run) / step;
        let exists = code.both(run.is_below(first + 1), (run + number * step).is(first));
        Self {
            assembly,
            vertex_offset,
            run,
            first,
            corners: corners >> ((number & 1) * 12),
            exists,
        }
    }

    /// The `VertexIndex` of a corner.
    fn vertex_index(&self, code: &'c Code, corner: Word<'c>) -> Word<'c> {
        let [_, start, width, available, ..] = self.assembly;
        let vertex = self.corners >> (corner * 4) & 15;
        let at = code.select(vertex.is(CENTRE), self.run, self.first + vertex);
        let (is_inside, byte) = (at.is_below(available), start + at * width);
        let word = load(code, Buffer::Indices, code.select(is_inside, byte >> 2, 0));
        let mask = code.constant(u32::MAX) >> ((code.constant(32) - width * 8) & 31);
        let outside = code.select(width.is(0), at, 0);
        code.select(is_inside, word >> ((byte & 3) * 8) & mask, outside) + self.vertex_offset
    }
}

pub(super) fn run(
    module: &Module,
    entry: EntryPoint,
    options: &Options,
    data: DrawData,
) -> Result<Option<Vec<u32>>> {
    let outputs = outputs(module, entry)?;
    let list = List::new(options, &outputs);
    let mut editor = Editor::for_entry(module, entry);
    editor.enable_draw_parameters();
    let (count, initial) = (counter(&mut editor, entry), Initial::new(module, &outputs));
    let outline = Outline::new(&mut editor, entry, options, outputs, Sink::Vertex(count))?;
    let draw_pieces = outline.triangle_function(&mut editor)?;
    let resources = Resources {
        block: editor.draw_block(entry, "vkmend_assembly", data, 32)?,
        place: (data.set, options.assembly_binding.unwrap_or(0)),
        buffers: WordBuffers::new(entry, "vkmend_assembly_buffer").into(),
    };
    let [index, base] = make_private(&mut editor, entry)?;

    editor.wrap(NAME, |editor, main| {
        let reset = initial.load(editor, entry);
        let code = &Code::new(editor, &resources);
        let vertex = code.built_in(BuiltIn::VertexIndex);
        let slot = vertex / list.vertices();
        let triangle = Triangle::new(code, slot);
        code.when(triangle.exists, || {
            let next = code.variable(0);
            let run_corner = || {
                let corner = code.increment(next);
                set(code, index, triangle.vertex_index(code, corner));
                set(code, base, triangle.vertex_offset);
                code.edit(|editor| {
                    reset.iter().for_each(|store| editor.emit(Op::Store, store));
                    editor.call(main);
                    outline.held.iter().for_each(|held| held.save(editor, corner.id));
                });
            };
            code.repeat_while(|| code.get(next).is_below(3), run_corner);
        });
        if options.draws_points() {
            code.edit(|editor| write_size_of_one(editor, entry));
        }
        set(
            code,
            Some(count),
            code.constant(0) - list.place(code, vertex - slot * list.vertices()),
        );
        code.when(triangle.exists, || {
            code.edit(|editor| {
                let [a, b, c] = [0, 1, 2].map(|corner| editor.int(corner));
                let void = editor.ty(Op::TypeVoid, &[]);
                editor.value(Op::FunctionCall, void, &[draw_pieces, a, b, c]);
            })
        });
        code.edit(|editor| drop_unless_kept(editor, &outline, count));
        Ok(())
    })?;
    editor.finish()
}

/// The outputs that may differ between corners. A shader that only lists or initializes one of these
/// built-ins may lack the capability to use it.
fn outputs(module: &Module, entry: EntryPoint) -> Result<Vec<Leaf>> {
    let mut all = leaves(module, entry, StorageClass::Output)?;
    for built_in in [BuiltIn::Layer, BuiltIn::ViewportIndex, BuiltIn::PrimitiveShadingRateKHR] {
        let Some(slot) = module.built_in(entry, StorageClass::Output, built_in) else { continue };
        if module.accesses(entry, slot)?.iter().all(|it| it.inst.is(Op::Variable)) {
            all.retain(|it| !it.is(built_in));
        }
    }
    Ok(all)
}

/// Points the shader's code at private copies of `VertexIndex` and `BaseVertex`, if it has those.
fn make_private(editor: &mut Editor, entry: EntryPoint) -> Result<[Option<Slot>; 2]> {
    let own = [BuiltIn::VertexIndex, BuiltIn::BaseVertex]
        .map(|it| editor.module().built_in(entry, StorageClass::Input, it));
    let listed = Vec::from_iter(own.into_iter().flatten());
    let mut private = editor.make_private(entry, &listed)?.into_iter();
    Ok(own.map(|it| it.and_then(|_| private.next())))
}

/// Stores a word in an integer of either sign.
fn set(code: &Code, integer: Option<Slot>, word: Word) {
    let Some(integer) = integer else { return };
    code.edit(|editor| {
        let zero = editor.uint(0);
        let value = editor.value(Op::IAdd, integer.ty, &[word.id, zero]);
        editor.store(integer, None, value);
    });
}

/// Moves the vertex out of sight if `count` has not passed zero. That holds for all of a piece or
/// none.
fn drop_unless_kept(editor: &mut Editor, outline: &Outline, count: Slot) {
    let Some(position) = outline.all(BuiltIn::Position).next().map(|it| &it.output) else { return };
    let operands = [editor.load(count, None), editor.int(1)];
    let (is_dropped, own) = (test(editor, Op::SLessThan, &operands), position.load(editor, None));
    let own = components(editor, own);
    let chosen = outside_if(editor, is_dropped, own);
    let chosen = editor.value(Op::CompositeConstruct, position.ty, &chosen);
    position.store(editor, chosen);
}

/// The variables with initializers, which each run of the shader's code must find as the first does.
struct Initial {
    outputs: Vec<Leaf>,
    /// Each with its initializer.
    private: Vec<[Id; 2]>,
}

impl Initial {
    fn new(module: &Module, outputs: &[Leaf]) -> Self {
        let has_one = |it: &&Leaf| module.def(it.slot.variable).is_some_and(|it| it.word(4) != 0);
        let private = module.section(Section::Globals).filter(|it| {
            it.is(Op::Variable) && it.word(3) == StorageClass::Private as u32 && it.word(4) != 0
        });
        Self {
            outputs: outputs.iter().filter(has_one).cloned().collect(),
            private: private.map(|it| [it.word(2), it.word(4)]).collect(),
        }
    }

    /// The operands of the stores that put them back. The cursor must be before the first run.
    fn load(self, editor: &mut Editor, entry: EntryPoint) -> Vec<[Id; 2]> {
        self.private.iter().for_each(|it| editor.list(entry, StorageClass::Private, it[0]));
        let outputs =
            self.outputs.iter().map(|it| [it.pointer(editor, None), it.load(editor, None)]);
        outputs.chain(self.private).collect()
    }
}
