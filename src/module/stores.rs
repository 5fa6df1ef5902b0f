//! What a shader does that outlasts it.

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::{Id, Instruction, Module, Section, declarations};
use crate::error::Result;

/// The set and the binding of each storage image that a module's code uses and may write. A module
/// that declares none is not parsed.
pub fn writable_images(words: &[u32]) -> Result<Vec<[u32; 2]>> {
    let is_storage = |ty: Instruction| ty.is(Op::TypeImage) && ty.word(7) == 2;
    if !declarations(words).any(is_storage) {
        return Ok(Vec::new());
    }
    let module = Module::parse(words)?;
    let mut is_used = module.id_map();
    for inst in module.section(Section::Functions).filter(|&it| !module.is_non_semantic(it)) {
        inst.for_each_possible_id(|_, id| _ = is_used.set(id, true));
    }
    let place = |variable: Instruction| {
        let (id, ty) = (variable.word(2), module.innermost(module.pointee(variable.word(1))?));
        let [read_only, set, binding] =
            [Decoration::NonWritable, Decoration::DescriptorSet, Decoration::Binding]
                .map(|it| module.decoration(id, it));
        (is_storage(module.def(ty)?) && is_used.get(id) && read_only.is_none())
            .then_some([set?, binding?])
    };
    Ok(module.variables().filter_map(place).collect())
}

impl<'a> Module<'a> {
    /// The atomic operations that change memory and return a value, if the code uses none of those
    /// values. They only count, so a shader that runs several times should do them in one run.
    pub fn unused_atomics(&self) -> Vec<Instruction<'a>> {
        let code = || self.section(Section::Functions);
        let is_atomic =
            |it: &Instruction| self.stores(*it) && it.result().is_some() && !it.is(Op::ExtInst);
        let atomics: Vec<_> = code().filter(is_atomic).collect();
        let (mut is_result, mut is_used) = (self.id_map(), false);
        atomics.iter().for_each(|inst| _ = is_result.set(inst.word(2), true));
        for inst in code().filter(|&inst| !atomics.is_empty() && !self.is_non_semantic(inst)) {
            inst.for_each_possible_id(|_, id| {
                is_used |= is_result.get(id) && inst.result() != Some(id)
            });
        }
        if is_used { Vec::new() } else { atomics }
    }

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
