// Puts the sums of the available queries in place of what vkCmdCopyQueryPoolResults has written.
// After a change: glslang -V -g0 copy_counts.comp -o copy_counts.spv
#version 450

layout(local_size_x = 1) in;
// Each element is two 64-bit numbers, with their low words first.
layout(set = 0, binding = 0) readonly buffer Sums { uvec4 sums[]; };
// First each query's values, as they lie in the application's buffer. Then each query's result from
// the driver, in 32 bits: its values, and whether it is available.
layout(set = 0, binding = 1) buffer Copies { uvec4 copies[]; };
layout(push_constant) uniform Queries { uint first, count, value_count, is_wide; };

void main() {
    for (uint at = 0u; at < count; at++) {
        if (copies[count + at][value_count] != 0u) {
            uvec4 sum = sums[first + at];
            copies[at] = is_wide != 0u ? sum : sum.xzxz;
        }
    }
}
