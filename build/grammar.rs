//! Packs rspirv's grammar into the tables of `src/module/grammar.rs`.
//!
//! rspirv's own table is searched row by row, and is full of pointers to be fixed up on every load
//! of the layer. These are indexed by opcode, hold no pointers, and need no setting up.

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind, OperandQuantifier};

/// Extensions number their opcodes from here, far above the core's.
const EXTENSIONS: usize = 4096;

pub fn source() -> String {
    let mut rows = [Vec::new(), Vec::new()];
    let mut shapes = vec!["UNKNOWN".to_owned()];
    let (mut operands, mut operand_spans) = (Vec::new(), vec![(0, 0)]);
    for inst in INSTRUCTION_TABLE.iter() {
        let op = inst.opcode;
        let (rows, at) = match (op as usize).checked_sub(EXTENSIONS) {
            Some(at) => (&mut rows[1], at),
            None => (&mut rows[0], op as usize),
        };
        rows.resize(rows.len().max(at + 1), 0);
        rows[at] = shapes.len();

        let result = inst.operands.iter().position(|operand| operand.kind == OperandKind::IdResult);
        let required = inst.operands.iter().filter(|o| o.quantifier == OperandQuantifier::One);
        let (result, min_words) = (result.map_or(0, |index| index + 1), required.count() + 1);
        let annotation = op.is_annotation();
        shapes.push(format!("Shape::new(Op::{op:?}, {result}, {min_words}, {annotation})"));

        operand_spans.push((operands.len(), operands.len() + inst.operands.len()));
        operands.extend(inst.operands.iter().map(|operand| {
            let repeats = operand.quantifier == OperandQuantifier::ZeroOrMore;
            format!("Operand {{ kind: OperandKind::{:?}, repeats: {repeats} }}", operand.kind)
        }));
    }
    let [core_rows, extension_rows] = rows;
    format!(
        "Grammar {{ core_rows: &{core_rows:?}, extensions: {EXTENSIONS}, \
         extension_rows: &{extension_rows:?}, shapes: &[{}], operands: &[{}], \
         operand_spans: &{operand_spans:?} }}",
        shapes.join(",\n"),
        operands.join(",\n"),
    )
}
