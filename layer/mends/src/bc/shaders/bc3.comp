// BC3, to R8G8B8A8.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec4
#define ROW uvec4
#include "blocks.glsl"
#include "rgtc.glsl"
#include "s3tc.glsl"

Channel alpha;

void begin(uvec4 block) {
    alpha = read_channel(block.xy, false);
    begin_colors(block.zw, false, 0.0);
}

uvec4 row_at(uint y) {
    return color_row(y) | uvec4(ivec4(channel_row(alpha, y) * 255.0 + 0.5)) << 24;
}
