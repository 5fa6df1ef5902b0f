//! Workgroups larger than the driver's, against lavapipe's own.

use vk::ShaderStageFlags as Stages;
use vkmend_tests::*;

use crate::plot::phone;

const GROUPS: u32 = 2;

const DECLARATIONS: &str = "
    #extension GL_KHR_shader_subgroup_arithmetic : require
    #extension GL_KHR_shader_subgroup_ballot : require
    layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;
    layout(binding = 0) buffer Results { uint results[]; };
    layout(binding = 1) uniform usampler2D picture;
    shared uint cells[1024];
    #define COUNT (gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z)
    #define OWN gl_LocalInvocationIndex
    #define RESULT results[gl_WorkGroupID.y * 1024 + OWN]
";

const BUILT_INS: &str = "
    uint packed(uvec3 id) { return id.x + 1031 * id.y + 77003 * id.z; }
    void main() { RESULT = packed(gl_GlobalInvocationID) * 3 + packed(gl_LocalInvocationID) + COUNT; }";

/// A prefix sum, with a loop around its barriers and a `continue` that only some take.
const SCAN: &str = "
    void main() {
        uint sum = OWN * 7 + gl_WorkGroupID.y;
        for (uint step = 1; step < COUNT; step *= 2) {
            cells[OWN] = sum;
            barrier();
            uint other = OWN >= step ? cells[OWN - step] : 0;
            barrier();
            if (other % 5 == 0) continue;
            sum += other;
        }
        if (OWN % 3 == 0) return;
        RESULT = sum;
    }";

/// Pointers, an image, a global and results cross barriers in nested calls.
const CALLS: &str = "
    uint calls = 5;
    uint swap(inout uint value, uint with) {
        cells[OWN] = value;
        barrier();
        uint old = value;
        value = cells[with % COUNT];
        barrier();
        return old + calls++;
    }
    uint twice(usampler2D image, inout uint pair[2]) {
        uint first = swap(pair[OWN & 1], COUNT - 1 - OWN) * 3 + swap(pair[0], OWN + 400);
        return first + texelFetch(image, ivec2(OWN & 1, 0), 0).x;
    }
    void main() {
        uint pair[2] = uint[](OWN, OWN * OWN);
        switch (gl_WorkGroupID.y) {
            case 0: RESULT = twice(picture, pair); break;
            case 1: RESULT = 9;
            default: RESULT += twice(picture, pair) ^ twice(picture, pair);
        }
        RESULT += pair[0] + 2 * pair[1] + (pair[0] > 300 && is_odd(pair[1]) ? 1000 : 0);
    }";

/// Each operation needs just the invocations that the shader's own control flow brings to it:
/// after branches of unequal length, after a loop that they leave one by one, and in its body.
const SUBGROUPS: &str = "
    uint longer(uint value) { barrier(); return subgroupAdd(value); }
    void main() {
        uint lane = gl_SubgroupInvocationID, sum = gl_SubgroupID * 1000 + gl_NumSubgroups;
        if (lane % 3 == 0) {
            if (lane % 2 == 0) sum += subgroupBallot(true).x;
            sum += subgroupExclusiveAdd(lane);
        }
        sum += subgroupAdd(sum);
        for (uint round = 0; round < 2; round++) {
            for (uint step = 0; ; step++) {
                if (step == lane % 4) break;
                if (step == 1 && lane > 2) continue;
                sum += subgroupBallotBitCount(subgroupBallot(true)) * step;
            }
            cells[OWN] = subgroupXor(sum);
            subgroupBarrier();
            sum += longer(cells[OWN - lane]);
        }
        switch (lane & 3) { case 0: sum += 5; case 1: sum *= 3; break; case 2: return; }
        RESULT = sum;
    }";

fn shaders() -> Vec<Vec<u32>> {
    let odd = "bool is_odd(uint value) { return value % 2 == 1; }";
    let plain = [BUILT_INS, SCAN, CALLS, SUBGROUPS]
        .map(|body| glsl(Stages::COMPUTE, &format!("{DECLARATIONS} {odd} {body}")));
    // In SSA form, as Zink writes it, values and `OpPhi`s cross the barriers.
    plain.iter().cloned().chain(plain[1..].iter().map(|words| optimized(words))).collect()
}

fn run(gpu: &Gpu, shader: &[u32], size: [u32; 3]) -> Vec<u32> {
    let results = gpu.buffer(&[0_u32; 1024 * GROUPS as usize]);
    let picture = gpu.image_with(texture_2d(vk::Format::R32_UINT, 2, 1), &[40_u32, 50]);
    let set = gpu.set(&[
        Binding::storage(&results),
        Binding::combined(picture.view, gpu.sampler(Default::default())),
    ]);
    let pipeline = gpu.compute(shader.to_vec(), gpu.layout(&[set.layout]), &size);
    gpu.run(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        cmd.dispatch(1, GROUPS, 1);
    });
    gpu.read_buffer(&results)
}

