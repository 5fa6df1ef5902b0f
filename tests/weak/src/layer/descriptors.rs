//! Holding layouts to the lowered limits.

use ash::{
    prelude::VkResult,
    vk::{self, DescriptorType as T},
};

use super::{Known, Scope, chain::array, objects::Allocator};

/// The types that count against `maxDescriptorSet…` and `maxPerStageDescriptor…` of that ending.
const CLASSES: [(&str, &str, &[T]); 8] = [
    ("InputAttachments", "input attachments", &[T::INPUT_ATTACHMENT]),
    ("UniformBuffersDynamic", "dynamic uniform buffers", &[T::UNIFORM_BUFFER_DYNAMIC]),
    ("StorageBuffersDynamic", "dynamic storage buffers", &[T::STORAGE_BUFFER_DYNAMIC]),
    ("UniformBuffers", "uniform buffers", &[T::UNIFORM_BUFFER, T::UNIFORM_BUFFER_DYNAMIC]),
    ("StorageBuffers", "storage buffers", &[T::STORAGE_BUFFER, T::STORAGE_BUFFER_DYNAMIC]),
    ("Samplers", "samplers", &[T::SAMPLER, T::COMBINED_IMAGE_SAMPLER]),
    (
        "SampledImages",
        "sampled images",
        &[T::SAMPLED_IMAGE, T::COMBINED_IMAGE_SAMPLER, T::UNIFORM_TEXEL_BUFFER],
    ),
    ("StorageImages", "storage images", &[T::STORAGE_IMAGE, T::STORAGE_TEXEL_BUFFER]),
];

/// The bindings of a set layout: type, number of descriptors and stages.
pub(super) type Counts = Vec<(T, u32, vk::ShaderStageFlags)>;

impl Scope {
    pub(super) fn check_sets(&self, sets: &[vk::DescriptorSetLayout]) -> VkResult<()> {
        self.within("maxBoundDescriptorSets", sets.len() as u32, "sets in a layout")?;
        let mut bindings = Counts::new();
        for &set in sets {
            if let Some(Known::SetLayout(counts)) = self.recall(set) {
                bindings.extend(counts);
            }
        }
        for (ending, what, types) in CLASSES {
            let count = |stages: vk::ShaderStageFlags| {
                let counted =
                    bindings.iter().filter(|it| types.contains(&it.0) && it.2.intersects(stages));
                counted.fold(0u32, |sum, it| sum.saturating_add(it.1))
            };
            let limit = format!("maxDescriptorSet{ending}");
            self.within(
                &limit,
                count(vk::ShaderStageFlags::ALL),
                format_args!("{what} in a layout"),
            )?;
            let most = (0..6).map(|stage| count(vk::ShaderStageFlags::from_raw(1 << stage))).max();
            let limit = format!("maxPerStageDescriptor{ending}");
            self.within(&limit, most.unwrap_or(0), format_args!("{what} in a stage"))?;
        }
        Ok(())
    }
}

hooks! {
    vkCreateDescriptorSetLayout(device: vk::Device, info: *const vk::DescriptorSetLayoutCreateInfo,
        allocator: Allocator, out: *mut vk::DescriptorSetLayout) -> vk::Result = |scope, next| {
        // Those that are updated after binding have other limits.
        let counted = !(*info).flags.contains(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL);
        let bindings = array((*info).p_bindings, (*info).binding_count).iter().filter(|_| counted);
        let counts = bindings.map(|it| (it.descriptor_type, it.descriptor_count, it.stage_flags)).collect();
        scope.make(out, || next(device, info, allocator, out))
            .inspect(|_| scope.remember(*out, Known::SetLayout(counts)))
    };

    vkCreatePipelineLayout(device: vk::Device, info: *const vk::PipelineLayoutCreateInfo,
        allocator: Allocator, out: *mut vk::PipelineLayout) -> vk::Result = |scope, next| {
        scope.check_sets(array((*info).p_set_layouts, (*info).set_layout_count))?;
        for range in array((*info).p_push_constant_ranges, (*info).push_constant_range_count) {
            scope.within("maxPushConstantsSize", range.offset + range.size, "bytes of push constants")?;
        }
        scope.make(out, || next(device, info, allocator, out))
    };
}
