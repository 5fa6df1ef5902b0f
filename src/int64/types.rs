//! The module's types, constants and decorations.

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::code::Code;
use super::{Lowering, Options, wide, wide_value, wide_vector};
use crate::error::Result;
use crate::module::{Id, Instruction, Scalar, Section};

/// Whether everything in that storage class has an explicit layout.
pub(super) fn has_explicit_layout(class: u32) -> bool {
    use StorageClass::*;
    let classes =
        [Uniform, StorageBuffer, PushConstant, PhysicalStorageBuffer, ShaderRecordBufferKHR];
    classes.into_iter().any(|it| it as u32 == class)
}

impl Lowering<'_, '_> {
    pub(super) fn declarations(&mut self, options: &Options) -> Result<()> {
        let (module, pair) = (self.module, self.editor.numbers(Scalar::Unsigned, 2));
        let mut signatures = Vec::new();
        for inst in module.section(Section::Globals) {
            match inst.op() {
                Op::TypeInt if wide(module, inst.word(1)).is_some() => {
                    self.replaced.set(inst.word(1), pair);
                    self.editor.delete(inst.word(1));
                }
                Op::TypeVector if wide(module, inst.word(1)).is_some() => self.vector(inst, pair),
                Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray => self.aggregate(inst),
                Op::TypePointer => self.part(inst, 3, has_explicit_layout(inst.word(2))),
                Op::TypeFunction if self.replaced.has_any(inst.tail(2)) => {
                    self.editor.delete(inst.word(1));
                    signatures.push(inst);
                }
                Op::Constant | Op::SpecConstant if wide(module, inst.word(1)).is_some() => {
                    let id = module.decoration(inst.word(2), Decoration::SpecId);
                    let mut given = options.constant.iter().filter(|it| Some(it[0]) == id);
                    let [low, high] =
                        [3, 4].map(|word| given.next().map_or(inst.word(word), |it| it[1]));
                    self.constant(inst, pair, u64::from(high) << 32 | u64::from(low));
                }
                Op::ConstantComposite | Op::SpecConstantComposite => self.constant_parts(inst),
                Op::SpecConstantOp => self.instruction(inst)?,
                _ => self.replace_types(inst),
            }
        }
        // Signatures that differed only in these types are equal now, and must be declared once.
        for inst in signatures {
            let new = |&ty: &Id| Some(self.replaced.get(ty)).filter(|&it| it != 0).unwrap_or(ty);
            let types: Vec<_> = inst.tail(2).iter().map(new).collect();
            self.replaced.set(inst.word(1), self.editor.ty(Op::TypeFunction, &types));
        }
        Ok(())
    }

    /// Points `inst` at the types that take the places of those that are gone.
    pub(super) fn replace_types(&mut self, inst: Instruction) {
        if self.replaced.has_any(inst.tail(1)) {
            inst.for_each_id(|index, id| match self.replaced.get(id) {
                0 => {}
                new => self.editor.set_word(inst, index, new),
            });
        }
    }

    fn vector(&mut self, inst: Instruction, pair: Id) {
        let editor = self.editor.replace(inst);
        let length = Code { editor, is_constant: true }.uint(inst.word(3));
        let strided = editor.id();
        editor.emit(Op::TypeArray, &[inst.word(1), pair, length]);
        editor.emit(Op::TypeArray, &[strided, pair, length]);
        editor.decorate(strided, Decoration::ArrayStride, &[8]);
        self.strided.set(inst.word(1), strided);
    }

    fn aggregate(&mut self, inst: Instruction) {
        let mut decorations = self.module.decorations(inst.word(1));
        let has_layout =
            decorations.any(|it| it.is(Decoration::Offset) || it.is(Decoration::ArrayStride));
        self.has_layout.set(inst.word(1), has_layout);
        let end = if inst.is(Op::TypeStruct) { inst.words().len() } else { 3 };
        (2..end).for_each(|index| self.part(inst, index, has_layout));
        if inst.is(Op::TypeArray) && wide_value(self.module, inst.word(3)).is_some() {
            let mut code = Code { editor: self.editor.before(inst), is_constant: true };
            let length = code.unpack(inst.word(3)).low;
            self.editor.set_word(inst, 3, length);
        }
    }

    /// Replaces the type in word `index` of a type's declaration.
    fn part(&mut self, inst: Instruction, index: usize, has_layout: bool) {
        let old = inst.word(index);
        let types =
            if has_layout && self.strided.get(old) != 0 { &self.strided } else { &self.replaced };
        if types.get(old) != 0 {
            self.editor.set_word(inst, index, types.get(old));
        }
    }

    fn constant(&mut self, inst: Instruction, pair: Id, value: u64) {
        let it = Code { editor: self.editor.replace(inst), is_constant: true }.constant(value);
        self.editor.emit(Op::ConstantComposite, &[pair, inst.word(2), it.low, it.high]);
    }

    /// Gives a constant with an explicit layout strided copies of its vectors.
    fn constant_parts(&mut self, inst: Instruction) {
        let module = self.module;
        let parts = (3..).zip(inst.tail(3)).filter(|_| self.has_layout.get(inst.word(1)));
        for (index, part) in parts.filter_map(|(index, &part)| Some((index, module.def(part)?))) {
            if wide_vector(module, part.word(1)).is_some() {
                let strided = self.strided.get(part.word(1));
                let editor = self.editor.before(inst);
                let copy = match part.op() {
                    Op::SpecConstantOp => Code { editor, is_constant: true }.copy_array(
                        part.word(2),
                        part.word(1),
                        strided,
                    ),
                    op => editor.value(op, strided, part.tail(3)),
                };
                self.editor.set_word(inst, index, copy);
            }
        }
    }

    /// Takes out the decorations that the new definitions may not have.
    pub(super) fn drop_decorations(&mut self) {
        use Decoration::{NoSignedWrap, NoUnsignedWrap, SpecId};
        for inst in self.module.section(Section::Annotations).filter(|it| it.is(Op::Decorate)) {
            let target = self.module.def(inst.word(1));
            let is_wide = |id| wide_value(self.module, id).is_some();
            let goes = match Decoration::from_u32(inst.word(2)) {
                Some(SpecId) => is_wide(inst.word(1)),
                // A narrow number may be shifted by a wide one.
                Some(NoSignedWrap | NoUnsignedWrap) => {
                    is_wide(inst.word(1)) || target.is_some_and(|it| is_wide(it.word(4)))
                }
                _ => false,
            };
            if goes {
                self.editor.remove(inst);
            }
        }
    }
}
