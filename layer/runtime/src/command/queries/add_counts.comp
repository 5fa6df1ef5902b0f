// Adds the results of the layer's queries to the sums of one of the application's.
// After a change: glslang -V -g0 add_counts.comp -o add_counts.spv
#version 450

layout(local_size_x = 1) in;
// Each element is two 64-bit numbers, with their low words first.
layout(set = 0, binding = 0) buffer Sums { uvec4 sums[]; };
layout(set = 0, binding = 1) readonly buffer Results { uvec4 results[]; };
layout(push_constant) uniform Query { uint query, first, count, has_sums; };

void main() {
    uvec4 sum = has_sums != 0u ? sums[query] : uvec4(0u);
    for (uint at = first; at < first + count; at++) {
        uvec2 carry;
        sum.xz = uaddCarry(sum.xz, results[at].xz, carry);
        sum.yw += results[at].yw + carry;
    }
    sums[query] = sum;
}
