//! The less common ways to fill and bind descriptor sets, with every set slot taken.

use vkmend_tests::*;

use crate::layouts::*;
use crate::profiles::*;
use crate::support::*;

fn draw_with(gpu: &Gpu, pass: &Pass, pipeline: Pipeline, sets: &[Set]) {
    gpu.run(|cmd| {
        cmd.bind_sets(pipeline, 0, sets, &[]);
        cmd.render(pass, || paint(cmd, pipeline, 0));
    });
}

fn uniform(gpu: &Gpu, term: u32) -> Binding {
    Binding::uniform(&gpu.buffer(&[term; 4]))
}

/// A template for one buffer at binding 0.
fn template(
    gpu: &Gpu,
    ty: vk::DescriptorType,
    info: vk::DescriptorUpdateTemplateCreateInfo,
) -> vk::DescriptorUpdateTemplate {
    let entries =
        [vk::DescriptorUpdateTemplateEntry::default().descriptor_count(1).descriptor_type(ty)];
    let info = info.descriptor_update_entries(&entries);
    // SAFETY: the create-info is valid.
    let template = unsafe { gpu.device.create_descriptor_update_template(&info, None) }.unwrap();
    gpu.own(template, ash::Device::destroy_descriptor_update_template)
}

#[test]
fn sets_filled_by_templates_and_copies() {
    on(four_sets(), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let sets = [(); 4].map(|()| gpu.set(&[uniform(gpu, 1)]));
        let pipeline = summing(gpu, &pass, &layouts(&sets));
        draw_with(gpu, &pass, pipeline, &sets);

        let info = vk::DescriptorUpdateTemplateCreateInfo::default();
        let (ten, hundred) = (uniform(gpu, 10), gpu.set(&[uniform(gpu, 100)]));
        let template = template(gpu, ten.ty, info.descriptor_set_layout(hundred.layout));
        for set in sets {
            let data = ten.buffers.as_ptr().cast();
            // SAFETY: the template reads one buffer's information.
            unsafe { gpu.device.update_descriptor_set_with_template(set.handle, template, data) };
        }
        draw_with(gpu, &pass, pipeline, &sets);

        let copy = vk::CopyDescriptorSet::default().src_set(hundred.handle).descriptor_count(1);
        // SAFETY: the layouts are alike, and nothing is pending.
        unsafe {
            gpu.device.update_descriptor_sets(&[], &sets.map(|set| copy.dst_set(set.handle)))
        };
        draw_with(gpu, &pass, pipeline, &sets);
        assert_mixed(gpu, &image, &[4, 40, 400]);
    });
}

/// Vulkan allows that where the shader does not use the binding, and emulators leave many behind.
#[test]
fn sets_that_still_name_destroyed_objects() {
    on(four_sets(), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let (texture, buffer) = (gpu.image(texture_2d(RGBA8, 1, 1)), gpu.buffer(&[0u32]));
        let sampler = gpu.sampler(Default::default());
        let bindings =
            [uniform(gpu, 2), Binding::combined(texture.view, sampler), Binding::storage(&buffer)];
        let sets = [(); 4].map(|()| gpu.set(&bindings));
        gpu.destroy(sampler);
        gpu.destroy(texture.view);
        gpu.destroy(texture.handle);
        gpu.destroy(buffer.handle);
        draw_with(gpu, &pass, summing(gpu, &pass, &layouts(&sets)), &sets);
        assert_mixed(gpu, &image, &[8]);
    });
}

/// No binding may follow one of variable length.
#[test]
fn every_set_ends_in_a_binding_of_variable_length() {
    let declare = |set| {
        format!(
            "layout(set = {set}, binding = 0) readonly buffer B{set} {{ uint term; }} terms{set}[];"
        )
    };
    let declarations: String = (0..4).map(declare).collect();
    let state =
        mixing(&declarations, "terms0[1].term + terms1[1].term + terms2[1].term + terms3[1].term");
    on(vec![lavapipe("no-order,max-sets=4")], |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let mut binding = Binding::storage(&gpu.buffer(&[0u32]));
        binding.buffers.extend(Binding::storage(&gpu.buffer(&[5u32])).buffers);
        let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default()
            .binding_flags(&[vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT]);
        let declared = [binding.declaration(0).descriptor_count(100)];
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared);
        let layout = gpu.set_layout(info.push_next(&mut flags));
        let sizes = [vk::DescriptorPoolSize { ty: binding.ty, descriptor_count: 2 }];
        let mut counts =
            vk::DescriptorSetVariableDescriptorCountAllocateInfo::default().descriptor_counts(&[2]);
        // SAFETY: the pool has room for the set.
        let handle = unsafe {
            let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let pool = gpu.device.create_descriptor_pool(&pool, None).unwrap();
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(gpu.own(pool, ash::Device::destroy_descriptor_pool))
                .set_layouts(std::slice::from_ref(&layout));
            gpu.device.allocate_descriptor_sets(&info.push_next(&mut counts)).unwrap()[0]
        };
        let set = Set { handle, layout };
        gpu.update(set, 0, &binding);
        let pipeline = gpu.pipeline(&pass, &state.clone().layout(gpu.layout(&[layout; 4])));
        draw_with(gpu, &pass, pipeline, &[set; 4]);
        assert_mixed(gpu, &image, &[20]);
    });
}

