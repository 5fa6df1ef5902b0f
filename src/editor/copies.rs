//! Takes an `OpCopyMemory` apart.

use rspirv::spirv::{MemoryAccess, Op};

use super::Editor;
use crate::module::Instruction;

/// The memory operands that have an operand of their own, in the order of those.
const WITH_OPERAND: [MemoryAccess; 3] = [
    MemoryAccess::ALIGNED,
    MemoryAccess::MAKE_POINTER_AVAILABLE,
    MemoryAccess::MAKE_POINTER_VISIBLE,
];

impl<'a> Instruction<'a> {
    /// The memory operands of an `OpCopyMemory`, and those of its source if it has its own.
    pub(crate) fn copy_operands(self) -> (&'a [u32], Option<&'a [u32]>) {
        let words = 1 + WITH_OPERAND.iter().filter(|it| self.word(3) & it.bits() != 0).count();
        match self.tail(3).split_at_checked(words) {
            Some((target, source @ [_, ..])) => (target, Some(source)),
            _ => (self.tail(3), None),
        }
    }
}

/// Memory operands without one of them.
fn without(operands: &[u32], bit: MemoryAccess) -> Vec<u32> {
    let Some((&mask, rest)) = operands.split_first() else { return Vec::new() };
    let given = WITH_OPERAND.into_iter().filter(|it| mask & it.bits() != 0).zip(rest);
    [mask & !bit.bits()].into_iter().chain(given.filter(|it| it.0 != bit).map(|it| *it.1)).collect()
}

impl Editor<'_, '_> {
    /// Replaces an `OpCopyMemory` with a load and a store.
    pub fn split_copy(&mut self, copy: Instruction) {
        let (target, source) = copy.copy_operands();
        let load = without(source.unwrap_or(target), MemoryAccess::MAKE_POINTER_AVAILABLE);
        let store = without(target, MemoryAccess::MAKE_POINTER_VISIBLE);
        let ty = self.module.pointee_of(copy.word(2)).unwrap_or(0);
        let value = self.replace(copy).value(Op::Load, ty, &[&[copy.word(2)], &load[..]].concat());
        self.emit_parts(Op::Store, &[&[copy.word(1), value], &store]);
    }
}
