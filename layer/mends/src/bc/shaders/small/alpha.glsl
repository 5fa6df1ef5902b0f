// What BC2 and BC3 share: four colours, and an alpha of each texel's own.
#include "astc.glsl"
#include "fit.glsl"
#include "s3tc.glsl"

uvec4 with_alpha_to_astc(uvec2 colors, uint alphas[16]) {
    begin_colors(colors, false, 0.0);
    Source it = one_line(unpack_color(palette.x), unpack_color(palette.y), 4.0);
    it.plane = it.plane_step = vec4(0, 0, 0, 1);
    uint differences = 0u;
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        it.weights[at] = float(int(four_weights() >> 2u * at & 3u));
        it.plane_weights[at] = float(int(alphas[at]));
        differences |= alphas[at] ^ alphas[0];
    }
    return differences == 0u ? four_colors_to_astc(alphas[0]) : fit_astc(it);
}
