// Writes the results of queries as vkCmdCopyQueryPoolResults does, over copies of its destination.
// After a change: glslang -V -g0 copy_counts.comp -o copy_counts.spv
#version 450

const uint IS_WIDE = 1u, WITH_AVAILABILITY = 4u, PARTIAL = 8u;

layout(local_size_x = 1) in;
// The sums are two 64-bit numbers, with their low words first.
struct Query { uvec4 sums; uint is_available; };
layout(set = 0, binding = 0) readonly buffer Pool { Query pool[]; };
layout(set = 0, binding = 1) buffer Copies { uint copies[][8]; };
layout(push_constant) uniform Queries { uint first, count, value_count, flags; };

void write(uint at, uint number, uvec2 value) {
    bool is_wide = (flags & IS_WIDE) != 0u;
    copies[at][is_wide ? 2u * number : number] = value.x;
    if (is_wide) copies[at][2u * number + 1u] = value.y;
}

void main() {
    for (uint at = 0u; at < count; at++) {
        Query query = pool[first + at];
        if (query.is_available != 0u || (flags & PARTIAL) != 0u) {
            uvec4 sums = query.sums * query.is_available;
            write(at, 0u, sums.xy);
            if (value_count > 1u) write(at, 1u, sums.zw);
        }
        if ((flags & WITH_AVAILABILITY) != 0u) write(at, value_count, uvec2(query.is_available, 0u));
    }
}
