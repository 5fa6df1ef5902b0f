//! The least that a pipeline must declare for its shaders to compile.

use std::collections::BTreeMap;

use rspirv::spirv::{Decoration, Dim, Op, StorageClass};
use vkmend::module::{Id, Module, Scalar};
use vkmend_tests::vk::{self, DescriptorType as Type, Format};

/// Adds the descriptors that a module declares, by set and binding.
pub fn add_bindings(module: &Module, all: &mut BTreeMap<[u32; 2], vk::DescriptorSetLayoutBinding>) {
    for variable in module.variables() {
        let place = [Decoration::DescriptorSet, Decoration::Binding];
        let [Some(set), Some(number)] = place.map(|it| module.decoration(variable.word(2), it))
        else {
            continue;
        };
        let ty = module.pointee(variable.word(1)).unwrap();
        let length =
            module.def_as(ty, Op::TypeArray).and_then(|it| module.default_value(it.word(3)));
        let binding = all.entry([set, number]).or_default();
        *binding = binding
            .binding(number)
            .descriptor_type(kind(module, module.innermost(ty), variable.word(3)))
            .descriptor_count(binding.descriptor_count.max(length.unwrap_or(1) as u32))
            .stage_flags(vk::ShaderStageFlags::VERTEX | vk::ShaderStageFlags::FRAGMENT);
    }
}

fn kind(module: &Module, ty: Id, class: u32) -> Type {
    let is = |op| module.def_as(ty, op).is_some();
    let is_storage = class == StorageClass::StorageBuffer as u32
        || module.decoration(ty, Decoration::BufferBlock).is_some();
    match module.image(ty).map(|it| (it, it.0.word(7) == 2)) {
        None if is(Op::TypeSampler) => Type::SAMPLER,
        None if is_storage => Type::STORAGE_BUFFER,
        None => Type::UNIFORM_BUFFER,
        Some((it, _)) if it.has_dim(Dim::DimSubpassData) => Type::INPUT_ATTACHMENT,
        Some((it, true)) if it.has_dim(Dim::DimBuffer) => Type::STORAGE_TEXEL_BUFFER,
        Some((it, false)) if it.has_dim(Dim::DimBuffer) => Type::UNIFORM_TEXEL_BUFFER,
        Some((_, true)) => Type::STORAGE_IMAGE,
        Some(_) if is(Op::TypeSampledImage) => Type::COMBINED_IMAGE_SAMPLER,
        Some(_) => Type::SAMPLED_IMAGE,
    }
}

/// A format for each location of a module's inputs or outputs.
pub fn formats(module: &Module, class: StorageClass) -> BTreeMap<u32, Format> {
    let located = module.located(module.entry_points().next().unwrap(), class).unwrap();
    let each = located.into_iter().flat_map(|it| {
        let format = match module.number(module.innermost(it.slot.ty)).map(|it| it.scalar) {
            Some(Scalar::Signed) => Format::R8G8B8A8_SINT,
            Some(Scalar::Unsigned) => Format::R8G8B8A8_UINT,
            _ => Format::R8G8B8A8_UNORM,
        };
        (it.location..it.location + it.count).map(move |location| (location, format))
    });
    each.collect()
}
