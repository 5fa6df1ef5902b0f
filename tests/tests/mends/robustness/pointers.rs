//! Descriptors that reach an access through calls, copies and variable pointers.

use vk::DescriptorType as Type;
use vkmend_tests::*;

use super::checks::counting;
use super::descriptors::dispatch;
use super::{LACKING, mended};

/// Binding 0 has the words 1 to 4 in range and binding 1 the words 1 and 2, each with more after
/// them. `$function` may declare functions, and `$body` writes the results to binding 2.
const MODULE: &str = r#"
    OpCapability Shader
    OpCapability VariablePointers
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %index
    OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %index BuiltIn LocalInvocationIndex
    OpDecorate %words ArrayStride 4
    OpDecorate %word_at ArrayStride 4
    OpDecorate %Block Block
    OpMemberDecorate %Block 0 Offset 0
    OpDecorate %four DescriptorSet 0
    OpDecorate %two DescriptorSet 0
    OpDecorate %out DescriptorSet 0
    OpDecorate %four Binding 0
    OpDecorate %two Binding 1
    OpDecorate %out Binding 2
    %void = OpTypeVoid
    %bool = OpTypeBool
    %uint = OpTypeInt 32 0
    %0 = OpConstant %uint 0
    %1 = OpConstant %uint 1
    %2 = OpConstant %uint 2
    %3 = OpConstant %uint 3
    %4 = OpConstant %uint 4
    %5 = OpConstant %uint 5
    %back = OpConstant %uint 0xfffffffd
    %far = OpConstant %uint 0x40000000
    %words = OpTypeRuntimeArray %uint
    %Block = OpTypeStruct %words
    %block_at = OpTypePointer StorageBuffer %Block
    %word_at = OpTypePointer StorageBuffer %uint
    %pair = OpTypeArray %word_at %2
    %pair_at = OpTypePointer Function %pair
    %holder = OpTypePointer Function %word_at
    %local = OpTypePointer Function %uint
    %input = OpTypePointer Input %uint
    %procedure = OpTypeFunction %void
    %reader = OpTypeFunction %uint %word_at
    %chooser = OpTypeFunction %word_at %block_at %uint
    %mover = OpTypeFunction %void %holder
    %index = OpVariable %input Input
    %four = OpVariable %block_at StorageBuffer
    %two = OpVariable %block_at StorageBuffer
    %out = OpVariable %block_at StorageBuffer
    $functions
    %main = OpFunction %void None %procedure
    %start = OpLabel
    %held = OpVariable %pair_at Function
    %single = OpVariable %holder Function
    %copy = OpVariable %local Function %5
    %zero = OpLoad %uint %index
    %true = OpIEqual %bool %zero %0
    %four_2 = OpAccessChain %word_at %four %0 %2
    %two_0 = OpAccessChain %word_at %two %0 %zero
    %two_2 = OpAccessChain %word_at %two %0 %2
    $body
    OpReturn
    OpFunctionEnd"#;

/// The values `%a`, `%b` and so on that `body` makes, and then the first four words of binding 1.
fn results<const N: usize>(functions: &str, body: &str) -> ([u32; N], Vec<u32>) {
    results_on(&mended("mali-g720"), functions, body)
}

fn results_on<const N: usize>(setup: &Setup, functions: &str, body: &str) -> ([u32; N], Vec<u32>) {
    let store = |(at, name)| {
        format!("%to_{name} = OpAccessChain %word_at %out %0 %{at}\nOpStore %to_{name} %{name}\n")
    };
    let stores: String = (0..N).zip('a'..).map(store).collect();
    let source =
        MODULE.replace("$functions", functions).replace("$body", &format!("{body}\n{stores}"));
    let gpu = Gpu::new(setup);
    let (four, two, out) = (counting(&gpu), counting(&gpu), gpu.buffer(&[99_u32; N]));
    let part = |buffer, range| Binding::buffer(Type::STORAGE_BUFFER, buffer, range);
    let set = gpu.set(&[part(&four, 16), part(&two, 8), Binding::storage(&out)]);
    dispatch(&gpu, assemble(&source), &[set], &[]);
    (gpu.read_buffer(&out).try_into().unwrap(), gpu.read_buffer(&two)[..4].to_vec())
}

