// Adds what some draws have counted to the sums of one of the application's queries.
// After a change: glslang -V -g0 add_counts.comp -o add_counts.spv
#version 450

layout(local_size_x = 1) in;
// Sums and results are two 64-bit numbers, with their low words first.
struct Query { uvec4 sums; uint is_available; };
layout(set = 0, binding = 0) buffer Pool { Query pool[]; };
layout(set = 0, binding = 1) readonly buffer Results { uvec4 results[]; };
layout(push_constant) uniform Part { uint query, first, count, has_sums; };

void main() {
    uvec4 sum = has_sums != 0u ? pool[query].sums : uvec4(0u);
    for (uint at = first; at < first + count; at++) {
        uvec2 carry;
        sum.xz = uaddCarry(sum.xz, results[at].xz, carry);
        sum.yw += results[at].yw + carry;
    }
    pool[query].sums = sum;
}
