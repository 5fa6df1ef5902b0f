//! Shows what a vertex shader saw: each vertex is a point, in the column of its `VertexIndex` and
//! the row of its `InstanceIndex`, whose colour is four floats of the test's choice.

use vkmend_tests::*;
use vkmend_weak::Command;

pub const SIDE: u32 = 16;

pub type Picture = Vec<[f32; 4]>;

const FRAGMENT: &str =
    "layout(location = 0) flat in vec4 seen; layout(location = 0) out vec4 color;
    void main() { color = seen; }";

/// Adds to what is there, by framebuffer fetch.
pub const FETCHING: &str = "#extension GL_EXT_shader_tile_image : require
    layout(location = 0) tileImageEXT attachmentEXT last;
    layout(location = 0) flat in vec4 seen; layout(location = 0) out vec4 color;
    void main() { color = colorAttachmentReadEXT(last) * 2 + seen; }";

/// Plots the GLSL expression `seen`.
pub fn plotting(declarations: &str, seen: &str) -> Graphics {
    let vertex = format!(
        "{declarations}
        layout(location = 0) flat out vec4 seen;
        void main() {{
            seen = {seen};
            vec2 texel = vec2(gl_VertexIndex, gl_InstanceIndex) + 0.5;
            gl_Position = vec4(texel / {SIDE} * 2 - 1, 0, 1);
            gl_PointSize = 1;
        }}"
    );
    Graphics::new(FRAGMENT).vertex(vertex).topology(vk::PrimitiveTopology::POINT_LIST)
}

pub struct Plot<'a> {
    pub gpu: &'a Gpu,
    pub pass: Pass,
}

impl<'a> Plot<'a> {
    pub fn new(gpu: &'a Gpu, api: Api) -> Self {
        Self { gpu, pass: gpu.pass_from(Self::info(gpu, api)) }
    }

    pub fn info(gpu: &Gpu, api: Api) -> PassInfo {
        let image = gpu.image(target(vk::Format::R32G32B32A32_SFLOAT, SIDE, SIDE));
        PassInfo::new(api, &[image]).clear(0, clear_color([-7.0; 4]))
    }

    pub fn pipeline(&self, state: &Graphics) -> Pipeline {
        self.gpu.pipeline(&self.pass, state)
    }

    /// What the last pass drew, which must be something.
    #[track_caller]
    pub fn picture(&self) -> Picture {
        let picture: Picture = self.gpu.read(&self.pass.info.attachments[0].image);
        assert!(on_real_driver() || picture.iter().any(|&texel| texel != [-7.0; 4]));
        picture
    }

    #[track_caller]
    pub fn draw(&self, draws: impl Fn(Cmd)) -> Picture {
        self.gpu.run(|cmd| cmd.render(&self.pass, || draws(cmd)));
        self.picture()
    }

    #[track_caller]
    pub fn draw_in_secondary(&self, draws: impl Fn(Cmd)) -> Picture {
        let secondary = self.gpu.secondary(&self.pass, 0, vk::Framebuffer::null(), draws);
        self.gpu.run(|cmd| cmd.execute(&self.pass, &[secondary]));
        self.picture()
    }

    /// The draws, dispatches and bindings that reach the driver.
    pub fn trace(&self, draws: impl Fn(Cmd)) -> Vec<Command> {
        self.gpu.probe().clear();
        self.gpu.run(|cmd| cmd.render(&self.pass, || draws(cmd)));
        self.gpu.probe().submitted()
    }
}

/// A phone, through vkmend.
pub fn phone(options: &str) -> Setup {
    Setup::lavapipe().weak(options.parse().unwrap()).mend()
}

/// Fails unless `scene` gives the same pictures on each setup as on `reference`. Each setup draws
/// with the last kind of pass that it has.
#[track_caller]
pub fn assert_like(
    reference: Setup,
    setups: impl IntoIterator<Item = Setup>,
    scene: impl Fn(&Plot) -> Vec<Picture>,
) {
    let run = |gpu: &Gpu| scene(&Plot::new(gpu, *gpu.apis().last().unwrap()));
    let expected = run(&Gpu::new(&reference));
    each(setups, |gpu| {
        for (index, (drawn, expected)) in run(gpu).iter().zip(&expected).enumerate() {
            gpu.case(index, || assert_close(drawn, expected, 1e-6));
        }
    });
}

/// A layout that takes every set of a phone's four, and sets for it. The last holds a float of 100.
pub fn four_sets(gpu: &Gpu) -> (vk::PipelineLayout, [Set; 4]) {
    let sets = [0, 0, 0, 100].map(|it| gpu.set(&[Binding::uniform(&gpu.buffer(&[it as f32; 4]))]));
    (gpu.layout(&sets.map(|set| set.layout)), sets)
}

pub const LAST_SET: &str = "layout(set = 3, binding = 0) uniform Last { float hundred; };";
