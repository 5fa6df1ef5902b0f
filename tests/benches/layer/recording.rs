//! Bind pipeline, bind sets, draw, where nothing fetches.

use std::sync::Barrier;
use std::thread;

use vkmend_tests::*;

use crate::measure::{Clock, Comparison, compare};
use crate::{RGBA8, bare, idle, with_tile_images};

const DRAWS: usize = 2000;
const ROUNDS: usize = 1001;

pub fn run() {
    let tiles = with_tile_images();
    let unused = "bind, bind, draw: tile images enabled but unused";
    let (plain, dynamic) =
        (vk::DescriptorType::UNIFORM_BUFFER, vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC);
    // The pointers are the driver's, so this row shows the noise of the method.
    measure(&idle(), Api::RenderPass, plain, 1).report("bind, bind, draw: nothing to mend", None);
    measure(&tiles, Api::RenderPass, plain, 1).report(unused, Some(1.3));
    measure(&tiles, Api::RenderPass, plain, 2).report("the same on two threads", Some(1.3));
    measure(&tiles, Api::RenderPass, dynamic, 1)
        .report("the same with a dynamic offset", Some(1.3));
    measure(&tiles, Api::Dynamic, plain, 1).report("the same in dynamic rendering", Some(1.3));
    let old = Setup { driver: Driver::OldLavapipe, ..tiles };
    measure(&old, Api::Dynamic, plain, 1)
        .report("the same without local read (lavapipe 22.3)", Some(1.3));
}

/// Two pipelines and two sets, which the draws take in turn.
struct Objects {
    pass: Pass,
    bound: [(Pipeline, Set); 2],
    offsets: &'static [u32],
}

impl Objects {
    fn new(gpu: &Gpu, api: Api, kind: vk::DescriptorType) -> Self {
        let pass = gpu.pass(api, &[gpu.image(target(RGBA8, 8, 8))]);
        let sets = [(); 2].map(|()| gpu.set(&[Binding::buffer(kind, &gpu.buffer(&[0f32; 4]), 16)]));
        let state = Graphics::new(
            "layout(binding = 0) uniform Block { vec4 tint; };
            layout(location = 0) out vec4 color;
            void main() { color = tint; }",
        );
        let state = state.layout(gpu.layout(&[sets[0].layout]));
        let offsets: &[u32] = if kind == vk::DescriptorType::UNIFORM_BUFFER { &[] } else { &[0] };
        Self { bound: sets.map(|set| (gpu.pipeline(&pass, &state), set)), pass, offsets }
    }

    /// Seconds for the three commands.
    fn record(&self, gpu: &Gpu, buffer: vk::CommandBuffer, start: &Barrier) -> f64 {
        let mut seconds = 0.;
        let draws = |cmd: Cmd| {
            for (Pipeline { handle, layout, bind_point }, set) in
                self.bound.into_iter().cycle().take(DRAWS)
            {
                record!(cmd, cmd_bind_pipeline(bind_point, handle));
                record!(
                    cmd,
                    cmd_bind_descriptor_sets(bind_point, layout, 0, &[set.handle], self.offsets)
                );
                record!(cmd, cmd_draw(3, 1, 0, 0));
            }
        };
        let commands = |cmd: Cmd| {
            start.wait();
            cmd.render(&self.pass, || seconds = Clock::Thread.seconds(|| draws(cmd)))
        };
        gpu.record_into(buffer, &Default::default(), commands).unwrap();
        seconds / DRAWS as f64
    }
}

/// The threads share a device and its objects, and start each round together. The worst counts.
fn measure(setup: &Setup, api: Api, kind: vk::DescriptorType, threads: usize) -> Comparison {
    let gpus = [setup, &Setup { driver: setup.driver, ..bare() }].map(Gpu::new);
    let objects = gpus.each_ref().map(|gpu| Objects::new(gpu, api, kind));
    let (devices, start) = (gpus.each_ref().map(|gpu| &gpu.shared), Barrier::new(threads));
    let work = || {
        let gpus = devices.map(|device| Gpu::sharing(device).unwrap());
        let buffers =
            gpus.each_ref().map(|gpu| gpu.command_buffer(vk::CommandBufferLevel::PRIMARY));
        compare(ROUNDS, |side| objects[side].record(&gpus[side], buffers[side], &start))
    };
    thread::scope(|scope| {
        let running: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        let results = running.into_iter().map(|thread| thread.join().unwrap());
        results.max_by(|a, b| a.ratio.total_cmp(&b.ratio)).unwrap()
    })
}
