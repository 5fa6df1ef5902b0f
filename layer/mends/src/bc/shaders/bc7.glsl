// The texels of BC7, as packed R8G8B8A8. Call `begin` first.
#include "bptc.glsl"

// For each partition into three subsets: two bits for each texel's subset.
const uint THREE_SUBSETS[64] = {
    0xaa685050u, 0x6a5a5040u, 0x5a5a4200u, 0x5450a0a8u,
    0xa5a50000u, 0xa0a05050u, 0x5555a0a0u, 0x5a5a5050u,
    0xaa550000u, 0xaa555500u, 0xaaaa5500u, 0x90909090u,
    0x94949494u, 0xa4a4a4a4u, 0xa9a59450u, 0x2a0a4250u,
    0xa5945040u, 0x0a425054u, 0xa5a5a500u, 0x55a0a0a0u,
    0xa8a85454u, 0x6a6a4040u, 0xa4a45000u, 0x1a1a0500u,
    0x0050a4a4u, 0xaaa59090u, 0x14696914u, 0x69691400u,
    0xa08585a0u, 0xaa821414u, 0x50a4a450u, 0x6a5a0200u,
    0xa9a58000u, 0x5090a0a8u, 0xa8a09050u, 0x24242424u,
    0x00aa5500u, 0x24924924u, 0x24499224u, 0x50a50a50u,
    0x500aa550u, 0xaaaa4444u, 0x66660000u, 0xa5a0a5a0u,
    0x50a050a0u, 0x69286928u, 0x44aaaa44u, 0x66666600u,
    0xaa444444u, 0x54a854a8u, 0x95809580u, 0x96969600u,
    0xa85454a8u, 0x80959580u, 0xaa141414u, 0x96960000u,
    0xaaaa1414u, 0xa05050a0u, 0xa0a5a5a0u, 0x96000000u,
    0x40804080u, 0xa9a8a9a8u, 0xaaaaaa44u, 0x2a4a5254u
};
// The anchors of its second and third subsets, a digit each, for four partitions from the right.
const uint THREE_ANCHORS[16] = {
    0xf3f8383fu, 0xf8f33f8fu, 0x6f6f8f8fu, 0x383f5f6fu,
    0xf38f383fu, 0xa86f383fu, 0x6a868f53u, 0xf8fa5f8fu,
    0x5a3ff38fu, 0xfa89a86au, 0x5ff83ff6u, 0xf8f6f6f3u,
    0x5f5ff33fu, 0xaf5f8f5fu, 0xdf8faf5fu, 0x383fcff3u
};

// The parameters of the modes, a digit each: mode 7 on the left, and mode 0 on the right.
const uint SUBSETS         = 0x21112323u;
const uint PARTITION_BITS  = 0x60006664u;
const uint ROTATION_BITS   = 0x00220000u;
const uint SELECTION_BITS  = 0x00010000u;
const uint COLOR_BITS      = 0x57757564u;
const uint ALPHA_BITS      = 0x57860000u;
const uint ENDPOINT_P_BITS = 0x11001001u;
const uint SHARED_P_BITS   = 0x00000010u;
const uint INDEX_BITS      = 0x24222233u;
const uint INDEX2_BITS     = 0x00230000u;

int mode;
// Packed as R8G8B8A8, two for each subset.
uint endpoints[6];
// Two bits for each texel.
uint subsets;
uint partition_number, rotation;
Indices color_indices, alpha_indices;

uint of_mode(uint parameter) {
    return parameter >> 4 * (mode & 7) & 15u;
}

// Moves each of sixteen bits to twice its place.
uint spread(uint mask) {
    mask = (mask | mask << 8) & 0x00ff00ffu;
    mask = (mask | mask << 4) & 0x0f0f0f0fu;
    mask = (mask | mask << 2) & 0x33333333u;
    return (mask | mask << 1) & 0x55555555u;
}

