// Writes out the primitives of indexed draws, each with its own indices, one draw to a workgroup.
// After a change: glslang -V -g0 list.comp -o list.spv
#version 450

layout(local_size_x = 1) in;
layout(set = 0, binding = 0) buffer Data { uint words[]; };

// See `Job` in mod.rs. These are read once, since the writes below could change `words`.
uint input_at, count, bits, restarts, size, step, fan, swapped_a, swapped_b, output_at;

uint field(uint number) { return words[gl_WorkGroupID.x * 10u + number]; }

uint index_at(uint position) {
    uint bit = position * bits;
    return bitfieldExtract(words[input_at + bit / 32u], int(bit % 32u), int(bits));
}

// One corner of the primitive that begins at `first`, in a run of indices that began at `start`.
void write_corner(uint corner, uint start, uint first) {
    bool odd = (first - start) / step % 2u == 1u;
    uint from = corner;
    if (odd && corner == swapped_a) from = swapped_b;
    if (odd && corner == swapped_b) from = swapped_a;
    if (corner < size) {
        words[output_at++] = index_at(fan != 0u && corner == 0u ? start : first + from);
    }
}

void main() {
    input_at = field(0u), count = field(1u), bits = field(2u), restarts = field(3u);
    size = field(4u), step = field(5u), fan = field(6u);
    swapped_a = field(7u), swapped_b = field(8u), output_at = field(9u);
    uint start = 0u;
    for (uint end = 1u; end <= count; end++) {
        if (restarts != 0u && index_at(end - 1u) == 0xffffffffu >> (32u - bits)) {
            start = end;
        }
        if (end - start >= size && (end - start - size) % step == 0u) {
            // Not a loop, since its turns would count against MAX_INDICES.
            write_corner(0u, start, end - size);
            write_corner(1u, start, end - size);
            write_corner(2u, start, end - size);
            write_corner(3u, start, end - size);
            write_corner(4u, start, end - size);
            write_corner(5u, start, end - size);
        }
    }
}
