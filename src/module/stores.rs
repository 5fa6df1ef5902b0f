//! What a shader does that outlasts it.

use rspirv::spirv::{Op, StorageClass};

use super::{Id, Instruction, Module};

impl Module<'_> {
    /// Whether `inst` changes a buffer or an image.
    pub fn stores(&self, inst: Instruction) -> bool {
        use StorageClass::{Function, Input, Output, Private};

        let is_shared = |&pointer: &Id| {
            let ty = self.type_of(pointer).and_then(|ty| self.def(ty));
            ty.filter(|ty| ty.is(Op::TypePointer) || ty.is(Op::TypeUntypedPointerKHR)).is_some_and(
                |ty| ![Function, Private, Input, Output].map(|it| it as u32).contains(&ty.word(2)),
            )
        };
        match inst.op() {
            Op::Store | Op::CopyMemory | Op::CopyMemorySized => is_shared(&inst.word(1)),
            // `Modf` and `Frexp` write through a pointer.
            Op::ExtInst => !self.is_non_semantic(inst) && inst.tail(5).iter().any(is_shared),
            Op::ImageWrite | Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => true,
            _ => (Op::AtomicStore as u16..=Op::AtomicXor as u16).contains(&inst.opcode()),
        }
    }
}