// It gives a bit for each anchor.
uint find_subsets(uint number) {
    uint anchors = 1u;
    subsets = 0u;
    if (of_mode(SUBSETS) == 2u) {
        uint entry = TWO_SUBSETS[number];
        subsets = spread(entry & 0xffffu);
        anchors |= 1u << (entry >> 16);
    } else if (of_mode(SUBSETS) == 3u) {
        uint pair = THREE_ANCHORS[number / 4u] >> 8u * (number % 4u);
        subsets = THREE_SUBSETS[number];
        anchors |= 1u << (pair & 15u) | 1u << (pair >> 4 & 15u);
    }
    return anchors;
}

void read_endpoints() {
    uint used = 2u * of_mode(SUBSETS);
    uvec4 widths = uvec4(uvec3(of_mode(COLOR_BITS)), of_mode(ALPHA_BITS)), raw[6];
    [[unroll]] for (uint channel = 0u; channel < 4u; channel++) {
        [[unroll]] for (uint end = 0u; end < 6u; end += 2u) {
            uint width = end < used ? widths[channel] : 0u, pair = take(2u * width);
            raw[end][channel] = pair & ((1u << width) - 1u);
            raw[end + 1u][channel] = pair >> width;
        }
    }
    uint is_shared = of_mode(SHARED_P_BITS), has_p = of_mode(ENDPOINT_P_BITS) | is_shared;
    uint p_bits = take(has_p * used >> is_shared);
    [[unroll]] for (uint end = 0u; end < 6u; end++) {
        uvec4 high = (raw[end] << has_p | p_bits >> (end >> is_shared) & 1u) << 8u - widths - has_p;
        uvec4 color = high | high >> widths + has_p;
        color.a = widths.a == 0u ? 255u : color.a;
        uint texel = color.r | color.g << 8 | color.b << 16 | color.a << 24;
        // A block with no mode is transparent black.
        endpoints[end] = mode < 0 ? 0u : texel;
    }
}

void begin(uvec4 block) {
    bits = block;
    mode = findLSB(block.x & 255u);
    take(uint(mode + 1));
    partition_number = take(of_mode(PARTITION_BITS));
    rotation = take(of_mode(ROTATION_BITS));
    bool swaps_indices = take(of_mode(SELECTION_BITS)) != 0u;
    read_endpoints();
    Indices primary = read_indices(bits.xy, of_mode(INDEX_BITS), find_subsets(partition_number));
    // The primary indices take 31 bits where others follow.
    take(31u);
    Indices secondary = read_indices(bits.xy, max(of_mode(INDEX2_BITS), 2u), 1u);
    color_indices = swaps_indices ? secondary : primary;
    alpha_indices = swaps_indices || of_mode(INDEX2_BITS) == 0u ? primary : secondary;
}

// Alpha changes places with another channel, or with itself.
uint rotated(uint color) {
    uint other = 8u * ((rotation + 3u) % 4u), difference = (color >> other ^ color >> 24) & 255u;
    return color ^ difference << other ^ difference << 24;
}

// Interpolates the first and third bytes.
uint blend(uint a, uint b, uint weight) {
    const uint BYTES = 0x00ff00ffu;
    return ((a & BYTES) * (64u - weight) + (b & BYTES) * weight + 0x00200020u) >> 6 & BYTES;
}

uint texel_at(uint texel) {
    uvec2 weights = uvec2(weight_of(color_indices, texel), weight_of(alpha_indices, texel));
    uint subset = subsets >> 2u * texel & 3u;
    uvec2 ends = uvec2(endpoints[0], endpoints[1]);
    ends = mix(ends, uvec2(endpoints[2], endpoints[3]), bvec2(subset & 1u));
    ends = mix(ends, uvec2(endpoints[4], endpoints[5]), bvec2(subset & 2u));
    uint green = blend(ends.x >> 8, ends.y >> 8, weights.x) & 255u;
    uint alpha = blend(ends.x >> 24, ends.y >> 24, weights.y);
    return rotated(blend(ends.x, ends.y, weights.x) | green << 8 | alpha << 24);
}
