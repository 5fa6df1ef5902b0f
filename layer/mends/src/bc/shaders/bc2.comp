// BC2, to R8G8B8A8.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec4
#define ROW uvec4
#include "blocks.glsl"
#include "s3tc.glsl"

uvec2 alphas;

void begin(uvec4 block) {
    alphas = block.xy;
    begin_colors(block.zw, false, 0.0);
}

uvec4 row_at(uint y) {
    uvec4 alpha = uvec4(alphas[y / 2u] >> 16u * (y % 2u)) >> uvec4(0, 4, 8, 12) & 15u;
    return color_row(y) | alpha * 17u << 24;
}
