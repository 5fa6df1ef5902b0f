// What every shader here shares: the piece of an image that a dispatch works on, a block to each
// invocation. The formats are those of the Khronos Data Format Specification.
// After a change: for f in *.comp */*.comp; do glslang -V -g0 $f -o ${f%comp}spv; done
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 64) in;
layout(set = 0, binding = 0) restrict readonly buffer Blocks { BLOCK blocks[]; };
layout(push_constant) uniform Piece {
    // All in blocks.
    uint first, row_pitch, slice_pitch, width, height, count;
    uint flags;
    // Where its output begins, in decoded blocks.
    uint target;
};

const uint SIGNED = 1u, HALF_FLOATS = 2u, ONE_BIT_ALPHA = 4u;

bool has(uint flag) {
    return (flags & flag) != 0u;
}

// Blocks are numbered along their rows, and rows through all slices.
BLOCK load_block(uint number) {
    uint line = number / width, column = number - line * width;
    uint slice = line / height, row = line - slice * height;
    return blocks[first + slice * slice_pitch + row * row_pitch + column];
}
