//! The options of the passes that stand in for the rasterizer.

use rspirv::spirv::StorageClass;
use vkmend::clip_distance::{self, Link};
use vkmend::depth_clip::{self, Method};
use vkmend::module::Module;
use vkmend::raster::{Carried, Fragments, Shader};
use vkmend::{DrawData, Entry, Pass, Stage, clipper, pack, viewports};

use crate::within_budget;

const DATA: DrawData = DrawData { set: 7, binding: 0, offset: 16 };

/// The module's first entry point, once it has been asked all that the layer asks.
pub fn entry(words: &[u32]) -> Entry {
    let first = Module::parse(words).ok().and_then(|module| module.entry_points().next());
    let entry = first.and_then(|it| Some(Entry::new(it.stage()?, it.name())));
    let entry = entry.unwrap_or(Entry::new(Stage::Vertex, "main"));
    within_budget(words.len() * 4, || {
        if let Ok(shader) = Shader::new(words, &entry, |id| (id == 0).then_some(3)) {
            _ = (clip_distance::uses(&shader), viewports::uses(&shader));
            _ = (shader.reads_depth(), shader.replaces_depth(), shader.captures_position());
            _ = (
                shader.input_built_ins(Carried::Other, true),
                shader.needs_early_tests(Fragments::default()),
            );
        }
    });
    entry
}

/// Whether the locations that a pass's options call free, those from 100 on, really are.
pub fn leaves_room(words: &[u32], pass: Pass) -> bool {
    use Pass::*;
    if !matches!(
        pass,
        TransformFeedback
            | PolygonMode
            | PointSize
            | Clipper
            | ClipDistance
            | Viewports
            | DepthClip
    ) {
        return true;
    }
    let module = Module::parse(words).unwrap();
    module.entry_points().all(|entry| {
        [StorageClass::Input, StorageClass::Output]
            .into_iter()
            .all(|class| !module.locations(entry, class).is_ok_and(|taken| taken.0 >> 100 != 0))
    })
}

fn fragments(bit: impl Fn(u32) -> bool) -> Option<Fragments> {
    let samples = if bit(4) { 4 } else { 1 };
    Some(Fragments { samples, depth_test: !bit(5), ..Fragments::default() })
}

pub fn clip_distance(words: &[u32], bit: impl Fn(u32) -> bool) -> clip_distance::Options {
    let entry = entry(words);
    let link = Link { location: 100, clip: 1, cull: bit(6).into(), culling: bit(7).into() };
    clip_distance::Options {
        input: (entry.stage != Stage::Vertex).then_some(link),
        output: (entry.stage != Stage::Fragment).then_some(link),
        entry: (!bit(2)).then_some(entry),
        capture: Some(104),
        fragments: fragments(bit),
    }
}

pub fn viewports(words: &[u32], bit: impl Fn(u32) -> bool) -> viewports::Options {
    viewports::Options {
        entry: (!bit(2)).then(|| entry(words)),
        data: (!bit(6)).then_some(DATA),
        location: Some(100),
        capture: Some(104),
        only: bit(9).then_some(1),
        open_sides: bit(10),
        clip_depth: !bit(7),
        clamp_depth: bit(8),
        fragments: fragments(bit),
    }
}

pub fn depth_clip(words: &[u32], bit: impl Fn(u32) -> bool) -> depth_clip::Options {
    let methods = [[Method::Compute, Method::Clip], [Method::Clamp, Method::Remap]];
    depth_clip::Options {
        entry: entry(words),
        method: Some(if bit(9) {
            Method::Planes
        } else {
            methods[usize::from(bit(2))][usize::from(bit(6))]
        }),
        unclip: !bit(7),
        flattened: bit(8),
        location: Some(100),
        capture: Some(104),
        data: Some(DATA),
        viewports: None,
        fragments: fragments(bit),
    }
}

pub fn clipper(words: &[u32], bit: impl Fn(u32) -> bool) -> clipper::Options {
    let depth = if bit(4) { clipper::Depth::Clip } else { clipper::Depth::Flatten };
    clipper::Options {
        distances: (!bit(2)).then_some(0b101),
        depth: (!bit(5)).then_some(depth),
        by_vertex: bit(6),
        capture: Some(104),
        flat: vec![1],
        no_perspective: vec![2],
        last_provokes: bit(7),
        spare: bit(8).then_some(64),
        ..clipper::Options::new(entry(words))
    }
}

/// Packs a fragment shader's inputs or any other's outputs, as if the stage followed itself.
pub fn pack(words: &[u32], bit: impl Fn(u32) -> bool) -> pack::Options {
    let entry = entry(words);
    let inputs = entry.stage == Stage::Fragment;
    let plan = || {
        let shader = Shader::new(words, &entry, |_| None)?;
        pack::plan(&shader, inputs.then_some(&shader))
    };
    let moves = within_budget(words.len() * 4, plan).ok().flatten().unwrap_or_default();
    pack::Options { entry, specialization: Vec::new(), inputs, moves, built_ins: !bit(2) }
}
