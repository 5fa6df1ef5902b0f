// BC7, to R8G8B8A8.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec4
#define ROW uvec4
#include "blocks.glsl"
#include "bc7.glsl"

uvec4 row_at(uint y) {
    uvec4 row;
    [[unroll]] for (uint x = 0u; x < 4u; x++) {
        row[x] = texel_at(4u * y + x);
    }
    return row;
}
