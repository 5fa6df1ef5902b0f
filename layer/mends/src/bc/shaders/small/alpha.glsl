// What BC2 and BC3 share: four colours, and an alpha of each texel's own.
#include "astc.glsl"
#include "fit.glsl"
#include "s3tc.glsl"

uvec4 with_alpha_to_astc(uvec2 colors, uint alphas[16]) {
    begin_colors(colors, false, 0.0);
    uint texels[16], differences = 0u;
    read_colors(texels);
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        texels[at] |= alphas[at] << 24;
        differences |= alphas[at] ^ alphas[0];
    }
    return differences == 0u ? four_colors_to_astc(alphas[0]) : fit_astc(texels, Hints(0u, 3, 3.0));
}
