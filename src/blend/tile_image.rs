//! Reads an attachment as `SPV_EXT_shader_tile_image` does.

use rspirv::spirv::{Capability, Dim, ExecutionMode, Op, StorageClass};

use super::{Target, cast};
use crate::editor::Editor;
use crate::error::Result;
use crate::limits;
use crate::module::{EntryPoint, Id, Leaf, Module, Scalar, Slot, Splitter};

const CLASS: StorageClass = StorageClass::TileImageEXT;

/// The components that the target holds, after every earlier primitive.
pub(super) fn read(
    editor: &mut Editor,
    entry: EntryPoint,
    target: Target,
    sample: Option<Id>,
) -> Result<[Id; 4]> {
    editor.capability(Capability::TileImageColorReadAccessEXT);
    editor.extension("SPV_EXT_shader_tile_image");
    editor.remove_mode(ExecutionMode::NonCoherentColorAttachmentReadEXT);
    let wanted = target.encoding.scalar();
    let (slot, path, scalar) = match own_image(editor.module(), target.location)? {
        Some(own) => own,
        None => {
            let (component, dim) = (editor.scalar(wanted), Dim::DimTileImageDataEXT as u32);
            let ty = editor.ty(Op::TypeImage, &[component, dim, 0, 0, 0, 2, 0]);
            (editor.located(entry, CLASS, target.location, ty, None), Vec::new(), wanted)
        }
    };
    editor.list(entry, CLASS, slot.variable);
    let indices: Vec<_> = path.iter().map(|&index| editor.int(index as i32)).collect();
    let pointer = editor.pointer_into(slot, None, &indices, slot.ty);
    let image = editor.value(Op::Load, slot.ty, &[pointer]);
    let (component, ty) = (editor.scalar(scalar), editor.numbers(scalar, 4));
    let operands = [&[image], sample.as_slice()].concat();
    let texel = editor.value(Op::ColorAttachmentReadEXT, ty, &operands);
    Ok([0, 1, 2, 3].map(|at| {
        let value = editor.value(Op::CompositeExtract, component, &[texel, at]);
        cast(editor, value, scalar, wanted)
    }))
}

/// The tile image that the module has at `location`, where a second would be invalid: its variable
/// with the image's type, the indices that lead to it, and what it holds.
fn own_image(module: &Module, location: u32) -> Result<Option<(Slot, Vec<u32>, Scalar)>> {
    let mut splitter = Splitter::new(module, limits::INTERFACE_PARTS);
    let variables = module.variables().filter(|inst| inst.word(3) == CLASS as u32);
    for whole in variables.filter_map(|inst| module.whole_slot(None, inst.word(2))) {
        let leaf = splitter.split(whole)?.into_iter().find(|it| it.location() == Some(location));
        let Some(Leaf { path, ty, .. }) = leaf else { continue };
        if let Some(number) = module.image(ty).and_then(|it| module.number(it.sampled_type())) {
            return Ok(Some((Slot { ty, ..whole }, path, number.scalar)));
        }
    }
    Ok(None)
}
