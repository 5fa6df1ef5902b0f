// Writing ASTC blocks of 4x4 texels, each texel with a weight of its own.

// The fields of a block's lowest bits.
const uint WEIGHTS_OF_3 = 0x51u, WEIGHTS_OF_4 = 0x42u, WEIGHTS_OF_8 = 0x53u, WEIGHTS_OF_16 = 0x242u;
const uint DUAL_PLANE = 0x400u, TWO_PARTITIONS = 0x800u;
// Colour endpoint modes.
const uint RGB = 8u, HDR_RGB = 11u, RGBA = 12u;

// The values that an endpoint's component can have: a trit, a quint or neither, above some bits.
// A block does not name its range. It has the largest that fits beside its weights.
struct Range {
    uint radix, bits;
    // The specification's C, and sixteen times its B over all bits but the lowest.
    uint digit_factor, bits_factor;
};

const Range RANGE_16 = Range(1u, 4u, 0u, 1088u);
const Range RANGE_40 = Range(5u, 3u, 26u, 2088u);
const Range RANGE_48 = Range(3u, 4u, 22u, 1040u);
const Range RANGE_128 = Range(1u, 7u, 0u, 128u);
const Range RANGE_160 = Range(5u, 5u, 6u, 514u);
const Range RANGE_192 = Range(3u, 6u, 5u, 257u);
const Range RANGE_256 = Range(1u, 8u, 0u, 64u);

// Rounds `values`, of 0 to 255, to the range. Each code has its bits, and from bit 8 its digit.
uvec4 quantize(Range range, inout vec4 values) {
    uint last = (range.radix << range.bits) - 1u;
    uvec4 rank = uvec4(ivec4(clamp(values, 0.0, 255.0) * (float(last) / 255.0) + 0.5));
    // The upper half of a range mirrors the lower.
    bvec4 is_upper = greaterThan(2u * rank, uvec4(last));
    uvec4 mirrored = mix(rank, last - rank, is_upper);
    uint reciprocal = range.radix == 1u ? 65536u : range.radix == 3u ? 21846u : 13108u;
    uvec4 bits = mirrored * reciprocal >> 16;
    uvec4 digit = mirrored - bits * range.radix;
    uvec4 value = digit * range.digit_factor + (bits * range.bits_factor >> 4) >> 2;
    values = vec4(ivec4(mix(value, 255u - value, is_upper)));
    return range.radix == 1u ? rank : digit << 8 | bits << 1 | uvec4(is_upper);
}

// This and `pack_quints` undo the specification's decoding. Trailing zeros leave the upper bits zero.
uint pack_trits(uvec3 low, uvec2 high) {
    uint c = low.z << 4 | low.y << 2 | low.x;
    c = low.z < 2u ? c : low.y < 2u ? low.y << 4 | low.x << 2 | 3u : 12u | low.x;
    uint ordinary = (high.y < 2u ? high.y << 7 | high.x << 5 : high.x << 7 | 96u) | c;
    uint both_twos = (c & 28u) << 3 | 28u | c & 3u;
    return high.x + high.y < 4u ? ordinary : both_twos;
}

uint pack_quints(uvec3 q) {
    uint c = q.y < 4u ? q.y << 3 | q.x : q.x << 3 | 5u;
    uint ordinary = q.z < 4u ? q.z << 5 | c : (~c & 6u) << 4 | c | 6u;
    uint both_fours = q.z < 4u ? q.z << 3 | 6u : 7u;
    return q.x + q.y < 8u ? ordinary : both_fours;
}

// `count` is 1 to 31.
uvec3 put_below(uvec3 bits, uint value, uint count) {
    return bits << count | uvec3(value, bits.xy >> 32u - count);
}

