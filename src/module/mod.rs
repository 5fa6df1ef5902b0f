//! A read-only view of a module: its words stay where they are, and an index finds things in them.

mod accesses;
mod built_ins;
mod calls;
mod constant_flow;
mod decorations;
mod fold;
mod grammar;
mod id_map;
mod images;
mod instruction;
mod interface;
mod leaves;
mod parse;
mod pointers;
mod source;
mod stores;
mod types;

use std::borrow::Cow;
use std::cell::OnceCell;

use rspirv::spirv::{Capability, ExecutionMode, ExecutionModel, Op};

pub use self::accesses::Access;
pub use self::calls::Function;
pub(crate) use self::constant_flow::Blocks;
pub(crate) use self::decorations::QUALITIES;
pub use self::decorations::{BuiltInInput, Decorated};
pub(crate) use self::fold::fold;
pub use self::id_map::IdMap;
pub use self::instruction::{
    Instruction, Instructions, capabilities, declarations, declares_extension, instructions,
};
pub use self::interface::{Located, Locations, Slot};
pub use self::leaves::{Leaf, Place, Splitter};
pub use self::parse::check_header;
pub use self::pointers::{Pointer, PointerUse, Pointers, Usage};
pub use self::stores::writable_images;
pub use self::types::{Image, Number, Scalar};
use crate::Stage;
use crate::error::{Error, Result};

/// A SPIR-V id. 0 is never one.
pub type Id = u32;

/// The words before the first instruction.
pub const HEADER_WORDS: usize = 5;

/// The parts of a module, in the order that SPIR-V lays them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    /// `OpCapability`.
    Capabilities,
    /// `OpExtension`.
    Extensions,
    /// `OpExtInstImport`.
    Imports,
    /// `OpMemoryModel`.
    MemoryModel,
    /// `OpEntryPoint`.
    EntryPoints,
    /// `OpExecutionMode` and `OpExecutionModeId`.
    ExecutionModes,
    /// Strings and source text.
    Sources,
    /// `OpName` and `OpMemberName`.
    Names,
    /// `OpModuleProcessed`.
    Processes,
    /// Decorations.
    Annotations,
    /// Types, constants and global variables.
    Globals,
    /// Everything from the first `OpFunction` on.
    Functions,
}

const SECTIONS: usize = Section::Functions as usize + 1;

/// A module whose instructions are whole and in their sections, whose ids are defined once, and
/// whose types nest without cycles. Nothing more is known: ids may be undefined or ill-typed.
#[derive(Debug)]
pub struct Module<'a> {
    words: &'a [u32],
    /// Where each section starts, and last where the module ends.
    starts: [usize; SECTIONS + 1],
    /// The offset of each id's instruction.
    definitions: IdMap<u32>,
    functions: Vec<Function>,
    /// The offset of each `OpFunctionCall`.
    calls: Vec<u32>,
    decorations: OnceCell<Vec<decorations::Entry>>,
    qualities: OnceCell<IdMap<u8>>,
    lines: OnceCell<Vec<u32>>,
    /// The values that a pipeline gives to specialization constants, by their result ids.
    specialized: IdMap<Option<i64>>,
    /// The values of specialization constants and of the expressions over them, by their result
    /// ids.
    folded: OnceCell<IdMap<Option<i64>>>,
    applies_groups: bool,
}

/// An `OpEntryPoint`.
#[derive(Clone, Copy, Debug)]
pub struct EntryPoint<'a>(pub Instruction<'a>);

impl<'a> EntryPoint<'a> {
    /// Its execution model, if this version of the grammar knows it.
    pub fn model(self) -> Option<ExecutionModel> {
        ExecutionModel::from_u32(self.0.word(1))
    }

    /// Its stage, unless it traces rays or is unknown.
    pub fn stage(self) -> Option<Stage> {
        Stage::of(self.model()?)
    }

    /// Its function.
    pub fn function(self) -> Id {
        self.0.word(2)
    }

    /// Its name.
    pub fn name(self) -> String {
        self.0.string(3)
    }

    /// The global variables it lists.
    pub fn interface(self) -> &'a [Id] {
        self.0.tail(3 + instruction::string_words(self.0.tail(3)))
    }
}

