//! Inline uniform blocks.

use ash::prelude::VkResult;

use super::*;

const BLOCK: vk::DescriptorType = vk::DescriptorType::INLINE_UNIFORM_BLOCK;
/// Reads two blocks of two words each.
const SHADER: &str = "layout(binding = 0) uniform First { uvec2 first; };
    layout(binding = 1) uniform Second { uvec2 second; };
    layout(set = 1, binding = 0) buffer Out { uvec4 read; };
    void main() { read = uvec4(first, second); }";

/// A pool with room for exactly two sets of the shader's blocks.
struct Blocks<'a> {
    gpu: &'a Gpu,
    layout: vk::DescriptorSetLayout,
    pool: vk::DescriptorPool,
}

impl<'a> Blocks<'a> {
    fn new(gpu: &'a Gpu) -> Self {
        let binding =
            vk::DescriptorSetLayoutBinding::default().descriptor_type(BLOCK).descriptor_count(8);
        let bindings =
            [1, 0].map(|it| binding.binding(it).stage_flags(vk::ShaderStageFlags::COMPUTE));
        let layout =
            gpu.set_layout(vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings));
        let sizes = [vk::DescriptorPoolSize { ty: BLOCK, descriptor_count: 32 }];
        let mut blocks = vk::DescriptorPoolInlineUniformBlockCreateInfo::default()
            .max_inline_uniform_block_bindings(4);
        let info = vk::DescriptorPoolCreateInfo::default()
            .flags(vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET)
            .max_sets(2)
            .pool_sizes(&sizes)
            .push_next(&mut blocks);
        // SAFETY: the create info points to locals.
        let pool = unsafe { gpu.device.create_descriptor_pool(&info, None) }.unwrap();
        Self { gpu, layout, pool: gpu.own(pool, ash::Device::destroy_descriptor_pool) }
    }

    fn allocate(&self) -> VkResult<Set> {
        let layouts = [self.layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.pool)
            .set_layouts(&layouts);
        // SAFETY: only this thread has the pool.
        let sets = unsafe { self.gpu.device.allocate_descriptor_sets(&info) }?;
        Ok(Set { handle: sets[0], layout: self.layout })
    }

    fn write(&self, set: Set, offset: u32, words: &[u32]) {
        let mut bytes =
            vk::WriteDescriptorSetInlineUniformBlock::default().data(bytemuck::cast_slice(words));
        let write = vk::WriteDescriptorSet::default().dst_set(set.handle).dst_array_element(offset);
        let write =
            write.descriptor_type(BLOCK).descriptor_count(bytes.data_size).push_next(&mut bytes);
        // SAFETY: the set is not in use.
        unsafe { self.gpu.device.update_descriptor_sets(&[write], &[]) };
    }

    fn read(&self, set: Set) -> Vec<u32> {
        let out = self.gpu.buffer(&[0_u32; 4]);
        computed(self.gpu, SHADER, &[set, self.gpu.set(&[Binding::storage(&out)])], &out)
    }
}

#[test]
fn writes_copies_and_templates_run_on_into_the_next_block() {
    let gpu = gpu();
    let blocks = Blocks::new(&gpu);
    let [source, target] = [(); 2].map(|()| blocks.allocate().unwrap());
    blocks.write(source, 0, &[1, 2, 3, 4]);
    blocks.write(target, 0, &[5, 6, 7, 8]);
    let copy = vk::CopyDescriptorSet::default().src_set(source.handle).src_array_element(4);
    let entries = [vk::DescriptorUpdateTemplateEntry::default()
        .dst_binding(1)
        .dst_array_element(4)
        .descriptor_type(BLOCK)
        .descriptor_count(4)
        .offset(4)];
    let info = vk::DescriptorUpdateTemplateCreateInfo::default()
        .descriptor_set_layout(blocks.layout)
        .descriptor_update_entries(&entries);
    // SAFETY: neither set is in use, and the template's data has the bytes of its entry.
    unsafe {
        gpu.device.update_descriptor_sets(&[], &[copy.dst_set(target.handle).descriptor_count(12)]);
        let template = gpu.device.create_descriptor_update_template(&info, None).unwrap();
        gpu.own(template, ash::Device::destroy_descriptor_update_template);
        gpu.device.update_descriptor_set_with_template(
            source.handle,
            template,
            [0_u32, 9].as_ptr().cast(),
        );
    }
    assert_eq!([source, target].map(|set| blocks.read(set)), [[1, 2, 3, 9], [2, 3, 4, 8]]);
}

#[test]
fn a_pool_gets_its_room_back_from_freed_sets_and_from_a_reset() {
    let gpu = gpu();
    let blocks = Blocks::new(&gpu);
    let kept = blocks.allocate().unwrap();
    blocks.write(kept, 0, &[1, 2, 3, 4]);
    for _ in 0..20 {
        let freed = blocks.allocate().unwrap();
        blocks.write(freed, 0, &[0; 4]);
        // SAFETY: the set is not in use.
        unsafe { gpu.device.free_descriptor_sets(blocks.pool, &[freed.handle]) }.unwrap();
    }
    assert_eq!(blocks.read(kept), [1, 2, 3, 4]);
    for _ in 0..20 {
        // SAFETY: no set is in use.
        unsafe { gpu.device.reset_descriptor_pool(blocks.pool, Default::default()) }.unwrap();
        assert!([(); 2].map(|()| blocks.allocate()).iter().all(Result::is_ok));
    }
}
