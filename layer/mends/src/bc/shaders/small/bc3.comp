// BC3, to ASTC.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec4
#include "transcode.glsl"
#include "../rgtc.glsl"
#include "alpha.glsl"

uvec4 transcode(uvec4 block) {
    Channel alpha = read_channel(block.xy, false);
    uint alphas[16];
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        alphas[at] = uint(int(channel_row(alpha, at / 4u)[at % 4u] * 255.0 + 0.5));
    }
    return with_alpha_to_astc(block.zw, alphas);
}
