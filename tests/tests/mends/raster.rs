//! Scenes for the mends that stand in for the rasterizer, drawn by a phone and by lavapipe itself.

use vk::{DynamicState as Dynamic, ShaderStageFlags as Stage};
use vkmend_tests::*;

pub const SIZE: u32 = 16;

/// `corner()` is a corner of a triangle that covers the target, in pixels. `place` makes a position
/// of it, with a `w` that differs at each corner.
pub const PLACE: &str = "
    vec2 corner(int i) { return vec2(i % 3 & 1, i % 3 >> 1) * 32.0; }
    vec4 place(vec2 pixel, float z) {
        return vec4(pixel / 8.0 - 1.0, z, 1.0) * (1.0 + pixel.x / 32.0 + pixel.y / 16.0);
    }";

pub const WHITE: &str = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }";

/// Every shader may count in this, which has a word for each pixel.
pub const COUNTS: &str = "layout(binding = 0) buffer Counts { uint counts[]; };
    uint pixel() { return uint(gl_FragCoord.x) + 16 * uint(gl_FragCoord.y); }";

pub const EARLY: &str = "layout(early_fragment_tests) in;";

pub fn shading(declarations: &str, body: &str) -> String {
    format!("{declarations}\nlayout(location = 0) out vec4 color; void main() {{ {body} }}")
}

/// Its tests cannot be late: it counts its fragments, and discards every third row.
pub fn needing_early_tests() -> String {
    let body = "atomicAdd(counts[pixel()], 1); if (int(gl_FragCoord.y) % 3 == 0) discard;";
    shading(&format!("{EARLY} {COUNTS}"), &format!("{body} color = vec4(1);"))
}

/// A vertex shader with `at`, its corner in pixels, and with `w`.
pub fn vertex(declarations: &str, z: &str, body: &str) -> String {
    format!(
        "{declarations}\n{PLACE}
        void main() {{
            vec2 at = corner(gl_VertexIndex);
            gl_Position = place(at, {z});
            float w = gl_Position.w;
            {body}
        }}"
    )
}

#[derive(Clone)]
pub struct Draw {
    pub state: Graphics,
    pub vertices: u32,
    pub viewports: Vec<(vk::Viewport, vk::Rect2D)>,
    pub depth_clip: Option<bool>,
}

pub fn rectangle(x: i32, y: i32, width: u32, height: u32) -> vk::Rect2D {
    vk::Rect2D { offset: vk::Offset2D { x, y }, extent: vk::Extent2D { width, height } }
}

impl Draw {
    /// One triangle, which writes its depth whatever is there.
    pub fn new(vertex: impl Into<Shader>, fragment: impl Into<Shader>) -> Self {
        let state = Graphics::new(fragment).vertex(vertex).depth(vk::CompareOp::ALWAYS);
        let all = rectangle(0, 0, SIZE, SIZE);
        Self { state, vertices: 3, viewports: vec![(viewport(all), all)], depth_clip: None }
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn stage(self, stage: Stage, shader: impl Into<Shader>) -> Self {
        Self { state: self.state.stage(stage, shader), ..self }
    }

    pub fn tested(self, compare: vk::CompareOp) -> Self {
        Self { state: self.state.depth(compare), ..self }
    }

    /// Whether its depths are clipped, and whether they are clamped.
    pub fn paired(self, (clips, clamps): (bool, bool)) -> Self {
        self.with(|it| {
            (it.depth_clip, it.state.rasterization.depth_clamp_enable) =
                (Some(clips), clamps.into())
        })
    }

    pub fn biased(self, constant: f32, slope: f32, clamp: f32) -> Self {
        self.with(|it| {
            let state = it.state.rasterization.depth_bias_enable(true).depth_bias_clamp(clamp);
            it.state.rasterization =
                state.depth_bias_constant_factor(constant).depth_bias_slope_factor(slope);
        })
    }

    pub fn depth_only(self) -> Self {
        self.with(|it| {
            it.state.stages.retain(|(stage, _)| *stage != Stage::FRAGMENT);
            it.state.blend = vec![Default::default()];
        })
    }
}

/// How the viewports, the scissors and the depth bias get to the device.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum States {
    #[default]
    Fixed,
    Dynamic,
    WithCount,
}

/// The way in which a scene is drawn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Way {
    pub states: States,
    pub multisampled: bool,
    pub fixed_point: bool,
    pub dynamic_rendering: bool,
    pub libraries: bool,
    pub secondary: bool,
    pub indirect: bool,
    pub four_sets: bool,
    pub captures: bool,
    /// Set dynamically, in place of each pipeline's own.
    pub topology: Option<vk::PrimitiveTopology>,
}

