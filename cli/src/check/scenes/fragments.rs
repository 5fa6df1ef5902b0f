//! Scenes in which fragments meet what was drawn before them.

use ash::vk::{self, BlendFactor, Format as F, FormatFeatureFlags2 as Bits};
use vkmend_policy::Feature::*;

use super::{CLEAR, GREEN, Kind, Scene, everywhere, noise, plain};
use crate::check::gpu::{Depth, Draw, Gpu, Pass, Result, Rgba, SIDE, Vertex, rectangle};
use crate::requirement::Requirement::{self, Format, Version};

/// All three may read the attachment, in an order that the driver claims to keep.
const DISTRUST: &[(&str, &str)] = &[("driver_order", "false")];

pub const ALL: &[Scene] = &[
    Scene { overrules: DISTRUST, ..scene!("dual-source", "blend", dual_source, [dualSrcBlend]) },
    Scene { overrules: DISTRUST, ..scene!("logic-op", "blend", logic_op, [logicOp]) },
    FETCH,
];

const FETCH: Scene = Scene {
    overrules: DISTRUST,
    // A driver's own tile images work only in dynamic rendering, which it then has.
    ..scene!(
        "fetch",
        "fetch",
        fetch,
        [shaderTileImageColorReadAccess, Requirement::either(dynamicRendering, Version(0))]
    )
};

macro_rules! saturation {
    ($name:literal, $bits:literal, $format:expr) => {
        Scene {
            kind: Kind::Question {
                claim: concat!("a biased depth of ", $bits, " bits saturates at 0 and 1"),
                settings: &[("depth_clip", "false")],
            },
            ..scene!(
                $name,
                "depth_clip",
                |gpu| saturation(gpu, $format),
                [Format($format, Bits::DEPTH_STENCIL_ATTACHMENT)]
            )
        }
    };
}

pub const QUESTIONS: &[Scene] = &[
    Scene {
        name: "fetch-order",
        kind: Kind::Question {
            claim: "fetches are ordered without barriers",
            settings: &[("fetch", "true"), ("driver_order", "false"), ("order", "assume")],
        },
        ..FETCH
    },
    saturation!("bias-d16", 16, F::D16_UNORM),
    saturation!("bias-d24", 24, F::D24_UNORM_S8_UINT),
    saturation!("bias-d32", 32, F::D32_SFLOAT),
];

/// Rectangles of one draw that overlap, each from its own column to the right edge.
struct Layers(Vec<Rgba>);

impl Layers {
    fn new(count: u32) -> Self {
        Self(noise(count).into_iter().map(u32::to_le_bytes).collect())
    }

    fn vertices(&self) -> Vec<Vertex> {
        (0..)
            .zip(&self.0)
            .flat_map(|(it, &color)| rectangle(it % SIDE..SIDE, 0..SIDE, color))
            .collect()
    }

    /// The colour of a column, where `merge` takes a channel's number, its old value and the new.
    fn merged(&self, x: u32, merge: impl Fn(usize, u8, u8) -> u8) -> Rgba {
        let covering = (0..).zip(&self.0).filter(|(it, _)| it % SIDE <= x);
        covering.fold(CLEAR, |old, (_, new)| std::array::from_fn(|it| merge(it, old[it], new[it])))
    }
}

fn dual_source(gpu: &Gpu) -> Result {
    // Those of `dual_source.frag`.
    const WEIGHTS: [f32; 4] = [0.5, 0.25, 0.75, 0.125];
    let layers = Layers::new(3);
    let blend = vk::PipelineColorBlendAttachmentState::default()
        .blend_enable(true)
        .src_color_blend_factor(BlendFactor::SRC1_COLOR)
        .dst_color_blend_factor(BlendFactor::ONE_MINUS_SRC1_COLOR)
        .src_alpha_blend_factor(BlendFactor::SRC1_ALPHA)
        .dst_alpha_blend_factor(BlendFactor::ONE_MINUS_SRC1_ALPHA);
    let draw = Draw::new([shader!("plain.vert"), shader!("dual_source.frag")], layers.vertices());
    let mix = |channel: usize, old: u8, new: u8| {
        (f32::from(new) * WEIGHTS[channel] + f32::from(old) * (1.0 - WEIGHTS[channel])).round()
            as u8
    };
    // Each of the three blends may round either way.
    gpu.draw(&Draw { blend, ..draw })?.is_near(3, |x, _| Some(layers.merged(x, mix)))
}

fn logic_op(gpu: &Gpu) -> Result {
    let layers = Layers::new(16);
    gpu.draw(&Draw { logic_op: Some(vk::LogicOp::XOR), ..Draw::new(plain(), layers.vertices()) })?
        .is_near(0, |x, _| Some(layers.merged(x, |_, old, new| old ^ new)))
}

/// Any fragment that reads a stale colour, or comes out of turn, changes the result.
fn fetch(gpu: &Gpu) -> Result {
    let layers = Layers::new(128);
    let pass = if gpu.has_enabled(dynamicRendering) { Pass::Dynamic } else { Pass::Object };
    let draw = Draw::new([shader!("plain.vert"), shader!("fetch.frag")], layers.vertices());
    let merge = |_, old: u8, new| old.wrapping_mul(5).wrapping_add(new);
    gpu.draw(&Draw { pass, ..draw })?.is_near(0, |x, _| Some(layers.merged(x, merge)))
}

/// A bias that goes far past each end of the range must leave the depth equal to that end.
fn saturation(gpu: &Gpu, format: F) -> Result {
    [(-1e8, 0.0), (1e8, 1.0)].into_iter().try_for_each(|(bias, clear)| {
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .depth_bias_enable(true)
            .depth_bias_constant_factor(bias);
        let depth = Some(Depth { format, clear, test: vk::CompareOp::EQUAL });
        gpu.draw(&Draw { raster, depth, ..Draw::new(plain(), everywhere(GREEN)) })?.is(|_, _| GREEN)
    })
}