#[test]
fn parameters_and_results_keep_their_buffers() {
    let functions = "
        %read = OpFunction %uint None %reader
        %pointer = OpFunctionParameter %word_at
        %read_start = OpLabel
        %value = OpLoad %uint %pointer
        OpStore %pointer %5
        OpReturnValue %value
        OpFunctionEnd
        %choose = OpFunction %word_at None %chooser
        %block = OpFunctionParameter %block_at
        %at = OpFunctionParameter %uint
        %choose_start = OpLabel
        %chosen = OpAccessChain %word_at %block %0 %at
        OpReturnValue %chosen
        OpFunctionEnd";
    let body = "
        %a = OpFunctionCall %uint %read %four_2
        %b = OpFunctionCall %uint %read %two_2
        %inside = OpFunctionCall %word_at %choose %four %3
        %outside = OpFunctionCall %word_at %choose %two %3
        %wrapped = OpFunctionCall %word_at %choose %two %far
        %c = OpLoad %uint %inside
        %d = OpLoad %uint %outside
        %e = OpFunctionCall %uint %read %wrapped";
    assert_eq!(results(functions, body), ([3, 0, 4, 0, 0], vec![1, 2, 3, 4]));
}

#[test]
fn pointers_may_be_chosen_and_moved_either_way() {
    let body = "
        %first = OpSelect %word_at %true %four_2 %two_2
        %second = OpSelect %word_at %true %two_2 %four_2
        %a = OpLoad %uint %first
        %b = OpLoad %uint %second
        %beyond = OpPtrAccessChain %word_at %first %2
        %returned = OpPtrAccessChain %word_at %beyond %back
        %c = OpLoad %uint %beyond
        %d = OpLoad %uint %returned
        OpBranch %head
        %head = OpLabel
        %walker = OpPhi %word_at %two_0 %start %next %again
        %sum = OpPhi %uint %0 %start %e %again
        %turn = OpPhi %uint %1 %start %later %again
        %seen = OpAtomicIAdd %uint %walker %1 %0 %5
        %e = OpIAdd %uint %sum %seen
        OpLoopMerge %done %again None
        OpBranch %again
        %again = OpLabel
        %next = OpPtrAccessChain %word_at %walker %1
        %later = OpIAdd %uint %turn %1
        %more = OpULessThan %bool %turn %4
        OpBranchConditional %more %head %done
        %done = OpLabel";
    assert_eq!(results("", body), ([3, 0, 0, 2, 3], vec![6, 7, 3, 4]));
}

#[test]
fn pointers_may_be_kept_in_variables() {
    let functions = "
        %advance = OpFunction %void None %mover
        %moved = OpFunctionParameter %holder
        %advance_start = OpLabel
        %old = OpLoad %word_at %moved
        %new = OpPtrAccessChain %word_at %old %1
        OpStore %moved %new
        OpReturn
        OpFunctionEnd";
    let body = "
        %held_0 = OpAccessChain %holder %held %zero
        %held_1 = OpAccessChain %holder %held %1
        OpStore %held_0 %two_2
        OpStore %held_1 %four_2
        %first = OpLoad %word_at %held_0
        %second = OpLoad %word_at %held_1
        %a = OpLoad %uint %first
        %b = OpLoad %uint %second
        OpStore %single %two_0
        %once = OpFunctionCall %void %advance %single
        %third = OpLoad %word_at %single
        %twice = OpFunctionCall %void %advance %single
        %fourth = OpLoad %word_at %single
        %c = OpLoad %uint %third
        %d = OpLoad %uint %fourth";
    assert_eq!(results(functions, body).0, [0, 3, 2, 0]);
}

#[test]
fn a_copy_of_memory_is_checked_at_both_ends() {
    let body = "
        OpCopyMemory %two_2 %copy
        OpCopyMemory %two_2 %four_2
        OpCopyMemory %copy %four_2
        %a = OpLoad %uint %copy
        OpCopyMemory %copy %two_2 Aligned 4
        %b = OpLoad %uint %copy
        OpCopyMemory %two_0 %two_2";
    assert_eq!(results("", body), ([3, 0], vec![0, 2, 3, 4]));
}

