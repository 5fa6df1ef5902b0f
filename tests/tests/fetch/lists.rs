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

/// The runs reach across the stretches that the shader's invocations take.
#[test]
fn a_list_of_a_hundred_thousand_indices_is_made_to_its_end() {
    quietly(vec![phone().validation(Validation::Off)], |gpu| {
        let image = canvas(gpu);
        let pass = gpu.pass(Api::RenderPass, &[image]);
        let indices = gpu.buffer(&[&THREE[..], &[RESTART; 99_984], &THREE].concat());
        let pipeline = gpu.pipeline(&pass, &fans());
        let draw = |cmd: Cmd| paint_indexed(cmd, pipeline, &indices, 100_000);
        let trace = traced(gpu, || gpu.run(|cmd| cmd.render(&pass, || draw(cmd))));
        trace.assert_counts(&[3; 99_998]);
        assert!(trace.draws.iter().all(|draw| draw.after_barrier));
        assert_mixed(gpu, &image, &[5; 6]);
    });
}

/// What the shader is asked for, as its push constants.
#[derive(Clone, Copy, Debug)]
struct Listing {
    count: u32,
    bits: u32,
    restarts: bool,
    size: u32,
    step: u32,
    fan: bool,
    swapped: [u32; 2],
}

impl Listing {
    fn expected(self, indices: &[u32]) -> Vec<u32> {
        let (size, step) = (self.size as usize, self.step as usize);
        let mut list = Vec::new();
        for run in indices.split(|&it| self.restarts && it == !0 >> (32 - self.bits)) {
            for (number, window) in run.windows(size).step_by(step).enumerate() {
                let mut corners = window.to_vec();
                if (size, step) == (6, 2) {
                    corners[1] = run[(2 * number).checked_sub(2).unwrap_or(1)];
                    corners[5] = run[2 * number + if 2 * number + 7 < run.len() { 6 } else { 5 }];
                    if number % 2 == 1 {
                        corners.swap(3, if self.swapped == [0, 2] { 5 } else { 1 });
                    }
                }
                if self.fan {
                    corners[0] = run[0];
                } else if number % 2 == 1 {
                    corners.swap(self.swapped[0] as usize, self.swapped[1] as usize);
                }
                list.extend(corners);
            }
        }
        list.resize(indices.windows(size).step_by(step).len() * size, !0);
        list
    }

    fn run(self, gpu: &Gpu, shader: &[u32], indices: &[u32], words: usize) -> Vec<u32> {
        let width = self.bits as usize / 8;
        let mut bytes: Vec<_> =
            indices.iter().flat_map(|it| it.to_le_bytes().into_iter().take(width)).collect();
        let input = bytes.len().div_ceil(4);
        bytes.resize((input + words) * 4, 0);
        let buffer = gpu.buffer(&bytes);
        let set = gpu.set(&[Binding::storage(&buffer)]);
        let pipeline = gpu.compute(shader.to_vec(), gpu.layout(&[set.layout]), &[]);
        let Self { count, bits, restarts, size, step, fan, swapped: [a, b] } = self;
        gpu.run(|cmd| {
            cmd.bind(pipeline);
            cmd.bind_sets(pipeline, 0, &[set], &[]);
            cmd.push(pipeline, &[count, bits, restarts.into(), size, step, fan.into(), a, b]);
            cmd.dispatch(1, 1, 1);
        });
        gpu.read_buffer(&buffer).split_off(input)
    }
}

/// One command buffer may run on two queues at once. Each then draws from a list that the other is
/// making, so no word of it may ever hold anything but its final value.
#[test]
fn the_shader_lists_random_indices_and_writes_each_word_once() {
    let source = include_str!("../../../layer/mends/src/fetch/list.comp");
    let restarts = include_str!("../../../layer/mends/src/restarts.glsl");
    let source = &source.replace("#include \"../restarts.glsl\"", restarts);
    let counting = source.replace("corner] = index;", "corner] += 1u;");
    assert_eq!(source.matches("words[").count(), 3, "the declaration, a read and one store");
    let [shader, counting] = [source, &counting].map(|it| glsl(vk::ShaderStageFlags::COMPUTE, it));
    let shapes = [
        (1, 1, false, [0, 0]),
        (2, 1, false, [0, 0]),
        (3, 3, false, [0, 0]),
        (3, 1, true, [0, 0]),
        (3, 1, false, [1, 2]),
        (3, 1, false, [0, 1]),
        (4, 4, false, [0, 0]),
        (6, 2, false, [2, 4]),
        (6, 2, false, [0, 2]),
    ];
    let mut seed = 1_u32;
    let mut below = |end: u32| {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (seed >> 8) % end
    };
    let gpu = &Gpu::new(&Setup::lavapipe().validation(Validation::Off));
    for case in 0..49 {
        let (size, step, fan, swapped) = shapes[(case + 3) % shapes.len()];
        let count = if case == 48 { 4_000_000 } else { 6 + below([20, 300, 5000][case % 3]) };
        let (bits, restarts) = ([8, 16, 32][below(3) as usize], below(5) > 0);
        let listing = Listing { count, bits, restarts, size, step, fan, swapped };
        let run = [3, 12, 400][below(3) as usize];
        let index = |_| if below(run) == 0 { !0 >> (32 - bits) } else { below(255) };
        let indices: Vec<_> = (0..count).map(index).collect();
        let expected = listing.expected(&indices);
        gpu.case(listing, || {
            assert!(listing.run(gpu, &shader, &indices, expected.len()) == expected);
            if case < 16 {
                assert_all(&listing.run(gpu, &counting, &indices, expected.len()), 1);
            }
        });
    }
}

#[test]
fn the_layers_compute_shader_is_built_from_its_source() {
    assert_built_from_source("layer/mends/src/fetch/list.comp");
}