// The integer sequence encoding of twelve codes. Those that a block does not have must be zero.
uvec3 pack_sequence(Range range, uvec4 first, uvec4 second, uvec4 third) {
    const uint TRIT_SHARES[6] = {0u, 2u, 4u, 5u, 7u, 8u}, QUINT_SHARES[4] = {0u, 3u, 5u, 7u};
    uvec4 codes[3] = {first, second, third};
    uvec4 a = first >> 8, b = second >> 8, c = third >> 8;
    uvec3 trits = uvec3(
        pack_trits(a.xyz, uvec2(a.w, b.x)),
        pack_trits(b.yzw, c.xy),
        pack_trits(uvec3(c.zw, 0), uvec2(0)));
    uvec4 quints = uvec4(
        pack_quints(a.xyz),
        pack_quints(uvec3(a.w, b.xy)),
        pack_quints(uvec3(b.zw, c.x)),
        pack_quints(c.yzw));
    uvec3 sequence = uvec3(0);
    [[unroll]] for (int at = 11; at >= 0; at--) {
        // Each code is followed by its share of its group's packed digits.
        uvec2 from = uvec2(TRIT_SHARES[at % 5], QUINT_SHARES[at % 3]);
        uvec2 counts = uvec2(TRIT_SHARES[at % 5 + 1], QUINT_SHARES[at % 3 + 1]) - from;
        uvec2 shares = uvec2(trits[at / 5], quints[at / 3]) >> from & (uvec2(1) << counts) - 1u;
        uint share = range.radix == 3u ? shares.x : shares.y;
        uint count = range.radix == 3u ? counts.x : range.radix == 5u ? counts.y : 0u;
        uint field = codes[at / 4][at % 4] & 255u | share << range.bits;
        sequence = put_below(sequence, field, range.bits + count);
    }
    return sequence;
}

// The endpoints of one partition, in the order of the direct modes.
uvec3 pack_endpoints(Range range, uvec4 first, uvec4 second) {
    uvec4 red_green = uvec4(first.r, second.r, first.g, second.g);
    return pack_sequence(range, red_green, uvec4(first.b, second.b, first.a, second.a), uvec4(0));
}

// `weights` begin at their lowest bit. In a dual-plane block they are followed by the selector,
// with its two bits swapped. `seed` chooses the partitions, if `mode` has two.
uvec4 assemble(uint mode, uint seed, uint endpoint_mode, uvec3 endpoints, uvec3 weights) {
    bool is_partitioned = (mode & TWO_PARTITIONS) != 0u;
    uint header = mode | (is_partitioned ? endpoint_mode << 12 | seed : endpoint_mode) << 13;
    uvec3 low = put_below(endpoints, header, is_partitioned ? 29u : 17u);
    return uvec4(low, 0) | uvec4(0, bitfieldReverse(weights.zyx));
}

// A void-extent block, whose components are normalized 16-bit integers or else half floats.
uvec4 one_color(uvec2 components, bool is_hdr) {
    return uvec4(0xfffffdfcu | uint(is_hdr) << 9, 0xffffffffu, components);
}

uvec4 unpack_bytes(uint texel) {
    return uvec4(texel) >> uvec4(0, 8, 16, 24) & 255u;
}

// Each byte fills both halves of its component, so that sRGB's upper half is that byte too.
uvec4 one_color(uint texel) {
    uvec4 components = unpack_bytes(texel) * 257u;
    return one_color(components.xz | components.yw << 16, false);
}

// Adds the weight or weights of a texel, `count` bits, to those of its half of the block.
void put_weight(inout uvec2 halves, uint texel, uint weight, uint count) {
    halves[texel / 8u] |= weight << texel % 8u * count;
}

uvec2 join_weights(uvec2 halves, uint count) {
    return uvec2(halves.x | halves.y << 8u * count - 1u << 1, halves.y >> 32u - 8u * count);
}

// The direct modes take their endpoints to be blue-contracted unless the first is no brighter.
float brightness(vec4 endpoint) {
    return endpoint.r + endpoint.g + endpoint.b;
}
