//! One instruction, and walks over many. Nothing here allocates.

use rspirv::spirv::Op;

use super::grammar::GRAMMAR;
use super::{HEADER_WORDS, Id};

/// An instruction where it lies in its module.
#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    words: &'a [u32],
    offset: usize,
}

impl<'a> Instruction<'a> {
    /// The instruction at `offset`, unless it is empty or runs past the end of `module`.
    #[inline]
    pub fn at(module: &'a [u32], offset: usize) -> Option<Self> {
        let rest = module.get(offset..)?;
        let words = rest.get(..(*rest.first()? >> 16) as usize)?;
        (!words.is_empty()).then_some(Instruction { words, offset })
    }

    /// Its distance from the start of the module, in words.
    #[inline]
    pub fn offset(self) -> usize {
        self.offset
    }

    /// The offset of the next instruction.
    #[inline]
    pub fn end(self) -> usize {
        self.offset + self.words.len()
    }

    /// The opcode as a number.
    #[inline]
    pub fn opcode(self) -> u16 {
        self.word(0) as u16
    }

    /// The opcode. An unknown one reads as `Nop`.
    #[inline]
    pub fn op(self) -> Op {
        GRAMMAR.shape(self.opcode()).op
    }

    /// Whether the opcode is `op`. This is quicker than [`op`](Self::op).
    #[inline]
    pub fn is(self, op: Op) -> bool {
        self.opcode() == op as u16
    }

    /// Whether the grammar has this opcode.
    pub fn is_known(self) -> bool {
        GRAMMAR.shape(self.opcode()).min_words != 0
    }

    /// All its words, the opcode's included.
    #[inline]
    pub fn words(self) -> &'a [u32] {
        self.words
    }

    /// Word `index`, counting the opcode's as 0. A missing word reads as 0, which is never an id.
    #[inline]
    pub fn word(self, index: usize) -> u32 {
        self.words.get(index).copied().unwrap_or(0)
    }

    /// The words from `index` on; none if it is past the end.
    #[inline]
    pub fn tail(self, index: usize) -> &'a [u32] {
        self.words.get(index..).unwrap_or_default()
    }

    /// The id it defines.
    #[inline]
    pub fn result(self) -> Option<Id> {
        match GRAMMAR.shape(self.opcode()).result {
            0 => None,
            index => self.words.get(usize::from(index)).copied(),
        }
    }

    /// The type of the value it defines.
    #[inline]
    pub fn result_type(self) -> Option<Id> {
        (GRAMMAR.shape(self.opcode()).result == 2).then(|| self.word(1))
    }

    /// The bytes of the string that starts at word `index`.
    pub fn bytes(self, index: usize) -> impl Iterator<Item = u8> + 'a {
        self.tail(index).iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
    }

    /// The string that starts at word `index`.
    pub fn string(self, index: usize) -> String {
        String::from_utf8_lossy(&self.bytes(index).collect::<Vec<_>>()).into_owned()
    }

    /// Whether the string that starts at word `index` begins with `prefix`.
    pub fn string_starts_with(self, index: usize, prefix: &str) -> bool {
        self.bytes(index).take(prefix.len()).eq(prefix.bytes())
    }

    /// Whether it imports an instruction set that changes nothing in what a module does.
    pub fn imports_non_semantic(self) -> bool {
        self.is(Op::ExtInstImport) && self.string_starts_with(2, "NonSemantic.")
    }

    /// Whether the string that starts at word `index` is `text`.
    pub fn string_is(self, index: usize, text: &str) -> bool {
        self.bytes(index).eq(text.bytes())
    }
}

/// The number of words that the string at the start of `words` takes.
pub(super) fn string_words(words: &[u32]) -> usize {
    words
        .iter()
        .position(|word| word.to_le_bytes().contains(&0))
        .map_or(words.len(), |last| last + 1)
}

/// A run of instructions. It ends early at one that is empty or cut short.
#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    /// The module, up to the end of the run.
    words: &'a [u32],
    offset: usize,
}

impl<'a> Instructions<'a> {
    /// The instructions of `module` between two offsets.
    #[inline]
    pub fn new(module: &'a [u32], range: std::ops::Range<usize>) -> Self {
        Instructions { words: module.get(..range.end).unwrap_or(module), offset: range.start }
    }
}

impl<'a> Iterator for Instructions<'a> {
    type Item = Instruction<'a>;

    #[inline]
    fn next(&mut self) -> Option<Instruction<'a>> {
        let inst = Instruction::at(self.words, self.offset)?;
        self.offset = inst.end();
        Some(inst)
    }
}

/// Every instruction of a module that has not been parsed, for a quick look at what it needs.
#[inline]
pub fn instructions(words: &[u32]) -> Instructions<'_> {
    Instructions::new(words, HEADER_WORDS..words.len())
}

/// The [`instructions`] before the first function.
#[inline]
pub fn declarations(words: &[u32]) -> impl Iterator<Item = Instruction<'_>> + Clone {
    instructions(words).take_while(|inst| !inst.is(Op::Function))
}

/// The `OpCapability` instructions, with which a module opens.
#[inline]
pub fn capabilities(words: &[u32]) -> impl Iterator<Item = Instruction<'_>> + Clone {
    instructions(words).take_while(|inst| inst.is(Op::Capability))
}

/// Whether a module that has not been parsed declares that extension.
pub fn declares_extension(words: &[u32], name: &str) -> bool {
    instructions(words)
        .skip_while(|inst| inst.is(Op::Capability))
        .take_while(|inst| inst.is(Op::Extension))
        .any(|inst| inst.string_is(1, name))
}
