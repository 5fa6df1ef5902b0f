//! Edits to a module, gathered first and spliced in at the end. All else is copied verbatim.
//!
//! The editor has a cursor. [`before`](Editor::before), [`after`](Editor::after) and
//! [`replace`](Editor::replace) place it, in any order; [`emit`](Editor::emit) and
//! [`value`](Editor::value) write there. Declarations go to their sections and leave it alone.
//! The [`Module`] goes on showing the original.

pub(crate) mod code;
mod control;
mod copies;
mod declare;
mod draw_data;
mod entry;
mod forget;
mod intern;
mod plain_types;
mod redirect;
mod split;
mod word_buffers;

use rspirv::spirv::Op;

pub(crate) use self::declare::integer_words;
pub use self::draw_data::DrawBlock;
pub use self::word_buffers::WordBuffers;
use crate::error::{Error, Result};
use crate::limits;
use crate::module::{Id, IdMap, Instruction, Module, Section};

/// Where an edit goes: a word's offset in the upper bits, and in the lower the order among the
/// edits that meet there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Position(u32);

impl Position {
    const FIRST: u32 = 0;
    const AFTER: u32 = 1;
    /// Plus the section, since empty sections end at the same word. New functions follow.
    const SECTION_END: u32 = 2;
    const BEFORE: u32 = 29;
    const INSTEAD: u32 = 30;
    const ONE_WORD: u32 = 31;

    fn new(offset: usize, rank: u32) -> Self {
        Position((offset as u32) << 5 | rank)
    }

    fn offset(self) -> usize {
        (self.0 >> 5) as usize
    }

    fn rank(self) -> u32 {
        self.0 & 31
    }
}

/// New words, as a range of [`Editor::fresh`], and their place.
#[derive(Clone, Copy, Debug)]
struct Splice {
    place: Position,
    start: u32,
    end: u32,
}

/// Changes to one module.
#[derive(Debug)]
pub struct Editor<'m, 'a> {
    module: &'m Module<'a>,
    bound: Id,
    cursor: Position,
    fresh: Vec<u32>,
    splices: Vec<Splice>,
    interned: intern::Table,
    /// Declarations that were changed or removed, and so cannot be handed out again.
    retired: IdMap<bool>,
    forgotten: IdMap<bool>,
    /// (The offset of an entry point, a variable to list in it.)
    listed: Vec<(usize, Id)>,
    /// Capabilities, extensions and imports that this editor added: a handful.
    added: Vec<(Op, Vec<u32>, Id)>,
    entries: entry::Entries<'a>,
    /// The last block that was started.
    label: Id,
    /// How many new functions are being written.
    nesting: u32,
    /// Where one of the module's blocks was split, and the label under which it goes on.
    splits: Vec<(Position, Id)>,
    too_long: bool,
}

impl<'m, 'a> Editor<'m, 'a> {
    /// An editor with no changes yet.
    pub fn new(module: &'m Module<'a>) -> Self {
        Editor {
            module,
            bound: module.bound().max(1),
            cursor: Position::new(module.words().len(), Position::BEFORE),
            fresh: Vec::with_capacity(240),
            splices: Vec::with_capacity(64),
            interned: intern::Table::default(),
            retired: module.id_map(),
            forgotten: module.id_map(),
            listed: Vec::new(),
            added: Vec::new(),
            entries: entry::Entries::default(),
            label: 0,
            nesting: 0,
            splits: Vec::new(),
            too_long: false,
        }
    }

    /// The module as it was.
    pub fn module(&self) -> &'m Module<'a> {
        self.module
    }

    /// An id that nothing uses.
    pub fn id(&mut self) -> Id {
        self.bound = self.bound.saturating_add(1);
        self.bound - 1
    }

    /// Puts the cursor before `inst`.
    pub fn before(&mut self, inst: Instruction) -> &mut Self {
        self.cursor = Position::new(inst.offset(), Position::BEFORE);
        self
    }

    /// Puts the cursor after `inst`.
    pub fn after(&mut self, inst: Instruction) -> &mut Self {
        self.cursor = Position::new(inst.end(), Position::AFTER);
        self
    }

    /// Puts the cursor at the end of a section.
    pub fn at_end(&mut self, section: Section) -> &mut Self {
        self.cursor = self.end_of(section);
        self
    }

    /// Takes `inst` out, and puts the cursor in its place.
    pub fn replace(&mut self, inst: Instruction) -> &mut Self {
        self.remove(inst);
        self.cursor = Position::new(inst.offset(), Position::INSTEAD);
        self
    }

