// BC1 with alpha, to ASTC.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec2
#include "transcode.glsl"
#include "bc1.glsl"

uvec4 transcode(uvec2 block) {
    begin_colors(block, true, 1.0);
    return bc1_to_astc(block);
}
