//! What a module asks of a device, by Vulkan's names.

use std::collections::{BTreeMap, BTreeSet};

use rspirv::spirv::{BuiltIn, Capability, Decoration, Dim, ExecutionModel, Op, StorageClass};

use crate::module::{EntryPoint, Id, Instruction, Module, Section};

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
    let (writable, built_ins) = (writable(module), built_ins(module));
    // Before SPIR-V 1.4 an entry point lists no resources, so only a lone one is known to have them.
    let has_all = minor < 4 && entries.len() == 1 && !writable.is_empty();
    for entry in module.entry_points() {
        let used = entry.interface().iter().filter_map(|id| built_ins.get(id));
        used.filter_map(|&it| for_built_in(it, entry))
            .for_each(|(name, reason)| need(name, reason));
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

/// The feature that a built-in needs. Zink 22.3 uses built-ins without their capabilities.
fn for_built_in(built_in: BuiltIn, entry: EntryPoint) -> Option<(&'static str, &'static str)> {
    use ExecutionModel::*;
    Some(match (built_in, entry.model()?) {
        (BuiltIn::ClipDistance, _) => ("shaderClipDistance", "the ClipDistance built-in"),
        (BuiltIn::CullDistance, _) => ("shaderCullDistance", "the CullDistance built-in"),
        (BuiltIn::PointSize, TessellationControl | TessellationEvaluation | Geometry) => {
            ("shaderTessellationAndGeometryPointSize", "the PointSize built-in")
        }
        _ => return None,
    })
}

/// The built-in of each variable. Members of a block do not count, since compilers declare
/// `gl_PerVertex` whole.
fn built_ins(module: &Module) -> BTreeMap<Id, BuiltIn> {
    let built_in = |id| Some((id, BuiltIn::from_u32(module.decoration(id, Decoration::BuiltIn)?)?));
    module.variables().filter_map(|variable| built_in(variable.word(2))).collect()
}

/// The storage images and buffers that lack `NonWritable`. VUID-RuntimeSpirv-NonWritable-06340 and
/// 06341 go by the decoration, not by what is stored.
fn writable(module: &Module) -> BTreeSet<Id> {
    // Many variables may share a type with many members.
    let mut types = BTreeMap::new();
    let mut is_writable = |variable: Instruction| {
        let (ty, class) = (module.innermost(module.pointee(variable.word(1))?), variable.word(3));
        let by_type = *types.entry((ty, class)).or_insert_with(|| is_storage(module, ty, class));
        let id = variable.word(2);
        (by_type && module.decoration(id, Decoration::NonWritable).is_none()).then_some(id)
    };
    module.variables().filter_map(&mut is_writable).collect()
}

/// Whether it is a storage image, or a storage buffer with a member that may be written.
fn is_storage(module: &Module, ty: Id, class: u32) -> bool {
    let has_open_member = || {
        let marks = module.decorations(ty).filter(|it| it.is(Decoration::NonWritable));
        let read_only: BTreeSet<_> = marks.filter_map(|it| it.member).collect();
        module.def_as(ty, Op::TypeStruct).is_some_and(|it| read_only.len() < it.tail(2).len())
    };
    match StorageClass::from_u32(class) {
        Some(StorageClass::StorageBuffer) => has_open_member(),
        Some(StorageClass::Uniform) => {
            module.decoration(ty, Decoration::BufferBlock).is_some() && has_open_member()
        }
        Some(StorageClass::UniformConstant) => module
            .def_as(ty, Op::TypeImage)
            .is_some_and(|image| image.word(7) == 2 && image.word(3) != Dim::DimSubpassData as u32),
        _ => false,
    }
}
