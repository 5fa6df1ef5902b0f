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

/// As in one of DXVK 3's copies.
#[test]
fn a_built_in_of_the_wrong_type_does_not_stop_it() {
    let words = vkmend_tests::assemble(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Fragment %main "main" %at %depth
        OpExecutionMode %main OriginUpperLeft
        OpDecorate %at Location 0
        OpDecorate %depth BuiltIn FragDepth
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %float = OpTypeFloat 32
        %two = OpTypeVector %float 2
        %input = OpTypePointer Input %two
        %output = OpTypePointer Output %two
        %at = OpVariable %input Input
        %depth = OpVariable %output Output
        %main = OpFunction %void None %function
        %start = OpLabel
        %read = OpLoad %two %at
        OpStore %depth %read
        OpReturn
        OpFunctionEnd"#,
    );
    let entry = vkmend::Entry::new(vkmend::Stage::Fragment, "main");
    let output = vec![Output { location: 0, component: 0, count: 3 }];
    let widen_inputs = Some(widen_inputs::Options { entry, output, constant: Vec::new() });
    let rewritten = vkmend::rewrite(&words, &Options { widen_inputs, ..Options::default() });
    assert_ne!(*rewritten.unwrap().words, *words);
}
