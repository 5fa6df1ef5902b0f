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
    // Black need not lie on the line of the other three colours.
    uint texels[16];
    read_colors(texels);
    return fit_astc(texels, NO_HINTS);
}
