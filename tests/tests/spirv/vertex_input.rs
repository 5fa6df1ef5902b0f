use vkmend::vertex_input::Format::*;
use vkmend::vertex_input::{self, Attribute};
use vkmend::{Entry, Options, Stage};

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
    };
    snapshots("vertex_input", |_| Options {
        vertex_input: Some(options.clone()),
        ..Options::default()
    });
}
