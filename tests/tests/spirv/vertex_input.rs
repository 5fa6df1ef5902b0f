use vkmend::vertex_input::Format::*;
use vkmend::vertex_input::{self, Attribute};
use vkmend::vertex_pull::{self, Layout, Numeric};
use vkmend::{DrawData, Entry, Options, Stage};

use crate::support::snapshots;

#[test]
fn snapshot() {
    let formats = [Uscaled, Sscaled, BgraUscaled, A2r10g10b10Snorm, B10g11r11Ufloat];
    let options = vertex_input::Options {
        entry: Entry { stage: Stage::Vertex, name: "main".into() },
        attribute: (0..)
            .zip(formats)
            .map(|(location, format)| Attribute { location, format })
            .collect(),
        constant: vec![[0, 3]],
    };
    snapshots("vertex_input", |_| Options {
        vertex_input: Some(options.clone()),
        ..Options::default()
    });
}

#[test]
fn pulling() {
    let attribute = |location, divisor, numeric, bits, starts| vertex_pull::Attribute {
        location,
        binding: 6 + location / 2,
        divisor,
        layout: Layout { numeric, bits, starts },
    };
    let options = vertex_pull::Options {
        entry: Entry::new(Stage::Vertex, "main"),
        data: DrawData { set: 2, binding: 5, offset: 32 },
        attribute: vec![
            attribute(0, Some(3), Numeric::Snorm, [16, 16, 16, 0], [0, 16, 32, 0]),
            attribute(1, Some(0), Numeric::Uint, [8, 0, 0, 0], [0; 4]),
            attribute(2, None, Numeric::Float, [64, 64, 64, 0], [0, 64, 128, 0]),
        ],
        constant: Vec::new(),
    };
    snapshots("vertex-pull", |_| Options {
        vertex_pull: Some(options.clone()),
        ..Options::default()
    });
}
