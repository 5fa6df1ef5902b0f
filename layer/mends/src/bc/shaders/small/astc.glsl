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
const Range RANGE_160 = Range(5u, 5u, 6u, 514u);
const Range RANGE_192 = Range(3u, 6u, 5u, 257u);

// Which of a range's `count` values, in their order, is nearest. They lie about a half further out
// than evenly spaced ones would.
uvec4 nearest_rank(uint count, vec4 values) {
    float scale = float(count - 1u) / 255.0;
    vec4 offsets = mix(vec4(0.5 - 0.5 * scale), vec4(0.5 + 0.5 * scale), lessThan(values, vec4(127.5)));
    return uvec4(ivec4(fma(values, vec4(scale), offsets)));
}

// A one in both halves of a pair, which holds one component of two endpoints. The first is below.
const uint BOTH = 0x10001u;

// Rounds two endpoints, of 0 to 255, to pairs of codes. Each code has its bits, and from bit 8 its
// digit. `values` are the pairs that a decoder makes of them.
uvec4 quantize(Range range, vec4 first, vec4 second, out uvec4 values) {
    uint count = range.radix << range.bits;
    uvec4 rank = nearest_rank(count, first) | nearest_rank(count, second) << 16;
    // The upper half of a range mirrors the lower.
    uvec4 is_upper = rank + (256u - count / 2u) * BOTH >> 8 & BOTH, upper = (is_upper << 8) - is_upper;
    uvec4 mirrored = rank & ~upper | (count - 1u) * BOTH - rank & upper;
    uint reciprocal = range.radix == 1u ? 512u : range.radix == 3u ? 171u : 103u;
    uvec4 bits = mirrored * reciprocal >> 9 & 127u * BOTH, digit = mirrored - bits * range.radix;
    values = digit * range.digit_factor + (bits * range.bits_factor >> 4 & 511u * BOTH) >> 2 & 255u * BOTH ^ upper;
    return range.radix == 1u ? rank : digit << 8 | bits << 1 | is_upper;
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

// The integer sequence encoding of six pairs of codes. Those that a block does not have must be zero,
// and none has more than eight trits.
uvec3 pack_sequence(Range range, uint pairs[6]) {
    const uint TRIT_SHARES[5] = {2u, 2u, 1u, 2u, 1u}, QUINT_SHARES[3] = {3u, 2u, 2u};
    uvec3 digits[4];
    [[unroll]] for (uint at = 0u; at < 12u; at++) {
        digits[at / 3u][at % 3u] = pairs[at / 2u] >> at % 2u * 16u + 8u & 255u;
    }
    uint trits = pack_trits(digits[0], digits[1].xy) | pack_trits(uvec3(digits[1].z, digits[2].xy), uvec2(0)) << 8;
    uint quints = 0u;
    [[unroll]] for (uint group = 0u; group < 4u; group++) {
        quints |= pack_quints(digits[group]) << 7u * group;
    }
    // Each code is followed by its share of the packed digits, and four such fill less than a word.
    uint shares = range.radix == 3u ? trits : quints;
    uvec3 words = uvec3(0), lengths = uvec3(0);
    [[unroll]] for (uint at = 0u; at < 12u; at++) {
        uint count = range.radix == 3u ? TRIT_SHARES[at % 5u] : range.radix == 5u ? QUINT_SHARES[at % 3u] : 0u;
        uint field = pairs[at / 2u] >> at % 2u * 16u & 255u | (shares & (1u << count) - 1u) << range.bits;
        words[at / 4u] |= field << lengths[at / 4u];
        lengths[at / 4u] += range.bits + count;
        shares >>= count;
    }
    return put_below(put_below(uvec3(words.z, 0, 0), words.y, lengths.y), words.x, lengths.x);
}

// Two endpoints with up to eight plain `bits` in each component, in the order of the direct modes.
uvec3 pack_endpoints(uint bits, uvec4 first, uvec4 second) {
    uvec4 pairs = first | second << bits;
    uvec3 blue_alpha = uvec3(pairs.b | pairs.a << 2u * bits, 0, 0);
    return put_below(put_below(blue_alpha, pairs.g, 2u * bits), pairs.r, 2u * bits);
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

vec4 unpack_color(uint texel) {
    return vec4(ivec4(unpack_bytes(texel)));
}

// Each byte fills both halves of its component, so that sRGB's upper half is that byte too.
uvec4 one_color(uvec4 bytes) {
    uvec4 components = bytes * 257u;
    return one_color(components.xz | components.yw << 16, false);
}

// Each half has the weights of eight texels, `count` bits for each.
uvec2 join_weights(uvec2 halves, uint count) {
    return uvec2(halves.x | halves.y << 8u * count - 1u << 1, halves.y >> 32u - 8u * count);
}

// The direct modes take their endpoints to be blue-contracted unless the first is no brighter.
float brightness(vec4 endpoint) {
    return endpoint.r + endpoint.g + endpoint.b;
}
