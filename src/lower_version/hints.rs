//! Drops the operands and decorations that an earlier version lacks, and that change no result.

use rspirv::spirv::{Decoration, ImageOperands, LoopControl, Op, StorageClass};

use crate::editor::Editor;
use crate::module::{Instruction, Module, Section};

pub(super) fn drop(editor: &mut Editor, leaves: impl Fn(u8) -> bool) {
    let (module, leaves_1_4) = (editor.module(), leaves(4));
    let mut late = ImageOperands::empty();
    // Without these two, an image's sampled type gives the signedness.
    late.set(ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND, leaves_1_4);
    late.set(ImageOperands::NONTEMPORAL, leaves(6));
    if leaves_1_4 {
        let late = module.section(Section::Annotations).filter(|&it| is_from_1_4(module, it));
        late.for_each(|inst| editor.remove(inst));
    }
    for inst in module.section(Section::Functions) {
        if inst.is(Op::LoopMerge) && leaves_1_4 {
            drop_loop_controls(editor, inst);
        } else if let Some(index) = inst.image_operands_index()
            && inst.word(index) & late.bits() != 0
        {
            editor.set_word(inst, index, inst.word(index) & !late.bits());
        }
    }
}

fn is_from_1_4(module: &Module, inst: Instruction) -> bool {
    use Decoration::{CounterBuffer, NoSignedWrap, NoUnsignedWrap, NonWritable, UniformId};
    let is_private = || {
        let pointer =
            module.type_of(inst.word(1)).and_then(|it| module.def_as(it, Op::TypePointer));
        let classes = [StorageClass::Function as u32, StorageClass::Private as u32];
        pointer.is_some_and(|it| classes.contains(&it.word(2)))
    };
    match (inst.op(), Decoration::from_u32(inst.word(2))) {
        (Op::DecorateString | Op::MemberDecorateString, _)
        | (Op::DecorateId, Some(CounterBuffer | UniformId))
        | (Op::Decorate, Some(NoSignedWrap | NoUnsignedWrap)) => true,
        (Op::Decorate, Some(NonWritable)) => is_private(),
        _ => false,
    }
}

fn drop_loop_controls(editor: &mut Editor, merge: Instruction) {
    // The controls of 1.3 have the lowest bits, and so the first operand if there is one.
    let kept = merge.word(3) & (LoopControl::MIN_ITERATIONS.bits() - 1);
    if kept != merge.word(3) {
        let length = (kept & LoopControl::DEPENDENCY_LENGTH.bits() != 0).then(|| merge.word(4));
        let head = [merge.word(1), merge.word(2), kept];
        editor.replace(merge).emit_parts(Op::LoopMerge, &[&head, length.as_slice()]);
    }
}