impl<'a> Module<'a> {
    /// The whole module, header included.
    pub fn words(&self) -> &'a [u32] {
        self.words
    }

    /// The SPIR-V version, as (major, minor).
    pub fn version(&self) -> (u8, u8) {
        let [_, minor, major, _] = self.words[1].to_le_bytes();
        (major, minor)
    }

    /// One more than the highest id.
    pub fn bound(&self) -> Id {
        self.words[3]
    }

    /// An empty table keyed by this module's ids.
    pub fn id_map<T: Copy + Default>(&self) -> IdMap<T> {
        IdMap::new(self.words)
    }

    /// The offsets that a section covers.
    pub fn range(&self, section: Section) -> std::ops::Range<usize> {
        self.starts[section as usize]..self.starts[section as usize + 1]
    }

    /// The instructions of a section.
    pub fn section(&self, section: Section) -> Instructions<'a> {
        Instructions::new(self.words, self.range(section))
    }

    /// The instruction that defines `id`.
    #[inline]
    pub fn def(&self, id: Id) -> Option<Instruction<'a>> {
        match self.definitions.get(id) {
            0 => None,
            offset => Instruction::at(self.words, offset as usize),
        }
    }

    /// The instruction that defines `id`, if it is an `op`.
    #[inline]
    pub fn def_as(&self, id: Id, op: Op) -> Option<Instruction<'a>> {
        self.def(id).filter(|inst| inst.is(op))
    }

    /// The type of the value `id`.
    #[inline]
    pub fn type_of(&self, id: Id) -> Option<Id> {
        let inst = self.def(id)?;
        // An unknown instruction is indexed only if it looks like one with a type.
        inst.result_type().or_else(|| (!inst.is_known()).then(|| inst.word(1)))
    }

    /// Whether the module declares `capability` by name.
    pub fn has_capability(&self, capability: Capability) -> bool {
        self.section(Section::Capabilities).any(|inst| inst.word(1) == capability as u32)
    }

    /// The id under which an extended instruction set is imported.
    pub fn import(&self, name: &str) -> Option<Id> {
        self.section(Section::Imports).find(|inst| inst.string_is(2, name))?.result()
    }

    /// Whether `inst` only carries debug information or the like, and may be dropped.
    pub fn is_non_semantic(&self, inst: Instruction) -> bool {
        (inst.is(Op::ExtInst) || inst.is(Op::ExtInstWithForwardRefsKHR))
            && self.def(inst.word(3)).is_some_and(Instruction::imports_non_semantic)
    }

    /// Its entry points.
    pub fn entry_points(&self) -> impl Iterator<Item = EntryPoint<'a>> + Clone + use<'a> {
        self.section(Section::EntryPoints).filter(|inst| inst.is(Op::EntryPoint)).map(EntryPoint)
    }

    /// The entry point of that stage and name.
    pub fn entry_point(&self, model: ExecutionModel, name: &str) -> Result<EntryPoint<'a>> {
        self.entry_points()
            .find(|entry| entry.model() == Some(model) && entry.0.string_is(3, name))
            .ok_or_else(|| {
                Error::invalid(format!("there is no {model:?} entry point named {name:?}"))
            })
    }

    /// The entry point that a pipeline names by that stage and name, if its built-ins have their
    /// proper types.
    pub fn entry(&self, stage: Stage, name: &str) -> Result<EntryPoint<'a>> {
        let entry = self
            .entry_points()
            .find(|entry| entry.stage() == Some(stage) && entry.0.string_is(3, name))
            .ok_or_else(|| {
                Error::invalid(format!("there is no {stage:?} entry point named {name:?}"))
            })?;
        self.check_built_ins(entry)?;
        Ok(entry)
    }

    /// Whether an entry point has an execution mode.
    pub fn has_mode(&self, entry: EntryPoint, mode: ExecutionMode) -> bool {
        self.mode(entry, mode).is_some()
    }

    /// The instruction that gives an entry point an execution mode; its operands start at word 3.
    pub fn mode(&self, entry: EntryPoint, mode: ExecutionMode) -> Option<Instruction<'a>> {
        self.section(Section::ExecutionModes)
            .find(|inst| inst.word(1) == entry.function() && inst.word(2) == mode as u32)
    }

    /// Whether anything has that name. A pass knows its own output by the names that it gave.
    pub fn has_name(&self, name: &str) -> bool {
        self.section(Section::Names).any(|inst| inst.is(Op::Name) && inst.string_is(2, name))
    }

    /// The global variables: word 1 is the pointer type, 2 the id and 3 the storage class.
    pub fn variables(&self) -> impl Iterator<Item = Instruction<'a>> + Clone + use<'a> {
        self.section(Section::Globals).filter(|inst| inst.is(Op::Variable))
    }

    /// An error that blames `inst` for breaking a rule of SPIR-V.
    #[cold]
    pub fn invalid(&self, inst: Instruction, why: impl Into<Cow<'static, str>>) -> Error {
        Error::invalid(why).at(self.site(inst))
    }

    /// An error that says that `inst` cannot be rewritten exactly.
    #[cold]
    pub fn unsupported(&self, inst: Instruction, why: impl Into<Cow<'static, str>>) -> Error {
        Error::unsupported(why).at(self.site(inst))
    }
}
