// The texels of BC6H, as four half floats. Call `begin` first.
#include "bptc.glsl"

// As the block has them: the first, and the others or their distances from it.
uint r0, g0, b0, r1, g1, b1, r2, g2, b2, r3, g3, b3;
// The bits of an endpoint, and of each channel of the others as stored.
int endpoint_bits;
ivec3 stored_bits;

// Two for each subset, unquantized.
ivec3 endpoints[4];
// A bit for each texel.
uint subsets;
Indices indices;

// `at` is constant wherever this is used, and `count` is at most 10.
uint field(int at, int count) {
    uint low = bits[at / 32] >> at % 32, high = bits[at / 32 + 1] << 1 << 31 - at % 32;
    return (low | high) & ((1u << count) - 1u);
}

// The fields of a mode, in order: the low bits of a value, one bit of it, or its bits from 10 up,
// which are stored highest first.
#define MODE(size, endpoint, r, g, b) at = size; endpoint_bits = endpoint; stored_bits = ivec3(r, g, b)
#define LOW(value, count) value |= field(at, count); at += count
#define BIT(value, bit) value |= field(at, 1) << bit; at++
#define TOP(value, count) value |= bitfieldReverse(field(at, count)) >> 22 - count; at += count

void read_fields(uint mode) {
    int at;
    r0 = g0 = b0 = r1 = g1 = b1 = r2 = g2 = b2 = r3 = g3 = b3 = 0u;
    switch (mode) {
    case 0u:
        MODE(2, 10, 5, 5, 5);
        BIT(g2, 4); BIT(b2, 4); BIT(b3, 4); LOW(r0, 10); LOW(g0, 10); LOW(b0, 10); LOW(r1, 5);
        BIT(g3, 4); LOW(g2, 4); LOW(g1, 5); BIT(b3, 0); LOW(g3, 4); LOW(b1, 5); BIT(b3, 1);
        LOW(b2, 4); LOW(r2, 5); BIT(b3, 2); LOW(r3, 5); BIT(b3, 3);
        break;
    case 1u:
        MODE(2, 7, 6, 6, 6);
        BIT(g2, 5); BIT(g3, 4); BIT(g3, 5); LOW(r0, 7); BIT(b3, 0); BIT(b3, 1); BIT(b2, 4);
        LOW(g0, 7); BIT(b2, 5); BIT(b3, 2); BIT(g2, 4); LOW(b0, 7); BIT(b3, 3); BIT(b3, 5);
        BIT(b3, 4); LOW(r1, 6); LOW(g2, 4); LOW(g1, 6); LOW(g3, 4); LOW(b1, 6); LOW(b2, 4);
        LOW(r2, 6); LOW(r3, 6);
        break;
    case 2u:
        MODE(5, 11, 5, 4, 4);
        LOW(r0, 10); LOW(g0, 10); LOW(b0, 10); LOW(r1, 5); BIT(r0, 10); LOW(g2, 4); LOW(g1, 4);
        BIT(g0, 10); BIT(b3, 0); LOW(g3, 4); LOW(b1, 4); BIT(b0, 10); BIT(b3, 1); LOW(b2, 4);
        LOW(r2, 5); BIT(b3, 2); LOW(r3, 5); BIT(b3, 3);
        break;
    case 6u:
        MODE(5, 11, 4, 5, 4);
        LOW(r0, 10); LOW(g0, 10); LOW(b0, 10); LOW(r1, 4); BIT(r0, 10); BIT(g3, 4); LOW(g2, 4);
        LOW(g1, 5); BIT(g0, 10); LOW(g3, 4); LOW(b1, 4); BIT(b0, 10); BIT(b3, 1); LOW(b2, 4);
        LOW(r2, 4); BIT(b3, 0); BIT(b3, 2); LOW(r3, 4); BIT(g2, 4); BIT(b3, 3);
        break;
    case 10u:
        MODE(5, 11, 4, 4, 5);
        LOW(r0, 10); LOW(g0, 10); LOW(b0, 10); LOW(r1, 4); BIT(r0, 10); BIT(b2, 4); LOW(g2, 4);
        LOW(g1, 4); BIT(g0, 10); BIT(b3, 0); LOW(g3, 4); LOW(b1, 5); BIT(b0, 10); LOW(b2, 4);
        LOW(r2, 4); BIT(b3, 1); BIT(b3, 2); LOW(r3, 4); BIT(b3, 4); BIT(b3, 3);
        break;
    case 14u:
        MODE(5, 9, 5, 5, 5);
        LOW(r0, 9); BIT(b2, 4); LOW(g0, 9); BIT(g2, 4); LOW(b0, 9); BIT(b3, 4); LOW(r1, 5);
        BIT(g3, 4); LOW(g2, 4); LOW(g1, 5); BIT(b3, 0); LOW(g3, 4); LOW(b1, 5); BIT(b3, 1);
        LOW(b2, 4); LOW(r2, 5); BIT(b3, 2); LOW(r3, 5); BIT(b3, 3);
        break;
    case 18u:
        MODE(5, 8, 6, 5, 5);
        LOW(r0, 8); BIT(g3, 4); BIT(b2, 4); LOW(g0, 8); BIT(b3, 2); BIT(g2, 4); LOW(b0, 8);
        BIT(b3, 3); BIT(b3, 4); LOW(r1, 6); LOW(g2, 4); LOW(g1, 5); BIT(b3, 0); LOW(g3, 4);
        LOW(b1, 5); BIT(b3, 1); LOW(b2, 4); LOW(r2, 6); LOW(r3, 6);
        break;
    case 22u:
        MODE(5, 8, 5, 6, 5);
        LOW(r0, 8); BIT(b3, 0); BIT(b2, 4); LOW(g0, 8); BIT(g2, 5); BIT(g2, 4); LOW(b0, 8);
        BIT(g3, 5); BIT(b3, 4); LOW(r1, 5); BIT(g3, 4); LOW(g2, 4); LOW(g1, 6); LOW(g3, 4);
        LOW(b1, 5); BIT(b3, 1); LOW(b2, 4); LOW(r2, 5); BIT(b3, 2); LOW(r3, 5); BIT(b3, 3);
        break;
    case 26u:
        MODE(5, 8, 5, 5, 6);
        LOW(r0, 8); BIT(b3, 1); BIT(b2, 4); LOW(g0, 8); BIT(b2, 5); BIT(g2, 4); LOW(b0, 8);
        BIT(b3, 5); BIT(b3, 4); LOW(r1, 5); BIT(g3, 4); LOW(g2, 4); LOW(g1, 5); BIT(b3, 0);
        LOW(g3, 4); LOW(b1, 6); LOW(b2, 4); LOW(r2, 5); BIT(b3, 2); LOW(r3, 5); BIT(b3, 3);
        break;
    case 30u:
        MODE(5, 6, 6, 6, 6);
        LOW(r0, 6); BIT(g3, 4); BIT(b3, 0); BIT(b3, 1); BIT(b2, 4); LOW(g0, 6); BIT(g2, 5);
        BIT(b2, 5); BIT(b3, 2); BIT(g2, 4); LOW(b0, 6); BIT(g3, 5); BIT(b3, 3); BIT(b3, 5);
        BIT(b3, 4); LOW(r1, 6); LOW(g2, 4); LOW(g1, 6); LOW(g3, 4); LOW(b1, 6); LOW(b2, 4);
        LOW(r2, 6); LOW(r3, 6);
        break;
    case 3u:
        MODE(5, 10, 10, 10, 10);
        LOW(r0, 10); LOW(g0, 10); LOW(b0, 10); LOW(r1, 10); LOW(g1, 10); LOW(b1, 10);
        break;
    case 7u:
        MODE(5, 11, 9, 9, 9);
        LOW(r0, 10); LOW(g0, 10); LOW(b0, 10); LOW(r1, 9); BIT(r0, 10); LOW(g1, 9); BIT(g0, 10);
        LOW(b1, 9); BIT(b0, 10);
        break;
    case 11u:
        MODE(5, 12, 8, 8, 8);
        LOW(r0, 10); LOW(g0, 10); LOW(b0, 10); LOW(r1, 8); TOP(r0, 2); LOW(g1, 8); TOP(g0, 2);
        LOW(b1, 8); TOP(b0, 2);
        break;
    case 15u:
        MODE(5, 16, 4, 4, 4);
        LOW(r0, 10); LOW(g0, 10); LOW(b0, 10); LOW(r1, 4); TOP(r0, 6); LOW(g1, 4); TOP(g0, 6);
        LOW(b1, 4); TOP(b0, 6);
        break;
    default:
        // A reserved mode is black.
        MODE(5, 16, 16, 16, 16);
    }
}

