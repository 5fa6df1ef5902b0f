use vkmend::raster::Shader;
use vkmend::transform_feedback::{self as pass, Buffer};
use vkmend::{DrawData, Entry, Options, Stage};

use crate::support::{Case, snapshots};

#[test]
fn snapshot() {
    snapshots("transform-feedback", |case| {
        let entry = match case.name.ends_with(".tese") {
            true => Entry::new(Stage::TessellationEvaluation, "main"),
            false => case.entry(),
        };
        let transform_feedback = Some(pass::Options {
            input: (entry.stage != Stage::Vertex && !case.has("no-input")).then_some(5),
            output: case.has("hands-on").then_some(6),
            entry,
            data: DrawData { set: 1, binding: 0, offset: 16 },
            binding: 2,
            tessellated: false,
            constant: Vec::new(),
        });
        Options { transform_feedback, ..Options::default() }
    });
}

#[test]
fn a_survey_finds_the_buffers_that_have_a_captured_output() {
    let survey = |name| {
        let case = Case::load("transform-feedback", name);
        pass::survey(&Shader::specialized(&case.words, &case.entry(), &[]).unwrap()).unwrap()
    };
    let buffer = |stride, stream| Some(Buffer { stride, stream });
    assert_eq!(survey("mixed.vert"), [buffer(8, 0), buffer(16, 0), None, buffer(16, 0)]);
    assert_eq!(survey("streams.geom"), [None, buffer(4, 2), None, None]);
    assert_eq!(survey("first.vert"), [None; 4]);
}

/// Zink 22 captures `%whole` as one output, and `%plain` not at all.
#[test]
fn offsets_in_a_structure_that_is_no_block_choose_nothing() {
    let words = vkmend_tests::assemble(
        r#"OpCapability Shader
        OpCapability TransformFeedback
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main "main" %whole %plain
        OpExecutionMode %main Xfb
        OpMemberDecorate %pair 1 Offset 4
        OpDecorate %whole Location 0
        OpDecorate %whole Offset 0
        OpDecorate %whole XfbBuffer 0
        OpDecorate %whole XfbStride 16
        OpDecorate %plain Location 4
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %float = OpTypeFloat 32
        %uint = OpTypeInt 32 0
        %two = OpConstant %uint 2
        %pair = OpTypeStruct %float %float
        %pairs = OpTypeArray %pair %two
        %pointer = OpTypePointer Output %pairs
        %whole = OpVariable %pointer Output
        %plain = OpVariable %pointer Output
        %main = OpFunction %void None %function
        %start = OpLabel
        OpReturn
        OpFunctionEnd"#,
    );
    let shader = Shader::specialized(&words, &Entry::new(Stage::Vertex, "main"), &[]).unwrap();
    assert_eq!(
        pass::survey(&shader).unwrap(),
        [Some(Buffer { stride: 16, stream: 0 }), None, None, None]
    );
}
