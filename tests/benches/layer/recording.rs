//! The instructions that the layer adds to a draw with its two binds, counted to the end of the pass.

use vkmend_tests::*;

use crate::instructions::count;
use crate::measure::{Clock, compare};
use crate::{FETCHING, RGBA8, bare, idle, with_tile_images};

const DRAWS: usize = 2000;
const PLAIN: &str = "layout(binding = 0) uniform Block { vec4 tint; };
    layout(location = 0) out vec4 color;
    void main() { color = tint; }";

/// Its pipeline gets an attribute, which the layer must check on lavapipe.
const WITH_VERTICES: &str = "layout(binding = 0) uniform Block { vec4 tint; };
    layout(location = 0) out vec4 color;
    void main() { color = tint.bgra; }";
const VERTEX: &str = "layout(location = 0) in vec4 place; void main() { gl_Position = place; }";

pub fn run() {
    println!("\n| a draw and its two binds | instructions added | aim |\n|---|---|---|");
    let robust = idle().set("robustness", "true").greedy();
    let converting = idle().set("dynamic_rendering", "true");
    for (name, setup, api, shader, aim) in [
        ("nothing to mend", idle(), Api::RenderPass, PLAIN, Some(0.)),
        ("fetch enabled and unused", with_tile_images(), Api::RenderPass, PLAIN, Some(250.)),
        (
            "a fetching draw, in the driver's order",
            with_tile_images(),
            Api::RenderPass,
            FETCHING,
            Some(700.),
        ),
        (
            "the same with barriers",
            with_tile_images().set("driver_order", "false"),
            Api::RenderPass,
            FETCHING,
            None,
        ),
        ("`robustness`", robust.clone(), Api::RenderPass, PLAIN, Some(700.)),
        ("the same with a vertex check", robust, Api::RenderPass, WITH_VERTICES, Some(700.)),
        ("`dynamic_rendering`", converting, Api::Dynamic, PLAIN, None),
    ] {
        let added = (instructions(&setup, api, shader) - instructions(&bare(), api, PLAIN)).round();
        let aim = aim.map(|aim| format!("{aim}{}", if added > aim { ", missed" } else { "" }));
        println!("| {name} | {added} | {} |", aim.unwrap_or_default());
    }
}

/// Callgrind does not run under qemu, so this is timed.
pub fn on_a_real_driver() {
    let driver = std::env::var("VKMEND_REAL_DRIVER").unwrap();
    let gpus = [with_tile_images().greedy(), bare()].map(|it| device(&it));
    let frames = gpus.each_ref().map(|gpu| Frame::new(gpu, Api::RenderPass, PLAIN));
    compare(20, |side| frames[side].record(|work| Clock::Thread.seconds(work))).report(
        &format!("recording plain draws, every mend that `{driver}` needs and fetch, under qemu"),
        Some(1.15),
    );
}

fn device(setup: &Setup) -> Gpu {
    Gpu::on(Instance::exactly(setup).into()).unwrap()
}

fn instructions(setup: &Setup, api: Api, shader: &str) -> f64 {
    let gpu = device(setup);
    let frame = Frame::new(&gpu, api, shader);
    // The first recordings build variants, and make room that the command buffer keeps.
    [(); 3].map(|()| frame.record(|work| count(work)))[2]
}

/// Two pipelines, each with its own layout and set, which the draws take in turn.
struct Frame<'a> {
    gpu: &'a Gpu,
    pass: Pass,
    bound: [(Pipeline, vk::DescriptorSet); 2],
    vertices: Option<Buffer>,
    buffer: vk::CommandBuffer,
}

impl<'a> Frame<'a> {
    fn new(gpu: &'a Gpu, api: Api, shader: &str) -> Self {
        let pass = gpu.pass(api, &[gpu.image(target(RGBA8, 8, 8))]);
        let bound = [(); 2].map(|()| {
            let set = gpu.set(&[Binding::uniform(&gpu.buffer(&[0f32; 4]))]);
            let mut state = Graphics::new(shader).layout(gpu.layout(&[set.layout]));
            if shader == WITH_VERTICES {
                let (format, rate) = (vk::Format::R32G32B32A32_SFLOAT, vk::VertexInputRate::VERTEX);
                state = state.vertex(VERTEX).attribute(format, 16, rate);
            }
            (gpu.pipeline(&pass, &state), set.handle)
        });
        let vertices = (shader == WITH_VERTICES).then(|| gpu.buffer(&[0f32; 12]));
        Self {
            gpu,
            pass,
            bound,
            vertices,
            buffer: gpu.command_buffer(vk::CommandBufferLevel::PRIMARY),
        }
    }

    /// What `measure` makes of the pass, for each draw.
    fn record(&self, measure: impl FnOnce(&dyn Fn()) -> f64) -> f64 {
        let mut total = 0.;
        let draws = |cmd: Cmd| {
            self.vertices.inspect(|&it| cmd.bind_vertices(&[it]));
            for &(Pipeline { handle, layout, bind_point }, set) in
                self.bound.iter().cycle().take(DRAWS)
            {
                record!(cmd, cmd_bind_pipeline(bind_point, handle));
                record!(cmd, cmd_bind_descriptor_sets(bind_point, layout, 0, &[set], &[]));
                record!(cmd, cmd_draw(3, 1, 0, 0));
            }
        };
        let commands = |cmd: Cmd| total = measure(&|| cmd.render(&self.pass, || draws(cmd)));
        self.gpu.record_into(self.buffer, &Default::default(), commands).unwrap();
        total / DRAWS as f64
    }
}
