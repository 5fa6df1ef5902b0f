// Writes out the primitives of indexed draws, each with its own indices, one draw to a workgroup.
// After a change: glslang -V -g0 list.comp -o list.spv
#version 450

layout(local_size_x = 1) in;
layout(set = 0, binding = 0) buffer Data { uint words[]; };

// The fields of a job; see `Job` in mod.rs.
uint field(uint number) { return words[gl_WorkGroupID.x * 10u + number]; }

uint index_at(uint position) {
    uint bits = field(2u);
    uint bit = position * bits;
    return bitfieldExtract(words[field(0u) + bit / 32u], int(bit % 32u), int(bits));
}

// One corner of the primitive that ends at `last`, in a run of indices that began at `start`.
void write_corner(uint corner, uint start, uint last, uint primitive) {
    uint size = field(4u), step = field(5u);
    bool odd = (last + 1u - start - size) / step % 2u == 1u;
    uint from = corner;
    if (odd && corner == field(7u)) from = field(8u);
    if (odd && corner == field(8u)) from = field(7u);
    bool centre = field(6u) != 0u && corner == 0u;
    if (corner < size) {
        words[field(9u) + primitive * size + corner] =
            index_at(centre ? start : last + 1u - size + from);
    }
}

void main() {
    uint size = field(4u), step = field(5u), start = 0u, primitive = 0u;
    for (uint position = 0u; position < field(1u); position++) {
        if (field(3u) != 0u && index_at(position) == 0xffffffffu >> (32u - field(2u))) {
            start = position + 1u;
        }
        uint run = position + 1u - start;
        if (run >= size && (run - size) % step == 0u) {
            // Not a loop, since its turns would count against MAX_INDICES.
            write_corner(0u, start, position, primitive);
            write_corner(1u, start, position, primitive);
            write_corner(2u, start, position, primitive);
            write_corner(3u, start, position, primitive);
            write_corner(4u, start, position, primitive);
            write_corner(5u, start, position, primitive);
            primitive++;
        }
    }
}
