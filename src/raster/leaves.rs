//! The scalars and vectors that a geometry shader of the layer's must hand on.

use rspirv::spirv::{BuiltIn, Capability, Decoration, StorageClass};

use crate::error::{Error, Result};
use crate::limits;
use crate::module::{EntryPoint, Leaf, Module, Pointers, Slot, Splitter};

/// Every leaf of the inputs or outputs of `entry`, built-ins included. Its slot is a built-in, or
/// else a whole variable. Members of `gl_PerVertex` that the code does not use are left out: to
/// touch those would need their capabilities.
pub(crate) fn leaves(module: &Module, entry: EntryPoint, class: StorageClass) -> Result<Vec<Leaf>> {
    let (mut splitter, mut leaves) = (Splitter::new(module, limits::WIREFRAME_PARTS), Vec::new());
    let mut has_block = false;
    for whole in module.slots(entry, class) {
        if whole.vertices.is_some() {
            return Err(module.unsupported(entry.0, "it reads each vertex of the triangle"));
        }
        let own = splitter.split(whole)?;
        let block = module.innermost(whole.ty);
        if !module.interface_decorations(0, block).any(|it| it.is(Decoration::BuiltIn)) {
            leaves.extend(own);
        } else if std::mem::replace(&mut has_block, true) || block != whole.ty {
            return Err(module.invalid(entry.0, "it has several blocks of built-ins"));
        } else {
            leaves.extend(used_members(module, entry, whole, own)?);
        }
    }
    if leaves.iter().any(|it| it.is(BuiltIn::BaryCoordKHR) || it.is(BuiltIn::BaryCoordNoPerspKHR)) {
        return Err(module.unsupported(entry.0, "it uses barycentrics, which lines cannot keep"));
    }
    let end = |leaf: &Leaf| Some(leaf.location()?.saturating_add(module.span(leaf.ty)) as usize);
    if leaves.iter().filter_map(end).any(|end| end > limits::LOCATIONS) {
        return Err(Error::limit("locations of inputs and outputs", limits::LOCATIONS));
    }
    Ok(leaves)
}

/// Those `leaves` of a block of built-ins that the code names, or may use as it copies the block.
fn used_members(
    module: &Module,
    entry: EntryPoint,
    block: Slot,
    leaves: Vec<Leaf>,
) -> Result<impl Iterator<Item = Leaf>> {
    let pointers = Pointers::find(module, [(block.variable, ())], module.reached(entry)?);
    let used = module.members_used(&pointers);
    let [clips, culls] =
        [Capability::ClipDistance, Capability::CullDistance].map(|it| module.has_capability(it));
    Ok(leaves.into_iter().map(|leaf| leaf.by_member(module)).filter(move |leaf| {
        let is_allowed = !leaf.is(BuiltIn::PointSize)
            && (clips || !leaf.is(BuiltIn::ClipDistance))
            && (culls || !leaf.is(BuiltIn::CullDistance));
        used.contains(&(block.variable, leaf.slot.member))
            || is_allowed && used.contains(&(block.variable, None))
    }))
}
