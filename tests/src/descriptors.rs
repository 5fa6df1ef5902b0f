//! Descriptor sets and pipeline layouts.

use ash::vk;

use crate::{Buffer, Gpu};

/// The bytes of push constants that every layout made by [`Gpu::layout`] gives all stages.
pub const PUSH_CONSTANT_BYTES: u32 = 128;

/// One binding and what it holds: images, buffers or texel buffers, one for each array element.
#[derive(Clone, Debug, Default)]
pub struct Binding {
    pub ty: vk::DescriptorType,
    pub images: Vec<vk::DescriptorImageInfo>,
    pub buffers: Vec<vk::DescriptorBufferInfo>,
    pub texels: Vec<vk::BufferView>,
}

impl Binding {
    /// Bindings 0, 1, 2 and so on, for a set layout.
    pub fn declarations(all: &[Self]) -> Vec<vk::DescriptorSetLayoutBinding<'static>> {
        (0..).zip(all).map(|(at, binding)| binding.declaration(at)).collect()
    }

    /// An array of image or sampler descriptors.
    pub fn images(ty: vk::DescriptorType, elements: &[(vk::ImageView, vk::Sampler)]) -> Self {
        let image_layout = vk::ImageLayout::GENERAL;
        let images = elements
            .iter()
            .map(|&(image_view, sampler)| vk::DescriptorImageInfo {
                sampler,
                image_view,
                image_layout,
            })
            .collect();
        Self { ty, images, ..Self::default() }
    }

    pub fn combined(view: vk::ImageView, sampler: vk::Sampler) -> Self {
        Self::images(vk::DescriptorType::COMBINED_IMAGE_SAMPLER, &[(view, sampler)])
    }

    pub fn texture(view: vk::ImageView) -> Self {
        Self::images(vk::DescriptorType::SAMPLED_IMAGE, &[(view, vk::Sampler::null())])
    }

    pub fn sampler(sampler: vk::Sampler) -> Self {
        Self::images(vk::DescriptorType::SAMPLER, &[(vk::ImageView::null(), sampler)])
    }

    pub fn storage_image(view: vk::ImageView) -> Self {
        Self::images(vk::DescriptorType::STORAGE_IMAGE, &[(view, vk::Sampler::null())])
    }

    pub fn input_attachment(view: vk::ImageView) -> Self {
        Self::images(vk::DescriptorType::INPUT_ATTACHMENT, &[(view, vk::Sampler::null())])
    }

    /// The first `range` bytes of a buffer.
    pub fn buffer(ty: vk::DescriptorType, buffer: &Buffer, range: u64) -> Self {
        let buffers = vec![vk::DescriptorBufferInfo { buffer: buffer.handle, offset: 0, range }];
        Self { ty, buffers, ..Self::default() }
    }

    pub fn texels(ty: vk::DescriptorType, view: vk::BufferView) -> Self {
        Self { ty, texels: vec![view], ..Self::default() }
    }

    pub fn uniform(buffer: &Buffer) -> Self {
        Self::buffer(vk::DescriptorType::UNIFORM_BUFFER, buffer, buffer.size)
    }

    pub fn storage(buffer: &Buffer) -> Self {
        Self::buffer(vk::DescriptorType::STORAGE_BUFFER, buffer, buffer.size)
    }

    fn count(&self) -> u32 {
        (self.images.len() + self.buffers.len() + self.texels.len()) as u32
    }

    /// This binding in a set layout, for every stage that may use it.
    pub fn declaration(&self, binding: u32) -> vk::DescriptorSetLayoutBinding<'static> {
        let stages = match self.ty {
            vk::DescriptorType::INPUT_ATTACHMENT => vk::ShaderStageFlags::FRAGMENT,
            _ => vk::ShaderStageFlags::ALL,
        };
        vk::DescriptorSetLayoutBinding::default()
            .binding(binding)
            .descriptor_type(self.ty)
            .descriptor_count(self.count())
            .stage_flags(stages)
    }

    pub fn write(&self, set: vk::DescriptorSet, binding: u32) -> vk::WriteDescriptorSet<'_> {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(binding)
            .descriptor_type(self.ty);
        match (&self.images[..], &self.buffers[..]) {
            ([], []) => write.texel_buffer_view(&self.texels),
            ([], buffers) => write.buffer_info(buffers),
            (images, _) => write.image_info(images),
        }
    }
}

