// BC2, to ASTC.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec4
#include "transcode.glsl"
#include "alpha.glsl"

uvec4 transcode(uvec4 block) {
    uint alphas[16];
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        alphas[at] = (block[at / 8u] >> at % 8u * 4u & 15u) * 17u;
    }
    return with_alpha_to_astc(block.zw, alphas);
}
