//! Sets a fragment's depth in its shader.

use rspirv::spirv::{BuiltIn, ExecutionMode, GlslStd450Op, Op, StorageClass};

use super::{Fragments, coverage, float, used};
use crate::editor::Editor;
use crate::error::Result;
use crate::module::{Access, EntryPoint, Id, Module, Scalar, Slot};

/// Whether the shader's `FragDepth` replaces the rasterizer's depth. Early tests ignore it.
pub(crate) fn is_replaced(module: &Module, entry: EntryPoint) -> Result<bool> {
    Ok(!module.has_mode(entry, ExecutionMode::EarlyFragmentTests)
        && used(module, entry, StorageClass::Output, BuiltIn::FragDepth)?.is_some())
}

/// `FragCoord`, if the shader may read its z.
pub(crate) fn frag_coord_if_read(module: &Module, entry: EntryPoint) -> Result<Option<Slot>> {
    let Some(slot) = module.built_in(entry, StorageClass::Input, BuiltIn::FragCoord) else {
        return Ok(None);
    };
    let is_z = |access: &Access| {
        access.element.and_then(|index| module.integer(index)).is_none_or(|index| index == 2)
    };
    Ok(module.accesses(entry, slot)?.iter().any(is_z).then_some(slot))
}

/// Loads `FragCoord`, as the rasterizer gives it.
pub(crate) fn frag_coord(editor: &mut Editor, entry: EntryPoint) -> Id {
    let slot = editor.built_in(entry, StorageClass::Input, BuiltIn::FragCoord, (Scalar::Float, 4));
    editor.load(slot, None)
}

/// Declares that the shader writes any depth it likes, which [`clamp`] needs.
pub(crate) fn replace(editor: &mut Editor, entry: EntryPoint, fragments: Fragments) -> Result<()> {
    use ExecutionMode::{DepthGreater, DepthLess, DepthReplacing, DepthUnchanged};
    let module = editor.module();
    let is_float = |it: Slot| {
        module
            .number(it.ty)
            .is_some_and(|it| (it.scalar, it.width, it.count) == (Scalar::Float, 32, 1))
    };
    if !module.built_in(entry, StorageClass::Output, BuiltIn::FragDepth).is_none_or(is_float) {
        return Err(module.invalid(entry.0, "its FragDepth has the wrong type"));
    }
    if !coverage::test_late(editor, entry, fragments)? {
        let why = "its tests must be early, and those ignore the depth that a shader writes";
        return Err(editor.module().unsupported(entry.0, why));
    }
    [DepthGreater, DepthLess, DepthUnchanged].into_iter().for_each(|it| editor.remove_mode(it));
    editor.add_mode(DepthReplacing, &[]);
    Ok(())
}

/// Calls `main`, then clamps to `range` the depth that it wrote. If it writes none, that is
/// `rasterized`, or else the rasterizer's own.
pub(crate) fn clamp(
    editor: &mut Editor,
    entry: EntryPoint,
    main: Id,
    rasterized: Option<Id>,
    [least, most]: [Id; 2],
) {
    let slot = editor.built_in(entry, StorageClass::Output, BuiltIn::FragDepth, (Scalar::Float, 1));
    if editor.module().def(slot.variable).is_none_or(|variable| variable.word(4) == 0) {
        let start = rasterized.unwrap_or_else(|| {
            let coordinate = frag_coord(editor, entry);
            float(editor, Op::CompositeExtract, &[coordinate, 2])
        });
        editor.store(slot, None, start);
    }
    editor.call(main);
    let depth = editor.load(slot, None);
    let depth = editor.glsl(GlslStd450Op::NClamp, slot.ty, &[depth, least, most]);
    editor.store(slot, None, depth);
}
