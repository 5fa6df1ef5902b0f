// BC5, to two channels of 8 bits.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec4
#define ROW uvec2
#include "blocks.glsl"
#include "rgtc.glsl"

Channel red, green;

void begin(uvec4 block) {
    red = read_channel(block.xy, has(SIGNED));
    green = read_channel(block.zw, has(SIGNED));
}

uint pack_pair(vec2 reds, vec2 greens) {
    vec4 channels = vec4(reds, greens).xzyw;
    return has(SIGNED) ? packSnorm4x8(channels) : packUnorm4x8(channels);
}

uvec2 row_at(uint y) {
    vec4 reds = channel_row(red, y), greens = channel_row(green, y);
    return uvec2(pack_pair(reds.xy, greens.xy), pack_pair(reds.zw, greens.zw));
}
