//! A module as text, one instruction a line.
//!
//! rspirv refuses whole modules over one instruction that it does not know, so it is given them
//! one at a time, and what it cannot read is shown as numbers.

use std::collections::{HashMap, HashSet};

use rspirv::binary::{Consumer, Disassemble, ParseAction, parse_words};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::grammar::{GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::Op;

const HEADER_WORDS: usize = 5;

pub fn disassemble(words: &[u32]) -> Vec<String> {
    let Some((header, mut rest)) = words.split_first_chunk::<HEADER_WORDS>() else { return vec![] };
    let mut context = Context::default();
    let mut lines = Vec::new();
    while let Some(first) = rest.first() {
        let (instruction, after) = rest.split_at(((first >> 16) as usize).clamp(1, rest.len()));
        lines.push(context.line(header, instruction));
        rest = after;
    }
    lines
}

#[derive(Clone, Copy)]
enum Number {
    Unsigned,
    Signed,
    Float,
}

/// What earlier instructions say about the meaning of later words.
#[derive(Default)]
struct Context {
    /// The kind and width of each scalar type, and of each value of such a type.
    numbers: HashMap<u32, (Number, u32)>,
    glsl_sets: HashSet<u32>,
}

impl Context {
    fn line(&mut self, header: &[u32], words: &[u32]) -> String {
        let opcode = words[0] & 0xffff;
        let Some(grammar) = INSTRUCTION_TABLE.lookup_opcode(opcode) else {
            return format!("OpUnknown({opcode}){}", numbers(&words[1..]));
        };
        let mut rest = &words[1..];
        let mut take = |kind| {
            let present = grammar.operands.iter().any(|operand| operand.kind == kind);
            present.then(|| rest.split_off_first().copied()).flatten()
        };
        let (result_type, result) = (take(OperandKind::IdResultType), take(OperandKind::IdResult));
        let number = match (grammar.opcode, rest) {
            (Op::TypeInt, &[width, 0]) => Some((Number::Unsigned, width)),
            (Op::TypeInt, &[width, _]) => Some((Number::Signed, width)),
            (Op::TypeFloat, &[width]) => Some((Number::Float, width)),
            _ => result_type.and_then(|id| self.numbers.get(&id).copied()),
        };
        self.numbers.extend(result.zip(number));

        let operands = match (grammar.opcode, rest) {
            (Op::Constant | Op::SpecConstant, _) => literal(number, rest),
            (Op::SpecConstantOp, [opcode, operands @ ..]) => specialized(*opcode, operands),
            (Op::Switch, [selector, ..]) if matches!(self.numbers.get(selector), Some((_, 64))) => {
                None
            }
            _ => parse(header, words).map(|instruction| self.operands(&instruction)),
        };
        format!(
            "{}Op{}{}{}",
            result.map(|id| format!("%{id} = ")).unwrap_or_default(),
            grammar.opname,
            result_type.map(|id| format!(" %{id}")).unwrap_or_default(),
            operands.unwrap_or_else(|| numbers(rest))
        )
    }

    fn operands(&mut self, instruction: &Instruction) -> String {
        let mut texts: Vec<_> = instruction.operands.iter().map(Operand::disassemble).collect();
        match (instruction.class.opcode, &instruction.operands[..]) {
            (Op::ExtInstImport, [Operand::LiteralString(name)]) if name == "GLSL.std.450" => {
                self.glsl_sets.extend(instruction.result_id);
            }
            (Op::ExtInst, [Operand::IdRef(set), Operand::LiteralExtInstInteger(number), ..])
                if self.glsl_sets.contains(set) =>
            {
                if let Some(known) = GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(*number) {
                    texts[1] = known.opname.into();
                }
            }
            _ => {}
        }
        texts.iter().map(|text| format!(" {text}")).collect()
    }
}

/// Raw words, marked as `spirv-as` marks them.
fn numbers(words: &[u32]) -> String {
    words.iter().map(|word| format!(" !{word}")).collect()
}

fn literal(number: Option<(Number, u32)>, words: &[u32]) -> Option<String> {
    let bits = words.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word));
    Some(match (number?, words.len()) {
        ((Number::Unsigned, _), 1 | 2) => format!(" {bits}"),
        ((Number::Signed, _), 1) => format!(" {}", bits as i32),
        ((Number::Signed, _), 2) => format!(" {}", bits as i64),
        ((Number::Float, 32), 1) => format!(" {:?}", f32::from_bits(bits as u32)),
        ((Number::Float, 64), 2) => format!(" {:?}", f64::from_bits(bits)),
        _ => return None,
    })
}

