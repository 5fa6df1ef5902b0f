use vkmend::Options;
use vkmend::widen_inputs::{self, Output};

use crate::support::{Case, snapshots};

#[test]
fn snapshot() {
    let output: Vec<_> =
        (0..4).map(|location| Output { location, component: 0, count: 4 }).collect();
    snapshots("widen-inputs", |case| {
        let own = widen_inputs::Options {
            entry: case.entry(),
            output: output.clone(),
            constant: Vec::new(),
        };
        Options { widen_inputs: Some(own), ..Options::default() }
    });
}

#[test]
fn only_whole_variables_that_are_vectors_count_as_outputs() {
    let source = "layout(location = 0) out float a; layout(location = 1, component = 1) out vec3 b;
        layout(location = 2) out vec4 c[2]; layout(location = 4) out Block { vec4 d; };
        void main() {}";
    let case = Case::new("outputs.vert", source);
    let outputs = widen_inputs::outputs(&case.words, &case.entry(), &[]).unwrap();
    assert_eq!(outputs, [Output { location: 1, component: 1, count: 3 }]);
}
