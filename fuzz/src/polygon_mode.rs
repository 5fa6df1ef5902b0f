//! The polygon-mode pass's options, and the geometry shader that it makes from another stage.

use vkmend::polygon_mode::{Mode, Options, Shader, pass_through};
use vkmend::{DrawData, Entry, Stage};

use crate::{ONLY_VALID, check_error, validate, within_budget};

fn shader(words: &[u32], stage: Stage) -> Shader<'_> {
    Shader { words, entry: Entry::new(stage, "main"), specialization: &[] }
}

pub fn options(words: &[u32], bit: impl Fn(u32) -> bool) -> Options {
    let mut stages = [Stage::Geometry, Stage::Vertex, Stage::TessellationEvaluation].into_iter();
    let stage = stages.find(|&stage| shader(words, stage).interface().is_ok());
    let entry = Entry::new(stage.unwrap_or(Stage::Fragment), "main");
    let data = !bit(4);
    Options {
        quads: data && bit(5),
        flat: vec![1, 2],
        last_provokes: bit(6),
        data: data.then_some(DrawData { set: 7, binding: 0, offset: 16 }),
        viewports: Some(16),
        depth_bias: data && !bit(7),
        point_size: bit(8),
        packed: bit(10),
        unread: vec![1, 6],
        packed_locations: bit(11).then_some(1),
        no_perspective: vec![0],
        shading_rate: Some(106),
        layer: Some(100),
        viewport_index: Some(101),
        front_facing: Some(102),
        cull_distances: bit(9).then_some([103, 2]),
        assembly: bit(12).then_some(DrawData { set: 7, binding: 0, offset: 512 }),
        assembly_binding: Some(1),
        ..Options::new(entry, if bit(2) { Mode::Point } else { Mode::Line })
    }
}

/// Makes the geometry shader that hands on all of a vertex shader's outputs.
pub fn check_pass_through(words: &[u32]) {
    let (vertex, options) = (shader(words, Stage::Vertex), options(words, |_| false));
    let make = || pass_through(&vertex, &vertex.interface()?, false, 100, &options);
    match within_budget(words.len() * 4, make) {
        Err(error) => check_error(&error),
        Ok(made) if *ONLY_VALID => validate(&made).expect("a valid geometry shader"),
        Ok(_) => {}
    }
}
