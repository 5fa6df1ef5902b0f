// The colours of BC1, BC2 and BC3 in ASTC, which has the same endpoints and nearly the same weights.
// Call `begin_colors` first.
#include "../s3tc.glsl"

const uint LOW_BITS = 0x55555555u;

// The texels with this code, each as the lower bit of its pair.
uint texels_with(uint code) {
    uint differences = color_codes ^ code * LOW_BITS;
    return ~(differences | differences >> 1) & LOW_BITS;
}

uint first_color() {
    return color_row(0u).x;
}

bool has_one_code() {
    return color_codes == (color_codes & 3u) * LOW_BITS;
}

// Two bits for each texel of a block with four colours: its thirds of the way to the second endpoint.
uint four_weights() {
    return color_codes << 1 & ~LOW_BITS | (color_codes ^ color_codes >> 1) & LOW_BITS;
}

// A block with four colours and one alpha. ASTC's thirds are 21 and 43 of 64.
uvec4 four_colors_to_astc(uint alpha) {
    uvec4 a = unpack_bytes(palette.x | alpha << 24), b = unpack_bytes(palette.y | alpha << 24);
    uint weights = four_weights();
    bool swaps = brightness(vec4(a)) > brightness(vec4(b));
    uvec3 endpoints = pack_endpoints(8u, swaps ? b : a, swaps ? a : b);
    uvec4 block = assemble(WEIGHTS_OF_4, 0u, RGBA, endpoints, uvec3(swaps ? ~weights : weights, 0, 0));
    return has_one_code() ? one_color(unpack_bytes(first_color() | alpha << 24)) : block;
}
