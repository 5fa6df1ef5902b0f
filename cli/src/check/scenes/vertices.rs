//! Scenes about where vertices come from, and their capture.

use ash::ext::transform_feedback;
use ash::vk::{self, Format as F, FormatFeatureFlags2 as Bits};
use vkmend_policy::{Feature::*, Property::transformFeedbackDraw};

use super::{BLUE, GREEN, RED, Scene, everywhere, noise, only_if, plain};
use crate::check::gpu::{Buffer, Colors, Draw, Gpu, Result, SIDE, Vertex, rectangle};
use crate::requirement::Requirement::{Format, Property};

pub const ALL: &[Scene] = &[
    scene!(
        "scaled-format",
        "vertex_input",
        scaled_format,
        [Format(F::R8G8B8A8_USCALED, Bits::VERTEX_BUFFER)]
    ),
    scene!("divisor", "vertex_input", divisor, [vertexAttributeInstanceRateDivisor]),
    scene!("multi-draw", "multi_draw", multi_draw, [multiDrawIndirect]),
    scene!("capture", "transform_feedback", capture_vertices, [transformFeedback]),
    scene!(
        "two-streams",
        "streams",
        two_streams,
        [transformFeedback, geometryShader, geometryStreams]
    ),
    scene!(
        "byte-count",
        "streams",
        byte_count,
        [transformFeedback, Property(transformFeedbackDraw, 1)]
    ),
];

fn scaled_format(gpu: &Gpu) -> Result {
    let elements = &[u32::from_le_bytes([1, 0, 0, 1]); 6];
    let colors = Some(Colors { format: F::R8G8B8A8_USCALED, elements, divisor: None });
    gpu.draw(&Draw { colors, ..Draw::new(plain(), everywhere(BLUE)) })?.is(|_, _| RED)
}

/// Each instance is a column, and three in a row share a colour.
fn divisor(gpu: &Gpu) -> Result {
    let elements = &noise(SIDE);
    let colors = Some(Colors { format: F::R8G8B8A8_UNORM, elements, divisor: Some(3) });
    let draw =
        Draw::new([shader!("columns.vert"), shader!("plain.frag")], rectangle(0..1, 0..SIDE, BLUE));
    gpu.draw_with(&Draw { colors, ..draw }, |it| it.draw(0..6, SIDE))?
        .is(|x, _| elements[x as usize / 3].to_le_bytes())
}

/// Three draws pick three of four stripes.
fn multi_draw(gpu: &Gpu) -> Result {
    let colors = [RED, GREEN, RED, BLUE];
    let stripes =
        (0..).zip(colors).flat_map(|(it, color)| rectangle(2 * it..2 * it + 2, 0..SIDE, color));
    let draws = gpu.buffer([0, 1, 3].map(|stripe| [6, 1, 6 * stripe, 0, 0]).as_flattened())?;
    // SAFETY: `draws` has three commands 20 bytes apart, whose vertices are all bound.
    gpu.draw_with(&Draw::new(plain(), Vec::from_iter(stripes)), |it| unsafe {
        it.device.cmd_draw_indirect(it.commands, draws.handle, 0, 3, 20);
    })?
    .is(|x, _| only_if(x / 2 != 2, colors[x as usize / 2]))
}

/// Marks the words that nothing has captured.
const UNTOUCHED: u32 = 0xdead_beef;

/// Draws the vertices without rasterizing them. Returns `N` buffers that have captured, and the
/// first one's counter.
fn capture<const N: usize>(gpu: &Gpu, draw: Draw, instances: u32) -> Result<(Vec<Buffer>, Buffer)> {
    let buffers = (0..N).map(|_| gpu.buffer(&[UNTOUCHED; 64])).collect::<Result<Vec<_>>>()?;
    let (handles, counter) =
        (Vec::from_iter(buffers.iter().map(|it| it.handle)), gpu.buffer(&[0])?);
    let (calls, none) =
        (transform_feedback::Device::new(&gpu.instance, &gpu.device), std::ptr::null());
    let draw = Draw { raster: draw.raster.rasterizer_discard_enable(true), ..draw };
    // SAFETY: the scene has enabled the extension, and each array has as many elements as its count.
    gpu.draw_with(&draw, |it| unsafe {
        let calls = calls.fp();
        (calls.cmd_bind_transform_feedback_buffers_ext)(
            it.commands,
            0,
            N as u32,
            handles.as_ptr(),
            [0; N].as_ptr(),
            none,
        );
        (calls.cmd_begin_transform_feedback_ext)(it.commands, 0, 0, std::ptr::null(), none);
        it.draw(0..draw.vertices.len() as u32, instances);
        (calls.cmd_end_transform_feedback_ext)(it.commands, 0, 1, &counter.handle, none);
    })?;
    Ok((buffers, counter))
}

/// Vertices whose reds count up. Points are captured in order, where a triangle's corners may turn.
fn points<'a>(shaders: Vec<crate::check::gpu::Shader>, count: u32) -> Draw<'a> {
    let vertices =
        (0..count).map(|index| Vertex { color: [index as f32; 4], ..Vertex::at(1.0, 1.0, RED) });
    Draw {
        topology: vk::PrimitiveTopology::POINT_LIST,
        ..Draw::new(shaders, Vec::from_iter(vertices))
    }
}

fn capture_vertices(gpu: &Gpu) -> Result {
    let (buffers, _) = capture::<1>(gpu, points(vec![shader!("capture.vert")], 5), 2)?;
    buffers[0].holds((0..5).chain(100..105).chain([UNTOUCHED]))
}

/// Stream 0 gets each point, and stream 1 twice each odd one.
fn two_streams(gpu: &Gpu) -> Result {
    let (buffers, _) =
        capture::<2>(gpu, points(vec![shader!("plain.vert"), shader!("streams.geom")], 4), 1)?;
    buffers[0].holds([0, 1, 2, 3, UNTOUCHED])?;
    buffers[1].holds([10, 11, 30, 31, UNTOUCHED])
}

/// Six vertices are captured, so the draw by their counter takes only the first of two rectangles.
fn byte_count(gpu: &Gpu) -> Result {
    let (_, counter) = capture::<1>(gpu, points(vec![shader!("capture.vert")], 6), 1)?;
    let calls = transform_feedback::Device::new(&gpu.instance, &gpu.device);
    let halves = [rectangle(0..4, 0..SIDE, GREEN), rectangle(4..SIDE, 0..SIDE, RED)];
    // SAFETY: the scene has enabled the extension, and `counter` was written by transform feedback.
    gpu.draw_with(&Draw::new(plain(), halves.concat()), |it| unsafe {
        (calls.fp().cmd_draw_indirect_byte_count_ext)(it.commands, 1, 0, counter.handle, 0, 0, 4);
    })?
    .is(|x, _| only_if(x < 4, GREEN))
}
