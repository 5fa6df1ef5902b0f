//! Bind pipeline, bind sets, draw, where nothing fetches.

use std::sync::Barrier;
use std::thread;

use vkmend_tests::*;

use crate::measure::{Clock, Comparison, compare};
use crate::{RGBA8, bare, idle, with_tile_images};

const DRAWS: usize = 2000;
const ROUNDS: usize = 4000;

#[derive(Clone, Copy)]
struct Case {
    api: Api,
    /// Bound by each call.
    sets: usize,
    /// Whether each set has a dynamic offset.
    dynamic: bool,
    threads: usize,
}

pub fn run() {
    let plain = Case { api: Api::RenderPass, sets: 1, dynamic: false, threads: 1 };
    let rendering = Case { api: Api::Dynamic, ..plain };
    let tiles = with_tile_images();
    let old = Setup { driver: Driver::OldLavapipe, ..with_tile_images() };
    // The pointers are the driver's, so this row shows the noise of the method.
    measure(&idle(), plain).report("bind, bind, draw: nothing to mend", Some(1.));
    for (name, setup, case) in [
        ("bind, bind, draw: tile images enabled but unused", &tiles, plain),
        ("the same on two threads", &tiles, Case { threads: 2, ..plain }),
        ("the same with a dynamic offset", &tiles, Case { dynamic: true, ..plain }),
        ("the same with three sets and offsets", &tiles, Case { sets: 3, dynamic: true, ..plain }),
        ("the same in dynamic rendering", &tiles, rendering),
        ("the same without local read (lavapipe 22.3)", &old, rendering),
    ] {
        // With fetch enabled, every pass is deferred.
        measure(setup, case).report(name, Some(2.5));
    }
    let swift = Setup { driver: Driver::SwiftShader, ..tiles }.set("driver_order", "false");
    measure(&swift, plain).report("the same on SwiftShader", Some(2.5));
}

/// Two pipelines, each with its own layout and sets, which the draws take in turn.
struct Objects {
    pass: Pass,
    bound: [(Pipeline, Vec<vk::DescriptorSet>); 2],
    offsets: Vec<u32>,
}

impl Objects {
    fn new(gpu: &Gpu, case: Case) -> Self {
        let pass = gpu.pass(case.api, &[gpu.image(target(RGBA8, 8, 8))]);
        let (kind, offsets) = match case.dynamic {
            true => (vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC, vec![0; case.sets]),
            false => (vk::DescriptorType::UNIFORM_BUFFER, Vec::new()),
        };
        let bound = [(); 2].map(|()| {
            let set = gpu.set(&[Binding::buffer(kind, &gpu.buffer(&[0f32; 4]), 16)]);
            let state = Graphics::new(
                "layout(binding = 0) uniform Block { vec4 tint; };
                layout(location = 0) out vec4 color;
                void main() { color = tint; }",
            );
            let layout = gpu.layout(&vec![set.layout; case.sets]);
            (gpu.pipeline(&pass, &state.layout(layout)), vec![set.handle; case.sets])
        });
        Self { pass, bound, offsets }
    }

    /// Seconds for the three commands.
    fn record(&self, gpu: &Gpu, buffer: vk::CommandBuffer, start: &Barrier) -> f64 {
        let mut seconds = 0.;
        let draws = |cmd: Cmd| {
            for draw in 0..DRAWS {
                let (Pipeline { handle, layout, bind_point }, ref sets) = self.bound[draw % 2];
                record!(cmd, cmd_bind_pipeline(bind_point, handle));
                record!(cmd, cmd_bind_descriptor_sets(bind_point, layout, 0, sets, &self.offsets));
                record!(cmd, cmd_draw(3, 1, 0, 0));
            }
        };
        let commands = |cmd: Cmd| {
            start.wait();
            seconds = Clock::Thread.seconds(|| cmd.render(&self.pass, || draws(cmd)));
        };
        gpu.record_into(buffer, &Default::default(), commands).unwrap();
        seconds / DRAWS as f64
    }
}

/// The threads share a device and its objects, and start each round together. The worst counts.
fn measure(setup: &Setup, case: Case) -> Comparison {
    let gpus = [setup, &Setup { driver: setup.driver, ..bare() }].map(Gpu::new);
    let objects = gpus.each_ref().map(|gpu| Objects::new(gpu, case));
    let (devices, start) = (gpus.each_ref().map(|gpu| &gpu.shared), Barrier::new(case.threads));
    let work = || {
        let gpus = devices.map(|device| Gpu::sharing(device).unwrap());
        let buffers =
            gpus.each_ref().map(|gpu| gpu.command_buffer(vk::CommandBufferLevel::PRIMARY));
        compare(ROUNDS, |side| objects[side].record(&gpus[side], buffers[side], &start))
    };
    thread::scope(|scope| {
        let running: Vec<_> = (0..case.threads).map(|_| scope.spawn(work)).collect();
        let results = running.into_iter().map(|thread| thread.join().unwrap());
        results.max_by(|a, b| a.ratio.total_cmp(&b.ratio)).unwrap()
    })
}
