//! rspirv's grammar as `build/grammar.rs` packs it, and the walk that finds the ids among the operands.

use rspirv::grammar::OperandKind;
use rspirv::spirv::{ImageOperands, MemoryAccess, Op};

use super::Section;
use super::instruction::{Instruction, string_words};

/// What every instruction with one opcode looks like.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub op: Op,
    /// The word that holds the result: 0 for none, 1, or 2 when a result type comes first.
    pub result: u8,
    /// The fewest words it can have; 0 for an unknown opcode.
    pub min_words: u8,
    /// Where it belongs, if it comes before the functions.
    pub section: Option<Section>,
}

const UNKNOWN: Shape = Shape { op: Op::Nop, result: 0, min_words: 0, section: None };

impl Shape {
    const fn new(op: Op, result: u8, min_words: u8, annotation: bool) -> Self {
        Shape { op, result, min_words, section: section_of(op, annotation) }
    }
}

struct Operand {
    kind: OperandKind,
    repeats: bool,
}

pub(super) struct Grammar {
    /// The row of each opcode; row 0 is for unknown ones.
    core_rows: &'static [u16],
    /// The opcode at which `extension_rows` starts.
    extensions: u16,
    extension_rows: &'static [u16],
    shapes: &'static [Shape],
    operands: &'static [Operand],
    operand_spans: &'static [(u16, u16)],
}

pub(super) static GRAMMAR: Grammar = include!(concat!(env!("OUT_DIR"), "/grammar.rs"));

/// The section in which `op` belongs, or `None` if it is unknown and stays where it is.
const fn section_of(op: Op, annotation: bool) -> Option<Section> {
    Some(match op {
        Op::Nop | Op::SamplerImageAddressingModeNV => return None,
        Op::Capability => Section::Capabilities,
        Op::Extension => Section::Extensions,
        Op::ExtInstImport => Section::Imports,
        Op::MemoryModel => Section::MemoryModel,
        Op::EntryPoint => Section::EntryPoints,
        Op::ExecutionMode | Op::ExecutionModeId => Section::ExecutionModes,
        Op::String | Op::Source | Op::SourceContinued | Op::SourceExtension => Section::Sources,
        Op::Name | Op::MemberName => Section::Names,
        Op::ModuleProcessed => Section::Processes,
        Op::Function => Section::Functions,
        _ if annotation => Section::Annotations,
        _ => Section::Globals,
    })
}

impl Grammar {
    #[inline]
    fn row(&self, opcode: u16) -> usize {
        let extension =
            || self.extension_rows.get(usize::from(opcode.checked_sub(self.extensions)?));
        self.core_rows.get(usize::from(opcode)).or_else(extension).map_or(0, |&row| row.into())
    }

    #[inline]
    pub fn shape(&self, opcode: u16) -> Shape {
        self.shapes[self.row(opcode)]
    }

    #[inline]
    fn operands(&self, opcode: u16) -> &'static [Operand] {
        let (start, end) = self.operand_spans[self.row(opcode)];
        &self.operands[start.into()..end.into()]
    }
}

