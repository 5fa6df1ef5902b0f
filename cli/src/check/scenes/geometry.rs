//! Scenes about clipping and rasterization.

use ash::vk;
use vkmend_policy::Feature::*;

use super::{CLEAR, GREEN, RED, Scene, everywhere, only_if, plain};
use crate::check::gpu::{Depth, Draw, Gpu, Picture, Result, SIDE, Vertex, rectangle};

pub const ALL: &[Scene] = &[
    scene!("wireframe", "polygon_mode", wireframe, [fillModeNonSolid]),
    scene!(
        "point-size",
        "point_size",
        point_size,
        [geometryShader, largePoints, shaderTessellationAndGeometryPointSize]
    ),
    scene!(
        "clip-and-cull",
        "clip_distance",
        clip_and_cull,
        [shaderClipDistance, shaderCullDistance]
    ),
    scene!("first-viewport", "viewports", first_viewport, [multiViewport]),
    scene!("viewport-index", "viewports", viewport_index, [multiViewport, geometryShader]),
    scene!("depth-clamp", "depth_clip", depth_clamp, [depthClamp]),
    scene!("depth-clip", "depth_clip", depth_clip, [depthClamp, depthClipEnable]),
];

const HALVES: &[[u32; 2]] = &[[0, SIDE / 2], [SIDE / 2, SIDE / 2]];

fn wireframe(gpu: &Gpu) -> Result {
    let corners = [(1.5, 1.5), (6.5, 1.5), (1.5, 6.5)].map(|(x, y)| Vertex::at(x, y, GREEN));
    let raster =
        vk::PipelineRasterizationStateCreateInfo::default().polygon_mode(vk::PolygonMode::LINE);
    gpu.draw(&Draw { raster, ..Draw::new(plain(), corners) })?.is_near(1, |x, y| {
        match (x.min(y), x + y) {
            // Drivers differ at the ends of a line, and beside a diagonal one.
            (_, 2 | 6 | 8) | (0 | 1, 7) => None,
            (1, 3..=5) | (_, 7) => Some(GREEN),
            _ => Some(CLEAR),
        }
    })
}

fn point_size(gpu: &Gpu) -> Result {
    let shaders = [shader!("plain.vert"), shader!("point_size.geom"), shader!("plain.frag")];
    let draw = Draw::new(shaders, [Vertex::at(4.0, 3.0, RED)]);
    gpu.draw(&Draw { topology: vk::PrimitiveTopology::POINT_LIST, ..draw })?
        .is(|x, y| only_if((2..6).contains(&x) && (1..5).contains(&y), RED))
}

/// The left half is clipped, and what has no green is culled.
fn clip_and_cull(gpu: &Gpu) -> Result {
    let halves = [rectangle(0..SIDE, 0..4, GREEN), rectangle(0..SIDE, 4..SIDE, RED)];
    gpu.draw(&Draw::new([shader!("distances.vert"), shader!("plain.frag")], halves.concat()))?
        .is(|x, y| only_if(x >= 4 && y < 4, GREEN))
}

fn first_viewport(gpu: &Gpu) -> Result {
    gpu.draw(&Draw { viewports: HALVES, ..Draw::new(plain(), everywhere(GREEN)) })?
        .is(|x, _| only_if(x < 4, GREEN))
}

/// What is red goes to the second viewport.
fn viewport_index(gpu: &Gpu) -> Result {
    let shaders = [shader!("plain.vert"), shader!("viewports.geom"), shader!("plain.frag")];
    let draw = Draw::new(shaders, [everywhere(GREEN), everywhere(RED)].concat());
    gpu.draw(&Draw { viewports: HALVES, ..draw })?.is(|x, _| if x < 4 { GREEN } else { RED })
}

/// A slope from a depth of -1 to 2, which passes the depth test left of the middle. Only columns
/// 3 and 4 lie between the near and far planes.
fn slope(gpu: &Gpu, raster: vk::PipelineRasterizationStateCreateInfo) -> Result<Picture> {
    let mut vertices = everywhere(GREEN);
    vertices.iter_mut().for_each(|it| it.position[2] = 0.5 + 1.5 * it.position[0]);
    let depth =
        Some(Depth { format: vk::Format::D16_UNORM, clear: 0.5, test: vk::CompareOp::LESS });
    gpu.draw(&Draw {
        raster: raster.depth_clamp_enable(true),
        depth,
        ..Draw::new(plain(), vertices)
    })
}

fn depth_clamp(gpu: &Gpu) -> Result {
    slope(gpu, Default::default())?.is(|x, _| only_if(x <= 3, GREEN))
}

fn depth_clip(gpu: &Gpu) -> Result {
    let mut clip =
        vk::PipelineRasterizationDepthClipStateCreateInfoEXT::default().depth_clip_enable(true);
    slope(gpu, vk::PipelineRasterizationStateCreateInfo::default().push_next(&mut clip))?
        .is(|x, _| only_if(x == 3, GREEN))
}