/// A filled descriptor set and its layout.
#[derive(Clone, Copy, Debug)]
pub struct Set {
    pub handle: vk::DescriptorSet,
    pub layout: vk::DescriptorSetLayout,
}

impl Gpu {
    /// A set with bindings 0, 1, 2 and so on.
    pub fn set(&self, bindings: &[Binding]) -> Set {
        self.set_at(&(0..).zip(bindings.iter().cloned()).collect::<Vec<_>>())
    }

    /// A set with the given binding numbers.
    pub fn set_at(&self, bindings: &[(u32, Binding)]) -> Set {
        let declared: Vec<_> = bindings.iter().map(|(at, it)| it.declaration(*at)).collect();
        let set = self.empty_set(vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared));
        for (at, binding) in bindings {
            self.update(set, *at, binding);
        }
        set
    }

    /// A set with nothing written yet, from a pool with room for exactly that set.
    pub fn empty_set(&self, info: vk::DescriptorSetLayoutCreateInfo) -> Set {
        let layouts = [self.set_layout(info)];
        let mut pool = vk::DescriptorPoolCreateInfo::default().max_sets(1);
        if info.flags.contains(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL) {
            pool.flags = vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND;
        }
        let sizes: Vec<_> = (0..info.binding_count as usize)
            // SAFETY: `info` borrows that many bindings.
            .map(|index| unsafe { *info.p_bindings.add(index) })
            .map(|it| vk::DescriptorPoolSize {
                ty: it.descriptor_type,
                descriptor_count: it.descriptor_count,
            })
            .collect();
        // SAFETY: the pool is new and has room for the layout.
        let sets = unsafe {
            let pool = self.device.create_descriptor_pool(&pool.pool_sizes(&sizes), None).unwrap();
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(self.own(pool, ash::Device::destroy_descriptor_pool))
                .set_layouts(&layouts);
            self.device.allocate_descriptor_sets(&info).unwrap()
        };
        Set { handle: sets[0], layout: layouts[0] }
    }

    pub fn update(&self, set: Set, at: u32, binding: &Binding) {
        // SAFETY: the validation layer stops an invalid call.
        unsafe { self.device.update_descriptor_sets(&[binding.write(set.handle, at)], &[]) };
    }

    pub fn set_layout(&self, info: vk::DescriptorSetLayoutCreateInfo) -> vk::DescriptorSetLayout {
        // SAFETY: the validation layer stops an invalid call.
        let layout = unsafe { self.device.create_descriptor_set_layout(&info, None) }.unwrap();
        self.own(layout, ash::Device::destroy_descriptor_set_layout)
    }

    /// A pipeline layout with these sets and [`PUSH_CONSTANT_BYTES`] of push constants.
    pub fn layout(&self, sets: &[vk::DescriptorSetLayout]) -> vk::PipelineLayout {
        let ranges = [vk::PushConstantRange::default()
            .stage_flags(vk::ShaderStageFlags::ALL)
            .size(PUSH_CONSTANT_BYTES)];
        self.layout_from(
            vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(&ranges),
        )
    }

    pub fn layout_from(&self, info: vk::PipelineLayoutCreateInfo) -> vk::PipelineLayout {
        // SAFETY: the validation layer stops an invalid call.
        let layout = unsafe { self.device.create_pipeline_layout(&info, None) }.unwrap();
        self.own(layout, ash::Device::destroy_pipeline_layout)
    }
}
