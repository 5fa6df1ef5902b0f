//! The layer's descriptor sets do not grow with a draw's pieces, or with passes.

use vkmend_tests::*;

use crate::layouts::*;
use crate::profiles::*;
use crate::support::*;

/// Validation's time grows with the square of the barriers.
fn unwatched(weak: &str) -> Gpu {
    Gpu::new(&Setup { trace: false, ..lavapipe(weak).validation(Validation::Off).features(|_| {}) })
}

/// The sets that are alive after recording `commands`, but for the application's.
fn sets_of(gpu: &Gpu, commands: impl FnOnce(Cmd)) -> ash::prelude::VkResult<usize> {
    let alive = || gpu.probe().live().get(&vk::ObjectType::DESCRIPTOR_SET).copied().unwrap_or(0);
    let before = alive();
    gpu.record(commands).map(|_| alive() - before)
}

#[test]
fn seventy_thousand_pieces_or_passes_take_a_few_sets() {
    let gpu = &unwatched("no-order");
    let pass = gpu.pass(Api::RenderPass, &[canvas(gpu)]);
    let based = mixing("layout(location = 0) flat in uint base;", "base")
        .vertex("layout(location = 0) out uint base; void main() { base = gl_BaseInstance; }");
    for (state, vertices, instances, passes) in [
        (mixing("", "gl_PrimitiveID"), 210_000, 1, 1),
        (based, 3, 70_000, 1),
        (mixer(), 3, 1, 70_000),
    ] {
        let pipeline = gpu.pipeline(&pass, &state);
        let sets = sets_of(gpu, |cmd| {
            cmd.bind(pipeline);
            for _ in 0..passes {
                cmd.render(&pass, || record!(cmd, cmd_draw(vertices, instances, 0, 0)));
            }
        });
        // One for each block of the layer's memory.
        assert!(matches!(sets, Ok(1..=4)), "{sets:?}");
    }
}

/// Counts the sets for some draws of some triangles, in a layout with these dynamic buffers.
fn with_dynamic_buffers(
    gpu: &Gpu,
    uniform: usize,
    storage: usize,
) -> impl Fn(u32, u32) -> ash::prelude::VkResult<usize> {
    let (pass, buffer) = (gpu.pass(Api::RenderPass, &[canvas(gpu)]), gpu.buffer(&[0_u32]));
    let kinds = [
        vec![Binding::buffer(vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC, &buffer, 4); uniform],
        vec![Binding::buffer(vk::DescriptorType::STORAGE_BUFFER_DYNAMIC, &buffer, 4); storage],
    ];
    let state = mixing("", "gl_PrimitiveID").layout(gpu.layout(&[gpu.set(&kinds.concat()).layout]));
    let pipeline = gpu.pipeline(&pass, &state);
    move |draws, triangles| {
        sets_of(gpu, |cmd| {
            cmd.bind(pipeline);
            cmd.render(&pass, || (0..draws).for_each(|_| cmd.draw(0..3 * triangles)));
        })
    }
}

/// The layout has all the push constants too.
const FEW_DYNAMIC: &str = "no-order,maxPushConstantsSize=128,max-dynamic-uniform-buffers=8,maxDescriptorSetStorageBuffersDynamic=4";

#[test]
fn with_no_dynamic_uniform_buffer_free_a_storage_buffer_serves() {
    let sets = with_dynamic_buffers(&unwatched(FEW_DYNAMIC), 8, 3)(1, 10_000);
    assert!(matches!(sets, Ok(1..=4)), "{sets:?}");
}

#[test]
fn with_neither_free_each_value_takes_one_set() {
    let gpu = &unwatched(FEW_DYNAMIC);
    assert_eq!(with_dynamic_buffers(gpu, 8, 4)(100, 10), Ok(10));
}

/// Each of 50,000 sets of the application's is copied, since its layout leaves no set number free.
#[test]
fn the_sets_of_a_command_buffer_have_a_limit_only_on_lavapipe() {
    const SETS: u32 = 50_000;
    let weak = Config { no_order: true, ..Config::default() };
    let setup = profile(Driver::SwiftShader, weak).validation(Validation::Off);
    let gpu = &Gpu::new(&Setup { trace: false, ..setup });
    let pass = gpu.pass(Api::RenderPass, &[canvas(gpu)]);
    let layout = gpu.set_layout(Default::default());
    let pipeline = gpu.pipeline(&pass, &mixer().layout(gpu.layout(&[layout; 4])));
    let sizes = [vk::DescriptorPoolSize::default().descriptor_count(1)];
    let layouts = vec![layout; SETS as usize];
    // SAFETY: the pool has room for the sets, which are empty.
    let sets = unsafe {
        let pool = vk::DescriptorPoolCreateInfo::default().max_sets(SETS).pool_sizes(&sizes);
        let pool = gpu.device.create_descriptor_pool(&pool, None).unwrap();
        let pool = gpu.own(pool, ash::Device::destroy_descriptor_pool);
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
        gpu.device.allocate_descriptor_sets(&info.set_layouts(&layouts)).unwrap()
    };
    let copies = sets_of(gpu, |cmd| {
        cmd.render(&pass, || {
            for handle in sets {
                cmd.bind_sets(pipeline, 3, &[Set { handle, layout }], &[]);
                paint(cmd, pipeline, 0);
            }
        })
    });
    assert_eq!(copies, Ok(SETS as usize));
}

/// Lavapipe maps memory for each bind with a dynamic offset, and would crash. Every set number is
/// taken, and the draws after the cut one need the application's sets and push constants again.
#[test]
fn seventy_thousand_pieces_are_drawn() {
    const PIECES: u32 = 70_000;
    let gpu = &unwatched("no-order,max-sets=4");
    let image = gpu.image_with(target(R32, 1, 1), &[0_u32]);
    let pass = gpu.pass(Api::RenderPass, &[image]);
    let sets = [1, 10, 100, 1000].map(|value| term(gpu, value));
    let (declarations, sum) = terms(4);
    let state = mixing(&declarations, &format!("{sum} + gl_PrimitiveID"));
    let numbered = gpu.pipeline(&pass, &state.layout(gpu.layout(&layouts(&sets))));
    let short = summing(gpu, &pass, &layouts(&sets[..2]));
    gpu.run(|cmd| {
        cmd.bind_sets(numbered, 0, &sets, &[0, 256, 0, 256]);
        cmd.push(numbered, &[50_000]);
        cmd.render(&pass, || {
            for (pipeline, triangles) in [(numbered, PIECES), (short, 1), (numbered, 2)] {
                cmd.bind(pipeline);
                cmd.draw(0..3 * triangles);
            }
        })
    });
    let values = (52_121..).take(PIECES as usize).chain([50_021, 52_121, 52_122]);
    assert_all(&gpu.read(&image), mix(0, &values.collect::<Vec<_>>()));
}

#[test]
fn with_no_push_constant_free_lavapipe_runs_out_of_memory_before_it_would_crash() {
    let gpu = &unwatched("no-order");
    let pass = gpu.pass(Api::RenderPass, &[canvas(gpu)]);
    let all = vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL);
    let ranges = [all.size(gpu.limits.max_push_constants_size)];
    let layout =
        gpu.layout_from(vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&ranges));
    let pipeline = gpu.pipeline(&pass, &mixing("", "gl_PrimitiveID").layout(layout));
    let recorded = gpu.record(|cmd| {
        cmd.bind(pipeline);
        cmd.render(&pass, || cmd.draw(0..210_000));
    });
    assert_eq!(recorded.err(), Some(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
}
