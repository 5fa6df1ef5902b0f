// Unsigned BC6H, to E5B9G9R9.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec4
#define ROW uvec4
#include "../blocks.glsl"
#include "../bc6h.glsl"

// `halves` are finite and not negative. They are read as integers, since a GPU may flush small floats.
uint share_exponent(uvec3 halves) {
    uvec3 exponents = max(halves >> 10, 1u), mantissas = halves - (exponents - 1u << 10);
    // Rounding may carry the largest component into the next exponent.
    uint largest = min(max(halves.r, max(halves.g, halves.b)) + 2u, 0x7bffu);
    uint exponent = (largest >> 10) + uint(largest >= 0x200u);
    uvec3 shifts = exponent + 1u - exponents;
    uvec3 kept = min((mantissas << 1 >> shifts) + 1u >> 1, 511u);
    return exponent << 27 | kept.b << 18 | kept.g << 9 | kept.r;
}

uvec4 row_at(uint y) {
    uvec4 row;
    [[unroll]] for (uint x = 0u; x < 4u; x++) {
        uvec2 texel = texel_at(4u * y + x);
        row[x] = share_exponent(uvec3(texel.x, texel.x >> 16, texel.y) & 0xffffu);
    }
    return row;
}
