// BC1, to R8G8B8A8.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec2
#define ROW uvec4
#include "blocks.glsl"
#include "s3tc.glsl"

void begin(uvec2 block) {
    begin_colors(block, true, 1.0);
}

uvec4 row_at(uint y) {
    return color_row(y);
}
