//! Vectors of 64-bit integers as arrays, and pointers to them.
//!
//! A value of its own is always the array with no stride. It is copied to or from the strided one
//! as it enters or leaves whatever has an explicit layout.

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::code::{Code, Value, Wide};
use super::types::has_explicit_layout;
use super::{Lowering, wide_value, wide_vector};
use crate::module::{Id, Instruction};

impl Code<'_, '_, '_> {
    /// The pairs in an array that stands for the vector type `ty`.
    fn elements(&mut self, array: Id, ty: Id) -> Vec<Id> {
        let (count, pair) =
            (self.editor.module().number(ty).map_or(0, |it| it.count), self.words(2));
        (0..count).map(|index| self.op(Op::CompositeExtract, pair, &[array, index])).collect()
    }

    /// Copies such an array to one of type `to`.
    pub fn copy_array(&mut self, array: Id, ty: Id, to: Id) -> Id {
        let elements = self.elements(array, ty);
        self.op(Op::CompositeConstruct, to, &elements)
    }

    /// The components of an instruction that builds or takes apart a vector, if `op` is one.
    pub fn rearrange(&mut self, op: Op, operands: &[u32]) -> Option<Vec<Value>> {
        let whole = |code: &mut Self, ids: &[Id]| -> Vec<Value> {
            ids.iter().flat_map(|&id| code.components(id)).map(|it| Value::Whole(it.id)).collect()
        };
        Some(match (op, operands) {
            (Op::CompositeConstruct, _) => whole(self, operands),
            (Op::VectorShuffle, [a, b, picks @ ..]) => {
                // A pick past the end is undefined.
                let all = whole(self, &[*a, *b]);
                picks.iter().map(|&pick| *all.get(pick as usize).unwrap_or(&all[0])).collect()
            }
            (Op::VectorExtractDynamic, &[vector, index]) => {
                let choices = self.choices(vector, index);
                let select = |rest, &(is_this, own): &(Id, Wide)| self.select(is_this, own, rest);
                vec![Value::Wide(choices[1..].iter().fold(choices[0].1, select))]
            }
            (Op::VectorInsertDynamic, &[vector, new, index]) => {
                let (choices, new) = (self.choices(vector, index), self.unpack(new));
                let select = |(is_this, own)| Value::Wide(self.select(is_this, new, own));
                choices.into_iter().map(select).collect()
            }
            _ => return None,
        })
    }

    /// Each component of a vector, after whether `index` picks it.
    fn choices(&mut self, vector: Id, index: Id) -> Vec<(Id, Wide)> {
        let index = self.index(index);
        let components = (0..).zip(self.components(vector));
        components
            .map(|(at, it)| (self.test_with(Op::IEqual, index, at), self.unpack(it.id)))
            .collect()
    }

    /// One of the module's integers as a word.
    pub fn index(&mut self, index: Id) -> Id {
        let index = self.components(index)[0];
        self.small(index)
    }
}

impl Lowering<'_, '_> {
    /// Whether `indices` lead from the type `ty` to a vector whose holder has an explicit layout.
    fn leads_to_strided(&self, mut ty: Id, indices: impl Iterator<Item = u32>) -> bool {
        let mut holder = 0;
        for index in indices {
            (holder, ty) = (ty, self.module.def(ty).map_or(0, |it| it.part_type(index)));
        }
        self.has_layout.get(holder) && self.strided.get(ty) != 0
    }

    fn points_to_strided(&self, pointer: Id) -> bool {
        let ty = self.module.type_of(pointer).and_then(|ty| self.module.def(ty));
        self.strided_pointers.get(pointer) || ty.is_some_and(|it| has_explicit_layout(it.word(2)))
    }

