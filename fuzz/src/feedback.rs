//! The options of the transform feedback pass.

use vkmend::module::Module;
use vkmend::transform_feedback::Options;
use vkmend::{DrawData, Entry, Stage};

/// They suit the last stage before rasterization that the module has.
pub fn options(words: &[u32], bit: impl Fn(u32) -> bool) -> Options {
    let stages = [Stage::Geometry, Stage::TessellationEvaluation, Stage::TessellationControl];
    let has = |&stage: &Stage| Module::parse(words).is_ok_and(|it| it.entry(stage, "main").is_ok());
    let stage = stages.into_iter().find(has).unwrap_or(Stage::Vertex);
    let hands_on = if stage == Stage::Vertex { bit(2) } else { stage != Stage::Geometry };
    Options {
        entry: Entry::new(stage, "main"),
        data: DrawData { set: 7, binding: 0, offset: 16 },
        binding: 1,
        input: (stage != Stage::Vertex && (hands_on || !bit(5))).then_some(120),
        output: hands_on.then_some(120),
        tessellated: bit(4),
        constant: vec![[0, 1]],
    }
}