impl Way {
    pub fn states(states: States) -> Self {
        Self { states, ..Self::default() }
    }

    pub fn multisampled() -> Self {
        Self { multisampled: true, ..Self::default() }
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub colors: Vec<[u8; 4]>,
    /// Of a pass with one sample.
    pub depths: Vec<[f32; 1]>,
    pub counts: Vec<u32>,
    pub captured: Vec<[f32; 1]>,
    pub samples_passed: u32,
}

pub fn pipeline(gpu: &Gpu, pass: &Pass, draw: &Draw, way: Way) -> ash::prelude::VkResult<Pipeline> {
    let mut state = draw.state.clone();
    state.dynamic.extend(match way.states {
        States::Fixed => &[][..],
        States::Dynamic => &[Dynamic::VIEWPORT, Dynamic::SCISSOR, Dynamic::DEPTH_BIAS],
        States::WithCount => &[
            Dynamic::VIEWPORT_WITH_COUNT,
            Dynamic::SCISSOR_WITH_COUNT,
            Dynamic::DEPTH_BIAS,
            Dynamic::DEPTH_BIAS_ENABLE,
        ],
    });
    state.dynamic.extend(way.topology.map(|_| Dynamic::PRIMITIVE_TOPOLOGY));
    let used = draw.viewports.iter().filter(|_| way.states != States::WithCount);
    let (viewports, scissors): (Vec<_>, Vec<_>) = used.copied().unzip();
    let viewports =
        vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let mut clip = vk::PipelineRasterizationDepthClipStateCreateInfoEXT::default()
        .depth_clip_enable(draw.depth_clip == Some(true));
    let mut rasterization = state.rasterization;
    if draw.depth_clip.is_some() {
        rasterization = rasterization.push_next(&mut clip);
    }
    state.with_info(gpu, pass, |info| {
        let info = info.viewport_state(&viewports).rasterization_state(&rasterization);
        if way.libraries { gpu.linked_from(info) } else { gpu.pipeline_from(state.cache, info) }
    })
}

fn set_states(cmd: Cmd, draw: &Draw, states: States) {
    let (viewports, scissors): (Vec<_>, Vec<_>) = draw.viewports.iter().copied().unzip();
    let it = draw.state.rasterization;
    match states {
        States::Fixed => return,
        // One by one and backwards, so that the first comes last and the others start past it.
        States::Dynamic => (0..viewports.len()).rev().for_each(|at| {
            record!(cmd, cmd_set_viewport(at as u32, &viewports[at..]));
            record!(cmd, cmd_set_scissor(at as u32, &scissors[at..=at]));
        }),
        States::WithCount => {
            record!(cmd, cmd_set_viewport_with_count(&viewports));
            record!(cmd, cmd_set_scissor_with_count(&scissors));
            record!(cmd, cmd_set_depth_bias_enable(it.depth_bias_enable != 0));
        }
    }
    let (constant, slope) = (it.depth_bias_constant_factor, it.depth_bias_slope_factor);
    record!(cmd, cmd_set_depth_bias(constant, it.depth_bias_clamp, slope));
}

/// A pass that clears a colour to 0 and a depth to 1/2, and the image with its final colours.
pub fn pass(gpu: &Gpu, way: Way) -> (Pass, Image) {
    let depth = if way.fixed_point { vk::Format::D16_UNORM } else { vk::Format::D32_SFLOAT };
    let samples = vk::SampleCountFlags::from_raw(if way.multisampled { 4 } else { 1 });
    let color = vk::Format::R8G8B8A8_UNORM;
    let mut images =
        [color, depth].map(|it| gpu.image(target(it, SIZE, SIZE).samples(samples))).to_vec();
    let mut subpass = Subpass { colors: vec![0], depth_stencil: Some(1), ..Subpass::default() };
    if way.multisampled {
        images.push(gpu.image(target(color, SIZE, SIZE)));
        subpass.resolves.push(2);
    }
    let api = if way.dynamic_rendering { Api::Dynamic } else { Api::RenderPass };
    let info = PassInfo::new(api, &images).subpasses(vec![subpass]);
    let info = info.clear(0, clear_color([0.0; 4])).clear(1, clear_depth_stencil(0.5, 0));
    (gpu.pass_from(info), images[if way.multisampled { 2 } else { 0 }])
}

pub fn render(gpu: &Gpu, draws: &[Draw], way: Way) -> Outcome {
    let (pass, colors) = pass(gpu, way);
    let counts = gpu.buffer(&[0u32; (SIZE * SIZE) as usize]);
    let sets = vec![gpu.set(&[Binding::storage(&counts)]); if way.four_sets { 4 } else { 1 }];
    let layout = gpu.layout(&sets.iter().map(|set| set.layout).collect::<Vec<_>>());
    let pipelines = draws.iter().map(|draw| {
        let draw = draw.clone().with(|it| it.state.layout = layout);
        pipeline(gpu, &pass, &draw, way).unwrap_or_else(|error| panic!("{error}: {}", gpu.log()))
    });
    let pipelines: Vec<_> = pipelines.collect();
    let arguments: Vec<_> = draws.iter().map(|draw| [draw.vertices, 1, 0, 0]).collect();
    let arguments = gpu.buffer(&arguments);
    let usage = vk::BufferUsageFlags::TRANSFORM_FEEDBACK_BUFFER_EXT;
    let captured = way.captures.then(|| gpu.buffer_for(usage, &[-7f32; 64]));
    let feedback = ash::ext::transform_feedback::Device::new(&gpu.instance, &gpu.device);
    let info =
        vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION).query_count(1);
    // SAFETY: the validation layer stops an invalid call.
    let query = unsafe { gpu.device.create_query_pool(&info, None) }.unwrap();
    let (query, passed) = (gpu.own(query, ash::Device::destroy_query_pool), gpu.buffer(&[0u32]));

