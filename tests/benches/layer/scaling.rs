//! Instructions, and the layer's memory, at ten times the usual number of things.

use vkmend_tests::heap::heap;
use vkmend_tests::workloads::{Props, Work, Workload};
use vkmend_tests::*;

use crate::instructions;
use crate::{FETCHING, RGBA8, phone, with_tile_images};

pub fn run() {
    heap();
    println!(
        "\n| ten times the | from | instructions | then | ratio | layer's memory | then | ratio |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let setup = with_tile_images().set("driver_order", "false");
    // Lavapipe takes most of a megabyte for each.
    scale("live fetching pipelines, each drawn with", 10, &setup, pipelines);
    scale("fetching draws", 1000, &setup, |gpu, count| {
        in_a_pass(gpu, |cmd| (0..count).for_each(|_| cmd.draw(0..3)))
    });
    scale("triangles in one cut draw", 1000, &setup, |gpu, count| {
        in_a_pass(gpu, |cmd| cmd.draw(0..3 * count))
    });
    scale("draws, each with a new set in a full layout", 1000, &setup, sets);
    scale("fetching secondaries that name no framebuffer", 1000, &setup, secondaries);
    let converting = Setup { driver: Driver::OldLavapipe, ..setup };
    scale("live views, each rendered to without local read", 200, &converting, views);
    each_mend();
    crate::bc::scaling();
}

/// Prints, for each kind of thing, the mend whose work grows most, and the most that memory does.
fn each_mend() {
    type Make = fn(&Gpu, &Workload, u32) -> f64;
    let kinds: [(&str, u32, Make); 4] = [
        ("pipelines", 3, more_pipelines),
        ("images", 100, more_images),
        ("draws", 1000, more_draws),
        ("sets", 100, more_sets),
    ];
    let phones = ["mali-g52,no-1d", "mali-g720"].map(phone);
    for (things, usual, make) in kinds {
        let all = Work::ALL.map(|work| {
            // Only the newer has robustness.
            let setup = &phones[usize::from(work == Work::Plain)];
            (
                work,
                Growth::of(usual, setup, |gpu, count| {
                    make(gpu, &Workload::new(gpu, Props::new(gpu, 8), work), count)
                }),
            )
        });
        let memory = all.iter().map(|it| it.1.memory()).fold(0., f64::max);
        let (work, worst) =
            all.into_iter().max_by(|a, b| a.1.work().total_cmp(&b.1.work())).unwrap();
        worst.report(
            &format!(
                "{things}, for the worst of each mend's: {work:?}; any one's memory, {memory:.1}x"
            ),
            usual,
        );
    }
}

fn more_pipelines(gpu: &Gpu, frame: &Workload, count: u32) -> f64 {
    Workload::with_info(gpu, frame.work, &frame.pass, frame.pipeline.layout, |info| {
        instructions::count(|| {
            (0..count).for_each(|_| _ = gpu.pipeline_from(Default::default(), info).unwrap())
        })
    })
}

fn more_images(gpu: &Gpu, frame: &Workload, count: u32) -> f64 {
    instructions::count(|| {
        let images: Vec<_> = (0..count).map(|_| gpu.image(frame.work.texture())).collect();
        gpu.record(|cmd| images.iter().for_each(|image| frame.upload(cmd, image))).unwrap();
    })
}

fn more_draws(gpu: &Gpu, frame: &Workload, count: u32) -> f64 {
    gpu.record(|cmd| frame.record(cmd, 1)).unwrap();
    instructions::count(|| _ = gpu.record(|cmd| frame.record(cmd, count)).unwrap())
}

fn more_sets(gpu: &Gpu, frame: &Workload, count: u32) -> f64 {
    let sets: Vec<_> = (0..count).map(|_| frame.props.set(gpu, &frame.texture)).collect();
    recording(gpu, &frame.pass, |cmd| {
        frame.bind(cmd);
        for (number, set) in (0..).zip(sets) {
            cmd.bind_sets(frame.pipeline, 0, &[set], &[]);
            frame.draw(cmd, number);
        }
    })
}

fn secondaries(gpu: &Gpu, count: u32) -> f64 {
    let pass = pass(gpu, Api::RenderPass);
    let pipeline = gpu.pipeline(&pass, &Graphics::new(FETCHING));
    let draw = |cmd: Cmd| {
        cmd.bind(pipeline);
        cmd.draw(0..3);
    };
    instructions::count(|| {
        let all: Vec<_> =
            (0..count).map(|_| gpu.secondary(&pass, 0, vk::Framebuffer::null(), draw)).collect();
        gpu.record(|cmd| cmd.execute(&pass, &all)).unwrap();
    })
}

/// Of ten times the usual number, beside the usual.
struct Growth {
    instructions: [f64; 2],
    kilobytes: [f64; 2],
}

impl Growth {
    fn of(usual: u32, setup: &Setup, work: impl Fn(&Gpu, u32) -> f64) -> Self {
        let mut kilobytes = [0.; 2];
        let instructions = [0, 1].map(|side| {
            let gpu = Gpu::new(setup);
            let before = heap().bytes;
            let instructions = work(&gpu, [10 * usual, usual][side]);
            kilobytes[side] = (heap().bytes - before) as f64 / 1e3;
            instructions
        });
        Self { instructions, kilobytes }
    }

    fn work(&self) -> f64 {
        self.instructions[0] / self.instructions[1]
    }

    fn memory(&self) -> f64 {
        self.kilobytes[0] / self.kilobytes[1]
    }

    fn report(&self, name: &str, usual: u32) {
        let ([large, small], ratio) = (self.instructions, self.work());
        let memory = format!(
            "{:.0} KB | {:.0} KB | {:.1}x",
            self.kilobytes[1],
            self.kilobytes[0],
            self.memory()
        );
        println!("| {name} | {usual} | {small} | {large} | {ratio:.1}x | {memory} |");
    }
}

/// `work` makes that many things on a new device, and returns the instructions that it counted.
pub fn scale(name: &str, usual: u32, setup: &Setup, work: impl Fn(&Gpu, u32) -> f64) {
    Growth::of(usual, setup, work).report(name, usual);
}

fn pass(gpu: &Gpu, api: Api) -> Pass {
    gpu.pass(api, &[gpu.image(target(RGBA8, 8, 8))])
}

fn recording(gpu: &Gpu, pass: &Pass, draws: impl FnOnce(Cmd)) -> f64 {
    instructions::count(|| _ = gpu.record(|cmd| cmd.render(pass, || draws(cmd))).unwrap())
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
        Ok(instructions::count(|| made.extend((0..count).map(create))))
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

/// The layer keeps a framebuffer for each. They are counted to their end, then made again to be weighed.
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
    let counted = instructions::count(|| gpu.case("views", render_to_new_views));
    render_to_new_views();
    counted
}
