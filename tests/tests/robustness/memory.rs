//! The layer's memory over a long run, and where it has nothing to do.

use vkmend_tests::heap::heap;
use vkmend_tests::*;

use crate::scenes::*;
use crate::support::*;
use crate::{leaving_nothing, rounds};

/// Each frame makes views, a pass, a framebuffer, layouts and a pipeline, records a scene, and
/// drops them. The layer's work ends there, so only a few frames wait for the driver to draw.
fn frames(setup: &Setup, count: u32) {
    const CYCLE: u32 = 2 * SCENES.len() as u32;
    let gpu = &Gpu::new(&setup.clone().set("log", "warn"));
    let (images, buffers) = (Images::new(gpu), Buffers::new(gpu));
    let mut settled = None;
    for frame in 0..count.max(4 * CYCLE) {
        let scene = SCENES[frame as usize % SCENES.len()];
        let api = if frame % CYCLE < CYCLE / 2 { Api::RenderPass } else { Api::Dynamic };
        gpu.case((frame, scene, api), || {
            let recorded = buffers.stage(gpu, scene, &images, api, frame);
            if frame % 101 == 0 {
                gpu.submit(&[recorded]);
                images.assert_mixed(gpu, frame, scene.mixes);
            }
        });
        if frame % CYCLE == 0 && frame >= 2 * CYCLE {
            let (objects, now) = (gpu.probe().live(), heap());
            let (first_objects, first) = settled.get_or_insert((objects.clone(), now));
            assert_eq!((&objects, now.blocks), (&*first_objects, first.blocks), "at frame {frame}");
            // The allocator may round the same request differently.
            assert!(now.bytes <= first.bytes + 16 * first.blocks, "{first:?}, then {now:?}");
        }
    }
    println!("{count} frames: {:?}, then {:?}", settled.unwrap().1, heap());
    assert_eq!(gpu.log(), "");
}

#[test]
fn ten_thousand_frames_leave_memory_and_objects_flat() {
    leaving_nothing(|| {
        frames(&unordered("no-local-read").validation(Validation::Off), rounds(10_000))
    });
}

/// Validation never repeats a handle, so a note that outlives its object cannot hide under the next.
#[test]
fn frames_with_handles_that_never_repeat_stay_flat_too() {
    leaving_nothing(|| {
        ["", "no-local-read"].into_iter().for_each(|weak| frames(&unordered(weak), rounds(120)));
    });
}

/// As in DXVK, each pipeline has modules of its own.
#[test]
fn pipelines_with_equal_code_keep_it_once() {
    leaving_nothing(|| {
        let gpu = &Gpu::new(&unordered("").validation(Validation::Off));
        let pass = gpu.pass(Api::RenderPass, &[canvas(gpu)]);
        let steps = "color = color * color.yzwx + gl_FragCoord;".repeat(200);
        let code = format!("layout(location = 0) out vec4 color; void main() {{ {steps} }}");
        let state = Graphics::new(&*code).layout(gpu.layout(&[]));
        let kept_by = |count| {
            let before = heap().bytes;
            (0..count).for_each(|_| _ = gpu.pipeline(&pass, &state));
            (heap().bytes - before) / count
        };
        let (first, each_other) = (kept_by(1), kept_by(20));
        assert!(first > 16_000 && each_other < 4_000, "{first} bytes, then {each_other} for each");
    });
}

#[test]
fn recording_allocates_nothing_while_tile_images_are_unused() {
    let recording = |gpu: &Gpu, api| {
        let pass = gpu.pass(api, &[canvas(gpu)]);
        let dynamic = vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC;
        let sets = [(); 2].map(|()| gpu.set(&[Binding::buffer(dynamic, &gpu.buffer(&[0u32]), 4)]));
        let layout = gpu.layout(&[sets[0].layout]);
        let pipelines =
            [filler(), filler(), mixer()].map(|it| gpu.pipeline(&pass, &it.layout(layout)));
        let buffer = gpu.command_buffer(vk::CommandBufferLevel::PRIMARY);
        // The whole pass counts, since the layer may keep its commands until it ends.
        let allocations = |pipelines: &[Pipeline], count| {
            let draws = |cmd: Cmd| {
                for (&pipeline, &set) in pipelines.iter().zip(&sets).cycle().take(count) {
                    cmd.bind_sets(pipeline, 0, &[set], &[0]);
                    paint(cmd, pipeline, 1);
                }
            };
            let before = heap().allocations;
            let commands = |cmd: Cmd| cmd.render(&pass, || draws(cmd));
            gpu.record_into(buffer, &Default::default(), commands).unwrap();
            heap().allocations - before
        };
        let (plain, fetching) = pipelines.split_at(2);
        // A command buffer's first recordings make room for its notes, which it keeps.
        (0..3).for_each(|_| _ = allocations(plain, 500));
        let two_draws = allocations(plain, 2);
        assert_eq!(allocations(plain, 500), two_draws);
        assert!(allocations(fetching, 1) > two_draws, "the count missed a fetch's allocations");
    };
    leaving_nothing(|| {
        let setups = ["minimal", "", "no-local-read"].map(unordered);
        crate::profiles::on(setups.into(), recording);
    });
}

/// Indices past the end of their buffer are zeros in the layer's memory.
#[test]
fn scratch_memory_goes_back_after_a_peak() {
    leaving_nothing(|| {
        let setup = Setup::lavapipe().weak("mali-g720".parse().unwrap()).mend().greedy();
        let gpu = &Gpu::new(&setup.validation(Validation::Off));
        let pass = gpu.pass(Api::RenderPass, &[canvas(gpu)]);
        let (pipeline, indices) = (gpu.pipeline(&pass, &filler()), gpu.buffer(&[0u32, 1, 2]));
        let buffer = gpu.command_buffer(vk::CommandBufferLevel::PRIMARY);
        let allocations_after = |count| {
            let draw = |cmd: Cmd| {
                cmd.bind(pipeline);
                record!(cmd, cmd_bind_index_buffer(indices.handle, 0, vk::IndexType::UINT32));
                record!(cmd, cmd_draw_indexed(count, 1, 0, 0, 0));
            };
            gpu.record_into(buffer, &Default::default(), |cmd| cmd.render(&pass, || draw(cmd)))
                .unwrap();
            gpu.probe().live()[&vk::ObjectType::DEVICE_MEMORY]
        };
        let [usual, peak, _, later] = [6, 3 << 20, 6, 6].map(allocations_after);
        assert!(peak > usual && later == usual, "{usual}, {peak} and then {later} allocations");
    });
}
