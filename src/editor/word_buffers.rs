//! Declares and reaches storage buffers of the layer's, each of which is one array of words.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, Op, StorageClass};

use super::Editor;
use crate::module::{EntryPoint, Id, Scalar, Section};

/// The storage buffers that a pass gives one entry point.
#[derive(Debug)]
pub struct WordBuffers<'a> {
    entry: EntryPoint<'a>,
    name: &'static str,
    is_writable: bool,
    /// The type of the buffers, once one is declared.
    ty: Option<Id>,
    /// The variable of each buffer, by set and binding.
    variables: BTreeMap<(u32, u32), Id>,
}

impl<'a> WordBuffers<'a> {
    /// No buffers yet. Each is declared when it is first used, and called `name`.
    pub fn new(entry: EntryPoint<'a>, name: &'static str) -> Self {
        Self { entry, name, is_writable: false, ty: None, variables: BTreeMap::new() }
    }

    /// As [`new`](Self::new), for buffers that the shader may write, and that may be one another.
    pub fn writable(entry: EntryPoint<'a>, name: &'static str) -> Self {
        Self { is_writable: true, ..Self::new(entry, name) }
    }

    /// Loads, at the cursor, the unsigned word that the value `at` numbers in the buffer at that set
    /// and binding.
    pub fn load(&mut self, editor: &mut Editor, place: (u32, u32), at: Id) -> Id {
        let (uint, pointer) = (editor.scalar(Scalar::Unsigned), self.pointer(editor, place, at));
        editor.value(Op::Load, uint, &[pointer])
    }

    /// A pointer, made at the cursor, to the word that [`load`](Self::load) would load.
    pub fn pointer(&mut self, editor: &mut Editor, place: (u32, u32), at: Id) -> Id {
        let class = match editor.module().version() >= (1, 3) {
            true => StorageClass::StorageBuffer,
            false => StorageClass::Uniform,
        };
        let (uint, buffer) = (editor.scalar(Scalar::Unsigned), self.variable(editor, class, place));
        let (pointer, member) = (editor.pointer(class, uint), editor.uint(0));
        editor.value(Op::AccessChain, pointer, &[buffer, member, at])
    }

    fn variable(&mut self, editor: &mut Editor, class: StorageClass, place: (u32, u32)) -> Id {
        *self.variables.entry(place).or_insert_with(|| {
            let ty = *self.ty.get_or_insert_with(|| declare_type(editor, class, self.is_writable));
            let variable = editor.variable(class, ty);
            editor.name(variable, self.name);
            editor.list(self.entry, class, variable);
            editor.decorate(variable, Decoration::DescriptorSet, &[place.0]);
            editor.decorate(variable, Decoration::Binding, &[place.1]);
            if !self.is_writable {
                editor.decorate(variable, Decoration::Restrict, &[]);
            }
            variable
        })
    }
}

fn declare_type(editor: &mut Editor, class: StorageClass, is_writable: bool) -> Id {
    let (uint, array, ty) = (editor.scalar(Scalar::Unsigned), editor.id(), editor.id());
    editor.append(Section::Globals, Op::TypeRuntimeArray, &[&[array, uint]]);
    editor.append(Section::Globals, Op::TypeStruct, &[&[ty, array]]);
    editor.decorate(array, Decoration::ArrayStride, &[4]);
    let is_old = class == StorageClass::Uniform;
    editor.decorate(ty, if is_old { Decoration::BufferBlock } else { Decoration::Block }, &[]);
    editor.decorate_member(ty, 0, Decoration::Offset, &[0]);
    if !is_writable {
        editor.decorate_member(ty, 0, Decoration::NonWritable, &[]);
    }
    ty
}
