//! Packs rspirv's grammar into the tables of `src/module/grammar.rs`.
//!
//! rspirv's own table is full of pointers: with their relocations it would add over 200 KB to the
//! layer, to be fixed up on every load. These tables hold none, and need no setting up.

use std::path::Path;
use std::{env, fs};

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind, OperandQuantifier};

fn main() {
    let mut rows = Vec::new();
    let mut shapes = vec!["UNKNOWN".to_owned()];
    let (mut operands, mut operand_starts) = (Vec::new(), vec![0, 0]);
    let (mut names, mut name_starts) = (String::new(), vec![0, 0]);
    for inst in INSTRUCTION_TABLE.iter() {
        let op = inst.opcode;
        rows.resize(rows.len().max(op as usize + 1), 0);
        rows[op as usize] = shapes.len();

        let result = inst.operands.iter().position(|operand| operand.kind == OperandKind::IdResult);
        let required = inst.operands.iter().filter(|o| o.quantifier == OperandQuantifier::One);
        let (result, min_words) = (result.map_or(0, |index| index + 1), required.count() + 1);
        shapes
            .push(format!("Shape::new(Op::{op:?}, {result}, {min_words}, {})", op.is_annotation()));

        operands.extend(inst.operands.iter().map(|operand| {
            let repeats = operand.quantifier == OperandQuantifier::ZeroOrMore;
            format!("Operand {{ kind: OperandKind::{:?}, repeats: {repeats} }}", operand.kind)
        }));
        operand_starts.push(operands.len());
        names += &format!("{op:?}");
        name_starts.push(names.len());
    }
    let grammar = format!(
        "Grammar {{ rows: &{rows:?}, shapes: &[{}], operands: &[{}], \
         operand_starts: &{operand_starts:?}, names: {names:?}, name_starts: &{name_starts:?} }}",
        shapes.join(",\n"),
        operands.join(",\n"),
    );
    let folder = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&folder).join("grammar.rs"), grammar).expect("OUT_DIR is writable");
    println!("cargo::rerun-if-changed=build.rs");
}
