//! Shaders of Vulkan 1.3, lowered for phones that have 1.1.

use vk::ShaderStageFlags as Stages;
use vkmend::Options;
use vkmend_tests::*;

/// A phone, with what it has of the things that the passes ask about.
const PHONES: [(&str, &[&str]); 2] = [
    ("mali-g52", &["VK_KHR_spirv_1_4", "VK_SUBGROUP_FEATURE_SHUFFLE_BIT"]),
    ("mali-g52,hide=VK_KHR_spirv_1_4+VK_KHR_shader_non_semantic_info", &[]),
];

fn spirv_1_6(stage: Stages, source: &str) -> Vec<u32> {
    glsl_with(stage, source, &["--target-env", "vulkan1.3"])
}

/// Gives what `run` returns on lavapipe, after checking that each phone returns the same.
fn like_lavapipe<T: PartialEq + std::fmt::Debug>(
    words: &[u32],
    run: impl Fn(&Gpu, Vec<u32>) -> T,
) -> T {
    let expected = run(&Gpu::new(&Setup::lavapipe()), words.into());
    for (phone, has) in PHONES {
        let wanted = [vk::KHR_SPIRV_1_4_NAME, vk::KHR_SHADER_FLOAT_CONTROLS_NAME];
        let gpu = Gpu::new(&Setup::lavapipe().weak(phone.parse().unwrap()).optional(&wanted));
        assert!(gpu.try_module(words).is_err());
        assert!(!gpu.probe().take_violations().is_empty());
        let options = Options::lowering(|name| has.contains(&name));
        let lowered = vkmend::rewrite(words, &options).unwrap().words;
        assert_eq!(run(&gpu, lowered.into()), expected, "on {phone}");
    }
    expected
}

/// The picture of 8 by 2 pixels, and four counters.
fn draw(body: &str) -> (Vec<f32>, Vec<u32>) {
    let source = format!(
        "#extension GL_EXT_demote_to_helper_invocation : require
        #extension GL_EXT_terminate_invocation : require
        layout(binding = 0) buffer Counters {{ uint counters[4]; }};
        layout(location = 0) out float color;
        #define X uint(gl_FragCoord.x)
        {body}"
    );
    like_lavapipe(&spirv_1_6(Stages::FRAGMENT, &source), |gpu, words| {
        let image = gpu.image_with(target(vk::Format::R32_SFLOAT, 8, 2), &[0.0_f32; 16]);
        let (pass, counters) = (gpu.pass(Api::RenderPass, &[image]), gpu.buffer(&[0_u32; 4]));
        let set = gpu.set(&[Binding::storage(&counters)]);
        let pipeline = gpu.pipeline(&pass, &Graphics::new(words).layout(gpu.layout(&[set.layout])));
        gpu.run(|cmd| {
            cmd.render(&pass, || {
                cmd.bind(pipeline);
                cmd.bind_sets(pipeline, 0, &[set], &[]);
                cmd.draw(0..3);
            })
        });
        (gpu.read(&image), gpu.read_buffer(&counters))
    })
}

#[test]
fn a_demoted_invocation_stores_nothing_and_still_helps_its_quad() {
    let (picture, counters) = draw(
        "void cut() { if (X % 2 == 1) demote; }
        void main() {
            atomicAdd(counters[0], 1);
            cut();
            atomicAdd(counters[1], 1);
            float own = float(X * X) + (helperInvocationEXT() ? 100 : 0) + (gl_HelperInvocation ? 1000 : 0);
            color = dFdxFine(own);
            atomicAdd(counters[2], 1);
            if (X == 2) terminateInvocation;
            if (X == 4) demote;
            atomicAdd(counters[3], 1);
        }",
    );
    assert_eq!(picture[..8], [1101.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1113.0, 0.0]);
    assert_eq!(counters, [16, 8, 8, 4]);
}