#[test]
fn the_second_spellings_and_a_pushed_template_in_a_secondary() {
    let names = [vk::KHR_PUSH_DESCRIPTOR_NAME, vk::KHR_MAINTENANCE6_NAME];
    on(vec![lavapipe("no-order,no-local-read,max-sets=4").extensions(&names)], |gpu, api| {
        let pushes = ash::khr::push_descriptor::Device::new(&gpu.instance, &gpu.device);
        let second = ash::khr::maintenance6::Device::new(&gpu.instance, &gpu.device);
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let (set, pushed) = (term(gpu, 1), uniform(gpu, 100));
        let last = gpu.set_layout(
            vk::DescriptorSetLayoutCreateInfo::default()
                .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR)
                .bindings(&[pushed.declaration(0)]),
        );
        let full = summing(gpu, &pass, &[set.layout, set.layout, set.layout, last]);
        let short = summing(gpu, &pass, &[set.layout]);
        let info = vk::DescriptorUpdateTemplateCreateInfo::default()
            .template_type(vk::DescriptorUpdateTemplateType::PUSH_DESCRIPTORS_KHR)
            .pipeline_layout(full.layout)
            .set(3);
        let template = template(gpu, pushed.ty, info);
        let secondary = gpu.secondary(&pass, 0, vk::Framebuffer::null(), |cmd| {
            let (handles, mut data) = ([set.handle; 3], pushed.buffers.clone());
            let bind = vk::BindDescriptorSetsInfoKHR::default()
                .stage_flags(vk::ShaderStageFlags::ALL_GRAPHICS)
                .layout(full.layout)
                .descriptor_sets(&handles)
                .dynamic_offsets(&[0, 256, 256]);
            let value = 1000u32.to_ne_bytes();
            let constants = vk::PushConstantsInfoKHR::default()
                .layout(full.layout)
                .stage_flags(vk::ShaderStageFlags::ALL)
                .values(&value);
            // SAFETY: the buffer is recording, and both structures are valid.
            unsafe {
                (second.fp().cmd_bind_descriptor_sets2_khr)(cmd.handle, &bind);
                (second.fp().cmd_push_constants2_khr)(cmd.handle, &constants);
            }
            let from = data.as_ptr().cast();
            record!(cmd, pushes => cmd_push_descriptor_set_with_template(template, full.layout, 3, from));
            data.fill(Default::default());
            for pipeline in [short, full] {
                cmd.bind(pipeline);
                cmd.draw(0..3);
            }
        });
        gpu.destroy(template);
        gpu.run(|cmd| cmd.execute(&pass, &[secondary]));
        assert_mixed(gpu, &image, &[1001, 1105]);
    });
}

#[test]
fn the_layout_that_bound_the_sets_is_destroyed_while_recording() {
    on(four_sets(), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let sets = [1, 10, 100, 1000].map(|value| term(gpu, value));
        let [short, full] = [1, 4].map(|count| summing(gpu, &pass, &layouts(&sets[..count])));
        let through = Pipeline { layout: gpu.layout(&layouts(&sets)), ..full };
        gpu.run(|cmd| {
            cmd.bind_sets(through, 0, &sets, &[0, 0, 256, 256]);
            gpu.destroy(through.layout);
            // This one may be given the handle that has just become free.
            gpu.layout_from(Default::default());
            cmd.render(&pass, || [full, short, full].into_iter().for_each(|it| paint(cmd, it, 0)));
        });
        assert_mixed(gpu, &image, &[2211, 1, 2211]);
    });
}

#[test]
fn pushed_images_and_texel_buffers_are_put_back() {
    let state = mixing(
        "layout(binding = 0) uniform usampler2D image; layout(binding = 1) uniform usamplerBuffer texels;",
        "texelFetch(image, ivec2(0), 0).x + texelFetch(texels, 0).x",
    );
    on(vec![lavapipe("no-order").extensions(&[vk::KHR_PUSH_DESCRIPTOR_NAME])], |gpu, api| {
        let table = ash::khr::push_descriptor::Device::new(&gpu.instance, &gpu.device);
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let texture = gpu.image_with(texture_2d(R32, 1, 1), &[20u32]);
        let sampled = Binding::combined(texture.view, gpu.sampler(Default::default()));
        let buffer = gpu.buffer_for(vk::BufferUsageFlags::UNIFORM_TEXEL_BUFFER, &[300u32]);
        let info = vk::BufferViewCreateInfo::default().buffer(buffer.handle).format(R32).range(4);
        // SAFETY: the create-info is valid.
        let view = unsafe { gpu.device.create_buffer_view(&info, None) }.unwrap();
        let views = [gpu.own(view, ash::Device::destroy_buffer_view)];
        let texels = vk::DescriptorType::UNIFORM_TEXEL_BUFFER;
        let layout = gpu.set_layout(
            vk::DescriptorSetLayoutCreateInfo::default()
                .flags(vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR)
                .bindings(&[
                    sampled.declaration(0),
                    sampled.declaration(1).descriptor_type(texels),
                ]),
        );
        let reading = gpu.pipeline(&pass, &state.clone().layout(gpu.layout(&[layout])));
        let without_sets = gpu.pipeline(&pass, &mixer());
        let second = vk::WriteDescriptorSet::default().dst_binding(1).descriptor_type(texels);
        let writes = [sampled.write(Default::default(), 0), second.texel_buffer_view(&views)];
        gpu.run(|cmd| {
            for write in writes {
                record!(cmd, table => cmd_push_descriptor_set(reading.bind_point, reading.layout, 0, &[write]));
            }
            cmd.render(&pass, || [without_sets, reading].into_iter().for_each(|it| paint(cmd, it, 1)));
        });
        assert_mixed(gpu, &image, &[1, 320]);
    });
}

