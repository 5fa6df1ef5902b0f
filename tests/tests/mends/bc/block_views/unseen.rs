//! Stores that recording cannot follow. They warn, and the next barrier that names their image
//! decodes them.

use super::stores::{compute, dispatch, set_with, storable, storing_at};
use super::*;

const AFTER_BIND: vk::DescriptorBindingFlags = vk::DescriptorBindingFlags::UPDATE_AFTER_BIND;

fn warnings(gpu: &Gpu) -> usize {
    gpu.log().matches("inexact (bc-unseen-stores)").count()
}

#[test]
fn a_descriptor_is_written_after_recording_and_after_a_store_that_was_seen() {
    let gpu = Gpu::new(&mended("mali-g720"));
    let (texture, bindings) = storable(&gpu);
    let (seen, unseen) = (gpu.set(&bindings), set_with(&gpu, &bindings, AFTER_BIND));
    let one_block = gpu.compute(storing_at("0").as_str(), gpu.layout(&[seen.layout]), &[]);
    let all_blocks = compute(&gpu, unseen.layout);
    let recorded = gpu.record(|cmd| {
        cmd.bind(one_block);
        cmd.bind_sets(one_block, 0, &[seen], &[]);
        cmd.dispatch(1, 1, 1);
        cmd.barrier();
        dispatch(cmd, all_blocks, unseen);
        cmd.transition(&texture.image, GENERAL, GENERAL);
    });
    gpu.update(unseen, 0, &bindings[0]);
    gpu.submit(&[recorded.unwrap()]);
    texture.assert_is_written();
    assert_eq!(warnings(&gpu), 1);
}

#[test]
fn a_copy_or_the_write_before_it_runs_on_into_another_binding() {
    for copy_runs_on in [true, false] {
        let gpu = Gpu::new(&mended("mali-g52"));
        let texture = Texture::new(&gpu, F::BC7_UNORM_BLOCK, Usage::STORAGE);
        let plain = texture_2d(F::R32G32B32A32_UINT, 1, 1);
        let plain = gpu.image(plain.usage(plain.usage | Usage::STORAGE)).view;
        let views = [plain, texture.blocks(LEVEL, LAYER).view];
        let source = gpu.set(&views.map(Binding::storage_image));
        let target = gpu.set(&[plain; 2].map(Binding::storage_image));
        let copy = vk::CopyDescriptorSet::default().src_set(source.handle).dst_set(target.handle);
        let copy = match copy_runs_on {
            true => copy.descriptor_count(2),
            false => copy.src_binding(1).dst_binding(1).descriptor_count(1),
        };
        if !copy_runs_on {
            let both = views.map(|it| (it, vk::Sampler::null()));
            gpu.update(source, 1, &Binding::storage_image(plain));
            gpu.update(source, 0, &Binding::images(vk::DescriptorType::STORAGE_IMAGE, &both));
        }
        // SAFETY: both sets have these descriptors.
        unsafe { gpu.device.update_descriptor_sets(&[], &[copy]) };
        let main = storing_at("gl_WorkGroupID").replace("binding = 0", "binding = 1");
        let pipeline = gpu.compute(main.as_str(), gpu.layout(&[target.layout]), &[]);
        gpu.run(|cmd| {
            dispatch(cmd, pipeline, target);
            cmd.transition(&texture.image, GENERAL, GENERAL);
        });
        texture.assert_is_written();
        assert_eq!(warnings(&gpu), 1, "{copy_runs_on}");
    }
}

#[test]
fn a_pass_ends_in_another_command_buffer() {
    let gpu = Gpu::new(&mended("hide=textureCompressionBC"));
    let (texture, bindings) = storable(&gpu);
    let set = gpu.set(&bindings);
    let pass = gpu.pass(Api::Dynamic, &[gpu.image(target(F::R8_UNORM, BLOCKS[0], BLOCKS[1]))]);
    let state = Graphics::new(storing_at("gl_FragCoord").as_str());
    let pipeline = gpu.pipeline(&pass, &state.layout(gpu.layout(&[set.layout])));
    let [first, second] = [0; 2].map(|_| gpu.command_buffer(vk::CommandBufferLevel::PRIMARY));
    let first = gpu.record_into(first, &Default::default(), |cmd| {
        cmd.enter_layouts(&pass);
        cmd.begin_rendering(&pass, vk::RenderingFlags::SUSPENDING);
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        cmd.draw(0..3);
        cmd.end_rendering();
    });
    let second = gpu.record_into(second, &Default::default(), |cmd| {
        cmd.begin_rendering(&pass, vk::RenderingFlags::RESUMING);
        cmd.end_rendering();
        // It waits for the fragment shader alone, as a barrier inside a pass might.
        let barrier = texture.barrier([GENERAL; 2]).src_access_mask(vk::AccessFlags::SHADER_WRITE);
        let (from, to) = (Stages::FRAGMENT_SHADER, Stages::ALL_COMMANDS);
        record!(cmd, cmd_pipeline_barrier(from, to, Default::default(), &[], &[], &[barrier]));
        cmd.barrier();
    });
    gpu.submit(&[first.unwrap(), second.unwrap()]);
    texture.assert_is_written();
    assert_eq!(warnings(&gpu), 1);
}

#[test]
fn descriptors_are_bound_for_ray_tracing() {
    let extensions = [
        vk::KHR_DEFERRED_HOST_OPERATIONS_NAME,
        vk::KHR_ACCELERATION_STRUCTURE_NAME,
        vk::KHR_RAY_TRACING_PIPELINE_NAME,
    ];
    let gpu = Gpu::new(&Setup::lavapipe().mend().set("bc", "true").extensions(&extensions));
    let set = gpu.set(&storable(&gpu).1);
    let layout = gpu.layout(&[set.layout]);
    for (point, expected) in
        [(vk::PipelineBindPoint::COMPUTE, 0), (vk::PipelineBindPoint::RAY_TRACING_KHR, 1)]
    {
        gpu.run(|cmd| record!(cmd, cmd_bind_descriptor_sets(point, layout, 0, &[set.handle], &[])));
        assert_eq!(warnings(&gpu), expected);
    }
}
