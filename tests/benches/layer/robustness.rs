//! What checking each access costs a shader, beside lavapipe's own `robustBufferAccess2`.

use vkmend_tests::*;

use crate::measure::{Clock, compare};
use crate::{RGBA8, bare, idle};

const SIDE: u32 = 512;

const DECLARATIONS: &str = "
    layout(binding = 0) uniform Constants { vec4 rows[16]; };
    layout(binding = 1) readonly buffer Table { vec4 entries[]; };
    layout(binding = 2) uniform sampler2D picture;
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 color;";

pub fn run() {
    let gpus = [idle().set("robustness", "true"), bare()]
        .map(|setup| Gpu::new(&setup.extensions(&[vk::EXT_ROBUSTNESS2_NAME])));
    for (name, term) in [
        ("uniforms", "rows[N] * uv.x"),
        ("storage buffer elements, by a varying index", "entries[int(uv.x * 32) + N]"),
        ("texture samples", "texture(picture, uv + N / 16.0)"),
    ] {
        let terms: Vec<_> = (0..8).map(|index| term.replace('N', &index.to_string())).collect();
        let source = format!("{DECLARATIONS} void main() {{ color = {}; }}", terms.join(" + "));
        let frames = gpus.each_ref().map(|gpu| frame(gpu, &source));
        compare(40, |side| Clock::Process.seconds(|| gpus[side].submit(&[frames[side]])))
            .report(&format!("`robustness`: shading {SIDE}x{SIDE} pixels with 8 {name}"), None);
    }
}

fn frame(gpu: &Gpu, source: &str) -> vk::CommandBuffer {
    let (buffer, picture) =
        (gpu.buffer(&[0.1_f32; 256]), gpu.image_with(texture_2d(RGBA8, 8, 8), &[!0_u32; 64]));
    let picture = Binding::combined(picture.view, gpu.sampler(Default::default()));
    let set = gpu.set(&[Binding::uniform(&buffer), Binding::storage(&buffer), picture]);
    let pass = gpu.pass(Api::RenderPass, &[gpu.image(target(RGBA8, SIDE, SIDE))]);
    let pipeline = gpu.pipeline(&pass, &Graphics::new(source).layout(gpu.layout(&[set.layout])));
    let draw = |cmd: Cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        cmd.draw(0..3);
    };
    gpu.record(|cmd| cmd.render(&pass, || draw(cmd))).unwrap()
}
