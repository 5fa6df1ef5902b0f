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

#[test]
fn recording_allocates_nothing_while_tile_images_are_unused() {
    let recording = |gpu: &Gpu, api| {
        let pass = gpu.pass(api, &[canvas(gpu)]);
        let dynamic = vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC;
        let sets = [(); 2].map(|()| gpu.set(&[Binding::buffer(dynamic, &gpu.buffer(&[0u32]), 4)]));
        let layout = gpu.layout(&[sets[0].layout]);
        let pipelines =
            [filler(), filler(), mixer()].map(|it| gpu.pipeline(&pass, &it.layout(layout)));
        let (buffer, mut allocations) = (gpu.command_buffer(vk::CommandBufferLevel::PRIMARY), 0);
        let mut record = |pipelines: &[Pipeline], draws| {
            let mut commands = |cmd: Cmd| {
                let before = heap().allocations;
                for (&pipeline, &set) in pipelines.iter().zip(&sets).cycle().take(draws) {
                    cmd.bind_sets(pipeline, 0, &[set], &[0]);
                    paint(cmd, pipeline, 1);
                }
                allocations = heap().allocations - before;
            };
            gpu.record_into(buffer, &Default::default(), |cmd| cmd.render(&pass, || commands(cmd)))
                .unwrap();
            allocations
        };
        // Where passes are deferred, the room for their commands grows until they fit in one piece.
        let defers = crate::profiles::weakness(gpu.setup()).no_geometry_shader;
        if defers {
            assert!(record(&pipelines[..2], 500) > 0, "the count must see that");
            (0..2).for_each(|_| _ = record(&pipelines[..2], 500));
        }
        // A command buffer's first binding makes room for its notes.
        assert!(record(&pipelines[..2], 1) <= 3);
        assert_eq!(record(&pipelines[..2], 500), 0);
        assert!(
            defers || record(&pipelines[2..], 1) > 0,
            "a fetch allocates, so the count must see it"
        );
    };
    leaving_nothing(|| {
        let setups = ["phone", "", "no-local-read"].map(unordered);
        crate::profiles::on(setups.into(), recording);
    });
}