/// Lavapipe ends every loop of a shader once they have had 65,535 iterations in all. So the last
/// loop counts to 3 only if the one before it ended.
#[test]
fn a_loop_ends_that_only_a_demotion_leaves() {
    for step in ["1.0", "1.0 + dFdy(float(X))"] {
        let source = format!(
            "void main() {{
                for (float sum = 0; X >= 4 || sum < 2; sum += {step}) if (X >= 4) demote;
                color = 0;
                for (uint count = 0; count < 3 + counters[0]; count++) color += 1;
            }}"
        );
        assert_eq!(draw(&source).0[..8], [3.0, 3.0, 3.0, 3.0, 0.0, 0.0, 0.0, 0.0]);
    }
}

/// Runs four workgroups over `values`, with 16 for specialization constant 0.
fn compute(body: &str, values: &[u32]) -> Vec<u32> {
    let source = format!(
        "#extension GL_EXT_null_initializer : require
        #extension GL_EXT_integer_dot_product : require
        #extension GL_KHR_shader_subgroup_ballot : require
        #extension GL_KHR_shader_subgroup_quad : require
        layout(local_size_x_id = 0) in;
        #define OWN gl_GlobalInvocationID.x
        {body}"
    );
    like_lavapipe(&spirv_1_6(Stages::COMPUTE, &source), |gpu, words| {
        dispatch(gpu, words, &[16], 4, values)
    })
}

/// What that many workgroups leave of a buffer of `values`.
fn dispatch(
    gpu: &Gpu,
    code: impl Into<Shader>,
    constants: &[u32],
    groups: u32,
    values: &[u32],
) -> Vec<u32> {
    let buffer = gpu.buffer(values);
    let set = gpu.set(&[Binding::storage(&buffer)]);
    let pipeline = gpu.compute(code, gpu.layout(&[set.layout]), constants);
    gpu.run(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        cmd.dispatch(groups, 1, 1);
    });
    gpu.read_buffer(&buffer)
}

#[test]
fn workgroup_memory_starts_as_zeros_whatever_the_last_workgroup_left() {
    let body = "
        layout(binding = 0) buffer Values { uint values[]; };
        struct Row { uint head; uint cells[gl_WorkGroupSize.x + 3]; };
        shared Row rows[5] = {};
        void main() {
            uint sum = 7;
            for (uint row = 0; row < 5; row++)
                for (uint cell = 0; cell < 19; cell++) sum += rows[row].head + rows[row].cells[cell];
            barrier();
            for (uint row = 0; row < 5; row++)
                for (uint cell = 0; cell < 19; cell++) rows[row].head = rows[row].cells[cell] = 9;
            values[OWN] = sum;
        }";
    assert_eq!(compute(body, &[0; 64]), [7; 64]);
}

#[test]
fn dot_products_extend_wrap_and_saturate() {
    const EDGES: [u32; 4] = [0x8080_8080, 0x7f7f_7f7f, 0xffff_ff00, 0x01fe_7f80];
    let body = "
        layout(binding = 0) buffer Values { uint values[][8]; };
        void main() {
            uint a = values[OWN][0], b = values[OWN][1], c = values[OWN][2];
            values[OWN] = uint[](
                dotPacked4x8EXT(a, b), dotPacked4x8EXT(int(a), int(b)), dotPacked4x8EXT(int(a), b),
                dotPacked4x8AccSatEXT(a, b, c), dotPacked4x8AccSatEXT(int(a), int(b), int(c)),
                dotPacked4x8AccSatEXT(int(a), b, int(c)), dotEXT(uvec2(a, b), uvec2(c, a)), 0);
        }";
    let cases = (0..64).map(|it| {
        [EDGES[it % 4], EDGES[it / 4 % 4], [0, 0x7fff_fff0, 0x8000_0009, u32::MAX - 5][it / 16]]
    });
    let values: Vec<_> = cases.clone().flat_map(|[a, b, c]| [a, b, c, 0, 0, 0, 0, 0]).collect();
    let expected = cases.flat_map(|[a, b, c]| {
        let bytes = |it: u32, signed| {
            it.to_le_bytes().map(|byte| if signed { i32::from(byte as i8) } else { byte.into() })
        };
        let [u, s, su] = [(false, false), (true, true), (true, false)].map(|(first, second)| {
            bytes(a, first).iter().zip(bytes(b, second)).map(|(a, b)| a * b).sum::<i32>()
        });
        let [s_sum, su_sum] = [s, su].map(|it| it.saturating_add(c as i32) as u32);
        let wide = a.wrapping_mul(c).wrapping_add(b.wrapping_mul(a));
        [u as u32, s as u32, su as u32, (u as u32).saturating_add(c), s_sum, su_sum, wide, 0]
    });
    assert_eq!(compute(body, &values), expected.collect::<Vec<_>>());
}

