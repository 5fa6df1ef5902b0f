//! Holding layouts to the lowered limits.

use ash::{prelude::VkResult, vk};

use super::{Scope, chain::array, objects::Allocator};

/// What a set layout counts against the limits.
#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    input_attachments: u32,
    dynamic_uniform_buffers: u32,
}

impl Scope {
    pub(super) fn check_sets(&self, sets: &[vk::DescriptorSetLayout]) -> VkResult<()> {
        let counts: Vec<Counts> = {
            let known = self.set_layouts.lock();
            sets.iter().filter_map(|set| known.get(set).copied()).collect()
        };
        let inputs = counts.iter().map(|set| set.input_attachments).sum();
        let dynamic = counts.iter().map(|set| set.dynamic_uniform_buffers).sum();
        self.within(self.config.max_sets, sets.len() as u32, "sets in a layout")?;
        self.within(self.config.max_input_attachments, inputs, "input attachments in a layout")?;
        self.within(self.config.max_dynamic_uniform_buffers, dynamic, "dynamic uniform buffers")
    }
}

hooks! {
    vkCreateDescriptorSetLayout(device: vk::Device, info: *const vk::DescriptorSetLayoutCreateInfo,
        allocator: Allocator, out: *mut vk::DescriptorSetLayout) -> vk::Result = |scope, next| {
        let bindings = array((*info).p_bindings, (*info).binding_count);
        let count = |kind| {
            bindings.iter().filter(|b| b.descriptor_type == kind).map(|b| b.descriptor_count).sum()
        };
        let counts = Counts {
            input_attachments: count(vk::DescriptorType::INPUT_ATTACHMENT),
            dynamic_uniform_buffers: count(vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC),
        };
        scope.make(out, || next(device, info, allocator, out))
            .inspect(|_| _ = scope.set_layouts.lock().insert(*out, counts))
    };

    vkDestroyDescriptorSetLayout(device: vk::Device, layout: vk::DescriptorSetLayout,
        allocator: Allocator) = |scope, next| {
        scope.set_layouts.lock().remove(&layout);
        scope.gone(layout);
        next(device, layout, allocator)
    };

    vkCreatePipelineLayout(device: vk::Device, info: *const vk::PipelineLayoutCreateInfo,
        allocator: Allocator, out: *mut vk::PipelineLayout) -> vk::Result = |scope, next| {
        scope.check_sets(array((*info).p_set_layouts, (*info).set_layout_count))?;
        scope.make(out, || next(device, info, allocator, out))
    };
}