    let record = |cmd: Cmd| {
        record!(cmd, cmd_begin_query(query, 0, vk::QueryControlFlags::PRECISE));
        cmd.bind_sets(pipelines[0], 0, &sets, &[]);
        for (index, (draw, &pipeline)) in draws.iter().zip(&pipelines).enumerate() {
            cmd.bind(pipeline);
            // Viewports that stay the same are not set again, so the layer must have put them back.
            let states = |it: &Draw| format!("{:?}", (&it.viewports, it.state.rasterization));
            if index == 0 || states(draw) != states(&draws[index - 1]) {
                set_states(cmd, draw, way.states);
            }
            way.topology.inspect(|&it| record!(cmd, cmd_set_primitive_topology(it)));
            let (table, none) = (feedback.fp(), std::ptr::null());
            // SAFETY: one buffer is bound, and there are no counters.
            captured.inspect(|buffer| unsafe {
                let bind = table.cmd_bind_transform_feedback_buffers_ext;
                bind(cmd.handle, 0, 1, &buffer.handle, &0, &buffer.size);
                (table.cmd_begin_transform_feedback_ext)(cmd.handle, 0, 0, none, none.cast());
            });
            match way.indirect {
                true => record!(cmd, cmd_draw_indirect(arguments.handle, 16 * index as u64, 1, 16)),
                false => cmd.draw(0..draw.vertices),
            }
            // SAFETY: transform feedback has begun, with no counters.
            captured.inspect(|_| unsafe {
                (table.cmd_end_transform_feedback_ext)(cmd.handle, 0, 0, none, none.cast())
            });
        }
        record!(cmd, cmd_end_query(query, 0));
    };
    let secondary = way.secondary.then(|| gpu.secondary(&pass, 0, vk::Framebuffer::null(), record));
    gpu.run(|cmd| {
        record!(cmd, cmd_reset_query_pool(query, 0, 1));
        match secondary {
            Some(secondary) => cmd.execute(&pass, &[secondary]),
            None => cmd.render(&pass, || record(cmd)),
        }
        let wait = vk::QueryResultFlags::WAIT;
        record!(cmd, cmd_copy_query_pool_results(query, 0, 1, passed.handle, 0, 4, wait));
    });
    let depth = &pass.info.attachments[1].image;
    Outcome {
        colors: gpu.read(&colors),
        depths: match (way.multisampled, way.fixed_point) {
            (true, _) => vec![[0.0]],
            (false, true) => {
                gpu.read(depth).iter().map(|&it: &u16| [f32::from(it) / 65535.0]).collect()
            }
            (false, false) => gpu.read(depth),
        },
        counts: gpu.read_buffer(&counts),
        captured: captured.map_or(vec![[0.0]], |buffer| gpu.read_buffer(&buffer)),
        samples_passed: gpu.read_buffer(&passed)[0],
    }
}

/// A weak driver, with the extensions that the scenes use wherever it has them.
pub fn driver(weak: &str) -> Setup {
    // Only transform feedback reads the copy of a captured built-in.
    let setup = Setup::lavapipe().allow("WARNING-Shader-OutputNotConsumed");
    setup.weak(weak.parse().unwrap()).optional(&[
        vk::EXT_DEPTH_CLIP_ENABLE_NAME,
        vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME,
        vk::EXT_TRANSFORM_FEEDBACK_NAME,
        vk::KHR_PIPELINE_LIBRARY_NAME,
    ])
}