impl Instruction<'_> {
    /// Like [`for_each_id`](Self::for_each_id), but takes every word of an unknown instruction for
    /// an id, as an analysis that must miss no use has to.
    pub fn for_each_possible_id(self, mut visit: impl FnMut(usize, u32)) {
        if self.is_known() {
            self.for_each_id(visit);
        } else {
            (1..).zip(self.tail(1)).for_each(|(index, &word)| visit(index, word));
        }
    }

    /// The mask of its image operands; empty if it has none.
    pub fn image_operands(self) -> ImageOperands {
        ImageOperands::from_bits_retain(self.image_operands_index().map_or(0, |it| self.word(it)))
    }

    /// The index of the word for that mask, if its opcode takes one.
    pub fn image_operands_index(self) -> Option<usize> {
        let mut operands = GRAMMAR.operands(self.opcode()).iter();
        Some(1 + operands.position(|operand| operand.kind == OperandKind::ImageOperands)?)
    }

    /// Calls `visit(word index, id)` for each id that the instruction uses: its result type and its
    /// operands, but not its result.
    ///
    /// It visits nothing in an unknown instruction, and only the selector and default of an
    /// `OpSwitch`, whose other labels [`Module::successors`](super::Module::successors) gives. All
    /// operands of an `OpExtInst` count as ids, as they are in every set that Vulkan accepts.
    pub fn for_each_id(self, mut visit: impl FnMut(usize, u32)) {
        let words = self.words();
        let shape = GRAMMAR.shape(self.opcode());
        let mut operands = GRAMMAR.operands(self.opcode());
        let mut at = 1;
        if shape.op == Op::SpecConstantOp {
            visit(1, self.word(1));
            operands = GRAMMAR.operands(self.word(3) as u16).get(2..).unwrap_or_default();
            at = 4;
        }
        let mut ids = |from: usize, count: usize| {
            (from..words.len()).take(count).for_each(|index| visit(index, words[index]));
            count
        };
        for operand in operands {
            while at < words.len() {
                use OperandKind::*;
                let rest = words.len() - at - 1;
                at += match operand.kind {
                    IdResultType | IdRef | IdScope | IdMemorySemantics => ids(at, 1),
                    PairIdRefIdRef => ids(at, 2),
                    PairIdRefLiteralInteger => 1 + ids(at, 1),
                    LiteralString => string_words(&words[at..]),
                    ImageOperands | TensorAddressingOperands | TensorOperands => {
                        1 + ids(at + 1, rest)
                    }
                    Decoration if shape.op == Op::DecorateId => 1 + ids(at + 1, rest),
                    ExecutionMode if shape.op == Op::ExecutionModeId => 1 + ids(at + 1, rest),
                    MemoryAccess => {
                        let (literals, scopes) = memory_access_operands(words[at]);
                        1 + literals + ids(at + 1 + literals, scopes)
                    }
                    _ => 1,
                };
                if !operand.repeats {
                    break;
                }
            }
        }
    }
}

/// How many literals, and then how many ids, follow a memory-access mask.
fn memory_access_operands(mask: u32) -> (usize, usize) {
    let with_id = MemoryAccess::MAKE_POINTER_AVAILABLE
        | MemoryAccess::MAKE_POINTER_VISIBLE
        | MemoryAccess::ALIAS_SCOPE_INTEL_MASK
        | MemoryAccess::NO_ALIAS_INTEL_MASK;
    let count = |bits: MemoryAccess| (mask & bits.bits()).count_ones() as usize;
    (count(MemoryAccess::ALIGNED), count(with_id))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_holds_every_opcode_rspirv_knows() {
        for inst in rspirv::grammar::INSTRUCTION_TABLE.iter() {
            let opcode = inst.opcode as u16;
            assert_eq!(GRAMMAR.shape(opcode).op, inst.opcode);
            let kinds = GRAMMAR.operands(opcode).iter().map(|operand| operand.kind);
            assert!(kinds.eq(inst.operands.iter().map(|operand| operand.kind)));
        }
        assert_eq!(GRAMMAR.shape(u16::MAX).min_words, 0);
    }

    fn ids(op: Op, operands: &[u32]) -> Vec<u32> {
        let words = [&[(operands.len() as u32 + 1) << 16 | op as u32], operands].concat();
        let mut ids = Vec::new();
        Instruction::at(&words, 0).unwrap().for_each_id(|_, id| ids.push(id));
        ids
    }

    #[test]
    fn literals_are_not_ids() {
        assert_eq!(ids(Op::CompositeExtract, &[1, 2, 3, 4, 5]), [1, 3]);
        assert_eq!(ids(Op::Load, &[1, 2, 3, 0x2 | 0x10, 16, 6]), [1, 3, 6]);
        assert_eq!(ids(Op::ImageFetch, &[1, 2, 3, 4, 0xa, 5, 6]), [1, 3, 4, 5, 6]);
        assert_eq!(ids(Op::EntryPoint, &[4, 1, 0x6e69_616d, 0, 2, 3]), [1, 2, 3]);
        assert_eq!(
            ids(Op::SpecConstantOp, &[1, 2, Op::VectorShuffle as u32, 3, 4, 0, 1]),
            [1, 3, 4]
        );
        assert_eq!(ids(Op::Decorate, &[1, 30, 2]), [1]);
    }
}
