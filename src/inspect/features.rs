//! What a module asks of a device, by Vulkan's names.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::spirv::{BuiltIn, Capability, Decoration, Dim, ExecutionModel, Op, StorageClass};

use crate::module::{EntryPoint, Instruction, Module, Section};

include!("capabilities.in");

/// Something optional in Vulkan that a module needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Feature {
    /// A feature, an extension, a version such as `VK_VERSION_1_3`, a boolean property or a
    /// subgroup feature's bit. Of several between `|`, any will do.
    pub name: &'static str,
    /// What in the module calls for it.
    pub reason: String,
}

pub(super) fn all(module: &Module, entries: &[super::EntryPoint]) -> Vec<Feature> {
    let mut features = BTreeMap::new();
    let mut need =
        |name, reason: &str| _ = features.entry(name).or_insert_with(|| reason.to_owned());
    let (major, minor) = module.version();
    if let Some(name) = for_version(minor) {
        need(name, &format!("SPIR-V {major}.{minor}"));
    }
    let declared = module.section(Section::Capabilities).filter(|inst| inst.is(Op::Capability));
    let declared: BTreeSet<_> =
        declared.filter_map(|it| Capability::from_u32(it.word(1))).collect();
    for (spelling, name) in CAPABILITIES {
        if spelling.parse().is_ok_and(|capability| declared.contains(&capability)) {
            need(name, &format!("the {spelling} capability"));
        }
    }

    let mut fragment_outputs =
        entries.iter().filter(|it| it.stage == "fragment").flat_map(|it| &it.outputs);
    if fragment_outputs.any(|output| output.index != 0) {
        need("dualSrcBlend", "an output with index 1");
    }
    let writable: BTreeSet<_> =
        module.variables().filter(|&it| is_writable(module, it)).map(|it| it.word(2)).collect();
    // Before SPIR-V 1.4 an entry point lists no resources, so only a lone one is known to have them.
    let has_all = minor < 4 && entries.len() == 1 && !writable.is_empty();
    for entry in module.entry_points() {
        built_ins(module, entry).for_each(|(name, reason)| need(name, reason));
        if let Some(name) = for_stores(entry)
            && (has_all || entry.interface().iter().any(|id| writable.contains(id)))
        {
            need(name, "a storage buffer or image that is not NonWritable");
        }
    }
    features.into_iter().map(|(name, reason)| Feature { name, reason }).collect()
}

fn for_version(minor: u8) -> Option<&'static str> {
    match minor {
        0 => None,
        1..=3 => Some("VK_VERSION_1_1"),
        4 => Some("VK_VERSION_1_2|VK_KHR_spirv_1_4"),
        5 => Some("VK_VERSION_1_2"),
        _ => Some("VK_VERSION_1_3"),
    }
}

fn for_stores(entry: EntryPoint) -> Option<&'static str> {
    use ExecutionModel::*;
    match entry.model()? {
        Fragment => Some("fragmentStoresAndAtomics"),
        Vertex | TessellationControl | TessellationEvaluation | Geometry => {
            Some("vertexPipelineStoresAndAtomics")
        }
        _ => None,
    }
}

/// Zink 22.3 uses these without their capabilities. Members of a block do not count, since
/// compilers declare `gl_PerVertex` whole.
fn built_ins<'a>(
    module: &'a Module,
    entry: EntryPoint<'a>,
) -> impl Iterator<Item = (&'static str, &'static str)> + 'a {
    use ExecutionModel::*;
    let is_late =
        matches!(entry.model(), Some(TessellationControl | TessellationEvaluation | Geometry));
    entry.interface().iter().filter_map(move |&variable| {
        Some(match BuiltIn::from_u32(module.decoration(variable, Decoration::BuiltIn)?)? {
            BuiltIn::ClipDistance => ("shaderClipDistance", "the ClipDistance built-in"),
            BuiltIn::CullDistance => ("shaderCullDistance", "the CullDistance built-in"),
            BuiltIn::PointSize if is_late => {
                ("shaderTessellationAndGeometryPointSize", "the PointSize built-in")
            }
            _ => return None,
        })
    })
}

/// VUID-RuntimeSpirv-NonWritable-06340 and 06341 go by the decoration, not by what is stored.
fn is_writable(module: &Module, variable: Instruction) -> bool {
    let Some(ty) = module.pointee(variable.word(1)).map(|ty| module.innermost(ty)) else {
        return false;
    };
    let is_storage = match StorageClass::from_u32(variable.word(3)) {
        Some(StorageClass::StorageBuffer) => true,
        Some(StorageClass::Uniform) => module.decoration(ty, Decoration::BufferBlock).is_some(),
        Some(StorageClass::UniformConstant) => module
            .def_as(ty, Op::TypeImage)
            .is_some_and(|image| image.word(7) == 2 && image.word(3) != Dim::DimSubpassData as u32),
        _ => false,
    };
    if !is_storage {
        return false;
    }
    let marks = module.interface_decorations(variable.word(2), ty);
    let read_only: BTreeSet<_> =
        marks.filter(|it| it.is(Decoration::NonWritable)).map(|it| it.member).collect();
    let members = module.def_as(ty, Op::TypeStruct).map_or(1, |it| it.tail(2).len());
    !read_only.contains(&None) && read_only.len() < members
}
