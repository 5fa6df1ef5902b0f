//! Has a shader read the layer's [per-draw data](crate::DrawData) from a storage buffer, for a
//! layout that has no dynamic uniform buffer to spare.

use rspirv::spirv::{Decoration, Op, StorageClass};

use crate::arguments::options;
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Module, PointerUse, Pointers, Section, Usage};

options! {
    /// Where the uniform blocks are that become storage buffers.
    pub struct Options {
        /// The descriptor set of the uniform blocks.
        pub set: u32,
        /// The binding of the uniform blocks.
        pub binding: u32,
    }
}

pub(crate) fn run(module: &Module, options: &Options) -> Result<Option<Vec<u32>>> {
    let (mut editor, mut moved, class) =
        (Editor::new(module), Vec::new(), StorageClass::StorageBuffer);
    for inst in module.variables().filter(|it| it.word(3) == StorageClass::Uniform as u32) {
        let (id, ty) = (inst.word(2), module.pointee(inst.word(1)).unwrap_or(0));
        let place =
            [Decoration::DescriptorSet, Decoration::Binding].map(|it| module.decoration(id, it));
        if place == [options.set, options.binding].map(Some)
            && module.decoration(ty, Decoration::Block).is_some()
        {
            let pointer = editor.before(inst).id();
            editor.emit(Op::TypePointer, &[pointer, class as u32, ty]);
            editor.replace(inst).emit(Op::Variable, &[pointer, id, class as u32]);
            if module.decoration(id, Decoration::NonWritable).is_none() {
                editor.decorate(id, Decoration::NonWritable, &[]);
            }
            moved.push((id, ()));
        }
    }
    if !moved.is_empty() && module.version() < (1, 3) {
        editor.extension("SPV_KHR_storage_buffer_storage_class");
    }
    let pointers = Pointers::find(module, moved, module.section(Section::Functions));
    for PointerUse { inst, usage, .. } in pointers.uses() {
        if usage == Usage::Derives {
            let pointer = editor.pointer(class, module.pointee(inst.word(1)).unwrap_or(0));
            editor.set_word(inst, 1, pointer);
        } else if usage != Usage::Reads {
            return Err(module.unsupported(inst, "it uses per-draw data other than by loading it"));
        }
    }
    editor.finish()
}
