//! Declares the size tables, and loads a descriptor's word.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::Binding;
use crate::editor::Editor;
use crate::module::{EntryPoint, Id, Instruction, Scalar, Section};

/// That of every variable of the pass's, by which it also knows its own output.
pub const NAME: &str = "vkmend_sizes";

/// Where the word of a descriptor is.
#[derive(Clone, Copy)]
pub enum Descriptor {
    /// In a table. The index is an id.
    Bound { binding: Binding, index: Option<Id> },
    /// In the private variable that the function's caller filled.
    Passed(Id),
}

impl Descriptor {
    /// An element of the array that begins with this one.
    pub fn at(self, index: Id) -> Self {
        match self {
            Self::Bound { binding, .. } => Self::Bound { binding, index: Some(index) },
            passed => passed,
        }
    }
}

pub struct Tables<'a> {
    entry: EntryPoint<'a>,
    /// The type of a table, once there is one.
    ty: Option<Id>,
    /// By set and binding.
    variables: BTreeMap<(u32, u32), Id>,
    /// Where the current function's code starts, and the words that are loaded there.
    start: Option<Instruction<'a>>,
    loaded: BTreeMap<(Id, u32), Id>,
}

impl<'a> Tables<'a> {
    pub fn new(entry: EntryPoint<'a>) -> Self {
        Self { entry, ty: None, variables: BTreeMap::new(), start: None, loaded: BTreeMap::new() }
    }

    pub fn enter(&mut self, start: Option<Instruction<'a>>) {
        self.start = start;
        self.loaded.clear();
    }

    /// A new variable for [`Descriptor::Passed`].
    pub fn parameter(&self, editor: &mut Editor) -> Id {
        let uint = editor.scalar(Scalar::Unsigned);
        self.declare(editor, StorageClass::Private, uint)
    }

    /// The word of a descriptor that `inst` uses. It leaves the cursor before `inst`.
    pub fn word(&mut self, editor: &mut Editor, inst: Instruction, descriptor: Descriptor) -> Id {
        let uint = editor.before(inst).scalar(Scalar::Unsigned);
        let (binding, index) = match descriptor {
            Descriptor::Passed(variable) => return editor.value(Op::Load, uint, &[variable]),
            Descriptor::Bound { binding, index } => (binding, index),
        };
        let (table, class) = (self.table(editor, binding), class(editor));
        let load = |editor: &mut Editor, at| {
            let (pointer, member) = (editor.pointer(class, uint), editor.uint(0));
            let pointer = editor.value(Op::AccessChain, pointer, &[table, member, at]);
            editor.value(Op::Load, uint, &[pointer])
        };
        if let Some(index) = index.filter(|&it| editor.module().integer(it).is_none()) {
            let operands = [narrow(editor, index), editor.uint(binding.first)];
            let at = editor.value(Op::IAdd, uint, &operands);
            return load(editor, at);
        }
        let element = index.and_then(|it| editor.module().integer(it)).unwrap_or(0);
        let at = binding.first.wrapping_add(element as u32);
        let word = *self.loaded.entry((table, at)).or_insert_with(|| {
            let at = editor.uint(at);
            load(editor.after(self.start.unwrap_or(inst)), at)
        });
        editor.before(inst);
        word
    }

    fn table(&mut self, editor: &mut Editor, Binding { set, table, .. }: Binding) -> Id {
        if let Some(&variable) = self.variables.get(&(set, table)) {
            return variable;
        }
        let class = class(editor);
        let ty = *self.ty.get_or_insert_with(|| {
            let (uint, array, ty) = (editor.scalar(Scalar::Unsigned), editor.id(), editor.id());
            editor.append(Section::Globals, Op::TypeRuntimeArray, &[&[array, uint]]);
            editor.append(Section::Globals, Op::TypeStruct, &[&[ty, array]]);
            editor.decorate(array, Decoration::ArrayStride, &[4]);
            let is_old = class == StorageClass::Uniform;
            editor.decorate(
                ty,
                if is_old { Decoration::BufferBlock } else { Decoration::Block },
                &[],
            );
            editor.decorate_member(ty, 0, Decoration::Offset, &[0]);
            editor.decorate_member(ty, 0, Decoration::NonWritable, &[]);
            ty
        });
        let variable = self.declare(editor, class, ty);
        editor.decorate(variable, Decoration::DescriptorSet, &[set]);
        editor.decorate(variable, Decoration::Binding, &[table]);
        editor.decorate(variable, Decoration::Restrict, &[]);
        self.variables.insert((set, table), variable);
        variable
    }

    fn declare(&self, editor: &mut Editor, class: StorageClass, ty: Id) -> Id {
        let variable = editor.variable(class, ty);
        editor.name(variable, NAME);
        editor.list(self.entry, class, variable);
        variable
    }
}

/// That of a storage buffer, in this version of SPIR-V.
fn class(editor: &Editor) -> StorageClass {
    match editor.module().version() >= (1, 3) {
        true => StorageClass::StorageBuffer,
        false => StorageClass::Uniform,
    }
}

/// An index as 32 bits, made at the cursor. One that is negative or larger comes out huge.
pub fn narrow(editor: &mut Editor, index: Id) -> Id {
    let (module, uint) = (editor.module(), editor.scalar(Scalar::Unsigned));
    let Some(number) = module.number_of(index) else { return index };
    if number.count > 1 && number.width == 32 {
        return editor.value(Op::CompositeExtract, number.component, &[index, 0]);
    }
    match number.width {
        32 => index,
        ..32 => editor.value(Op::SConvert, uint, &[index]),
        _ => {
            let (boolean, most) = (editor.boolean(), editor.uint(u32::MAX));
            let limit = editor.constant(Op::Constant, number.component, &[u32::MAX, 0]);
            let fits = editor.value(Op::ULessThan, boolean, &[index, limit]);
            let low = editor.value(Op::UConvert, uint, &[index]);
            editor.value(Op::Select, uint, &[fits, low, most])
        }
    }
}
