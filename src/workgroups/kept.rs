//! The variables that keep an invocation's values while others take their turns.

use std::collections::BTreeMap;

use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::segments::is_address;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{EntryPoint, Id, IdMap, Instruction, Module, Scalar, Section};

/// A variable that each invocation needs a copy of.
#[derive(Clone, Copy)]
pub struct Kept {
    pub variable: Id,
    /// The type that the variable holds.
    pub ty: Id,
    /// Where no variable may have the value's own type: what converts both ways, and that type.
    conversion: Option<(Op, Id)>,
}

impl Kept {
    /// A private variable. `first` is its initializer, or empty.
    pub fn new(editor: &mut Editor, entry: EntryPoint, ty: Id, first: &[Id]) -> Self {
        let class = StorageClass::Private;
        let pointer = editor.pointer(class, ty);
        let variable = editor.global(Op::Variable, pointer, &[&[class as u32], first].concat());
        editor.list(entry, class, variable);
        let kept = Kept { variable, ty, conversion: None };
        kept.allow_aliasing(editor);
        kept
    }

    /// Decorates the variable `AliasedPointer` if it holds a device address, since such a variable
    /// must say whether it aliases.
    fn allow_aliasing(self, editor: &mut Editor) {
        if is_address(editor.module(), editor.module().innermost(self.ty)) {
            editor.decorate(self.variable, Decoration::AliasedPointer, &[]);
        }
    }

    pub fn load(self, editor: &mut Editor) -> Id {
        let held = editor.value(Op::Load, self.ty, &[self.variable]);
        self.conversion.map_or(held, |(op, own)| editor.value(op, own, &[held]))
    }

    pub fn store(self, editor: &mut Editor, value: Id) {
        let held = self.conversion.map_or(value, |(op, _)| editor.value(op, self.ty, &[value]));
        editor.emit(Op::Store, &[self.variable, held]);
    }
}

/// How a private variable holds a value of some type.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    #[default]
    AsItIs,
    /// From SPIR-V 1.5, only a buffer may have a type with offsets or strides.
    WithoutLayout,
    /// Without their capabilities, only a buffer may have numbers of 8 or 16 bits.
    Widened,
    Impossible,
}

/// Declares those variables.
pub struct Holder<'m, 'a> {
    module: &'m Module<'a>,
    entry: EntryPoint<'a>,
    forms: IdMap<Form>,
    without_layout: BTreeMap<Id, Id>,
}

impl<'m, 'a> Holder<'m, 'a> {
    pub fn new(module: &'m Module<'a>, entry: EntryPoint<'a>) -> Self {
        Self { module, entry, forms: forms(module), without_layout: BTreeMap::new() }
    }

    /// A variable for the result of `inst`, whose type is `ty`.
    pub fn declare(&mut self, editor: &mut Editor, inst: Instruction, ty: Id) -> Result<Kept> {
        let (held, conversion) = match (self.forms.get(ty), self.module.number(ty)) {
            (Form::AsItIs, _) => (ty, None),
            (Form::WithoutLayout, _) => (self.strip(editor, ty), Some(Op::CopyLogical)),
            (Form::Widened, Some(it)) => {
                let op = if it.scalar == Scalar::Float { Op::FConvert } else { Op::SConvert };
                (editor.numbers(it.scalar, it.count), Some(op))
            }
            _ => return Err(self.module.unsupported(inst, CANNOT_BE_KEPT)),
        };
        let conversion = conversion.map(|op| (op, ty));
        Ok(Kept { conversion, ..Kept::new(editor, self.entry, held, &[]) })
    }

    /// `variable` is, or takes the place of, the module's own variable `inst`.
    pub fn adopt(&self, editor: &mut Editor, inst: Instruction, variable: Id) -> Result<Kept> {
        let ty = self.module.pointee(inst.word(1)).unwrap_or(0);
        if self.forms.get(ty) != Form::AsItIs {
            return Err(self.module.unsupported(inst, CANNOT_BE_KEPT));
        }
        let kept = Kept { variable, ty, conversion: None };
        if variable != inst.word(2) {
            kept.allow_aliasing(editor);
        }
        Ok(kept)
    }

    fn strip(&mut self, editor: &mut Editor, ty: Id) -> Id {
        let laid_out = self.module.def(ty).filter(|_| self.forms.get(ty) == Form::WithoutLayout);
        let Some(inst) = laid_out else { return ty };
        if let Some(&known) = self.without_layout.get(&ty) {
            return known;
        }
        // An array's length is no type, and so comes back as it is.
        let parts: Vec<_> = inst.tail(2).iter().map(|&part| self.strip(editor, part)).collect();
        let stripped = editor.id();
        editor.append(Section::Globals, inst.op(), &[&[stripped], &parts]);
        self.without_layout.insert(ty, stripped);
        stripped
    }
}

const CANNOT_BE_KEPT: &str = "a value of this type cannot be kept across a barrier";

fn forms(module: &Module) -> IdMap<Form> {
    use Capability::*;
    let [float16, int16, int8, any_pointers, buffer_pointers] =
        [Float16, Int16, Int8, VariablePointers, VariablePointersStorageBuffer]
            .map(|it| module.has_capability(it));
    let mut forms: IdMap<Form> = module.id_map();
    let is_type = |inst: &Instruction| inst.result().is_some() && inst.result_type().is_none();
    for inst in module.section(Section::Globals).filter(is_type) {
        let unless = |is_plain: bool, form| if is_plain { Form::AsItIs } else { form };
        let form = match (inst.op(), inst.word(2)) {
            (Op::TypeFloat, 16) => unless(float16, Form::Widened),
            (Op::TypeInt, 16) => unless(int16, Form::Widened),
            (Op::TypeInt, 8) => unless(int8, Form::Widened),
            (Op::TypeBool | Op::TypeFloat | Op::TypeInt | Op::TypeCooperativeMatrixKHR, _) => {
                Form::AsItIs
            }
            (Op::TypeVector | Op::TypeMatrix, part) => forms.get(part),
            (Op::TypeArray | Op::TypeStruct, _) => {
                let has_layout = module
                    .decorations(inst.word(1))
                    .any(|it| it.is(Decoration::Offset) || it.is(Decoration::ArrayStride));
                let own = unless(!has_layout || module.version() < (1, 5), Form::WithoutLayout);
                inst.tail(2).iter().map(|&part| forms.get(part)).fold(own, Form::max)
            }
            (Op::TypePointer, class) => {
                let may_vary = match StorageClass::from_u32(class) {
                    Some(StorageClass::PhysicalStorageBuffer) => true,
                    Some(StorageClass::StorageBuffer) => any_pointers || buffer_pointers,
                    class => any_pointers && class == Some(StorageClass::Workgroup),
                };
                unless(may_vary, Form::Impossible)
            }
            _ => Form::Impossible,
        };
        forms.set(inst.word(1), form);
    }
    forms
}
