//! Bind pipeline, bind sets, draw, where nothing fetches.

use std::sync::Barrier;
use std::thread;

use vkmend_tests::*;

use crate::measure::{Clock, Comparison, compare};
use crate::{RGBA8, idle, phone, with_tile_images};

const DRAWS: usize = 2000;

#[derive(Clone, Copy)]
struct Case {
    api: Api,
    /// Bound by each call.
    sets: usize,
    /// Whether each set has a dynamic offset.
    dynamic: bool,
    threads: usize,
}

const PLAIN: Case = Case { api: Api::RenderPass, sets: 1, dynamic: false, threads: 1 };

pub fn run() {
    if on_real_driver() {
        return on_a_real_driver();
    }
    // The pointers are the driver's, so this row shows the noise of the method.
    measure(&idle(), PLAIN).report("recording, nothing to mend", Some(1.));
    // Every pass is deferred in these.
    let rendering = Case { api: Api::Dynamic, ..PLAIN };
    for (name, setup, case) in [
        ("recording plain draws, every mend on `mali-g52`", phone("mali-g52"), PLAIN),
        ("the same on `mali-g720`", phone("mali-g720"), rendering),
        ("the same on lavapipe, with fetch alone", with_tile_images(), PLAIN),
        ("the same on two threads", with_tile_images(), Case { threads: 2, ..PLAIN }),
        (
            "the same with three sets and offsets",
            with_tile_images(),
            Case { sets: 3, dynamic: true, ..PLAIN },
        ),
    ] {
        measure(&setup, case).report(name, Some(2.5));
    }
}

fn on_a_real_driver() {
    let driver = std::env::var("VKMEND_REAL_DRIVER").unwrap();
    let name =
        format!("recording plain draws, every mend that `{driver}` needs and fetch, under qemu");
    measure(&with_tile_images().greedy(), PLAIN).report(&name, Some(1.15));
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
    let without = Setup { mend: false, extensions: Vec::new(), ..setup.clone() };
    let gpus = [setup, &without].map(|it| Gpu::on(Instance::exactly(it).into()).unwrap());
    let rounds = if on_real_driver() { 20 } else { 1000 };
    let objects = gpus.each_ref().map(|gpu| Objects::new(gpu, case));
    let (devices, start) = (gpus.each_ref().map(|gpu| &gpu.shared), Barrier::new(case.threads));
    let work = || {
        let gpus = devices.map(|device| Gpu::sharing(device).unwrap());
        let buffers =
            gpus.each_ref().map(|gpu| gpu.command_buffer(vk::CommandBufferLevel::PRIMARY));
        compare(rounds, |side| objects[side].record(&gpus[side], buffers[side], &start))
    };
    thread::scope(|scope| {
        let running: Vec<_> = (0..case.threads).map(|_| scope.spawn(work)).collect();
        let results = running.into_iter().map(|thread| thread.join().unwrap());
        results.max_by(|a, b| a.ratio.total_cmp(&b.ratio)).unwrap()
    })
}