#[test]
fn composites_are_copied_and_selected_and_any_invocation_broadcasts() {
    let body = "
        struct Row { uint head; uint cells[3]; };
        layout(binding = 0) buffer Values { uint from; Row rows[]; };
        void main() {
            Row own = rows[OWN], other = Row(1, uint[](2, 3, 4));
            bool is_odd = OWN % 2 == 1;
            Row chosen = is_odd ? own : other;
            chosen.head = subgroupBroadcast(own.head, from) * 1000 + subgroupQuadBroadcast(own.head, from);
            rows[OWN] = chosen;
        }";
    let values: Vec<_> = (3..260).collect();
    assert_eq!(compute(body, &values)[1..9], [16016, 2, 3, 4, 16016, 9, 10, 11]);
}

/// Runs one invocation of SPIR-V that has a buffer of `words`, with 3 for specialization constant 0.
fn run_assembly(
    declarations: &str,
    functions: &str,
    words: &[u32],
    validation: Validation,
) -> Vec<u32> {
    let source = format!(
        "OpCapability Shader
        OpCapability VariablePointersStorageBuffer
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %buffer
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %three SpecId 0
        OpDecorate %array ArrayStride 4
        OpDecorate %to_word ArrayStride 4
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %two = OpConstant %uint 2
        %three = OpSpecConstant %uint 2
        %array = OpTypeRuntimeArray %uint
        %block = OpTypeStruct %array
        %to_block = OpTypePointer StorageBuffer %block
        %to_word = OpTypePointer StorageBuffer %uint
        %buffer = OpVariable %to_block StorageBuffer
        {declarations}
        {functions}"
    );
    // The layer lowers it, for a phone without SPIR-V 1.4.
    let setup = Setup::lavapipe().weak(PHONES[1].0.parse().unwrap()).mend();
    let gpu = Gpu::new(&setup.validation(validation));
    dispatch(&gpu, assemble_for("vulkan1.3", &source), &[3], 1, words)
}

/// A pointer walks to the word that the first one names, through a phi, a call and a variable.
#[test]
fn pointers_are_compared_wherever_they_have_been() {
    let declarations = "%stepping = OpTypeFunction %to_word %to_word
        %to_pointer = OpTypePointer Function %to_word";
    let functions = "%step = OpFunction %to_word None %stepping
        %given = OpFunctionParameter %to_word
        %a = OpLabel
        %stepped = OpPtrAccessChain %to_word %given %one
        OpReturnValue %stepped
        OpFunctionEnd
        %main = OpFunction %void None %signature
        %start = OpLabel
        %kept = OpVariable %to_pointer Function
        %first = OpAccessChain %to_word %buffer %zero %zero
        %count = OpLoad %uint %first
        %last = OpAccessChain %to_word %buffer %zero %count
        OpBranch %loop
        %loop = OpLabel
        %now = OpPhi %to_word %first %start %next %loop
        %next = OpFunctionCall %to_word %step %now
        OpStore %kept %next
        %loaded = OpLoad %to_word %kept
        %distance = OpPtrDiff %uint %loaded %first
        OpStore %next %distance
        %goes_on = OpPtrNotEqual %bool %loaded %last
        OpLoopMerge %end %loop None
        OpBranchConditional %goes_on %loop %end
        %end = OpLabel
        OpReturn
        OpFunctionEnd";
    let words = run_assembly(declarations, functions, &[3, 9, 9, 9, 9], Validation::Core);
    assert_eq!(words, [3, 1, 2, 3, 9]);
}

