//! What capturing by stores costs, beside lavapipe's own transform feedback.

use vkmend_tests::capturing::{Capturer, CapturingFrame};
use vkmend_tests::*;

use crate::measure::{Clock, compare};
use crate::{bare, idle};

const POINTS: u32 = 100_000;

pub fn run() {
    let gpus = [idle().set("transform_feedback", "true"), bare()]
        .map(|setup| Gpu::new(&setup.extensions(&[vk::EXT_TRANSFORM_FEEDBACK_NAME])));
    for (capturer, name) in [
        (Capturer::Vertex, "a vertex shader"),
        (Capturer::IndexedVertex, "a vertex shader, with indices"),
        (Capturer::Geometry, "a geometry shader"),
    ] {
        let frames = gpus.each_ref().map(|gpu| {
            let frame =
                CapturingFrame::new(gpu, capturer, POINTS, |pass, it| gpu.pipeline(pass, it));
            (gpu.record(|cmd| frame.record(cmd)).unwrap(), frame)
        });
        compare(20, |side| Clock::Process.seconds(|| gpus[side].submit(&[frames[side].0])))
            .report(&format!("`transform_feedback`: capturing 100,000 points from {name}"), None);
        frames.iter().zip(&gpus).for_each(|((_, frame), gpu)| frame.check(gpu));
    }
}