fn assert_like_lavapipe(setups: impl IntoIterator<Item = Setup>, sizes: &[[u32; 3]]) {
    let (reference, shaders) = (Gpu::new(&Setup::lavapipe()), shaders());
    let cases =
        || (0..shaders.len()).flat_map(|shader| sizes.iter().map(move |&size| (shader, size)));
    let expected: Vec<_> =
        cases().map(|(shader, size)| run(&reference, &shaders[shader], size)).collect();
    each(setups, |gpu| {
        for (case @ (shader, size), expected) in cases().zip(&expected) {
            gpu.case(case, || assert_same(&run(gpu, &shaders[shader], size), expected));
        }
    });
}

#[test]
fn invocations_keep_their_ids_and_meet_at_barriers() {
    let checked =
        phone("mali-g78").set("robustness", "true").extensions(&[vk::EXT_ROBUSTNESS2_NAME]);
    assert_like_lavapipe([phone("mali-g52"), checked], &[[1024, 1, 1], [7, 11, 9]]);
}

#[test]
fn the_setting_forces_it() {
    assert_like_lavapipe(
        [phone("maxComputeWorkGroupInvocations=128").set("workgroups", "true")],
        &[[4, 64, 1]],
    );
}

#[test]
fn a_workgroup_that_fits_is_left_alone() {
    let (gpu, shader) = (Gpu::new(&phone("mali-g52")), shaders().remove(1));
    assert_eq!(gpu.limits.max_compute_work_group_invocations, 1024);
    assert_eq!(gpu.limits.max_compute_work_group_size, [1024, 1024, 384]);
    gpu.probe().clear();
    run(&gpu, &shader, [384, 1, 1]);
    assert_eq!(gpu.probe().modules(), [shader]);
}

#[test]
fn with_the_mend_off_the_phone_refuses_it() {
    let gpu = Gpu::new(&phone("mali-g52").set("workgroups", "false"));
    assert_eq!(gpu.limits.max_compute_work_group_invocations, 384);
    assert!(
        gpu.try_compute("layout(local_size_x_id = 0) in; void main() {}", gpu.layout(&[]), &[385])
            .is_err()
    );
    assert_eq!(gpu.probe().take_violations().len(), 1);
}

/// Each invocation moves its matrix to the place of another.
#[test]
fn a_matrix_of_halves_crosses_a_barrier_without_their_arithmetic() {
    let words = assemble(
        "OpCapability Shader
        OpCapability StorageBuffer16BitAccess
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %index
        OpExecutionMode %main LocalSize 512 1 1
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %array ArrayStride 8
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpMemberDecorate %block 0 ColMajor
        OpMemberDecorate %block 0 MatrixStride 4
        OpDecorate %buffer DescriptorSet 0
        OpDecorate %buffer Binding 0
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %zero = OpConstant %uint 0
        %workgroup = OpConstant %uint 2
        %buffers = OpConstant %uint 0x48
        %last = OpConstant %uint 511
        %half = OpTypeFloat 16
        %column = OpTypeVector %half 2
        %matrix = OpTypeMatrix %column 2
        %array = OpTypeRuntimeArray %matrix
        %block = OpTypeStruct %array
        %to_block = OpTypePointer StorageBuffer %block
        %to_matrix = OpTypePointer StorageBuffer %matrix
        %to_index = OpTypePointer Input %uint
        %buffer = OpVariable %to_block StorageBuffer
        %index = OpVariable %to_index Input
        %main = OpFunction %void None %signature
        %start = OpLabel
        %own = OpLoad %uint %index
        %other = OpISub %uint %last %own
        %from = OpAccessChain %to_matrix %buffer %zero %own
        %to = OpAccessChain %to_matrix %buffer %zero %other
        %loaded = OpLoad %matrix %from
        %copy = OpCopyObject %matrix %loaded
        OpControlBarrier %workgroup %workgroup %buffers
        OpStore %to %copy
        OpReturn
        OpFunctionEnd",
    );
    let gpu = Gpu::new(&phone("maxComputeWorkGroupInvocations=128"));
    let mut matrices =
        Vec::from_iter((0..512).map(|it| [0, 1, 2, 3].map(|at: u16| 0x3c00 + 4 * it + at)));
    let buffer = gpu.buffer(&matrices);
    let set = gpu.set(&[Binding::storage(&buffer)]);
    let pipeline = gpu.compute(words, gpu.layout(&[set.layout]), &[]);
    gpu.run(|cmd| {
        cmd.bind(pipeline);
        cmd.bind_sets(pipeline, 0, &[set], &[]);
        cmd.dispatch(1, 1, 1);
    });
    matrices.reverse();
    assert_same(&gpu.read_buffer(&buffer), &matrices);
}

#[test]
fn ray_queries_are_hidden() {
    keep_drivers();
    let offers = |setting| {
        let setup = phone("maxComputeWorkGroupInvocations=128").set("workgroups", setting);
        Gpu::new(&setup).offers(vk::KHR_RAY_QUERY_NAME)
    };
    assert_eq!(["false", "auto"].map(offers), [true, false]);
}