#[test]
fn inline_uniform_blocks_updated_after_bind_from_pools_that_are_reset_and_freed() {
    on(vec![lavapipe("no-order,max-sets=4")], |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let ty = vk::DescriptorType::INLINE_UNIFORM_BLOCK;
        let declared = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(ty)
            .descriptor_count(16)
            .stage_flags(vk::ShaderStageFlags::FRAGMENT)];
        let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default()
            .binding_flags(&[vk::DescriptorBindingFlags::UPDATE_AFTER_BIND]);
        let layout = gpu.set_layout(
            vk::DescriptorSetLayoutCreateInfo::default()
                .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
                .bindings(&declared)
                .push_next(&mut flags),
        );
        let pipeline = summing(gpu, &pass, &[layout; 4]);
        let mut blocks = vk::DescriptorPoolInlineUniformBlockCreateInfo::default()
            .max_inline_uniform_block_bindings(2);
        let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 32 }];
        let flags = vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND
            | vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET;
        let info =
            vk::DescriptorPoolCreateInfo::default().flags(flags).max_sets(2).pool_sizes(&sizes);
        // SAFETY: the create-info is valid.
        let pool = unsafe { gpu.device.create_descriptor_pool(&info.push_next(&mut blocks), None) }
            .unwrap();
        gpu.own(pool, ash::Device::destroy_descriptor_pool);
        let layouts = [layout; 2];
        let two =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        for value in 1..=3u32 {
            // SAFETY: the pool is empty.
            let sets = unsafe { gpu.device.allocate_descriptor_sets(&two) }.unwrap();
            let recorded = gpu.record(|cmd| {
                cmd.bind_sets(pipeline, 0, &[Set { handle: sets[0], layout }; 4], &[]);
                cmd.render(&pass, || paint(cmd, pipeline, 0));
            });
            // The value reaches the bound set by way of the other.
            let words = [value; 4];
            let mut data = vk::WriteDescriptorSetInlineUniformBlock::default()
                .data(bytemuck::cast_slice(&words));
            let write = vk::WriteDescriptorSet::default()
                .dst_set(sets[1])
                .descriptor_type(ty)
                .descriptor_count(16);
            let copy = vk::CopyDescriptorSet::default()
                .src_set(sets[1])
                .dst_set(sets[0])
                .descriptor_count(16);
            // SAFETY: the binding may be updated after it is bound.
            unsafe { gpu.device.update_descriptor_sets(&[write.push_next(&mut data)], &[copy]) };
            gpu.submit(&[recorded.unwrap()]);
            // SAFETY: the commands have finished.
            let emptied = unsafe {
                match value {
                    1 => gpu.device.free_descriptor_sets(pool, &sets),
                    _ => gpu.device.reset_descriptor_pool(pool, Default::default()),
                }
            };
            emptied.unwrap();
        }
        assert_mixed(gpu, &image, &[4, 8, 12]);
    });
}

#[test]
fn every_set_has_a_mutable_descriptor() {
    let names = [vk::EXT_MUTABLE_DESCRIPTOR_TYPE_NAME];
    on(vec![lavapipe("no-order,max-sets=4").extensions(&names)], |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let kinds = [vk::DescriptorType::UNIFORM_BUFFER, vk::DescriptorType::SAMPLED_IMAGE];
        let lists = [vk::MutableDescriptorTypeListEXT::default().descriptor_types(&kinds)];
        let mut mutable =
            vk::MutableDescriptorTypeCreateInfoEXT::default().mutable_descriptor_type_lists(&lists);
        let bindings = [1, 10, 100, 1000].map(|term| uniform(gpu, term));
        let declared =
            [bindings[0].declaration(0).descriptor_type(vk::DescriptorType::MUTABLE_EXT)];
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared);
        let info = info.push_next(&mut mutable);
        let sets = bindings.map(|binding| {
            let set = gpu.empty_set(info);
            gpu.update(set, 0, &binding);
            set
        });
        draw_with(gpu, &pass, summing(gpu, &pass, &layouts(&sets)), &sets);
        assert_mixed(gpu, &image, &[1111]);
    });
}
