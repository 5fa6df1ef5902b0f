// BC6H, to R16G16B16A16_SFLOAT.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec4
#define ROW uvec4[2]
#include "blocks.glsl"
#include "bc6h.glsl"

uvec4[2] row_at(uint y) {
    uvec2 row[4];
    [[unroll]] for (uint x = 0u; x < 4u; x++) {
        row[x] = texel_at(4u * y + x);
    }
    return uvec4[](uvec4(row[0], row[1]), uvec4(row[2], row[3]));
}
