//! Serves integer dot products on a driver without `shaderIntegerDotProduct`.
//!
//! Each component is extended to the result's width, and the products are added up. Only the last
//! addition, that of an accumulator, saturates: SPIR-V leaves any earlier overflow undefined there.

use rspirv::spirv::{Capability, Op};

use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Id, Instruction, Module, Section, capabilities, declares_extension};

pub(crate) const EXTENSION: &str = "SPV_KHR_integer_dot_product";
pub(crate) const CAPABILITIES: [Capability; 4] = [
    Capability::DotProduct,
    Capability::DotProductInputAll,
    Capability::DotProductInput4x8Bit,
    Capability::DotProductInput4x8BitPacked,
];

/// Whether the module declares one of their capabilities, or their extension.
pub fn needed(words: &[u32]) -> bool {
    capabilities(words).any(|inst| CAPABILITIES.iter().any(|&it| it as u32 == inst.word(1)))
        || declares_extension(words, EXTENSION)
}

pub(crate) fn run(module: &Module) -> Result<Option<Vec<u32>>> {
    let mut editor = Editor::new(module);
    editor.remove_extension(EXTENSION);
    CAPABILITIES.into_iter().for_each(|it| editor.remove_capability(it));
    if module.has_capability(Capability::DotProductInput4x8Bit) {
        editor.capability(Capability::Int8);
    }
    module.section(Section::Functions).try_for_each(|inst| expand(&mut editor, inst))?;
    editor.finish()
}

/// Whether `inst` is an integer dot product.
pub(crate) fn is_one(inst: Instruction) -> bool {
    (Op::SDot as u16..=Op::SUDotAccSat as u16).contains(&inst.opcode())
}

/// Replaces `inst` with plain arithmetic, if it is an integer dot product.
pub(crate) fn expand(editor: &mut Editor, inst: Instruction) -> Result<()> {
    let (signed, accumulates) = match inst.op() {
        Op::SDot => ([true, true], false),
        Op::UDot => ([false, false], false),
        Op::SUDot => ([true, false], false),
        Op::SDotAccSat => ([true, true], true),
        Op::UDotAccSat => ([false, false], true),
        Op::SUDotAccSat => ([true, false], true),
        _ => return Ok(()),
    };
    let module = editor.module();
    let width = module.number(inst.word(1)).map(|it| it.width).filter(|it| (8..=64).contains(it));
    let width = width.ok_or_else(|| module.invalid(inst, "its result is no integer"))?;
    let ty = editor.replace(inst).ty(Op::TypeInt, &[width, 0]);
    let sum = Sum { ty, width };
    let [a, b] = [0, 1].map(|side| sum.components(editor, inst.word(3 + side), signed[side]));
    let (a, b) = a.zip(b).ok_or_else(|| module.invalid(inst, "its operands are no integers"))?;
    let mut total = editor.null(ty);
    for (a, b) in a.into_iter().zip(b) {
        let product = editor.value(Op::IMul, ty, &[a, b]);
        total = editor.value(Op::IAdd, ty, &[total, product]);
    }
    if accumulates {
        total = sum.add_saturating(editor, total, inst.word(5), signed[0]);
    }
    let op = if ty == inst.word(1) { Op::CopyObject } else { Op::Bitcast };
    editor.emit(op, &[inst.word(1), inst.word(2), total]);
    Ok(())
}

/// The unsigned type in which a sum is taken.
#[derive(Clone, Copy)]
struct Sum {
    ty: Id,
    width: u32,
}

impl Sum {
    /// The components of a vector, or the bytes of a scalar, extended to this width.
    fn components(self, editor: &mut Editor, vector: Id, signed: bool) -> Option<Vec<Id>> {
        let number = editor.module().number_of(vector)?;
        let (extract, convert) = match signed {
            true => (Op::BitFieldSExtract, Op::SConvert),
            false => (Op::BitFieldUExtract, Op::UConvert),
        };
        let is_packed = number.count == 1;
        let component = |index: u32| {
            let part = if is_packed {
                let operands = [vector, editor.uint(8 * index), editor.uint(8)];
                editor.value(extract, number.component, &operands)
            } else {
                editor.value(Op::CompositeExtract, number.component, &[vector, index])
            };
            if number.width == self.width { part } else { editor.value(convert, self.ty, &[part]) }
        };
        Some((0..if is_packed { 4 } else { number.count }).map(component).collect())
    }

    fn add_saturating(self, editor: &mut Editor, a: Id, b: Id, signed: bool) -> Id {
        let (Self { ty, width }, boolean) = (self, editor.boolean());
        let sum = editor.value(Op::IAdd, ty, &[a, b]);
        let greatest = editor.integer(ty, width, u64::MAX >> (64 - width + u32::from(signed)));
        if !signed {
            let wraps = editor.value(Op::ULessThan, boolean, &[sum, a]);
            return editor.value(Op::Select, ty, &[wraps, greatest, sum]);
        }
        let (zero, least) = (editor.null(ty), editor.integer(ty, width, 1 << (width - 1)));
        // A sum that does not wrap is less than `a` exactly if `b` is negative.
        let falls = editor.value(Op::SLessThan, boolean, &[sum, a]);
        let is_negative = editor.value(Op::SLessThan, boolean, &[b, zero]);
        let wraps = editor.value(Op::LogicalNotEqual, boolean, &[falls, is_negative]);
        let bound = editor.value(Op::Select, ty, &[is_negative, least, greatest]);
        editor.value(Op::Select, ty, &[wraps, bound, sum])
    }
}
