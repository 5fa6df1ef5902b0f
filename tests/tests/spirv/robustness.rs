use vkmend::robustness::{self, Binding};
use vkmend::vertex_bounds::{self, Attribute};
use vkmend::{DrawData, Entry, Options, Stage};

use crate::support::snapshots;

#[test]
fn descriptors() {
    let binding = |binding| Binding { set: 0, binding, table: 9, first: binding * 2 };
    let entry = Entry::new(Stage::Compute, "main");
    let options = robustness::Options {
        entry,
        binding: (0..4).map(binding).collect(),
        constant: vec![[0, 3]],
    };
    snapshots("robustness", |_| Options {
        robustness: Some(options.clone()),
        ..Options::default()
    });
}

#[test]
fn attributes() {
    let attribute = |(location, divisor)| Attribute { location, divisor, opaque: location == 1 };
    let options = vertex_bounds::Options {
        entry: Entry::new(Stage::Vertex, "main"),
        data: DrawData { set: 2, binding: 5, offset: 32 },
        attribute: (0..).zip([None, Some(1), Some(0), Some(3)]).map(attribute).collect(),
        dynamic: false,
        constant: vec![[0, 3]],
    };
    snapshots("vertex-bounds", |_| Options {
        vertex_bounds: Some(options.clone()),
        ..Options::default()
    });
}
