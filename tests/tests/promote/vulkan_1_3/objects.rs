//! maintenance4, private data, and the creation of pipelines.

use vk::{Handle, PipelineCreateFlags as Flags};

use super::*;

#[test]
fn a_create_info_needs_the_memory_that_its_object_does() {
    let gpu = gpu();
    let image = gpu.image(texture_2d(FORMAT, 33, 17).mip_levels(3));
    let usage = vk::BufferUsageFlags::STORAGE_BUFFER;
    let (buffer, buffer_info) = (
        gpu.buffer_for(usage, &[0_u8; 999]),
        vk::BufferCreateInfo::default().size(999).usage(usage),
    );
    let live = gpu.probe().live();
    let [mut of_image, mut of_buffer] = [vk::MemoryRequirements2::default(); 2];
    // SAFETY: the create infos are those of live objects.
    let made = unsafe {
        let info = vk::DeviceImageMemoryRequirements::default().create_info(&image.info);
        gpu.device.get_device_image_memory_requirements(&info, &mut of_image);
        let info = vk::DeviceBufferMemoryRequirements::default().create_info(&buffer_info);
        gpu.device.get_device_buffer_memory_requirements(&info, &mut of_buffer);
        [
            gpu.device.get_image_memory_requirements(image.handle),
            gpu.device.get_buffer_memory_requirements(buffer.handle),
        ]
    };
    let asked = [of_image, of_buffer].map(|it| it.memory_requirements);
    assert_eq!(format!("{asked:?}"), format!("{made:?}"));
    assert_eq!(gpu.probe().live(), live);
}

#[test]
fn a_layout_outlives_its_destruction_until_its_pipeline_goes() {
    let gpu = gpu();
    let layouts = || gpu.probe().live().get(&vk::ObjectType::PIPELINE_LAYOUT).copied().unwrap_or(0);
    let (before, pipeline) = (layouts(), gpu.compute("void main() {}", gpu.layout(&[]), &[]));
    gpu.destroy(pipeline.layout);
    assert_eq!(layouts(), before + 1);
    gpu.destroy(pipeline.handle);
    assert_eq!(layouts(), before);
}

#[test]
fn private_data_belongs_to_one_slot_and_goes_with_its_object() {
    let gpu = Gpu::new(&setup(&format!("{OLD},small-handles")));
    // SAFETY: each slot and object is alive while it is named.
    unsafe {
        let slots = [(); 2].map(|()| {
            let slot = gpu.device.create_private_data_slot(&Default::default(), None);
            gpu.own(slot.unwrap(), ash::Device::destroy_private_data_slot)
        });
        let layout = gpu.layout(&[]);
        gpu.device.set_private_data(layout, slots[0], 1).unwrap();
        gpu.device.set_private_data(layout, slots[0], 2).unwrap();
        gpu.device.set_private_data(gpu.device.handle(), slots[1], 3).unwrap();
        assert_eq!(slots.map(|slot| gpu.device.get_private_data(layout, slot)), [2, 0]);
        assert_eq!(
            slots.map(|slot| gpu.device.get_private_data(gpu.device.handle(), slot)),
            [0, 3]
        );
        gpu.destroy(layout);
        // The table is asked for the old handle, which the driver may give out again.
        assert_eq!(gpu.device.get_private_data(layout, slots[0]), 0);
    }
}

/// Makes a compute pipeline for each of `flags` in one call. Gives its result, and for each pipeline
/// whether it was made and whether its feedback is valid.
fn create<const N: usize>(gpu: &Gpu, flags: [Flags; N]) -> (vk::Result, [(bool, bool); N]) {
    let mut sizes = vk::PhysicalDeviceVulkan13Properties::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut sizes);
    // SAFETY: the physical device is the instance's.
    unsafe { gpu.instance.get_physical_device_properties2(gpu.physical, &mut all) };
    let source = format!("layout(local_size_x = {}) in; void main() {{}}", sizes.max_subgroup_size);
    let module = gpu.try_module(&glsl(vk::ShaderStageFlags::COMPUTE, &source)).unwrap();
    let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
        .required_subgroup_size(sizes.max_subgroup_size);
    let stage = vk::PipelineShaderStageCreateInfo::default()
        .flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS)
        .stage(vk::ShaderStageFlags::COMPUTE)
        .module(module)
        .name(c"main")
        .push_next(&mut size);
    let mut feedback = [vk::PipelineCreationFeedback::default(); N];
    let mut chained = feedback
        .each_mut()
        .map(|it| vk::PipelineCreationFeedbackCreateInfo::default().pipeline_creation_feedback(it));
    let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(gpu.layout(&[]));
    let infos = Vec::from_iter(
        chained.iter_mut().zip(flags).map(|(it, flags)| info.flags(flags).push_next(it)),
    );
    let unshared = vk::PipelineCacheCreateInfo::default()
        .flags(vk::PipelineCacheCreateFlags::EXTERNALLY_SYNCHRONIZED);
    // SAFETY: the create infos point to locals.
    let made = unsafe {
        let cache = gpu.own(
            gpu.device.create_pipeline_cache(&unshared, None).unwrap(),
            ash::Device::destroy_pipeline_cache,
        );
        gpu.device.create_compute_pipelines(cache, &infos, None)
    };
    let (pipelines, result) = made.map_or_else(|it| it, |it| (it, vk::Result::SUCCESS));
    pipelines.iter().for_each(|&it| _ = gpu.own(it, ash::Device::destroy_pipeline));
    let is_valid = |at: usize| {
        feedback[at].flags.contains(vk::PipelineCreationFeedbackFlags::VALID)
            && feedback[at].duration > 0
    };
    (result, std::array::from_fn(|at| (!pipelines[at].is_null(), is_valid(at))))
}

#[test]
fn a_pipeline_that_must_not_compile_fails_alone_unless_it_asks_to_return_early() {
    let gpu = gpu();
    let (plain, no_compile) = (Flags::empty(), Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED);
    let (made, not_made, required) =
        ((true, true), (false, false), vk::Result::PIPELINE_COMPILE_REQUIRED);
    assert_eq!(
        create(&gpu, [plain, Flags::EARLY_RETURN_ON_FAILURE]),
        (vk::Result::SUCCESS, [made; 2])
    );
    assert_eq!(create(&gpu, [no_compile, plain]), (required, [not_made, made]));
    let early = no_compile | Flags::EARLY_RETURN_ON_FAILURE;
    assert_eq!(create(&gpu, [plain, early, plain]), (required, [made, not_made, not_made]));
}
