//! Shorthands for what passes declare: common types and constants, variables, capabilities.

use std::collections::BTreeSet;

use rspirv::spirv::{Capability, Decoration, GlslStd450Op, Op, StorageClass};

use super::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, Number, QUALITIES, Scalar, Section};

/// `text` as a literal string operand.
fn literal(text: &str) -> Vec<u32> {
    let mut words = vec![0; text.len() / 4 + 1];
    for (index, byte) in text.bytes().enumerate() {
        words[index / 4] |= u32::from(byte) << (index % 4 * 8);
    }
    words
}

/// `value` as the literal of an integer with `width` bits.
pub(crate) fn integer_words(width: u32, value: u64) -> Vec<u32> {
    [value as u32, (value >> 32) as u32][..if width > 32 { 2 } else { 1 }].to_vec()
}

impl Editor<'_, '_> {
    /// The 32-bit type of that kind.
    pub fn scalar(&mut self, scalar: Scalar) -> Id {
        match scalar {
            Scalar::Float => self.ty(Op::TypeFloat, &[32]),
            Scalar::Signed => self.ty(Op::TypeInt, &[32, 1]),
            Scalar::Unsigned => self.ty(Op::TypeInt, &[32, 0]),
        }
    }

    /// The vector type of `count` components, or `component` itself for one.
    pub fn vector(&mut self, component: Id, count: u32) -> Id {
        if count == 1 { component } else { self.ty(Op::TypeVector, &[component, count]) }
    }

    /// The type of `count` 32-bit numbers of that kind.
    pub fn numbers(&mut self, scalar: Scalar, count: u32) -> Id {
        let component = self.scalar(scalar);
        self.vector(component, count)
    }

    /// The Boolean type.
    pub fn boolean(&mut self) -> Id {
        self.ty(Op::TypeBool, &[])
    }

    /// The type of an array with no layout, whose `length` is a constant. It is never one of the
    /// module's own, but the same for each call.
    pub fn array(&mut self, element: Id, length: Id) -> Id {
        self.ty(Op::TypeArray, &[element, length])
    }

