//! Memory: requirements, binding, aliasing, totals and running out.

use super::*;

#[test]
fn every_query_gives_the_same_requirements_and_dedicated_memory_takes_them() {
    let info = texture_2d(F::BC5_SNORM_BLOCK, 50, 30).mip_levels(6);
    [info, info.flags(BLOCK_VIEWS)].into_iter().for_each(queries_agree);
}

fn queries_agree(info: vk::ImageCreateInfo) {
    let gpu = Gpu::new(&mended("mali-g720"));
    let device = &gpu.device;
    let (image, needs) = unbound(&gpu, &info);
    let decoded = unbound(&gpu, &info.format(F::R16G16_SFLOAT).flags(Default::default())).1;
    assert!(needs.size >= decoded.size + whole(&info).1 as u64);
    let (mut of_image, mut of_info) = Default::default();
    let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().image(image);
    let memory = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
    // SAFETY: the image is new, and lavapipe's first memory type suits everything.
    unsafe {
        let query = vk::ImageMemoryRequirementsInfo2::default().image(image);
        device.get_image_memory_requirements2(&query, &mut of_image);
        let query = vk::DeviceImageMemoryRequirements::default().create_info(&info);
        device.get_device_image_memory_requirements(&query, &mut of_info);
        let memory = device.allocate_memory(&memory.push_next(&mut dedicated), None).unwrap();
        let memory = gpu.own(memory, ash::Device::free_memory);
        let bind = vk::BindImageMemoryInfo::default().image(image).memory(memory);
        device.bind_image_memory2(&[bind]).unwrap();
    }
    for other in [of_image, of_info] {
        assert_eq!(format!("{:?}", other.memory_requirements), format!("{needs:?}"));
    }
    let image = gpu.adopt(image, &info);
    fill(&gpu, &image, &blocks_for(&info, 1));
    assert_same(&read_back(&gpu, &image), &blocks_for(&info, 1));
}

#[test]
fn neighbours_in_one_allocation_stay_apart_and_aliases_share_everything() {
    neighbours_and_aliases("mali-g52");
}

#[test]
fn aliases_share_everything_with_no_memory_type_for_both_images_and_buffers() {
    neighbours_and_aliases("mali-g52,split-memory");
}

fn neighbours_and_aliases(weak: &str) {
    let gpu = Gpu::new(&mended(weak));
    let info =
        texture_2d(F::BC7_UNORM_BLOCK, 20, 12).mip_levels(3).flags(vk::ImageCreateFlags::ALIAS);
    let made = [0; 3].map(|_| unbound(&gpu, &info));
    let needs = made[0].1;
    let step = needs.size.next_multiple_of(needs.alignment);
    let memory = gpu.allocate(needs.size(step + needs.size), false);
    let [first, second, alias] = [(0, 0), (1, step), (2, step)].map(|(index, offset)| {
        // SAFETY: the memory has room for the image at this offset.
        unsafe { gpu.device.bind_image_memory(made[index].0, memory, offset) }.unwrap();
        gpu.adopt(made[index].0, &info)
    });
    fill(&gpu, &second, &blocks_for(&info, 2));
    fill(&gpu, &first, &blocks_for(&info, 1));
    let reader = Reader::fetching(&gpu);
    for (image, seed) in [(first, 1), (second, 2), (alias, 2)] {
        assert_same(&read_back(&gpu, &image), &blocks_for(&info, seed));
        assert_same(&reader.read(&image), &reader.read(&filled(&gpu, info, seed)));
    }
}

