//! A small frame for each mend, for the tests and benchmarks that treat all mends alike.

use ash::vk::{self, Format, ShaderStageFlags as Stages, VertexInputRate as Rate};

use crate::*;

/// What vkmend gives a Mali, as the weak layer's option that gives it back.
pub const GIVEN_BACK: &str = include_str!("../weak/given-back.txt");

/// What a frame uses beyond plain draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    Plain,
    Bc,
    ByteCount,
    ClipDistance,
    DepthClip,
    Divisor,
    DualSource,
    DynamicState,
    Gather,
    Image1d,
    Int64,
    MultiDraw,
    Viewports,
    Wireframe,
    Workgroups,
}

/// Overlapping triangles, a sixteenth of the target wide.
const VERTEX: &str = "
    #extension GL_EXT_shader_explicit_arithmetic_types_int64 : enable
    layout(location = 0) in float shift;
    void main() {
        int corner = gl_VertexIndex % 3, sprite = gl_VertexIndex / 3;
        vec2 origin = vec2(sprite * 37 % 240, sprite * 91 % 233) + shift;
        gl_Position = vec4((origin + vec2(corner & 1, corner >> 1) * 16.0) / 128.0 - 1.0, 0.5, 1);
        MORE;
    }";

const FRAGMENT: &str = "
    layout(binding = 0) uniform Constants { vec4 tint; };
    layout(binding = 1) uniform SAMPLER picture;
    layout(location = 0) out vec4 color;
    SECOND vec4 second;
    void main() { color = tint + TEXEL / 2; second = tint.yzwx; }";

const GEOMETRY: &str = "
    layout(triangles) in;
    layout(triangle_strip, max_vertices = 3) out;
    void main() {
        for (int corner = 0; corner < 3; corner++) {
            gl_Position = gl_in[corner].gl_Position;
            gl_ViewportIndex = 1;
            EmitVertex();
        }
    }";

const COMPUTE: &str = "layout(local_size_x = 1024) in; void main() { barrier(); }";

impl Setup {
    /// With every extension of a mend's that the device offers, as Zink and DXVK have it.
    pub fn greedy(self) -> Self {
        self.optional(&[
            vk::EXT_DEPTH_CLIP_ENABLE_NAME,
            vk::EXT_EXTENDED_DYNAMIC_STATE_NAME,
            vk::EXT_ROBUSTNESS2_NAME,
            vk::EXT_TRANSFORM_FEEDBACK_NAME,
            vk::EXT_VERTEX_ATTRIBUTE_DIVISOR_NAME,
        ])
    }
}

impl Work {
    pub const ALL: [Self; 15] = {
        use Work::*;
        [
            Plain,
            Bc,
            ByteCount,
            ClipDistance,
            DepthClip,
            Divisor,
            DualSource,
            DynamicState,
            Gather,
            Image1d,
            Int64,
            MultiDraw,
            Viewports,
            Wireframe,
            Workgroups,
        ]
    };

    pub fn texture(self) -> vk::ImageCreateInfo<'static> {
        match self {
            Self::Bc => texture_2d(Format::BC7_UNORM_BLOCK, 8, 8),
            Self::Image1d => texture_1d(Format::R8G8B8A8_UNORM, 16),
            _ => texture_2d(Format::R8G8B8A8_UNORM, 4, 4),
        }
    }

    fn state(self) -> Graphics {
        let more = match self {
            Self::ClipDistance => "gl_ClipDistance[0] = 0.7 - corner",
            Self::Int64 => "gl_Position.y += float((int64_t(sprite) << 40) / (1l << 39)) / 16",
            Self::MultiDraw => "gl_Position.y += gl_DrawID / 8.0",
            _ => "",
        };
        let (sampler, texel) = match self {
            Self::Gather => ("sampler2D", "textureGatherOffset(picture, vec2(0.3), ivec2(21, 0))"),
            Self::Image1d => ("sampler1D", "texture(picture, 0.3)"),
            _ => ("sampler2D", "texture(picture, vec2(0.3))"),
        };
        let second =
            if self == Self::DualSource { "layout(location = 0, index = 1) out" } else { "" };
        let fragment =
            FRAGMENT.replace("SAMPLER", sampler).replace("TEXEL", texel).replace("SECOND", second);
        let mut state = Graphics::new(fragment).vertex(VERTEX.replace("MORE", more)).attribute(
            Format::R32_SFLOAT,
            4,
            Rate::INSTANCE,
        );
        state.dynamic = vec![vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
        match self {
            Self::Divisor => state
                .divisors
                .push(vk::VertexInputBindingDivisorDescriptionKHR { binding: 0, divisor: 2 }),
            Self::DualSource => state.blend.push(
                vk::PipelineColorBlendAttachmentState::default()
                    .blend_enable(true)
                    .src_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
                    .dst_color_blend_factor(vk::BlendFactor::ONE_MINUS_SRC1_COLOR)
                    .color_write_mask(vk::ColorComponentFlags::RGBA),
            ),
            Self::DepthClip => state = state.depth(vk::CompareOp::ALWAYS),
            Self::DynamicState => state.dynamic.push(vk::DynamicState::CULL_MODE),
            Self::Viewports => state = state.stage(Stages::GEOMETRY, GEOMETRY),
            Self::Wireframe => state.rasterization.polygon_mode = vk::PolygonMode::LINE,
            _ => {}
        }
        state
    }
}

/// What a frame draws into and reads, which outlasts it.
#[derive(Clone, Copy)]
pub struct Props {
    pub color: Image,
    depth: Image,
    /// As floats, the tint and each instance's shift. As bytes, a texture.
    numbers: Buffer,
    /// Two indirect draws, and a count of bytes.
    arguments: Buffer,
    sampler: vk::Sampler,
}

