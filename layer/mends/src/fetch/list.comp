// Writes out the primitives of an indexed draw, each with its own indices. The places that
// restarts leave over get the restart value, and so draw nothing.
// After a change: glslang -V -g0 list.comp -o list.spv
#version 450
#extension GL_GOOGLE_include_directive : require

layout(set = 0, binding = 0) buffer Data { uint words[]; };
layout(push_constant) uniform Draw {
    uint count, bits, restarts;
    // The vertices in a primitive, and from the start of one to the start of the next.
    uint size, step;
    uint fan;
    // The two corners that change places in an odd primitive.
    uint swapped_a, swapped_b;
};

uint index_at(uint position) {
    uint bit = position * bits;
    return bitfieldExtract(words[bit / 32u], int(bit % 32u), int(bits));
}

bool is_restart(uint position) {
    return restarts != 0u && index_at(position) == 0xffffffffu >> (32u - bits);
}

uint primitives(uint vertices) { return vertices < size ? 0u : (vertices - size) / step + 1u; }

#include "../restarts.glsl"

void write(uint primitive, uint corner, uint index) {
    if (corner < size) words[(count * bits + 31u) / 32u + primitive * size + corner] = index;
}

// One corner of the primitive that begins at `first`, in a run of indices that began at `start`.
void write_corner(uint primitive, uint corner, uint start, uint first) {
    bool odd = (first - start) / step % 2u == 1u;
    uint from = corner;
    if (odd && corner == swapped_a) from = swapped_b;
    if (odd && corner == swapped_b) from = swapped_a;
    uint at = fan != 0u && corner == 0u ? start : first + from;
    // In a strip with adjacency, two of a triangle's adjacent vertices are its neighbours' corners.
    if (size == 6u && step == 2u && corner % 2u == 1u) {
        uint other = swapped_a == 0u ? 5u : 1u;
        if (odd) from = corner == 3u ? other : corner == other ? 3u : corner;
        at = first + from;
        if (from == 1u && first > start) at = first - 2u;
        if (from == 5u && first + 7u < count && !is_restart(first + 6u) && !is_restart(first + 7u)) at++;
    }
    if (corner < size) write(primitive, corner, index_at(at));
}

void main() {
    Stretch own = own_stretch(count);
    uint start = own.start, next = own.next, total = own.total;
    for (uint at = own.begin; at < own.end; at++) {
        if (is_restart(at)) start = at + 1u;
        uint vertices = at + 1u - start;
        // Corners are not a loop, since its turns would count too.
        if (vertices >= size && (vertices - size) % step == 0u) {
            uint from = at + 1u - size;
            write_corner(next, 0u, start, from), write_corner(next, 1u, start, from);
            write_corner(next, 2u, start, from), write_corner(next, 3u, start, from);
            write_corner(next, 4u, start, from), write_corner(next, 5u, start, from);
            next++;
        }
        if (at >= total && at < primitives(count)) {
            write(at, 0u, ~0u), write(at, 1u, ~0u), write(at, 2u, ~0u);
            write(at, 3u, ~0u), write(at, 4u, ~0u), write(at, 5u, ~0u);
        }
    }
}
