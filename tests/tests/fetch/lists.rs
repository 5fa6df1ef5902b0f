//! Draws whose primitives only the index buffer knows: indexed fans, and restarts.

use vkmend_tests::*;

use crate::draws::RESTART;
use crate::profiles::*;
use crate::support::*;

fn fans() -> Graphics {
    Graphics { restart: true, ..mixer().topology(vk::PrimitiveTopology::TRIANGLE_FAN) }
}

/// Indices 0, 1 and 2 are the corners of a full-screen triangle.
fn paint_indexed(cmd: Cmd, pipeline: Pipeline, indices: &Buffer, count: u32) {
    cmd.bind(pipeline);
    cmd.push(pipeline, &[5_u32]);
    record!(cmd, cmd_bind_index_buffer(indices.handle, 0, vk::IndexType::UINT16));
    record!(cmd, cmd_draw_indexed(count, 1, 0, 0, 0));
}

/// Two triangles, then one.
const THREE: [u16; 8] = [0, 1, 2, 1, RESTART, 2, 0, 1];

#[test]
fn indices_that_the_gpu_writes_just_before_and_that_change_between_submissions() {
    on(without_order(), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let pipeline = gpu.pipeline(&pass, &fans());
        let staging = gpu.buffer(&THREE);
        let usage = vk::BufferUsageFlags::INDEX_BUFFER | vk::BufferUsageFlags::TRANSFER_DST;
        let indices = gpu.buffer_for(usage, &[0_u16; 8]);
        let frame = gpu.record(|cmd| {
            let all = [vk::BufferCopy::default().size(16)];
            record!(cmd, cmd_copy_buffer(staging.handle, indices.handle, &all));
            let ready = [vk::MemoryBarrier::default()
                .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
                .dst_access_mask(vk::AccessFlags::INDEX_READ)];
            let (from, to) =
                (vk::PipelineStageFlags::TRANSFER, vk::PipelineStageFlags::VERTEX_INPUT);
            record!(cmd, cmd_pipeline_barrier(from, to, Default::default(), &ready, &[], &[]));
            cmd.render(&pass, || paint_indexed(cmd, pipeline, &indices, 8));
        });
        let trace = traced(gpu, || gpu.submit(&[frame.unwrap()]));
        trace.assert_counts(&[3; 6]);
        trace.assert_barrier_before_each();
        assert_mixed(gpu, &image, &[5; 3]);

        gpu.write_buffer(&staging, &[RESTART, 0, 1, RESTART, 1, 2, 0, RESTART]);
        gpu.submit(&[frame.unwrap()]);
        assert_mixed(gpu, &image, &[5; 4]);
    });
}

#[test]
fn indices_that_only_a_dependency_of_the_pass_makes_ready() {
    quietly(without_order(), |gpu| {
        let image = canvas(gpu);
        let mut info = PassInfo::new(Api::RenderPass, &[image]);
        info.dependencies = vec![
            vk::SubpassDependency::default()
                .src_subpass(vk::SUBPASS_EXTERNAL)
                .src_stage_mask(vk::PipelineStageFlags::TRANSFER)
                .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
                .dst_stage_mask(vk::PipelineStageFlags::VERTEX_INPUT)
                .dst_access_mask(vk::AccessFlags::INDEX_READ),
        ];
        let pass = gpu.pass_from(info);
        let pipeline = gpu.pipeline(&pass, &fans());
        let (staging, indices) = (gpu.buffer(&THREE), gpu.buffer(&[0_u16; 8]));
        gpu.run(|cmd| {
            let all = [vk::BufferCopy::default().size(16)];
            record!(cmd, cmd_copy_buffer(staging.handle, indices.handle, &all));
            cmd.render(&pass, || paint_indexed(cmd, pipeline, &indices, 8));
        });
        assert_mixed(gpu, &image, &[5; 3]);
    });
}

#[test]
fn the_applications_compute_state_survives() {
    on(without_order(), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let (pipeline, indices) = (gpu.pipeline(&pass, &fans()), gpu.buffer(&THREE));
        let counter = gpu.buffer(&[1_u32]);
        let set = gpu.set(&[Binding::storage(&counter)]);
        let source =
            "layout(binding = 0) buffer Counter { uint count; }; void main() { count *= 7u; }";
        let compute = gpu.compute(source, gpu.layout(&[set.layout]), &[]);
        gpu.run(|cmd| {
            cmd.bind(compute);
            cmd.bind_sets(compute, 0, &[set], &[]);
            cmd.render(&pass, || paint_indexed(cmd, pipeline, &indices, 8));
            cmd.dispatch(1, 1, 1);
        });
        assert_mixed(gpu, &image, &[5; 3]);
        assert_eq!(gpu.read_buffer::<u32>(&counter), [7]);
    });
}

#[test]
fn in_secondaries() {
    on(without_order(), |gpu, api| {
        let image = canvas(gpu);
        let pass = gpu.pass(api, &[image]);
        let (pipeline, indices) = (gpu.pipeline(&pass, &fans()), gpu.buffer(&THREE));
        let secondaries =
            [(pass.framebuffer, 8), (vk::Framebuffer::null(), 4)].map(|(framebuffer, count)| {
                gpu.secondary(&pass, 0, framebuffer, |cmd| {
                    paint_indexed(cmd, pipeline, &indices, count)
                })
            });
        let trace = traced(gpu, || gpu.run(|cmd| cmd.execute(&pass, &secondaries)));
        trace.assert_counts(&[3; 8]);
        trace.assert_barrier_before_each();
        assert_mixed(gpu, &image, &[5; 5]);
    });
}

#[test]
fn a_devices_first_such_pipeline_made_in_the_middle_of_a_pass() {
    quietly(without_order(), |gpu| {
        let image = canvas(gpu);
        let (pass, indices) = (gpu.pass(Api::RenderPass, &[image]), gpu.buffer(&THREE));
        let draw = |cmd: Cmd| paint_indexed(cmd, gpu.pipeline(&pass, &fans()), &indices, 8);
        let frame = gpu.record(|cmd| cmd.render(&pass, || draw(cmd)));
        let trace = traced(gpu, || gpu.submit(&[frame.unwrap()]));
        trace.assert_counts(&[3; 6]);
        trace.assert_barrier_before_each();
        assert_mixed(gpu, &image, &[5; 3]);
    });
}

#[test]
fn the_longest_list_is_made_to_its_end() {
    quietly(vec![phone().validation(Validation::Off)], |gpu| {
        let image = canvas(gpu);
        let pass = gpu.pass(Api::RenderPass, &[image]);
        let indices = gpu.buffer(&[&[RESTART; 64_992][..], &THREE].concat());
        let pipeline = gpu.pipeline(&pass, &fans());
        gpu.run(|cmd| cmd.render(&pass, || paint_indexed(cmd, pipeline, &indices, 65_000)));
        assert_mixed(gpu, &image, &[5; 3]);
    });
}

#[test]
fn the_layers_compute_shader_is_built_from_its_source() {
    assert_built_from_source("layer/mends/src/fetch/list.comp");
}
