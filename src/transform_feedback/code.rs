//! What the pass's new functions can reach: the record, the table and the buffers.

use std::cell::RefCell;

use rspirv::spirv::{BuiltIn, Capability, Op, Scope};

use super::{Options, record};
use crate::editor::code::{self, Operand, Writer};
pub use crate::editor::code::{Condition, Variable, Word};
use crate::editor::{DrawBlock, Editor, WordBuffers};
use crate::error::Result;
use crate::module::{EntryPoint, Id, Scalar};

/// The layer's storage buffers, counted from [`Options::binding`].
const RECORD: u32 = 0;
pub const TABLE: u32 = 1;
pub const FIRST_BUFFER: u32 = 2;

/// What all the new functions of an entry point share.
pub struct Resources<'a> {
    /// The set, and the first binding.
    place: (u32, u32),
    block: DrawBlock,
    records: RefCell<WordBuffers<'a>>,
    written: RefCell<WordBuffers<'a>>,
}

impl<'a> Resources<'a> {
    pub fn new(editor: &mut Editor, entry: EntryPoint<'a>, options: &Options) -> Result<Self> {
        Ok(Self {
            place: (options.data.set, options.binding),
            block: editor.draw_block(entry, "vkmend_feedback_draw", options.data, 8)?,
            records: WordBuffers::new(entry, "vkmend_feedback_record").into(),
            written: WordBuffers::writable(entry, "vkmend_feedback").into(),
        })
    }

    /// Lets `body` write at the cursor, which must be in a new function.
    pub fn write(&self, editor: &mut Editor, body: impl FnOnce(&Code)) -> Result<()> {
        body(&Code::new(editor, self));
        Ok(())
    }
}

pub type Code<'e, 'r, 'm, 'a> = code::Code<'e, 'm, 'a, Resources<'r>>;

impl Code<'_, '_, '_, '_> {
    /// A word of the per-draw data.
    pub fn data(&self, word: u32) -> Word<'_> {
        self.word(self.edit(|it| it.load_draw_word(self.resources.block, word, Scalar::Unsigned)))
    }

    fn place(&self, buffer: u32) -> (u32, u32) {
        let (set, first) = self.resources.place;
        (set, first.saturating_add(buffer))
    }

    /// A word of the record, counted from the start of its header.
    pub fn record(&self, field: impl Into<Operand>) -> Word<'_> {
        let (at, mut records) = (self.data(0) + field, self.resources.records.borrow_mut());
        self.word(self.edit(|editor| records.load(editor, self.place(RECORD), at.id)))
    }

    /// Where in the record a vertex shader finds its own draw.
    pub fn draw(&self) -> Word<'_> {
        self.edit(|editor| editor.enable_draw_parameters());
        self.built_in(BuiltIn::DrawIndex) * record::DRAW_WORDS + record::HEADER_WORDS
    }

    /// Which corner of a primitive its vertex number `vertex` is.
    pub fn corner<'c>(&'c self, primitive: Word<'c>, vertex: u32) -> Word<'c> {
        self.corner_at(primitive, self.constant(vertex))
    }

    /// [`Self::corner`], for a vertex that only the shader knows.
    pub fn corner_at<'c>(&'c self, primitive: Word<'c>, vertex: Word<'c>) -> Word<'c> {
        self.record(record::ORDER) >> ((primitive & 1) * 16 + vertex * 2) & record::NO_CORNER
    }

    fn pointer(&self, buffer: u32, at: Word) -> Id {
        let mut written = self.resources.written.borrow_mut();
        self.edit(|editor| written.pointer(editor, self.place(buffer), at.id))
    }

    pub fn load(&self, buffer: u32, at: Word) -> Word<'_> {
        self.word(self.arithmetic(Op::Load, &[self.pointer(buffer, at)]))
    }

    pub fn store(&self, buffer: u32, at: Word, value: Word) {
        self.emit(Op::Store, &[self.pointer(buffer, at), value.id]);
    }

    /// A relaxed atomic operation on a word of the table, which gives what that held before.
    pub fn atomic(&self, op: Op, at: Word, value: Word) -> Word<'_> {
        let has_model = self.edit(|it| it.module().has_capability(Capability::VulkanMemoryModel));
        let scope = if has_model { Scope::QueueFamily } else { Scope::Device };
        let [scope, relaxed] = [scope as u32, 0].map(|it| self.literal(it));
        self.word(self.arithmetic(op, &[self.pointer(TABLE, at), scope, relaxed, value.id]))
    }
}
