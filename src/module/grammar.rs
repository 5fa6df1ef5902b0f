//! rspirv's grammar, indexed by opcode, and the walk that finds the ids among the operands.

use std::sync::LazyLock;

use rspirv::grammar::{INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier};
use rspirv::spirv::{MemoryAccess, Op};

use super::Section;
use super::instruction::{Instruction, string_words};

/// One more than the highest opcode in the table. Any above count as unknown.
const OPCODES: usize = 6656;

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
    /// Its place in [`Grammar::operands`].
    row: u16,
}

const UNKNOWN: Shape = Shape { op: Op::Nop, result: 0, min_words: 0, section: None, row: 0 };

/// Arrays and no heap, so that unloading the layer leaks nothing.
pub(super) struct Grammar {
    /// The row of each opcode; row 0 is for unknown ones.
    rows: [u16; OPCODES],
    shapes: [Shape; 1024],
    operands: [&'static [LogicalOperand]; 1024],
}

pub(super) static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    let mut grammar =
        Grammar { rows: [0; OPCODES], shapes: [UNKNOWN; 1024], operands: [&[]; 1024] };
    for (row, inst) in (1..1024).zip(INSTRUCTION_TABLE.iter()) {
        let Some(slot) = grammar.rows.get_mut(inst.opcode as usize) else { continue };
        *slot = row;
        let result = inst.operands.iter().position(|operand| operand.kind == OperandKind::IdResult);
        let required = inst.operands.iter().filter(|o| o.quantifier == OperandQuantifier::One);
        grammar.operands[usize::from(row)] = inst.operands;
        grammar.shapes[usize::from(row)] = Shape {
            op: inst.opcode,
            result: result.map_or(0, |index| index as u8 + 1),
            min_words: required.count() as u8 + 1,
            section: section_of(inst.opcode),
            row,
        };
    }
    grammar
});

/// The section in which `op` belongs, or `None` if it is unknown and stays where it is.
fn section_of(op: Op) -> Option<Section> {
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
        _ if op.is_annotation() => Section::Annotations,
        _ => Section::Globals,
    })
}

impl Grammar {
    #[inline]
    pub fn shape(&self, opcode: u16) -> Shape {
        let row = self.rows.get(usize::from(opcode)).copied().unwrap_or(0);
        self.shapes[usize::from(row) % self.shapes.len()]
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

    /// Calls `visit(word index, id)` for each id that the instruction uses: its result type and its
    /// operands, but not its result.
    ///
    /// It visits nothing in an unknown instruction, and only the selector and default of an
    /// `OpSwitch`, whose other labels [`Module::successors`](super::Module::successors) gives. All
    /// operands of an `OpExtInst` count as ids, as they are in every set that Vulkan accepts.
    pub fn for_each_id(self, mut visit: impl FnMut(usize, u32)) {
        let words = self.words();
        let shape = GRAMMAR.shape(self.opcode());
        let mut operands = GRAMMAR.operands[usize::from(shape.row)];
        let mut at = 1;
        if shape.op == Op::SpecConstantOp {
            visit(1, self.word(1));
            let inner = GRAMMAR.shape(self.word(3) as u16);
            operands = GRAMMAR.operands[usize::from(inner.row)].get(2..).unwrap_or_default();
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
                if operand.quantifier != OperandQuantifier::ZeroOrMore {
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
        for inst in INSTRUCTION_TABLE.iter() {
            assert_eq!(GRAMMAR.shape(inst.opcode as u16).op, inst.opcode);
        }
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
