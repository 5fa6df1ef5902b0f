// Writes, for each of some indices and for their end, the position after the last restart before it.
// After a change: glslang -V -g0 runs.comp -o runs.spv
#version 450
#extension GL_GOOGLE_include_directive : require

layout(set = 0, binding = 0) buffer Data { uint words[]; };
// The place of the output is in words.
layout(push_constant) uniform Indices { uint runs, count, bits; };

bool is_restart(uint position) {
    uint bit = position * bits;
    return bitfieldExtract(int(words[bit / 32u]), int(bit % 32u), int(bits)) == -1;
}

// Nothing here needs them counted.
uint primitives(uint vertices) { return 0u; }

#include "../restarts.glsl"

void main() {
    Stretch own = own_stretch(count);
    if (gl_LocalInvocationIndex == 0u) words[runs] = 0u;
    for (uint at = own.begin; at < own.end; at++) {
        if (is_restart(at)) own.start = at + 1u;
        words[runs + at + 1u] = own.start;
    }
}
