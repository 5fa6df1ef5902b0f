//! Pools that are reset or destroyed while what came from them is alive.

use vk::ObjectType as Object;
use vkmend_tests::heap::heap;
use vkmend_tests::*;

use crate::leaving_nothing;
use crate::scenes::*;
use crate::support::*;

#[test]
fn a_command_pool_takes_the_layer_s_objects_with_it() {
    leaving_nothing(|| {
        let device = Gpu::new(&unordered("minimal"));
        let images = Images::new(&device);
        let pass = images.pass(&device, Api::RenderPass, 9);
        let draws = [FAN, SECONDARY].map(|scene| (scene, (scene.prepare)(&device, &pass, &images)));
        let use_a_pool = || {
            let gpu = &mut Gpu::sharing(&device.shared).unwrap();
            // The first pool holds the harness's barrier, which a reset would lose.
            // SAFETY: family 0 is the queue's.
            let pool =
                unsafe { gpu.device.create_command_pool(&Default::default(), None) }.unwrap();
            let first = std::mem::replace(&mut gpu.pool, pool);
            let buffers = [(); 2].map(|()| Buffers::new(gpu));
            gpu.pool = first;
            gpu.own(pool, ash::Device::destroy_command_pool);
            for flags in [
                Default::default(),
                vk::CommandPoolResetFlags::RELEASE_RESOURCES,
                Default::default(),
            ] {
                let sets = gpu.probe().live()[&Object::DESCRIPTOR_SET];
                // SAFETY: nothing is pending.
                unsafe { gpu.device.reset_command_pool(pool, flags) }.unwrap();
                assert_eq!(gpu.probe().live()[&Object::DESCRIPTOR_SET], 1, "of {sets} sets");
                for (buffers, (scene, draws)) in buffers.iter().zip(&draws) {
                    gpu.submit(&[buffers.record(gpu, *scene, &pass, draws).unwrap()]);
                    images.assert_mixed(gpu, 9, scene.mixes);
                }
            }
        };
        let before = device.probe().live();
        use_a_pool();
        let (mut after, blocks) = (device.probe().live(), heap().blocks);
        // A twin stays with its framebuffer.
        *after.get_mut(&Object::FRAMEBUFFER).unwrap() -= 1;

        assert_eq!(after, before);
        use_a_pool();
        assert_eq!(heap().blocks, blocks);
    });
}

/// The layer's copy of such a set follows its updates, for as long as the command buffer lives.
#[test]
fn a_descriptor_pool_goes_while_a_command_buffer_follows_its_sets() {
    leaving_nothing(|| {
        // Without validation, the driver gives a new set an old one's handle.
        for validation in [Validation::Core, Validation::Off] {
            follow_sets(&Gpu::new(&unordered("").validation(validation)));
        }
    });
}

fn follow_sets(gpu: &Gpu) {
    let images = Images::new(gpu);
    let pass = images.pass(gpu, Api::RenderPass, 9);
    let declared = [Binding::storage(&images.forty).declaration(0)];
    let mut flags = vk::DescriptorSetLayoutBindingFlagsCreateInfo::default()
        .binding_flags(&[vk::DescriptorBindingFlags::UPDATE_AFTER_BIND]);
    let layouts = [gpu.set_layout(
        vk::DescriptorSetLayoutCreateInfo::default()
            .flags(vk::DescriptorSetLayoutCreateFlags::UPDATE_AFTER_BIND_POOL)
            .bindings(&declared)
            .push_next(&mut flags),
    )];
    let pipeline = summing(gpu, &pass, layouts[0]);
    let sizes = [vk::DescriptorPoolSize { ty: declared[0].descriptor_type, descriptor_count: 1 }];
    let info = vk::DescriptorPoolCreateInfo::default()
        .flags(
            vk::DescriptorPoolCreateFlags::UPDATE_AFTER_BIND
                | vk::DescriptorPoolCreateFlags::FREE_DESCRIPTOR_SET,
        )
        .max_sets(1)
        .pool_sizes(&sizes);
    let new_pool = || {
        // SAFETY: the create-info is valid.
        let pool = unsafe { gpu.device.create_descriptor_pool(&info, None) }.unwrap();
        gpu.own(pool, ash::Device::destroy_descriptor_pool)
    };

    let mut pool = new_pool();
    // Each turn leaves its command buffer as it is, with a set that is gone.
    for turn in 0..7u32 {
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        // SAFETY: the pool is empty.
        let handles = unsafe { gpu.device.allocate_descriptor_sets(&info) }.unwrap();
        let set = Set { handle: handles[0], layout: layouts[0] };
        let recorded = gpu.record(|cmd| cmd.render(&pass, || paint_with(cmd, pipeline, set)));
        gpu.update(set, 0, &Binding::storage(&gpu.buffer(&[turn])));
        gpu.submit(&[recorded.unwrap()]);
        images.assert_mixed(gpu, 9, &[1 + 4 * turn]);
        // SAFETY: nothing is pending.
        unsafe {
            match turn % 3 {
                0 => gpu.device.reset_descriptor_pool(pool, Default::default()).unwrap(),
                1 => gpu.device.free_descriptor_sets(pool, &handles).unwrap(),
                _ => {
                    gpu.destroy(pool);
                    pool = new_pool();
                }
            }
        }
    }
}

/// DXVK resets a pool and then begins its buffer, which is a second reset.
#[test]
fn a_reset_keeps_the_last_recordings_descriptor_pool_unless_told_to_release() {
    leaving_nothing(|| {
        let gpu = &Gpu::new(&unordered("minimal"));
        let (image, buffer) = (canvas(gpu), gpu.command_buffer(vk::CommandBufferLevel::PRIMARY));
        let pass = gpu.pass(Api::RenderPass, &[image]);
        let pipeline = gpu.pipeline(&pass, &mixer());
        let pools = || gpu.probe().live().get(&Object::DESCRIPTOR_POOL).copied().unwrap_or(0);
        let before = pools();
        for (flags, kept) in
            [(Default::default(), 1), (vk::CommandBufferResetFlags::RELEASE_RESOURCES, 0)]
        {
            let draw = |cmd: Cmd| cmd.render(&pass, || paint(cmd, pipeline, 1));
            gpu.record_into(buffer, &Default::default(), draw).unwrap();
            // SAFETY: the buffer was never submitted.
            unsafe { gpu.device.reset_command_buffer(buffer, flags) }.unwrap();
            gpu.record_into(buffer, &Default::default(), |_| {}).unwrap();
            assert_eq!(pools() - before, kept);
        }
    });
}