impl Props {
    pub fn new(gpu: &Gpu, side: u32) -> Self {
        let [color, depth] =
            [Format::R8G8B8A8_UNORM, Format::D16_UNORM].map(|it| gpu.image(target(it, side, side)));
        let numbers: Vec<_> = (1..=16).map(|it| it as f32 / 11.0).collect();
        let (numbers, arguments) =
            (gpu.buffer(&numbers), gpu.buffer(&[3, 1, 0, 0, 3, 1, 3, 0, 12_u32]));
        Self { color, depth, numbers, arguments, sampler: gpu.sampler(Default::default()) }
    }

    /// A pass over new views.
    pub fn pass(&self, gpu: &Gpu) -> Pass {
        let images =
            [self.color, self.depth].map(|it| Image { view: gpu.view(it.view_info()), ..it });
        let api = if gpu.apis().contains(&Api::Dynamic) { Api::Dynamic } else { Api::RenderPass };
        gpu.pass_from(
            PassInfo::new(api, &images).clear(0, Default::default()).clear(1, Default::default()),
        )
    }

    pub fn set(&self, gpu: &Gpu, texture: &Image) -> Set {
        gpu.set(&[Binding::uniform(&self.numbers), Binding::combined(texture.view, self.sampler)])
    }
}

/// The objects of one frame.
pub struct Workload {
    pub work: Work,
    pub props: Props,
    pub pass: Pass,
    pub texture: Image,
    pub set: Set,
    pub pipeline: Pipeline,
    compute: Option<Pipeline>,
}

impl Workload {
    pub fn new(gpu: &Gpu, props: Props, work: Work) -> Self {
        let (pass, texture) = (props.pass(gpu), gpu.image(work.texture()));
        let set = props.set(gpu, &texture);
        let layout = gpu.layout(&[set.layout]);
        let compute = (work == Work::Workgroups).then(|| gpu.compute(COMPUTE, layout, &[]));
        let pipeline = Self::with_info(gpu, work, &pass, layout, |info| {
            gpu.pipeline_from(Default::default(), info).unwrap()
        });
        Self { work, props, pass, texture, set, pipeline, compute }
    }

    /// Hands `create` the create info of a frame's pipeline.
    pub fn with_info<R>(
        gpu: &Gpu,
        work: Work,
        pass: &Pass,
        layout: vk::PipelineLayout,
        create: impl FnOnce(vk::GraphicsPipelineCreateInfo) -> R,
    ) -> R {
        let (state, count) = (work.state().layout(layout), 1 + u32::from(work == Work::Viewports));
        let viewports = vk::PipelineViewportStateCreateInfo::default()
            .viewport_count(count)
            .scissor_count(count);
        let (mut rasterization, mut unclipped) =
            (state.rasterization, vk::PipelineRasterizationDepthClipStateCreateInfoEXT::default());
        if work == Work::DepthClip {
            rasterization = rasterization.push_next(&mut unclipped);
        }
        state
            .with_info(gpu, pass, |info| {
                Ok(create(info.viewport_state(&viewports).rasterization_state(&rasterization)))
            })
            .unwrap()
    }

    /// Fills the texture, and draws `draws` times.
    pub fn record(&self, cmd: Cmd, draws: u32) {
        self.upload(cmd, &self.texture);
        if let Some(compute) = self.compute {
            cmd.bind(compute);
            cmd.dispatch(1, 1, 1);
        }
        cmd.barrier();
        cmd.render(&self.pass, || {
            self.bind(cmd);
            (0..draws).for_each(|number| self.draw(cmd, number));
        });
    }

    pub fn upload(&self, cmd: Cmd, texture: &Image) {
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .layer_count(1);
        let regions = [vk::BufferImageCopy::default()
            .image_subresource(layers)
            .image_extent(texture.info.extent)];
        record!(
            cmd,
            cmd_copy_buffer_to_image(
                self.props.numbers.handle,
                texture.handle,
                vk::ImageLayout::GENERAL,
                &regions
            )
        );
    }

    pub fn bind(&self, cmd: Cmd) {
        let (area, count) = (self.pass.info.area(), 1 + usize::from(self.work == Work::Viewports));
        cmd.bind(self.pipeline);
        cmd.bind_sets(self.pipeline, 0, &[self.set], &[]);
        cmd.bind_vertices(&[self.props.numbers]);
        record!(cmd, cmd_set_viewport(0, &[viewport(area).max_depth(0.75); 2][..count]));
        record!(cmd, cmd_set_scissor(0, &[area; 2][..count]));
    }

    pub fn draw(&self, cmd: Cmd, number: u32) {
        let arguments = self.props.arguments.handle;
        match self.work {
            Work::Divisor => record!(cmd, cmd_draw(3, 4, 3 * number, 0)),
            Work::DynamicState => {
                let table = ash::ext::extended_dynamic_state::Device::new(
                    &cmd.gpu.instance,
                    &cmd.gpu.device,
                );
                record!(cmd, table => cmd_set_cull_mode(vk::CullModeFlags::from_raw(number % 3)));
                cmd.draw(3 * number..3 * number + 3);
            }
            Work::MultiDraw => record!(cmd, cmd_draw_indirect(arguments, 0, 2, 16)),
            // SAFETY: this is the command's signature, and `arguments` ends with a count of bytes.
            Work::ByteCount => unsafe {
                let draw: vk::PFN_vkCmdDrawIndirectByteCountEXT =
                    cmd.gpu.command(c"vkCmdDrawIndirectByteCountEXT");
                draw(cmd.handle, 1, 0, arguments, 32, 0, 4);
            },
            _ => cmd.draw(3 * number..3 * number + 3),
        }
    }
}
