//! Options for the passes that check bounds.

use vkmend::robustness::{self, Binding};
use vkmend::vertex_bounds::{self, Attribute};
use vkmend::vertex_pull::{self, Layout, Numeric};
use vkmend::{DrawData, Entry, Stage};

pub fn descriptors(words: &[u32], bit: impl Fn(u32) -> bool) -> robustness::Options {
    let binding = |at: u32| Binding { set: at / 16, binding: at % 16, table: 1000, first: at * 4 };
    robustness::Options {
        entry: crate::raster::entry(words),
        binding: (0..64).map(binding).collect(),
        assumed: (0..32).filter(|&at| bit(at)).map(|at| [at / 16, at % 16]).collect(),
        robust_uniforms: bit(1) && bit(2),
        null: (0..32).filter(|&at| bit(at) && bit(31 - at)).map(|at| [at / 16, at * 4]).collect(),
        constant: vec![[0, 3]],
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
        dynamic: bit(0) && bit(1),
        constant: vec![[0, 3]],
    }
}

pub fn pulled(bit: impl Fn(u32) -> bool) -> vertex_pull::Options {
    let layouts = [
        Layout { numeric: Numeric::Float, bits: [32, 32, 32, 0], starts: [0, 32, 64, 0] },
        Layout { numeric: Numeric::Srgb, bits: [8; 4], starts: [16, 8, 0, 24] },
        Layout { numeric: Numeric::Sint, bits: [16; 4], starts: [0, 16, 32, 48] },
        Layout { numeric: Numeric::Float, bits: [64; 4], starts: [0, 64, 128, 192] },
        Layout { numeric: Numeric::SharedExponent, bits: [9, 9, 9, 5], starts: [0, 9, 18, 27] },
    ];
    let attribute = |(location, layout)| vertex_pull::Attribute {
        location,
        binding: 1 + location / 4,
        divisor: bit(location + 16).then_some(location % 3),
        layout,
    };
    let chosen = (0..16).zip(layouts.into_iter().cycle()).filter(|it| !bit(it.0));
    vertex_pull::Options {
        entry: Entry::new(Stage::Vertex, "main"),
        data: DrawData { set: 7, binding: 0, offset: 16 },
        attribute: chosen.map(attribute).collect(),
        constant: vec![[0, 3]],
    }
}
