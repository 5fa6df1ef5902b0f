// What every decoder shares. An invocation decodes one block, and writes its four rows into a
// tightly packed picture. The rules are those of the Khronos Data Format Specification.
// After a change: for f in *.comp; do glslang -V -g0 $f -o ${f%comp}spv; done
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = 64) in;
layout(set = 0, binding = 0) restrict readonly buffer Blocks { BLOCK blocks[]; };
layout(set = 0, binding = 1) restrict writeonly buffer Texels { ROW rows[]; };
layout(push_constant) uniform Piece {
    // All in blocks.
    uint first, row_pitch, slice_pitch, width, height, count;
    uint flags;
};

const uint SIGNED = 1u, HALF_FLOATS = 2u, ONE_BIT_ALPHA = 4u;

bool has(uint flag) {
    return (flags & flag) != 0u;
}

void begin(BLOCK block);
// It is called for each row in turn, from the top.
ROW next_row(uint y);

void main() {
    uint number = gl_GlobalInvocationID.x;
    if (number >= count) {
        return;
    }
    uint line = number / width, column = number - line * width;
    uint slice = line / height, row = line - slice * height;
    begin(blocks[first + slice * slice_pitch + row * row_pitch + column]);
    [[unroll]] for (uint y = 0u; y < 4u; y++) {
        rows[(4u * line + y) * width + column] = next_row(y);
    }
}
