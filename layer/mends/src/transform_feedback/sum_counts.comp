// Turns what a geometry shader has counted into prefix sums, with one workgroup for each stream.
// After a change: glslang -V -g0 sum_counts.comp -o sum_counts.spv
#version 450
#extension GL_GOOGLE_include_directive : require

#include "record.glsl"

// Each invocation takes one stretch of the entries.
const uint STRETCHES = 128u;
layout(local_size_x = STRETCHES) in;
layout(push_constant) uniform Command { uint streams; };

shared uint sums[STRETCHES];

void main() {
    uint self = gl_LocalInvocationIndex, stream = gl_WorkGroupID.x;
    uint entries = stream < streams ? record.entries : 0u, each = (entries + STRETCHES - 1u) / STRETCHES;
    uint begin = stream * entries + min(self * each, entries);
    uint end = min(begin + each, (stream + 1u) * entries);

    uint sum = 0u;
    for (uint at = begin; at < end; at++) sum += table[at];
    sums[self] = sum;
    memoryBarrierShared();
    barrier();

    sum = 0u;
    for (uint other = 0u; other < self; other++) sum += sums[other];
    for (uint at = begin; at < end; at++) {
        uint count = table[at];
        table[at] = sum;
        sum += count;
    }
    if (self == STRETCHES - 1u) finish(stream, uvec2(sum, 0u));
}
