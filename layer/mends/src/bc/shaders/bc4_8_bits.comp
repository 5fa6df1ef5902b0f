// BC4, to one channel of 8 bits.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec2
#define ROW uint
#include "blocks.glsl"
#include "rgtc.glsl"

Channel red;

void begin(uvec2 block) {
    red = read_channel(block, has(SIGNED));
}

uint row_at(uint y) {
    vec4 reds = channel_row(red, y);
    return has(SIGNED) ? packSnorm4x8(reds) : packUnorm4x8(reds);
}