    /// Mends an instruction that moves a value to or from memory or an aggregate. Its operands start
    /// at word `first`.
    pub(super) fn transfer(&mut self, inst: Instruction, op: Op, first: usize) {
        let (module, operands) = (self.module, inst.tail(first));
        let within = |at: usize| {
            let indices = inst.tail(first + at + 1).iter().copied();
            self.leads_to_strided(module.type_of(inst.word(first + at)).unwrap_or(0), indices)
        };
        let (is_read, written) = match op {
            Op::Load => (self.points_to_strided(inst.word(3)), 0..0),
            Op::CompositeExtract => (within(0), 0..0),
            Op::Store if self.points_to_strided(inst.word(1)) => (false, 2..3),
            Op::CompositeInsert if within(1) => (false, first..first + 1),
            Op::CompositeConstruct if self.has_layout.get(inst.word(1)) => {
                (false, first..inst.words().len())
            }
            _ => (false, 0..0),
        };
        let (is_constant, ty) = (inst.is(Op::SpecConstantOp), inst.word(1));
        if is_read && wide_vector(module, ty).is_some() {
            let mut code = Code { editor: self.editor.replace(inst), is_constant };
            let strided = code.op(op, self.strided.get(ty), operands);
            let elements = code.elements(strided, ty);
            code.define(Op::CompositeConstruct, [ty, inst.word(2)], &elements);
            return;
        }
        for index in written {
            let ty = module.type_of(inst.word(index)).unwrap_or(0);
            if self.strided.get(ty) != 0 {
                let mut code = Code { editor: self.editor.before(inst), is_constant };
                let strided = code.copy_array(inst.word(index), ty, self.strided.get(ty));
                self.editor.set_word(inst, index, strided);
            }
        }
        self.replace_types(inst);
    }

    /// Mends an access chain, or the copy of a pointer.
    pub(super) fn derive_pointer(&mut self, inst: Instruction) {
        let (module, base) = (self.module, inst.word(3));
        let Some(pointer) = module.def_as(inst.word(1), Op::TypePointer) else {
            return self.narrow_operands(inst);
        };
        let has_element = matches!(inst.op(), Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
        let is_address = pointer.word(2) == StorageClass::PhysicalStorageBuffer as u32;
        if has_element && is_address && wide_value(module, inst.word(4)).is_some() {
            return self.step_address(inst);
        }
        self.narrow_operands(inst);
        if self.strided.get(pointer.word(3)) == 0 || has_explicit_layout(pointer.word(2)) {
            return;
        }
        let indices = inst.tail(4 + usize::from(has_element)).iter();
        let indices = indices.map(|&it| module.integer(it).unwrap_or(0) as u32);
        if self.strided_pointers.get(base)
            || self.leads_to_strided(module.pointee_of(base).unwrap_or(0), indices)
        {
            let operands = [pointer.word(2), self.strided.get(pointer.word(3))];
            let ty = self.editor.ty(Op::TypePointer, &operands);
            self.editor.set_word(inst, 1, ty);
            self.strided_pointers.set(inst.word(2), true);
        }
    }

    /// An `OpPtrAccessChain` may step a device address by more elements than a word can count.
    fn step_address(&mut self, inst: Instruction) {
        let ty = self.module.type_of(inst.word(3)).unwrap_or(0);
        let stride = self.module.decoration(ty, Decoration::ArrayStride).unwrap_or(0);
        let mut code = Code::in_function(self.editor.replace(inst));
        code.allow_pointer_bitcasts();
        let pair = code.words(2);
        let base = code.op(Op::Bitcast, pair, &[inst.word(3)]);
        let [base, count] = [base, inst.word(4)].map(|it| code.unpack(it));
        let stride = code.constant(stride.into());
        let distance = code.multiply(count, stride);
        let address = code.add(base, distance);
        let address = code.pack(Value::Wide(address));
        let mut chain = vec![code.op(Op::Bitcast, ty, &[address])];
        chain.extend(inst.tail(5).iter().map(|&index| code.index(index)));
        code.define(Op::AccessChain, [inst.word(1), inst.word(2)], &chain);
    }

    /// Gives `inst` a word for each operand that is a 64-bit index, number of an invocation or the like.
    pub(super) fn narrow_operands(&mut self, inst: Instruction) {
        inst.for_each_id(|index, id| {
            if wide_value(self.module, id).is_some() {
                let word = Code::in_function(self.editor.before(inst)).index(id);
                self.editor.set_word(inst, index, word);
            }
        });
        self.replace_types(inst);
    }
}