    /// Takes `inst` out. To take out what refers to its result too, see [`delete`](Self::delete).
    pub fn remove(&mut self, inst: Instruction) {
        self.retire(inst);
        self.splice(Position::new(inst.offset(), Position::INSTEAD), self.fresh.len());
    }

    /// Changes word `index` of `inst`, unless `inst` is also removed or replaced.
    pub fn set_word(&mut self, inst: Instruction, index: usize, word: u32) {
        if (1..inst.words().len()).contains(&index) {
            self.retire(inst);
            self.fresh.push(word);
            self.splice(
                Position::new(inst.offset() + index, Position::ONE_WORD),
                self.fresh.len() - 1,
            );
        }
    }

    /// Writes an instruction at the cursor. `operands` are all its words but the first.
    pub fn emit(&mut self, op: Op, operands: &[u32]) {
        self.write(self.cursor, op, &[operands]);
    }

    /// Like [`emit`](Self::emit), with the operands in pieces.
    pub fn emit_parts(&mut self, op: Op, parts: &[&[u32]]) {
        self.write(self.cursor, op, parts);
    }

    /// Writes at the cursor an instruction that defines a new value of type `ty`.
    pub fn value(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.write(self.cursor, op, &[&[ty, id], operands]);
        id
    }

    /// Writes an instruction at the end of a section, leaving the cursor where it is.
    pub fn append(&mut self, section: Section, op: Op, parts: &[&[u32]]) {
        self.write(self.end_of(section), op, parts);
    }

    /// Whether nothing has been changed.
    pub fn is_unchanged(&self) -> bool {
        self.splices.is_empty()
            && self.listed.is_empty()
            && self.forgotten.is_empty()
            && !self.has_new_modes()
    }

    /// The edited module, or `None` if nothing was changed.
    pub fn finish(mut self) -> Result<Option<Vec<u32>>> {
        if self.is_unchanged() {
            return Ok(None);
        }
        self.repair_splits();
        self.update_modes();
        self.update_references();
        if self.too_long {
            return Err(Error::limit("words in an instruction", limits::INSTRUCTION_WORDS));
        }
        if self.bound as usize > limits::ID_BOUND {
            return Err(Error::limit("ids", limits::ID_BOUND));
        }
        let Editor { module, bound, fresh, mut splices, .. } = { self };
        let words = module.words();
        splices.sort_by_key(|splice| splice.place);

        let mut out = Vec::with_capacity(words.len() + fresh.len());
        let mut copied = 0;
        for Splice { place, start, end } in splices {
            let (offset, new) = (place.offset(), &fresh[start as usize..end as usize]);
            if offset >= copied {
                out.extend_from_slice(&words[copied..offset]);
                copied = offset
                    + match place.rank() {
                        Position::INSTEAD => (words[offset] >> 16) as usize,
                        Position::ONE_WORD => 1,
                        _ => 0,
                    };
            } else if place.rank() == Position::ONE_WORD {
                continue;
            }
            out.extend_from_slice(if place.rank() == Position::ONE_WORD {
                &new[new.len() - 1..]
            } else {
                new
            });
        }
        out.extend_from_slice(&words[copied..]);
        out[3] = bound;
        Ok(Some(out))
    }

    fn end_of(&self, section: Section) -> Position {
        Position::new(self.module.range(section).end, Position::SECTION_END + section as u32)
    }

    #[inline]
    fn retire(&mut self, inst: Instruction) {
        if inst.offset() < self.module.range(Section::Functions).start
            && let Some(id) = inst.result()
        {
            self.retired.set(id, true);
        }
    }

    #[inline]
    fn write(&mut self, place: Position, op: Op, parts: &[&[u32]]) {
        let start = self.fresh.len();
        let count = 1 + parts.iter().map(|part| part.len()).sum::<usize>();
        if count > limits::INSTRUCTION_WORDS {
            self.too_long = true;
            return;
        }
        self.fresh.push((count as u32) << 16 | op as u32);
        for part in parts {
            self.fresh.extend_from_slice(part);
        }
        self.splice(place, start);
    }

    /// Records that the fresh words from `start` on go to `place`.
    #[inline]
    fn splice(&mut self, place: Position, start: usize) {
        let end = self.fresh.len() as u32;
        match self.splices.last_mut() {
            Some(last) if last.place == place => last.end = end,
            _ => self.splices.push(Splice { place, start: start as u32, end }),
        }
    }
}