fn specialized(opcode: u32, operands: &[u32]) -> Option<String> {
    let grammar = INSTRUCTION_TABLE.lookup_opcode(opcode)?;
    let ids = match grammar.opcode {
        Op::CompositeExtract => 1,
        Op::CompositeInsert | Op::VectorShuffle => 2,
        _ => operands.len(),
    };
    let operand = |(at, word)| format!(" {}{word}", if at < ids { "%" } else { "" });
    let operands: String = operands.iter().enumerate().map(operand).collect();
    Some(format!(" {}{operands}", grammar.opname))
}

fn parse(header: &[u32], words: &[u32]) -> Option<Instruction> {
    struct Only(Option<Instruction>);
    impl Consumer for Only {
        fn initialize(&mut self) -> ParseAction {
            ParseAction::Continue
        }
        fn finalize(&mut self) -> ParseAction {
            ParseAction::Continue
        }
        fn consume_header(&mut self, _: ModuleHeader) -> ParseAction {
            ParseAction::Continue
        }
        fn consume_instruction(&mut self, instruction: Instruction) -> ParseAction {
            self.0 = Some(instruction);
            ParseAction::Stop
        }
    }
    // rspirv trusts the word count.
    if (words[0] >> 16) as usize != words.len() {
        return None;
    }
    let mut only = Only(None);
    let _ = parse_words([header, words].concat(), &mut only);
    only.0
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn text(instructions: &[(u32, &[u32])]) -> Vec<String> {
        let mut words = vec![rspirv::spirv::MAGIC_NUMBER, 0x0001_0000, 0, 99, 0];
        for (opcode, operands) in instructions {
            words.push((operands.len() as u32 + 1) << 16 | opcode);
            words.extend(*operands);
        }
        disassemble(&words)
    }

    #[test]
    fn reads_on_past_what_rspirv_refuses() {
        let lines = text(&[
            (Op::Capability as u32, &[0xfff0]),
            (0xfff0, &[1, 2]),
            (Op::ExecutionModeId as u32, &[4, 38, 5, 6, 7]),
            (Op::SpecConstantOp as u32, &[1, 2, Op::VectorShuffle as u32, 3, 4, 0, 1]),
        ]);
        let expected = [
            "OpCapability !65520",
            "OpUnknown(65520) !1 !2",
            "OpExecutionModeId %4 LocalSizeId %5 %6 %7",
            "%2 = OpSpecConstantOp %1 VectorShuffle %3 %4 0 1",
        ];
        assert_eq!(lines, expected);
    }

    #[test]
    fn constants_read_as_their_type() {
        let lines = text(&[
            (Op::TypeFloat as u32, &[1, 32]),
            (Op::TypeInt as u32, &[2, 64, 1]),
            (Op::Constant as u32, &[1, 3, 0.5_f32.to_bits()]),
            (Op::Constant as u32, &[2, 4, -2_i32 as u32, u32::MAX]),
        ]);
        assert_eq!(lines[2..], ["%3 = OpConstant %1 0.5", "%4 = OpConstant %2 -2"]);
    }

    proptest! {
        #![proptest_config(Config { cases: 4, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn every_opcode_gets_one_line_whatever_its_operands(
            operands in prop::collection::vec(prop_oneof![0..64_u32, any::<u32>()], 8)
        ) {
            for grammar in INSTRUCTION_TABLE.iter() {
                for count in 0..=operands.len() {
                    prop_assert_eq!(text(&[(grammar.opcode as u32, &operands[..count])]).len(), 1);
                }
            }
        }
    }
}
