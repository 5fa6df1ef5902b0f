//! Time, and the layer's memory, at ten times the usual number of things.

use vkmend_tests::heap::heap;
use vkmend_tests::*;

use crate::measure::{Clock, compare, duration};
use crate::{FETCHING, RGBA8, with_tile_images};

pub fn begin_table() {
    heap();
    println!("\n| ten times the | from | time | then | ratio | layer's memory | then | ratio |");
    println!("|---|---|---|---|---|---|---|---|");
}

pub fn run() {
    begin_table();
    let setup = with_tile_images().set("driver_order", "false");
    // Lavapipe takes most of a megabyte for each.
    scale("live fetching pipelines, each drawn with", 200, &setup, pipelines);
    scale("fetching draws", 1000, &setup, |gpu, count| {
        in_a_pass(gpu, |cmd| (0..count).for_each(|_| cmd.draw(0..3)))
    });
    scale("triangles in one cut draw", 1000, &setup, |gpu, count| {
        in_a_pass(gpu, |cmd| cmd.draw(0..3 * count))
    });
    scale("draws, each with a new set in a full layout", 1000, &setup, sets);
    let converting = Setup { driver: Driver::OldLavapipe, ..setup };
    scale("live views, each rendered to without local read", 200, &converting, views);
}

/// `work` makes that many things on a new device, and returns the seconds that it measured.
pub fn scale(name: &str, usual: u32, setup: &Setup, work: impl Fn(&Gpu, u32) -> f64) {
    let mut bytes = [0.; 2];
    let comparison = compare(4, |side| {
        let gpu = Gpu::new(setup);
        let before = heap().bytes;
        let seconds = work(&gpu, [10 * usual, usual][side]);
        bytes[side] = (heap().bytes - before) as f64 / 1e3;
        seconds
    });
    let ([large, small], ratio) = (comparison.seconds.map(duration), comparison.ratio);
    let memory = format!("{:.0} KB | {:.0} KB | {:.1}x", bytes[1], bytes[0], bytes[0] / bytes[1]);
    println!("| {name} | {usual} | {small} | {large} | {ratio:.1}x | {memory} |");
}

fn pass(gpu: &Gpu, api: Api) -> Pass {
    gpu.pass(api, &[gpu.image(target(RGBA8, 8, 8))])
}

fn recording(gpu: &Gpu, pass: &Pass, draws: impl FnOnce(Cmd)) -> f64 {
    Clock::Thread.seconds(|| _ = gpu.record(|cmd| cmd.render(pass, || draws(cmd))).unwrap())
}

fn in_a_pass(gpu: &Gpu, draws: impl FnOnce(Cmd)) -> f64 {
    let pass = pass(gpu, Api::RenderPass);
    let pipeline = gpu.pipeline(&pass, &Graphics::new(FETCHING));
    recording(gpu, &pass, |cmd| {
        cmd.bind(pipeline);
        draws(cmd);
    })
}

fn pipelines(gpu: &Gpu, count: u32) -> f64 {
    let (pass, mut made) = (pass(gpu, Api::RenderPass), Vec::new());
    let creating = Graphics::new(FETCHING).with_info(gpu, &pass, |info| {
        let create = |_| gpu.pipeline_from(Default::default(), info).unwrap();
        Ok(Clock::Thread.seconds(|| made.extend((0..count).map(create))))
    });
    let draw = |cmd: Cmd, pipeline| {
        cmd.bind(pipeline);
        cmd.draw(0..3);
    };
    creating.unwrap() + recording(gpu, &pass, |cmd| made.into_iter().for_each(|it| draw(cmd, it)))
}

/// Whichever set the layer shares, it has to copy it for each draw.
fn sets(gpu: &Gpu, count: u32) -> f64 {
    let (pass, binding) = (pass(gpu, Api::RenderPass), [Binding::uniform(&gpu.buffer(&[0u32]))]);
    let sets: Vec<_> = (0..count).map(|_| gpu.set(&binding)).collect();
    let slots = gpu.limits.max_bound_descriptor_sets as usize;
    let layout = gpu.layout(&vec![sets[0].layout; slots]);
    let pipeline = gpu.pipeline(&pass, &Graphics::new(FETCHING).layout(layout));
    recording(gpu, &pass, |cmd| {
        cmd.bind(pipeline);
        for set in sets {
            cmd.bind_sets(pipeline, 0, &vec![set; slots], &[]);
            cmd.draw(0..3);
        }
    })
}

/// The layer keeps a framebuffer for each. They are timed to their end, then made again to be weighed.
fn views(gpu: &Gpu, count: u32) -> f64 {
    let image = gpu.image(target(RGBA8, 8, 8));
    let render_to_new_views = || {
        let commands = |cmd: Cmd| {
            for _ in 0..count {
                let view = gpu.view(image.view_info());
                cmd.render(&gpu.pass(Api::Dynamic, &[Image { view, ..image }]), || {});
            }
        };
        gpu.record(commands).unwrap();
    };
    let seconds = Clock::Thread.seconds(|| gpu.case("views", render_to_new_views));
    render_to_new_views();
    seconds
}