#[test]
fn an_array_of_images_may_be_a_parameter() {
    let source = "
        layout(set = 0, binding = 0) uniform sampler2D first[2];
        layout(set = 1, binding = 0) buffer Result { uint one; int widths[4]; };
        layout(set = 1, binding = 1) uniform sampler2D second[2];
        int width(sampler2D all[2], uint at) { return textureSize(all[at], 0).x; }
        ivec2 both(sampler2D all[2]) { return ivec2(textureSize(all[0], 0).x, width(all, one)); }
        void main() { widths = int[](both(first).x, both(first).y, both(second).x, both(second).y); }";
    let gpu = Gpu::new(&mended("mali-g720"));
    let (sampler, result) = (gpu.sampler(Default::default()), gpu.buffer(&[1_u32; 5]));
    let image = gpu.image_with(texture_2d(vk::Format::R8G8B8A8_UNORM, 3, 1), &[0_u32; 3]).view;
    let images = |views: [_; 2]| {
        Binding::images(Type::COMBINED_IMAGE_SAMPLER, &views.map(|it| (it, sampler)))
    };
    let null = vk::ImageView::null();
    let sets = [
        gpu.set(&[images([image, null])]),
        gpu.set(&[Binding::storage(&result), images([null, image])]),
    ];
    dispatch(&gpu, source, &sets, &[]);
    assert_eq!(gpu.read_buffer::<u32>(&result)[1..], [3, 0, 0, 3]);
}

#[test]
fn a_structure_that_holds_addresses_reads_zero_past_the_range() {
    let source = "#extension GL_EXT_buffer_reference_uvec2 : require
        layout(buffer_reference) buffer Elsewhere { uint unread; };
        struct Entry { Elsewhere places[2]; uvec2 plain; };
        layout(binding = 0) readonly buffer Entries { Entry entries[]; };
        layout(binding = 1) buffer Result { uvec2 result[]; };
        void main() {
            for (int at = 0; at < 2; at++) {
                Entry entry = entries[at];
                result[at] = uvec2(entry.places[1]) + entry.plain;
            }
        }";
    let gpu = Gpu::new(&mended(LACKING));
    let (entries, result) = (counting(&gpu), gpu.buffer(&[9_u32; 4]));
    let set =
        gpu.set(&[Binding::buffer(Type::STORAGE_BUFFER, &entries, 24), Binding::storage(&result)]);
    dispatch(&gpu, source, &[set], &[]);
    assert_eq!(gpu.read_buffer::<u32>(&result), [8, 10, 0, 0]);
}

#[test]
fn a_loop_header_that_chooses_between_two_paths_may_hold_an_access() {
    // Sums words 0 to 3 of binding 1, of which two are in range, and doubles the first.
    let body = |end_of_paths: &str, join: &str| {
        format!(
            "OpBranch %header
            %header = OpLabel
            %a = OpPhi %uint %0 %start %next %continue
            %at = OpAccessChain %word_at %two %0 %a
            %word = OpLoad %uint %at
            %sum = OpLoad %uint %copy
            %once = OpIAdd %uint %sum %word
            %is_first = OpIEqual %bool %a %0
            OpLoopMerge %end %continue None
            OpBranchConditional %is_first %first %later
            %first = OpLabel
            %twice = OpIAdd %uint %once %word
            OpStore %copy %twice
            OpBranch {end_of_paths}
            %later = OpLabel
            OpStore %copy %once
            OpBranch {end_of_paths}
            {join}
            %continue = OpLabel
            %next = OpIAdd %uint %a %1
            %again = OpULessThan %bool %next %4
            OpBranchConditional %again %header %end
            %end = OpLabel
            %b = OpLoad %uint %copy"
        )
    };
    // Today's spirv-val refuses such a header, which older versions accepted.
    let setup = mended("mali-g720").allow("VUID-VkShaderModuleCreateInfo-pCode-08737");
    for body in [body("%continue", ""), body("%join", "%join = OpLabel\nOpBranch %continue")] {
        assert_eq!(results_on(&setup, "", &body).0, [3, 5 + 2 + 2]);
    }
}
