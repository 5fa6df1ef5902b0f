use vkmend::{Entry, Options, Stage, push_data};

use crate::support::snapshots;

#[test]
fn snapshot() {
    let entry = Entry::new(Stage::Vertex, "main");
    let options = push_data::Options { entry, set: 0, binding: 1, offset: 48 };
    snapshots("push-data", |_| Options { push_data: Some(options.clone()), ..Options::default() });
}
