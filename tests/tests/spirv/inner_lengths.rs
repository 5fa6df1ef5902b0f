use vkmend::{Options, inner_lengths};

use crate::support::{mended, snapshots};

#[test]
fn snapshot() {
    let lengths = || {
        Some(inner_lengths::Options { constant: vec![[0, 3]], outputs: true, interfaces: false })
    };
    snapshots("inner-lengths", |_| Options { inner_lengths: lengths(), ..Options::default() });
}

#[test]
fn a_logical_copy_to_an_output_stays_between_arrays_of_one_length() {
    let source = "OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main \"main\" %output %private
        OpDecorate %count SpecId 0
        OpDecorate %output Location 0
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %count = OpSpecConstant %uint 2
        %from = OpTypeArray %uint %count
        %to = OpTypeArray %uint %count
        %to_private = OpTypePointer Private %from
        %to_output = OpTypePointer Output %to
        %private = OpVariable %to_private Private
        %output = OpVariable %to_output Output
        %main = OpFunction %void None %signature
        %start = OpLabel
        %loaded = OpLoad %from %private
        %copied = OpCopyLogical %to %loaded
        OpStore %output %copied
        OpReturn
        OpFunctionEnd";
    let words = vkmend_tests::assemble_for("vulkan1.2", source);
    let lengths =
        inner_lengths::Options { constant: vec![[0, 3]], outputs: false, interfaces: true };
    let fixed = mended(&words, &Options { inner_lengths: Some(lengths), ..Options::default() });
    assert!(!inner_lengths::has_open_length(&fixed.words));
}
