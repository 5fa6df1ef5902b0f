//! The options of the passes that stand in for the rasterizer.

use rspirv::spirv::StorageClass;
use vkmend::clip_distance::{self, Link};
use vkmend::depth_clip::{self, Method};
use vkmend::module::Module;
use vkmend::raster::{Fragments, Shader};
use vkmend::{DrawData, Entry, Stage, viewports};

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
        }
    });
    entry
}

/// Whether the locations that the options call free, those from 100 on, really are.
pub fn leaves_room(words: &[u32]) -> bool {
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
        clip_depth: !bit(7),
        clamp_depth: bit(8),
        fragments: fragments(bit),
    }
}

pub fn depth_clip(words: &[u32], bit: impl Fn(u32) -> bool) -> depth_clip::Options {
    let methods = [[Method::Compute, Method::Clip], [Method::Clamp, Method::Remap]];
    depth_clip::Options {
        entry: entry(words),
        method: Some(methods[usize::from(bit(2))][usize::from(bit(6))]),
        unclip: !bit(7),
        location: Some(100),
        capture: Some(104),
        data: Some(DATA),
        viewports: None,
        fragments: fragments(bit),
    }
}
