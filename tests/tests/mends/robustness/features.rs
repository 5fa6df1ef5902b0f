//! Features of the driver's that work beside size tables.

use vk::{DescriptorBindingFlags as Flags, DescriptorType as Type, ShaderStageFlags as Stages};
use vkmend_tests::*;

use super::checks::{self, NO_BUFFER, assert_passed, counting};
use super::descriptors::dispatch;
use super::{LACKING, mended};
use crate::plot::{Plot, phone};

/// A set whose last binding has room for 1,000 descriptors, and is allocated with three.
fn variable_set(gpu: &Gpu, bindings: &[Binding; 2]) -> Set {
    let mut declared = Binding::declarations(bindings);
    declared[1].descriptor_count = 1000;
    let flags = [Flags::empty(), Flags::VARIABLE_DESCRIPTOR_COUNT];
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default().binding_flags(&flags);
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared);
    let layouts = [gpu.set_layout(info.push_next(&mut flags))];
    let sizes = [vk::DescriptorPoolSize { ty: Type::STORAGE_BUFFER, descriptor_count: 4 }];
    let mut counts =
        vk::DescriptorSetVariableDescriptorCountAllocateInfo::default().descriptor_counts(&[3]);
    // SAFETY: the pool is new, and has room for the set.
    let sets = unsafe {
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        let pool = gpu.device.create_descriptor_pool(&info, None).unwrap();
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(gpu.own(pool, ash::Device::destroy_descriptor_pool))
            .set_layouts(&layouts);
        gpu.device.allocate_descriptor_sets(&info.push_next(&mut counts)).unwrap()
    };
    Set { handle: sets[0], layout: layouts[0] }
}

#[test]
fn a_binding_of_variable_length_is_checked_however_it_is_written() {
    let source = "
        layout(binding = 0) buffer Results { uint results[]; };
        layout(binding = 1) readonly buffer Many { uint words[]; } many[3];
        void main() {
            results[0] = many[0].words[1], results[1] = many[1].words[1], results[2] = many[2].words[1];
        }";
    let gpu = Gpu::new(&mended("mali-g720"));
    let (words, results) = (counting(&gpu), gpu.buffer(&[9_u32; 3]));
    let mut many = Binding::buffer(Type::STORAGE_BUFFER, &words, 8);
    many.buffers.extend([many.buffers[0].range(4), Binding::storage(&NO_BUFFER).buffers[0]]);
    let bindings = [Binding::storage(&results), many];
    let [written, templated, copied] = [(); 3].map(|()| variable_set(&gpu, &bindings));
    (0..).zip(&bindings).for_each(|(at, it)| gpu.update(written, at, it));
    gpu.update_by_template(templated, &bindings);
    let copies = [(0, 1), (1, 3)].map(|(at, count)| {
        let sets = vk::CopyDescriptorSet::default().src_set(written.handle).dst_set(copied.handle);
        sets.src_binding(at).dst_binding(at).descriptor_count(count)
    });
    // SAFETY: both sets have these descriptors.
    unsafe { gpu.device.update_descriptor_sets(&[], &copies) };
    for set in [written, templated, copied] {
        gpu.write_buffer(&results, &[9_u32; 3]);
        dispatch(&gpu, source, &[set], &[]);
        assert_same(&gpu.read_buffer::<u32>(&results), &[2, 0, 0]);
    }
}

#[test]
fn a_set_inherits_no_sizes_from_one_that_was_freed() {
    let source = "layout(binding = 0) buffer Results { uint count; };
        layout(binding = 1) buffer Measured { uint words[]; };
        void main() { count = words.length(); }";
    let gpu = Gpu::new(&mended("mali-g720"));
    let (words, result) = (gpu.buffer(&[0_u32; 5]), gpu.buffer(&[9_u32]));
    let layouts = [gpu.set(&[Binding::storage(&result), Binding::storage(&words)]).layout];
    let sizes = [vk::DescriptorPoolSize { ty: Type::STORAGE_BUFFER, descriptor_count: 2 }];
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
    let info = info.flags(vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET);
    // SAFETY: `info` points to `sizes`.
    let pool = unsafe { gpu.device.create_descriptor_pool(&info, None) }.unwrap();
    gpu.own(pool, ash::Device::destroy_descriptor_pool);
    let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
    for (measured, length) in [(&words, 5), (&NO_BUFFER, 0)] {
        // SAFETY: the pool is empty, and has room for the set.
        let handle = unsafe { gpu.device.allocate_descriptor_sets(&info) }.unwrap()[0];
        let set = Set { handle, layout: layouts[0] };
        gpu.update_by_template(set, &[Binding::storage(&result), Binding::storage(measured)]);
        dispatch(&gpu, source, &[set], &[]);
        assert_same(&gpu.read_buffer::<u32>(&result), &[length]);
        // SAFETY: the dispatch has ended.
        unsafe { gpu.device.free_descriptor_sets(pool, &[handle]) }.unwrap();
    }
}