/// Lavapipe with four sets, and without what these mends offer.
pub const MODERN: &str = "max-sets=4,hide=shaderClipDistance+shaderCullDistance+multiViewport\
    +depthClamp+VK_EXT_depth_clip_enable";

/// A mended driver, and lavapipe to compare it with.
pub struct Pair {
    pub mended: Gpu,
    pub reference: Gpu,
    /// Its pictures are inexact by less than [`Self::agree`] can see.
    pub may_warn: bool,
}

impl Pair {
    pub fn on(weak: &str) -> Self {
        Self::new(driver(weak).mend())
    }

    pub fn new(mended: Setup) -> Self {
        let reference = Setup { weak: None, mend: false, settings: Vec::new(), ..mended.clone() };
        Self { mended: Gpu::new(&mended), reference: Gpu::new(&reference), may_warn: false }
    }

    /// Fails unless both draw the same, and returns that.
    #[track_caller]
    pub fn agree(&self, name: impl std::fmt::Debug, draws: &[Draw], way: Way) -> Outcome {
        println!("{name:?} {way:?}");
        let [drawn, expected] =
            [&self.mended, &self.reference].map(|gpu| gpu.case(&name, || render(gpu, draws, way)));
        let log = self.mended.log();
        assert!(self.may_warn || !log.contains("inexact ("), "{log}");
        assert_close(&drawn.colors, &expected.colors, 1.0);
        assert_close(&drawn.depths, &expected.depths, 2e-4);
        assert_close(&drawn.captured, &expected.captured, 0.0);
        assert_same(&drawn.counts, &expected.counts);
        assert_same(&[drawn.samples_passed], &[expected.samples_passed]);
        drawn
    }

    /// [`Self::agree`], where some samples and not all must be drawn.
    #[track_caller]
    pub fn agree_in_part(&self, name: impl std::fmt::Debug, draws: &[Draw], way: Way) -> Outcome {
        let outcome = self.agree(name, draws, way);
        let all = SIZE * SIZE * if way.multisampled { 4 } else { 1 } * draws.len() as u32;
        assert!(on_real_driver() || (1..all).contains(&outcome.samples_passed), "{outcome:?}");
        outcome
    }

    /// Fails unless the mended driver warns that it draws the nearest picture, and returns that.
    #[track_caller]
    pub fn is_inexact(&self, name: &str, draws: &[Draw], way: Way) -> Outcome {
        let warning = format!("inexact ({name})");
        assert!(!self.mended.log().contains(&warning));
        let outcome = render(&self.mended, draws, way);
        assert!(self.mended.log().contains(&warning), "{}", self.mended.log());
        outcome
    }

    /// Whether the driver has got a geometry shader since the probe was cleared.
    pub fn got_geometry_shader(&self) -> bool {
        const GEOMETRY: u32 = 2;
        self.mended.probe().capabilities().contains(&GEOMETRY)
    }

    /// Fails unless the driver gets no module but the application's own, none of which discards.
    #[track_caller]
    pub fn costs_nothing(&self, name: &str, draw: &Draw, way: Way) {
        const KILL: u16 = 252;
        self.mended.probe().clear();
        self.agree(name, std::slice::from_ref(draw), way);
        let mut modules = self.mended.probe().modules();
        modules.sort();
        modules.dedup();
        assert_eq!(modules.len(), draw.state.stages.len(), "{name}");
        let kills =
            |words: &Vec<u32>| vkmend::module::instructions(words).any(|it| it.opcode() == KILL);
        assert!(!modules.iter().any(kills), "{name}");
    }
}

/// Every way in that a [`MODERN`] driver offers.
pub fn every_way(gpu: &Gpu) -> impl Iterator<Item = Way> {
    let (dynamic, counted) = (Way::states(States::Dynamic), Way::states(States::WithCount));
    let ways = [
        Way { dynamic_rendering: true, ..counted },
        Way { libraries: true, ..Way::default() },
        Way { libraries: true, dynamic_rendering: true, ..counted },
        Way { secondary: true, ..dynamic },
        Way { secondary: true, dynamic_rendering: true, four_sets: true, ..counted },
        Way { indirect: true, four_sets: true, ..dynamic },
    ];
    ways.into_iter()
        .filter(|it| !it.libraries || gpu.enabled(vk::EXT_GRAPHICS_PIPELINE_LIBRARY_NAME))
}

/// The features and limits that an application is shown.
pub fn shown(setup: &Setup) -> (vk::PhysicalDeviceFeatures, vk::PhysicalDeviceLimits) {
    let gpu = Gpu::new(setup);
    (gpu.features, gpu.limits)
}
