// BC1 without alpha, to ASTC.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec2
#include "transcode.glsl"
#include "bc1.glsl"
#include "fit.glsl"

uvec4 transcode(uvec2 block) {
    begin_colors(block, true, 1.0);
    if (!has_three_colors(block) || texels_with(3u) == 0u) {
        return bc1_to_astc(block);
    }
    // Black need not lie on the line of the other three colours, so it is a second subset.
    Source it = one_line(unpack_color(palette.x), unpack_color(palette.y), 3.0);
    it.starts[1].a = 255.0;
    it.subsets = texels_with(3u);
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        it.weights[at] = 2.0 * bit_of(color_codes, 2u * at) + bit_of(color_codes, 2u * at + 1u);
        it.plane_weights[at] = 0.0;
    }
    return fit_astc(it);
}