#[test]
fn libraries_may_read_a_binding_of_variable_length() {
    let source = "
        layout(binding = 1) readonly buffer Many { uint words[]; } many[3];
        layout(location = 0) out vec4 color;
        void main() { color = vec4(many[0].words[1], many[1].words[1], many[2].words[0], 1); }";
    let names = [vk::KHR_PIPELINE_LIBRARY_NAME, vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME];
    let gpu = Gpu::new(&mended(LACKING).extensions(&names));
    let (plot, words) = (Plot::new(&gpu, Api::Dynamic), counting(&gpu));
    let mut many = Binding::buffer(Type::STORAGE_BUFFER, &words, 8);
    many.buffers.extend([many.buffers[0].range(4); 2]);
    let bindings = [Binding::storage(&words), many];
    let set = variable_set(&gpu, &bindings);
    gpu.update_by_template(set, &bindings);
    let state = Graphics::new(source).layout(gpu.layout(&[set.layout]));
    let pipeline = state.with_info(&gpu, &plot.pass, |info| gpu.linked_from(info)).unwrap();
    let picture = plot.draw(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        cmd.draw(0..3);
    });
    assert_all(&picture, [2.0, 0.0, 1.0, 1.0]);
}

#[test]
fn a_pipeline_may_ask_for_robustness_that_its_device_has_not_enabled() {
    let gpu = Gpu::new(&phone("mali-g720").extensions(&[vk::EXT_PIPELINE_ROBUSTNESS_NAME]));
    let (set, pass) = (gpu.set(&checks::bindings(&gpu)), checks::pass(&gpu));
    let most = vk::PipelineRobustnessBufferBehaviorEXT::ROBUST_BUFFER_ACCESS_2;
    let state = checks::drawing().layout(gpu.layout(&[set.layout]));
    let mut asked =
        vk::PipelineRobustnessCreateInfoEXT::default().storage_buffers(most).uniform_buffers(most);
    let pipeline = state.with_info(&gpu, &pass, |info| {
        asked.p_next = info.p_next;
        gpu.pipeline_from(
            Default::default(),
            vk::GraphicsPipelineCreateInfo { p_next: (&raw const asked).cast(), ..info },
        )
    });
    let pipeline = pipeline.unwrap();
    gpu.run(|cmd| {
        cmd.render(&pass, || {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            cmd.draw(0..3);
        })
    });
    assert_passed(&gpu, &pass);
}

#[test]
fn every_ray_misses_a_null_acceleration_structure() {
    let source = "#extension GL_EXT_ray_query : require
        layout(set = 0, binding = 0) uniform accelerationStructureEXT scene;
        layout(set = 1, binding = 0) buffer Result { uint hit; };
        void main() {
            rayQueryEXT query;
            rayQueryInitializeEXT(query, scene, gl_RayFlagsOpaqueEXT, 0xff, vec3(0), 0, vec3(1), 9);
            while (rayQueryProceedEXT(query)) {}
            hit = rayQueryGetIntersectionTypeEXT(query, true);
        }";
    let names = [
        vk::KHR_ACCELERATION_STRUCTURE_NAME,
        vk::KHR_DEFERRED_HOST_OPERATIONS_NAME,
        vk::KHR_RAY_QUERY_NAME,
    ];
    let gpu = Gpu::new(&mended("mali-g720").extensions(&names));
    let kind = Type::ACCELERATION_STRUCTURE_KHR;
    let declared = vk::DescriptorSetLayoutBinding::default().descriptor_type(kind);
    let declared = [declared.descriptor_count(1).stage_flags(Stages::COMPUTE)];
    let set = gpu.empty_set(vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared));
    let null = [vk::AccelerationStructureKHR::null()];
    let mut chained =
        vk::WriteDescriptorSetAccelerationStructureKHR::default().acceleration_structures(&null);
    let write = vk::WriteDescriptorSet::default().dst_set(set.handle).descriptor_type(kind);
    // SAFETY: the set has that binding, and `nullDescriptor` is enabled.
    unsafe {
        gpu.device.update_descriptor_sets(&[write.descriptor_count(1).push_next(&mut chained)], &[])
    };
    let result = gpu.buffer(&[9_u32]);
    let words = glsl_with(Stages::COMPUTE, source, &["--target-env", "vulkan1.2"]);
    dispatch(&gpu, words, &[set, gpu.set(&[Binding::storage(&result)])], &[]);
    assert_same(&gpu.read_buffer::<u32>(&result), &[0]);
}