/// `sparseBinding` promises this of every format.
#[test]
fn a_sparse_image_is_bound_a_page_at_a_time_in_any_order() {
    let gpu = Gpu::new(&mended("xclipse-940"));
    let (plain, reader) =
        (texture_2d(F::BC7_UNORM_BLOCK, 320, 300).mip_levels(2), Reader::fetching(&gpu));
    let expected = reader.read(&filled(&gpu, plain, 1));
    for flags in [Default::default(), BLOCK_VIEWS] {
        let info = plain.flags(flags | vk::ImageCreateFlags::SPARSE_BINDING);
        assert!(gpu.supports(&info));
        let (handle, needs) = unbound(&gpu, &info);
        let (memory, step) = (gpu.allocate(needs, false), 3 * needs.alignment);
        let binds = Vec::from_iter((0..needs.size).step_by(step as usize).map(|start| {
            let size = step.min(needs.size - start);
            let bind = vk::SparseMemoryBind::default().resource_offset(start).size(size);
            bind.memory(memory).memory_offset(needs.size - start - size)
        }));
        let binds = [vk::SparseImageOpaqueMemoryBindInfo::default().image(handle).binds(&binds)];
        let batch = vk::BindSparseInfo::default().image_opaque_binds(&binds);
        // SAFETY: this thread has the queue, and the binds cover the image once.
        unsafe {
            gpu.device.queue_bind_sparse(gpu.queue, &[batch], vk::Fence::null()).unwrap();
            gpu.device.queue_wait_idle(gpu.queue).unwrap();
        }
        let image = gpu.adopt(handle, &info);
        fill(&gpu, &image, &blocks_for(&info, 1));
        assert_same(&read_back(&gpu, &image), &blocks_for(&info, 1));
        assert_same(&reader.read(&image), &expected);
    }
}

#[test]
fn the_log_adds_up_what_the_images_cost() {
    let gpu = Gpu::new(&mended("mali-g52"));
    let info = texture_2d(F::BC1_RGB_UNORM_BLOCK, 64, 64);
    let (bytes, instance) =
        (unbound(&gpu, &info).1.size + unbound(&gpu, &info).1.size, gpu.instance.clone());
    drop(gpu);
    let totals = format!("BC bytes as blocks: 4096; BC bytes in memory: {bytes}");
    assert!(instance.log().contains(&totals), "{}", instance.log());
}

#[test]
fn no_decoder_is_compiled_while_recording_nor_for_a_format_without_an_image() {
    for memory in ["exact", "small"] {
        let gpu = Gpu::new(&mended("mali-g52").set("bc_memory", memory));
        let pipelines = || gpu.probe().live().get(&vk::ObjectType::PIPELINE).copied();
        assert_eq!(pipelines(), None);
        filled(&gpu, texture_2d(F::BC1_RGB_UNORM_BLOCK, 8, 8), 1);
        filled(&gpu, texture_2d(F::BC1_RGBA_SRGB_BLOCK, 8, 8), 1);
        assert_eq!(pipelines(), Some(1));
        // With `small`, each of its signs has a shader of its own.
        filled(&gpu, texture_2d(F::BC6H_SFLOAT_BLOCK, 128, 128).flags(BLOCK_VIEWS), 1);
        let instance = gpu.instance.clone();
        drop(gpu);
        let log = instance.log();
        assert!(log.contains("pipelines built while recording: 0"), "{log}");
    }
}

#[test]
fn whichever_call_runs_out_of_memory_its_error_comes_back_and_nothing_leaks() {
    const NO_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_HOST_MEMORY;
    let instance = std::sync::Arc::new(Instance::new(&mended("mali-g52")));
    let (probe, info) = (&instance.probe, texture_2d(F::BC1_RGB_UNORM_BLOCK, 8, 8));
    let gpu = Gpu::on(instance.clone()).unwrap();
    let image_fails_at = |call| {
        let before = probe.live();
        probe.fail_call(call);
        assert_eq!(gpu.try_image(info).err(), Some(NO_MEMORY));
        assert_eq!(probe.live(), before);
    };
    // The first image needs its decoder's module, two layouts and pipeline. Each has two parts.
    (0..4).for_each(image_fails_at);
    let (image, blocks) = (gpu.image(info), gpu.buffer(&blocks_for(&info, 1)));
    (0..2).for_each(image_fails_at);
    // What was made before a failure is kept for the next try, so each fails further on.
    let (buffer, mut failures) = (gpu.command_buffer(vk::CommandBufferLevel::PRIMARY), 0);
    for call in (0..8).flat_map(|call| [call; 3]) {
        probe.fail_call(call);
        let result =
            gpu.record_into(buffer, &Default::default(), |cmd| upload(cmd, &image, &blocks));
        assert_eq!(result.err(), probe.failed().then_some(NO_MEMORY));
        failures += usize::from(probe.failed());
    }
    probe.stop_failing();
    assert!(failures > 2);
    gpu.submit(&[buffer]);
    assert_same(&read_back(&gpu, &image), &blocks_for(&info, 1));
    drop(gpu);
    assert_eq!(probe.live(), Default::default());
}
