// BC1 in ASTC, but for opaque black in a block of three colours.
#include "astc.glsl"
#include "s3tc.glsl"

bool has_three_colors(uvec2 block) {
    return (block.x & 0xffffu) <= block.x >> 16;
}

// What the decoder makes of an endpoint that has lost no bit or one.
vec4 widened(uvec4 endpoint, uint lost) {
    return vec4(endpoint << lost | endpoint >> 6 & lost);
}

// The first plane has the colours, at weights of 0, 32 and 64, and the second has alpha. One line
// has no room for black as well, so a transparent texel gets the darker endpoint, unless the opaque
// texels are all alike.
uvec4 three_colors_to_astc() {
    uint transparent = texels_with(3u), opaque = transparent ^ LOW_BITS;
    // Alpha's endpoints cost the colours their lowest bit, so an opaque block goes without.
    uint lost = uint(transparent != 0u);
    uvec4 a = unpack_bytes(palette.x) >> lost, b = unpack_bytes(palette.y) >> lost;
    bool swaps = brightness(widened(a, lost)) > brightness(widened(b, lost));
    uvec3 dark = swaps ? b.rgb : a.rgb, bright = swaps ? a.rgb : b.rgb;
    uint weights = texels_with(swaps ? 0u : 1u) << 1 | texels_with(2u);
    [[unroll]] for (uint code = 0u; code < 3u; code++) {
        if (transparent != 0u && (texels_with(code) == opaque || palette.x == palette.y)) {
            dark = uvec3(0);
            bright = unpack_bytes(palette[code]).rgb >> 1;
            weights = opaque << 1;
        }
    }

    uint trits[35];
    [[unroll]] for (uint at = 0u; at < 35u; at++) {
        trits[at] = at < 32u ? (at % 2u == 0u ? weights : opaque << 1) >> (at & 30u) & 3u : 0u;
    }
    // After the 52 bits of weights, the selector names alpha.
    uvec3 packed = uvec3(0, 3u << 20, 0);
    [[unroll]] for (uint group = 0u; group < 7u; group++) {
        uint at = 5u * group;
        uvec3 low = uvec3(trits[at], trits[at + 1u], trits[at + 2u]);
        packed[group / 4u] |= pack_trits(low, uvec2(trits[at + 3u], trits[at + 4u])) << group % 4u * 8u;
    }

    uvec3 endpoints = pack_endpoints(8u, uvec4(dark, 0), uvec4(bright, 0));
    if (transparent != 0u) {
        endpoints = pack_endpoints(7u, uvec4(dark, 0), uvec4(bright, 127));
    }
    return assemble(WEIGHTS_OF_3 | DUAL_PLANE, 0u, transparent != 0u ? RGBA : RGB, endpoints, packed);
}

uvec4 bc1_to_astc(uvec2 block) {
    if (has_one_code()) {
        return one_color(unpack_bytes(first_color()));
    }
    return has_three_colors(block) ? three_colors_to_astc() : four_colors_to_astc(255u);
}
