//! A vertex shader that stores its vertex into each primitive that uses it.
//!
//! Without indices, those primitives follow from the vertex's position in the draw. With indices, a
//! shader knows only its index, and finds the corners that have it in a hash table.

use rspirv::spirv::{BuiltIn, Op};

use super::code::{Code, Condition, Resources, TABLE, Variable, Word};
use super::outputs::Outputs;
use super::{NAME, Options, record};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::EntryPoint;

/// A number that no corner of an instance has.
const NOWHERE: u32 = u32::MAX;

pub(super) fn capture(
    editor: &mut Editor,
    entry: EntryPoint,
    options: &Options,
    outputs: &Outputs,
) -> Result<()> {
    let resources = Resources::new(editor, entry, options)?;
    editor.wrap(NAME, |editor, main| {
        editor.call(main);
        resources.write(editor, |code| {
            let draw = code.draw();
            let first_instance = code.record(draw + record::FIRST_INSTANCE);
            let instance = code.built_in(BuiltIn::InstanceIndex) - first_instance;
            code.when(instance.is_below(code.record(draw + record::INSTANCES)), || {
                Uses::new(code, draw, instance).store_each(outputs)
            });
        })
    })
}

/// A walk through the corners of an instance's primitives that are this vertex.
struct Uses<'c, 'e, 'r, 'm, 'a> {
    code: &'c Code<'e, 'r, 'm, 'a>,
    draw: Word<'c>,
    instance: Word<'c>,
    /// The vertex's position in the draw, or its index.
    vertex: Word<'c>,
    corners: Word<'c>,
    /// The heads of the hash table; zero without indices.
    heads: Word<'c>,
    /// One more than the next primitive or node to look at.
    cursor: Variable,
    /// The most that are left to look at.
    left: Variable,
}

impl<'c, 'e, 'r, 'm, 'a> Uses<'c, 'e, 'r, 'm, 'a> {
    fn new(code: &'c Code<'e, 'r, 'm, 'a>, draw: Word<'c>, instance: Word<'c>) -> Self {
        let vertex = code.built_in(BuiltIn::VertexIndex) - code.record(draw + record::FIRST_VERTEX);
        let [corners, heads] = [record::CORNERS, record::ENTRIES].map(|it| code.record(it));
        let [cursor, left] = [0; 2].map(|it| code.variable(it));
        let this = Self { code, draw, instance, vertex, corners, heads, cursor, left };
        code.either(heads.is(0), || this.start_by_position(), || this.start_by_index());
        this
    }

    fn is_centre(&self) -> Condition {
        let is_fan = self.code.record(record::CENTRE).is_not(record::NO_CORNER);
        self.code.both(is_fan, self.vertex.is(0))
    }

    fn start_by_position(&self) {
        let &Self { code, vertex, .. } = self;
        let [size, step] = [record::SIZE, record::STEP].map(|it| code.record(it));
        let primitives = code.record(self.draw + record::PRIMITIVES);
        let first = code.select(vertex.is_below(size), 0, (vertex - size) / step + 1);
        let end = code.select(self.is_centre(), primitives, (vertex / step + 1).min(primitives));
        code.set(self.cursor, end);
        code.set(self.left, end - first.min(end));
    }

    fn start_by_index(&self) {
        let code = self.code;
        let hash = self.vertex + code.built_in(BuiltIn::DrawIndex) * record::DRAW_HASH;
        code.set(self.cursor, code.load(TABLE, hash & (self.heads - 1)));
        // Two queues that build one table at once could leave a chain without an end.
        code.set(self.left, self.heads * 8);
    }

    fn next_by_position(&self, current: Word, found: Variable) {
        let code = self.code;
        let own = code.corner_at(current, (self.vertex - current * code.record(record::STEP)) & 7);
        let corner = code.select(self.is_centre(), code.record(record::CENTRE), own);
        let is_captured = corner.is_not(record::NO_CORNER);
        code.set(found, code.select(is_captured, current * self.corners + corner, NOWHERE));
        code.set(self.cursor, current);
    }

    fn next_by_index(&self, current: Word, found: Variable) {
        let code = self.code;
        let node = self.heads + current * record::NODE_WORDS;
        let corner = current - code.record(self.draw + record::FIRST_ENTRY);
        let is_in_draw =
            corner.is_below(code.record(self.draw + record::PRIMITIVES) * self.corners);
        code.set(self.cursor, code.load(TABLE, node + 1));
        code.when(code.both(is_in_draw, code.load(TABLE, node).is(self.vertex)), || {
            // The driver may shade an index once for each use. An invocation that comes upon the
            // mark of its own instance leaves the rest to the one that made it, or else an index
            // with many uses would take quadratic time.
            let mark = self.instance + 1;
            let is_first = code.atomic(Op::AtomicExchange, node + 2, mark).is_not(mark);
            code.either(is_first, || code.set(found, corner), || code.set(self.cursor, 0));
        });
    }

    fn store_each(&self, outputs: &Outputs) {
        let &Self { code, draw, corners, .. } = self;
        let [primitives, written, before] =
            [record::PRIMITIVES, record::WRITTEN, record::WRITTEN_BEFORE]
                .map(|field| code.record(draw + field));
        let skipped = self.instance * primitives;
        let (first, room) = ((before + skipped) * corners, (written - skipped) * corners);
        let words = outputs.load(code, 0);
        let has_more = || code.both(code.get(self.cursor).is_not(0), code.get(self.left).is_not(0));
        code.repeat_while(has_more, || {
            let (current, found) = (code.get(self.cursor) - 1, code.variable(NOWHERE));
            code.set(self.left, code.get(self.left) - 1);
            code.either(
                self.heads.is(0),
                || self.next_by_position(current, found),
                || self.next_by_index(current, found),
            );
            let found = code.get(found);
            code.when(found.is_below(room), || outputs.store(code, 0, first + found, &words));
        });
    }
}
