// What every transcoder shares. An invocation turns one block into a block of another format, for
// the same sixteen texels.
#include "../piece.glsl"

#ifndef TRANSCODED
#define TRANSCODED uvec4
#endif

layout(set = 0, binding = 1) restrict writeonly buffer Transcoded { TRANSCODED transcoded[]; };

TRANSCODED transcode(BLOCK block);

void main() {
    uint number = gl_GlobalInvocationID.x;
    if (number < count) {
        transcoded[target + number] = transcode(load_block(number));
    }
}
