// Gives the input primitives of a geometry shader their entries of the table, and clears those.
// After a change: glslang -V -g0 number_primitives.comp -o number_primitives.spv
#version 450
#extension GL_GOOGLE_include_directive : require

#include "record.glsl"

const uint INVOCATIONS = 128u;
layout(local_size_x = INVOCATIONS) in;
// The table has room for `most_entries` for each of its streams.
layout(push_constant) uniform Command { uint is_indexed, most_entries, streams; };

void main() {
    bool is_first = gl_LocalInvocationIndex == 0u;
    uvec2 total = uvec2(0u);
    for (uint index = 0u; index < draws(); index++) {
        // Restarts leave fewer primitives, and so some entries at zero.
        Draw draw = arguments(index, is_indexed != 0u);
        if (is_first) {
            set(index, FIRST_INSTANCE, draw.first_instance);
            set(index, PRIMITIVES, primitives(draw.count));
            set(index, FIRST_ENTRY, total.x);
        }
        total = add_product(total, primitives(draw.count), draw.instances);
    }
    uint last = max(saturated(total), 1u) - 1u;
    uint shift = uint(findMSB(last / most_entries) + 1), entries = (last >> shift) + 1u;
    if (is_first) record.shift = shift, record.entries = entries;
    for (uint at = gl_LocalInvocationIndex; at < entries * streams; at += INVOCATIONS) table[at] = 0u;
}
