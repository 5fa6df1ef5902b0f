// What every decoder shares. An invocation decodes one block, and writes its four rows into a
// tightly packed picture.
#include "piece.glsl"

layout(set = 0, binding = 1) restrict writeonly buffer Texels { ROW rows[]; };

void begin(BLOCK block);
ROW row_at(uint y);

void main() {
    uint number = gl_GlobalInvocationID.x;
    if (number >= count) {
        return;
    }
    uint line = number / width, column = number - line * width;
    begin(load_block(number));
    [[unroll]] for (uint y = 0u; y < 4u; y++) {
        rows[4u * target + (4u * line + y) * width + column] = row_at(y);
    }
}