ivec3 sign_extend(ivec3 value, ivec3 width) {
    return value << 32 - width >> 32 - width;
}

ivec3 unquantize(ivec3 value) {
    int magnitude_bits = endpoint_bits - int(has(SIGNED));
    ivec3 signed_value = sign_extend(value, ivec3(endpoint_bits));
    value = has(SIGNED) ? signed_value : value & (1 << endpoint_bits) - 1;
    ivec3 magnitude = abs(value), scaled = ((magnitude << 15) + 0x4000) >> endpoint_bits - 1;
    bvec3 is_largest = greaterThanEqual(magnitude, ivec3((1 << magnitude_bits) - 1));
    scaled = mix(scaled, ivec3(has(SIGNED) ? 0x7fff : 0xffff), is_largest) * sign(value);
    return endpoint_bits == 16 ? value : scaled;
}

void begin(uvec4 block) {
    uint mode = block.x & ((block.x & 2u) == 0u ? 3u : 31u);
    bits = block;
    read_fields(mode);
    ivec3 stored[4] = {ivec3(r0, g0, b0), ivec3(r1, g1, b1), ivec3(r2, g2, b2), ivec3(r3, g3, b3)};
    bool are_distances = stored_bits.r < endpoint_bits;
    endpoints[0] = unquantize(stored[0]);
    [[unroll]] for (uint end = 1u; end < 4u; end++) {
        ivec3 moved = stored[0] + sign_extend(stored[end], stored_bits);
        endpoints[end] = unquantize(mix(stored[end], moved, bvec3(are_distances)));
    }

    bool is_partitioned = (mode & 3u) != 3u;
    uint entry = TWO_SUBSETS[field(77, 5)];
    entry = is_partitioned ? entry : 0u;
    subsets = entry & 0xffffu;
    bits = uvec4(block.zw, 0, 0);
    take(is_partitioned ? 82u - 64u : 65u - 64u);
    indices = read_indices(bits.xy, is_partitioned ? 3u : 4u, 1u | 1u << (entry >> 16));
}

uvec2 texel_at(uint texel) {
    int weight = int(weight_of(indices, texel));
    bvec3 second = bvec3(subsets >> texel & 1u);
    ivec3 a = mix(endpoints[0], endpoints[2], second), b = mix(endpoints[1], endpoints[3], second);
    ivec3 value = (a * (64 - weight) + b * weight + 32) >> 6;
    uvec3 halves = uvec3(abs(value) * 31 >> (has(SIGNED) ? 5 : 6) | value >> 31 & 0x8000);
    const uint ONE = 0x3c00u;
    return uvec2(halves.r | halves.g << 16, halves.b | ONE << 16);
}
