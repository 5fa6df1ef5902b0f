//! Dual-source blending and logic ops. Every scene is drawn over a background of noise.

mod dual_source;
mod logic_op;
mod repeats;
mod ways_in;

use vk::{BlendFactor as Factor, BlendOp, Format};
use vkmend_tests::*;

const FEATURES: &[&str] = &["dualSrcBlend", "logicOp"];
const SIZE: u32 = 8;
const RGBA8: Format = Format::R8G8B8A8_UNORM;

fn phone(name: &str) -> Setup {
    Setup::lavapipe().weak(Config::phone(name)).mend()
}

/// Every format of lavapipe's, with neither feature.
fn weak_lavapipe() -> Gpu {
    Gpu::new(&Setup::lavapipe().weak(Config::default().hide(FEATURES)).mend())
}

/// What a format's name says of it.
struct Layout {
    /// Each component's letter and bits, from the lowest bit up.
    fields: Vec<(char, u32)>,
    numeric: String,
}

impl Layout {
    fn of(format: Format) -> Self {
        let name = format!("{format:?}");
        let mut words = name.split('_');
        let components = words.next().unwrap();
        let bits = components.split(char::is_alphabetic).skip(1).map(|it| it.parse().unwrap());
        let mut fields: Vec<_> =
            components.chars().filter(|it| it.is_alphabetic()).zip(bits).collect();
        if name.contains("PACK") {
            fields.reverse();
        }
        Self { fields, numeric: words.next().unwrap().into() }
    }

    /// The integer that each component of each texel stores. Floats keep their order.
    fn read(&self, gpu: &Gpu, image: &Image) -> Vec<i64> {
        let bytes = gpu.read::<[u8; 16]>(image).concat();
        let mut bits =
            bytes.iter().flat_map(|byte| (0..8).map(move |at| i64::from(byte >> at & 1)));
        let fields = self.fields.iter().cycle().take(self.fields.len() * (SIZE * SIZE) as usize);
        let field = |&(_, width): &(char, u32)| {
            let value: i64 = (0..width).map(|at| bits.next().unwrap() << at).sum();
            let sign = value & 1 << (width - 1);
            match &*self.numeric {
                "SFLOAT" if sign != 0 => sign - value,
                "SINT" => value - 2 * sign,
                // Both of the codes for -1 count as the higher.
                "SNORM" if sign != 0 => (value - 2 * sign).max(1 - sign),
                _ => value,
            }
        };
        fields.map(field).collect()
    }
}

/// Each triangle covers the target, and has other noise.
const LAYERS: &str = "
    layout(location = 0) flat out uint layer;
    void main() {
        int corner = gl_VertexIndex % 3;
        layer = gl_VertexIndex / 3;
        gl_Position = vec4(vec2(corner & 1, corner >> 1) * 4.0 - 1.0, 0.0, 1.0);
    }";

const NOISE: &str = "
    layout(location = 0) flat in uint layer;
    uvec4 noise(uint seed) {
        uvec4 value = uvec4(1, 2, 3, 4) + 4 * (uint(gl_FragCoord.x) + 8 * uint(gl_FragCoord.y));
        value += 1000 * seed + 100000 * layer;
        for (int round = 0; round < 3; round++) value = (value ^ value >> 15) * 0x2c1b3c6du;
        return value ^ value >> 16;
    }";

fn noisy(source: &str) -> Graphics {
    Graphics::new(format!("{NOISE} {source}")).vertex(LAYERS)
}

/// What [`Graphics`] leaves out.
#[derive(Clone, Copy, Debug, Default)]
struct Extra {
    logic_op: Option<vk::LogicOp>,
    alpha_to_coverage: bool,
    alpha_to_one: bool,
}

const CONSTANTS: [f32; 4] = [0.25, 1.5, 0.75, 0.5];

/// [`Graphics::with_info`], with [`CONSTANTS`] unless those are dynamic.
fn with_info<R>(
    (gpu, pass): (&Gpu, &Pass),
    (state, extra): (&Graphics, Extra),
    create: impl FnOnce(vk::GraphicsPipelineCreateInfo) -> ash::prelude::VkResult<R>,
) -> ash::prelude::VkResult<R> {
    let mut attachments = state.blend.clone();
    attachments.resize(pass.info.subpasses[0].colors.len(), unblended());
    let is_dynamic = state.dynamic.contains(&vk::DynamicState::BLEND_CONSTANTS);
    let blend = vk::PipelineColorBlendStateCreateInfo::default()
        .attachments(&attachments)
        .logic_op_enable(extra.logic_op.is_some())
        .logic_op(extra.logic_op.unwrap_or_default())
        .blend_constants(if is_dynamic { [0.0; 4] } else { CONSTANTS });
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(pass.info.samples(0))
        .alpha_to_coverage_enable(extra.alpha_to_coverage)
        .alpha_to_one_enable(extra.alpha_to_one);
    state.with_info(gpu, pass, |info| {
        create(info.color_blend_state(&blend).multisample_state(&multisample))
    })
}

