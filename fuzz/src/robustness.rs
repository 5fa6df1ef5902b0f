//! Options for the passes that check bounds.

use vkmend::robustness::{self, Binding};
use vkmend::vertex_bounds::{self, Attribute};
use vkmend::{DrawData, Entry, Stage};

pub fn descriptors(words: &[u32]) -> robustness::Options {
    let binding = |at: u32| Binding { set: at / 16, binding: at % 16, table: 1000, first: at * 4 };
    robustness::Options {
        entry: crate::raster::entry(words),
        binding: (0..64).map(binding).collect(),
    }
}

pub fn attributes(bit: impl Fn(u32) -> bool) -> vertex_bounds::Options {
    let attribute = |location: u32| Attribute {
        location,
        divisor: bit(location).then_some(location % 3),
        opaque: bit(location + 16),
    };
    vertex_bounds::Options {
        entry: Entry::new(Stage::Vertex, "main"),
        data: DrawData { set: 7, binding: 0, offset: 16 },
        attribute: (0..16).map(attribute).collect(),
    }
}