/// A function replaces one of two pointers in a structure, which is then copied and searched.
#[test]
fn pointers_are_compared_after_they_were_in_a_composite_or_behind_another() {
    let declarations = "%pointers = OpTypeArray %to_word %two
        %holder = OpTypeStruct %uint %pointers
        %to_holder = OpTypePointer Function %holder
        %to_pointer = OpTypePointer Function %to_word
        %nulls = OpConstantNull %holder
        %null = OpConstantNull %to_word
        %keeping = OpTypeFunction %void %to_pointer %to_word";
    let functions = "%keep = OpFunction %void None %keeping
        %where = OpFunctionParameter %to_pointer
        %what = OpFunctionParameter %to_word
        %a = OpLabel
        OpStore %where %what
        OpReturn
        OpFunctionEnd
        %main = OpFunction %void None %signature
        %start = OpLabel
        %held = OpVariable %to_holder Function %nulls
        %copy = OpVariable %to_holder Function
        %single = OpVariable %to_pointer Function %null
        %first = OpAccessChain %to_word %buffer %zero %zero
        %second = OpAccessChain %to_word %buffer %zero %one
        %index = OpLoad %uint %first
        %far = OpAccessChain %to_word %buffer %zero %three
        %done = OpFunctionCall %void %keep %single %far
        %kept = OpLoad %to_word %single
        %place = OpAccessChain %to_pointer %held %one %index
        OpStore %place %kept
        OpCopyMemory %copy %held
        %to_empty = OpAccessChain %to_pointer %copy %one %zero
        %to_full = OpAccessChain %to_pointer %copy %one %one
        %empty = OpLoad %to_word %to_empty
        %full = OpLoad %to_word %to_full
        %distance = OpPtrDiff %uint %full %second
        OpStore %full %distance
        %is_null = OpPtrEqual %bool %empty %null
        %flag = OpSelect %uint %is_null %one %zero
        OpStore %second %flag
        OpReturn
        OpFunctionEnd";
    assert_eq!(
        run_assembly(declarations, functions, &[1, 9, 9, 9], Validation::Core),
        [1, 1, 9, 2]
    );
}

#[test]
fn a_constant_selects_between_arrays_of_a_specialized_length() {
    let declarations = "%row = OpTypeArray %uint %three
        %empty = OpConstantNull %row
        %full = OpSpecConstantOp %row CompositeInsert %three %empty 1
        %is_long = OpSpecConstantOp %bool UGreaterThan %three %two
        %chosen = OpSpecConstantOp %row Select %is_long %full %empty";
    let functions = "%main = OpFunction %void None %signature
        %start = OpLabel
        %first = OpAccessChain %to_word %buffer %zero %zero
        %second = OpAccessChain %to_word %buffer %zero %one
        %null = OpCompositeExtract %uint %chosen 0
        %inserted = OpCompositeExtract %uint %chosen 1
        OpStore %first %null
        OpStore %second %inserted
        OpReturn
        OpFunctionEnd";
    // Validation crashes as it folds an insertion into such an array, lowered or not.
    assert_eq!(run_assembly(declarations, functions, &[9, 9], Validation::Off), [0, 3]);
}

/// Each invocation adds one to the first word.
#[test]
fn each_entry_point_has_its_own_specialized_size() {
    let source = "OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %other \"other\"
        OpEntryPoint GLCompute %main \"main\" %buffer
        OpExecutionMode %other LocalSize 2 2 1
        OpExecutionModeId %main LocalSizeId %width %one %one
        OpDecorate %width SpecId 0
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %width = OpSpecConstant %uint 2
        %block = OpTypeStruct %uint
        %to_block = OpTypePointer StorageBuffer %block
        %to_word = OpTypePointer StorageBuffer %uint
        %buffer = OpVariable %to_block StorageBuffer
        %other = OpFunction %void None %signature
        %a = OpLabel
        OpReturn
        OpFunctionEnd
        %main = OpFunction %void None %signature
        %b = OpLabel
        %word = OpAccessChain %to_word %buffer %zero
        %old = OpAtomicIAdd %uint %word %one %zero %one
        OpReturn
        OpFunctionEnd";
    let gpu = Gpu::new(&Setup::lavapipe().weak(Config::phone("mali-g52")).mend());
    for (constants, width) in [(&[][..], 2), (&[7], 7)] {
        assert_eq!(dispatch(&gpu, assemble_for("vulkan1.3", source), constants, 1, &[0]), [width]);
    }
}