fn pipeline(gpu: &Gpu, pass: &Pass, state: &Graphics, extra: Extra) -> Pipeline {
    with_info((gpu, pass), (state, extra), |info| gpu.pipeline_from(state.cache, info)).unwrap()
}

fn unblended() -> vk::PipelineColorBlendAttachmentState {
    vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)
}

type Equation = (Factor, Factor, BlendOp);

fn blending(color: Equation, alpha: Equation) -> vk::PipelineColorBlendAttachmentState {
    unblended()
        .blend_enable(true)
        .src_color_blend_factor(color.0)
        .dst_color_blend_factor(color.1)
        .color_blend_op(color.2)
        .src_alpha_blend_factor(alpha.0)
        .dst_alpha_blend_factor(alpha.1)
        .alpha_blend_op(alpha.2)
}

/// Two sources in steps of `1 / steps`, some of them past 0 and 1.
fn two_sources(steps: u32, blend: vk::PipelineColorBlendAttachmentState) -> Graphics {
    let state = noisy(&format!(
        "layout(location = 0, index = 0) out vec4 color;
        layout(location = 0, index = 1) out vec4 second;
        void main() {{
            color = (vec4(noise(0) % {0}) - 2) / {steps};
            second = (vec4(noise(1) % {0}) - 2) / {steps};
        }}",
        steps + 5
    ));
    Graphics { blend: vec![blend], ..state }
}

/// Subpixel text: it needs both sources in every component.
fn text() -> vk::PipelineColorBlendAttachmentState {
    let equation = (Factor::SRC1_COLOR, Factor::ONE_MINUS_SRC1_COLOR, BlendOp::ADD);
    blending(equation, equation)
}

/// One colour attachment, resolved if it has several samples.
struct Canvas<'a> {
    gpu: &'a Gpu,
    pass: Pass,
    background: Pipeline,
    picture: Image,
}

impl<'a> Canvas<'a> {
    fn new(gpu: &'a Gpu, api: Api, format: Format, samples: u32) -> Self {
        let picture = gpu.image(target(format, SIZE, SIZE));
        let mut info = PassInfo::new(api, &[picture]);
        if samples > 1 {
            let many = picture.info.samples(vk::SampleCountFlags::from_raw(samples));
            let subpass = Subpass { colors: vec![0], resolves: vec![1], ..Subpass::default() };
            info = PassInfo::new(api, &[gpu.image(many), picture]).subpasses(vec![subpass]);
        }
        Self::of(gpu, info, picture)
    }

    fn of(gpu: &'a Gpu, info: PassInfo, picture: Image) -> Self {
        let pass = gpu.pass_from(info);
        let background = noisy(
            "layout(location = 0) out vec4 color;
            void main() { color = vec4(noise(gl_SampleID) % 17) / 16; }",
        );
        Self { gpu, background: gpu.pipeline(&pass, &background), pass, picture }
    }

    fn record(&self, cmd: Cmd, draws: impl FnOnce(Cmd)) {
        cmd.bind(self.background);
        cmd.draw(0..3);
        draws(cmd);
    }

    fn draw(&self, draws: impl FnOnce(Cmd)) -> Vec<[f64; 1]> {
        self.gpu.run(|cmd| cmd.render(&self.pass, || self.record(cmd, draws)));
        self.read()
    }

    /// Draws `layers` triangles in one call.
    fn blend(&self, state: &Graphics, extra: Extra, layers: u32) -> Vec<[f64; 1]> {
        let pipeline = pipeline(self.gpu, &self.pass, state, extra);
        self.draw(|cmd| {
            cmd.bind(pipeline);
            cmd.draw(3..3 + 3 * layers);
        })
    }

    fn read(&self) -> Vec<[f64; 1]> {
        let fields = Layout::of(self.picture.info.format).read(self.gpu, &self.picture);
        fields.into_iter().map(|it| [it as f64]).collect()
    }
}

/// The same canvas on two drivers.
fn pair(gpus: &[Gpu; 2], format: Format, samples: u32) -> [Canvas<'_>; 2] {
    gpus.each_ref().map(|gpu| Canvas::new(gpu, Api::RenderPass, format, samples))
}

/// Whether the driver has had a shader with input attachments since the probe was cleared.
fn has_fetched(gpu: &Gpu) -> bool {
    gpu.probe().capabilities().contains(&(rspirv::spirv::Capability::InputAttachment as u32))
}
