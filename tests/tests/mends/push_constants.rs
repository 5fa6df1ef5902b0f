//! 256 bytes of push constants, on phones that have 128.

use vk::ShaderStageFlags as Stages;
use vkmend_tests::*;

use crate::plot::{Plot, SIDE, assert_like, phone, plotting};

fn layout(
    gpu: &Gpu,
    sets: &[vk::DescriptorSetLayout],
    ranges: &[(Stages, u32, u32)],
) -> vk::PipelineLayout {
    let range =
        |&(stage_flags, offset, size): &_| vk::PushConstantRange { stage_flags, offset, size };
    let ranges: Vec<_> = ranges.iter().map(range).collect();
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(sets);
    gpu.layout_from(info.push_constant_ranges(&ranges))
}

/// Pushes `count` floats at byte `offset`: `first`, and then each one more.
fn push(cmd: Cmd, layout: vk::PipelineLayout, stages: Stages, offset: u32, first: u32, count: u32) {
    let values: Vec<_> = (first..first + count).map(|it| it as f32).collect();
    record!(cmd, cmd_push_constants(layout, stages, offset, bytemuck::cast_slice(&values)));
}

/// Each row of points has pushes of its own: before the address, across it and after it.
fn scene(plot: &Plot) -> Vec<crate::plot::Picture> {
    let block =
        "layout(push_constant) uniform Pushed { vec4 low; float across[44]; vec4 high[4]; };";
    let seen = "vec4(low.y, across[gl_VertexIndex + 18], across[43], high[gl_VertexIndex % 4].z)";
    let layout = layout(plot.gpu, &[], &[(Stages::VERTEX, 0, 256)]);
    let pipeline = plot.pipeline(&plotting(block, seen).layout(layout));
    let draws = |cmd: Cmd| {
        push(cmd, layout, Stages::VERTEX, 0, 0, 64);
        cmd.bind(pipeline);
        for row in 0..SIDE {
            // More pushes than a page of memory holds.
            (0..3).for_each(|it| push(cmd, layout, Stages::VERTEX, 16 * row, 100 * row + it, 3));
            record!(cmd, cmd_draw(SIDE, 1, 0, row));
        }
    };
    vec![plot.draw(draws), plot.draw_in_secondary(draws)]
}

#[test]
fn each_draw_sees_the_pushes_before_it() {
    assert_like(Setup::lavapipe(), [phone("adreno-650"), phone("xclipse-940")], scene);
}

#[test]
fn the_setting_forces_it() {
    assert_like(Setup::lavapipe(), [Setup::lavapipe().mend().set("push_constants", "true")], scene);
}

/// The vertex shader's constants end at the driver's last byte, and the fragment shader's follow.
#[test]
fn a_module_that_fits_makes_way_for_the_address_of_another_stage() {
    let scene = |plot: &Plot| {
        let vertex =
            "layout(push_constant) uniform Pushed { vec4 first; layout(offset = 112) vec4 last; };";
        let fragment = "layout(push_constant) uniform Pushed { layout(offset = 128) mat4 more; };
            layout(location = 0) flat in vec4 seen; layout(location = 0) out vec4 color;
            void main() { color = more * seen; }";
        let ranges = [(Stages::VERTEX, 0, 128), (Stages::FRAGMENT, 128, 64)];
        let layout = layout(plot.gpu, &[], &ranges);
        let state = plotting(vertex, "first + last").stage(Stages::FRAGMENT, fragment);
        let pipeline = plot.pipeline(&state.layout(layout));
        vec![plot.draw(|cmd| {
            cmd.bind(pipeline);
            push(cmd, layout, Stages::FRAGMENT, 128, 1, 16);
            push(cmd, layout, Stages::VERTEX, 0, 20, 32);
            cmd.draw(0..1);
        })]
    };
    assert_like(Setup::lavapipe(), [phone("adreno-650")], scene);
}

const COMPUTE: &str =
    "layout(push_constant) uniform Pushed { float index; layout(offset = LAST) float last; };
    layout(binding = 0) buffer Results { float results[]; };
    void main() { results[int(index)] = last; }";

/// Two dispatches with push constants of so many bytes, and the shader that they ran.
fn dispatches(gpu: &Gpu, bytes: u32) -> (Vec<f32>, Vec<u32>) {
    let words = glsl(Stages::COMPUTE, &COMPUTE.replace("LAST", &(bytes - 4).to_string()));
    let results = gpu.buffer(&[0.0_f32; 2]);
    let set = gpu.set(&[Binding::storage(&results)]);
    let layout = layout(gpu, &[set.layout], &[(Stages::COMPUTE, 0, bytes)]);
    let pipeline = gpu.compute(words.clone(), layout, &[]);
    gpu.run(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        for first in 0..2 {
            push(cmd, layout, Stages::COMPUTE, 0, first, bytes / 4);
            cmd.dispatch(1, 1, 1);
            cmd.barrier();
        }
    });
    (gpu.read_buffer(&results), words)
}

#[test]
fn a_pipeline_that_fits_keeps_its_shader_and_takes_no_memory() {
    let gpu = Gpu::new(&phone("adreno-650"));
    assert_eq!(gpu.limits.max_push_constants_size, 256);
    let added_buffers = |bytes: u32| {
        let count = || gpu.probe().live().get(&vk::ObjectType::BUFFER).copied().unwrap_or(0);
        let before = count();
        gpu.probe().clear();
        let (results, words) = dispatches(&gpu, bytes);
        assert_eq!(results, [bytes / 4 - 1, bytes / 4].map(|it| it as f32));
        assert_eq!(gpu.probe().modules() == [words], bytes == 128);
        count() - before - 1
    };
    assert_eq!([128, 256, 132].map(added_buffers), [0, 1, 0]);
}

#[test]
fn a_command_buffer_that_begins_again_gives_its_memory_back() {
    let gpu = Gpu::new(&phone("adreno-650").validation(Validation::Off));
    let layout = layout(&gpu, &[], &[(Stages::COMPUTE, 0, 256)]);
    let buffer = gpu.command_buffer(vk::CommandBufferLevel::PRIMARY);
    let pushes = |cmd: Cmd| (0..3000).for_each(|it| push(cmd, layout, Stages::COMPUTE, 252, it, 1));
    let record = || gpu.record_into(buffer, &Default::default(), pushes).map(drop);
    // Each call that makes the layer's buffer fails in turn, after the one that begins.
    for call in 1..5 {
        gpu.probe().fail_call(call);
        assert_eq!(record(), Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY));
    }
    record().unwrap();
    let live = gpu.probe().live();
    (0..3).for_each(|_| record().unwrap());
    assert_eq!(gpu.probe().live(), live);
}

#[test]
fn with_the_mend_off_the_phone_refuses_them() {
    let gpu = Gpu::new(&phone("adreno-650").set("push_constants", "false"));
    assert_eq!(gpu.limits.max_push_constants_size, 128);
    let ranges = [vk::PushConstantRange { stage_flags: Stages::COMPUTE, offset: 0, size: 132 }];
    let info = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges);
    // SAFETY: the weak layer stops the call.
    assert!(unsafe { gpu.device.create_pipeline_layout(&info, None) }.is_err());
    assert_eq!(gpu.probe().take_violations().len(), 1);
}
