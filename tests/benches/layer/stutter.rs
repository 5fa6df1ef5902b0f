//! The first recording with new pipelines, in which the layer may have to compile.

use vkmend_tests::*;

use crate::measure::{Clock, compare};
use crate::{FETCHING, RGBA8, with_tile_images};

const PIPELINES: usize = 300;

pub fn run() {
    let mut culled = Graphics::new(FETCHING).topology(vk::PrimitiveTopology::TRIANGLE_STRIP);
    culled.rasterization.cull_mode = vk::CullModeFlags::BACK;
    let plain =
        Graphics::new("layout(location = 0) out vec4 color; void main() { color = vec4(1); }");
    for (name, state) in
        [("that fetch in culled strips", culled), ("that do not fetch, in a pass that does", plain)]
    {
        let mut late = String::new();
        let comparison = compare(2, |side| {
            let gpu = Gpu::new(&with_tile_images().set("driver_order", "false").set("log", "info"));
            let (seconds, instance) = (recordings(&gpu, &state)[side], gpu.instance.clone());
            drop(gpu);
            late = instance
                .log()
                .rsplit("pipelines built while recording: ")
                .next()
                .unwrap()
                .trim()
                .into();
            seconds
        });
        comparison.report(
            &format!("first and second recording with 300 pipelines {name}; {late} built late"),
            None,
        );
    }
}

fn recordings(gpu: &Gpu, state: &Graphics) -> [f64; 2] {
    let pass = gpu.pass(Api::RenderPass, &[gpu.image(target(RGBA8, 8, 8))]);
    let mut pipelines = vec![gpu.pipeline(&pass, &Graphics::new(FETCHING))];
    pipelines.extend((0..PIPELINES).map(|_| gpu.pipeline(&pass, state)));
    let draws = |cmd: Cmd| {
        for &pipeline in &pipelines {
            cmd.bind(pipeline);
            cmd.draw(0..6);
        }
    };
    [(); 2].map(|()| {
        Clock::Thread.seconds(|| _ = gpu.record(|cmd| cmd.render(&pass, || draws(cmd))).unwrap())
    })
}
