// BC5, to two channels of 16 bits.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec4
#define ROW uvec4
#include "blocks.glsl"
#include "rgtc.glsl"

Channel red, green;

void begin(uvec4 block) {
    red = read_channel(block.xy, has(SIGNED));
    green = read_channel(block.zw, has(SIGNED));
}

uvec4 row_at(uint y) {
    return pack16(channel_row(red, y)) | pack16(channel_row(green, y)) << 16;
}
