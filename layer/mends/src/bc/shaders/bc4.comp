// BC4, to one channel of 16 bits.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec2
#define ROW uvec2
#include "blocks.glsl"
#include "rgtc.glsl"

Channel red;

void begin(uvec2 block) {
    red = read_channel(block, has(SIGNED));
}

uvec2 row_at(uint y) {
    uvec4 texels = pack16(channel_row(red, y));
    return texels.xz | texels.yw << 16;
}