    /// The type of a pointer to `pointee`.
    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.ty(Op::TypePointer, &[class as u32, pointee])
    }

    /// A 32-bit signed constant.
    pub fn int(&mut self, value: i32) -> Id {
        let ty = self.scalar(Scalar::Signed);
        self.constant(Op::Constant, ty, &[value as u32])
    }

    /// A 32-bit unsigned constant.
    pub fn uint(&mut self, value: u32) -> Id {
        let ty = self.scalar(Scalar::Unsigned);
        self.constant(Op::Constant, ty, &[value])
    }

    /// A constant of the integer type `ty`, which has `width` bits.
    pub fn integer(&mut self, ty: Id, width: u32, value: u64) -> Id {
        self.constant(Op::Constant, ty, &integer_words(width, value))
    }

    /// One of the module's integers as a 32-bit unsigned one, converted at the cursor if need be.
    pub fn as_uint(&mut self, value: Id) -> Id {
        let uint = self.scalar(Scalar::Unsigned);
        match (self.module.integer(value), self.module.number_of(value)) {
            (Some(constant), _) => self.uint(constant as u32),
            (_, Some(Number { width: 32, scalar: Scalar::Unsigned, .. })) => value,
            (_, Some(Number { width: 32, .. })) => self.value(Op::Bitcast, uint, &[value]),
            _ => self.value(Op::UConvert, uint, &[value]),
        }
    }

    /// Writes an instruction of `GLSL.std.450` at the cursor.
    pub fn glsl(&mut self, op: GlslStd450Op, ty: Id, operands: &[Id]) -> Id {
        let head = [self.import("GLSL.std.450"), op as u32];
        self.value(Op::ExtInst, ty, &[&head, operands].concat())
    }

    /// A 32-bit floating-point constant.
    pub fn float(&mut self, value: f32) -> Id {
        let ty = self.scalar(Scalar::Float);
        self.constant(Op::Constant, ty, &[value.to_bits()])
    }

    /// The constant 1, as one component of a number.
    pub fn one(&mut self, number: Number) -> Id {
        let words: &[u32] = match (number.scalar, number.width) {
            (Scalar::Float, 16) => &[0x3c00],
            (Scalar::Float, 64) => &[0, 0x3ff0_0000],
            (Scalar::Float, _) => &[0x3f80_0000],
            (_, 64) => &[1, 0],
            _ => &[1],
        };
        self.constant(Op::Constant, number.component, words)
    }

    /// The zero of any type.
    pub fn null(&mut self, ty: Id) -> Id {
        self.constant(Op::ConstantNull, ty, &[])
    }

    /// Declares a global value that is shared with nothing, such as a specialization constant.
    pub fn global(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.append(Section::Globals, op, &[&[ty, id], operands]);
        id
    }

    /// Declares a global variable. See also [`list`](Self::list).
    pub fn variable(&mut self, class: StorageClass, pointee: Id) -> Id {
        let ty = self.pointer(class, pointee);
        self.global(Op::Variable, ty, &[class as u32])
    }

    /// Adds `variable` to an entry point's interface, if this version of SPIR-V lists variables of
    /// that class and it is not there already.
    pub fn list(&mut self, entry: EntryPoint, class: StorageClass, variable: Id) {
        if self.is_listed(class) {
            self.listed.push((entry.0.offset(), variable));
        }
    }

    /// [Lists](Self::list) each variable in the entry points that reach the function paired with it.
    pub fn list_where_used(
        &mut self,
        class: StorageClass,
        mut uses: Vec<(usize, Id)>,
    ) -> Result<()> {
        if uses.is_empty() || !self.is_listed(class) {
            return Ok(());
        }
        uses.sort_unstable();
        uses.dedup();
        for entry in self.module.entry_points() {
            let mut variables = BTreeSet::new();
            for function in self.module.call_order([entry.function()])? {
                let uses = uses[uses.partition_point(|used| used.0 < function)..].iter();
                variables.extend(uses.take_while(|used| used.0 == function).map(|used| used.1));
            }
            variables.into_iter().for_each(|variable| self.list(entry, class, variable));
        }
        Ok(())
    }

    fn is_listed(&self, class: StorageClass) -> bool {
        self.module.version() >= (1, 4)
            || matches!(class, StorageClass::Input | StorageClass::Output)
    }

    /// Decorates `id`.
    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.append(Section::Annotations, Op::Decorate, &[&[id, decoration as u32], operands]);
    }

    /// Decorates a member of the structure `ty`.
    pub fn decorate_member(
        &mut self,
        ty: Id,
        member: u32,
        decoration: Decoration,
        operands: &[u32],
    ) {
        let head = [ty, member, decoration as u32];
        self.append(Section::Annotations, Op::MemberDecorate, &[&head, operands]);
    }

    /// Gives `to` the `NonUniform` and `RelaxedPrecision` of `from`, the value it stands for.
    #[inline]
    pub fn inherit(&mut self, from: Id, to: Id) {
        let qualities = self.module.qualities(from);
        for (bit, &decoration) in QUALITIES.iter().enumerate() {
            if qualities >> bit & 1 != 0 {
                self.decorate(to, decoration, &[]);
            }
        }
    }

    /// Gives `id` a name for debuggers.
    pub fn name(&mut self, id: Id, name: &str) {
        self.append(Section::Names, Op::Name, &[&[id], &literal(name)]);
    }

    /// Declares a capability unless the module does.
    pub fn capability(&mut self, capability: Capability) {
        self.once(Section::Capabilities, Op::Capability, vec![capability as u32]);
    }

    /// Declares an extension unless the module does.
    pub fn extension(&mut self, name: &str) {
        self.once(Section::Extensions, Op::Extension, literal(name));
    }

    /// The id of an extended instruction set, imported unless the module does.
    pub fn import(&mut self, name: &str) -> Id {
        self.once(Section::Imports, Op::ExtInstImport, literal(name))
    }

    /// Takes out every declaration of a capability. That may have been what implied `Shader`.
    pub fn remove_capability(&mut self, capability: Capability) {
        for inst in self
            .module
            .section(Section::Capabilities)
            .filter(|inst| inst.word(1) == capability as u32)
        {
            self.remove(inst);
            self.capability(Capability::Shader);
        }
    }

    /// Takes out every declaration of an extension.
    pub fn remove_extension(&mut self, name: &str) {
        let own = self.module.section(Section::Extensions).filter(|inst| inst.string_is(1, name));
        own.for_each(|inst| self.remove(inst));
    }

    fn once(&mut self, section: Section, op: Op, operands: Vec<u32>) -> Id {
        if let Some(&(.., id)) =
            self.added.iter().find(|added| added.0 == op && added.1 == operands)
        {
            return id;
        }
        let results = usize::from(op == Op::ExtInstImport);
        let id = match self.module.section(section).find(|inst| inst.tail(1 + results) == operands)
        {
            Some(inst) => inst.result().unwrap_or(0),
            None => {
                let id = if results == 1 { self.id() } else { 0 };
                self.append(section, op, &[&[id][..results], &operands]);
                id
            }
        };
        self.added.push((op, operands, id));
        id
    }
}
