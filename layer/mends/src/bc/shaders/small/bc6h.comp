// Unsigned BC6H, to ASTC HDR. Both interpolate what is nearly a logarithm. A block gets one line.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec4
#include "transcode.glsl"
#include "../bc6h.glsl"
#include "astc.glsl"
#include "lines.glsl"

// Half floats as the twelve bits of an endpoint. The decoder bends the mantissa in three straight pieces.
vec3 to_logarithm(uvec3 halves) {
    vec3 mantissa = vec3(ivec3(halves & 1023u)) * 8.0 + 4.0;
    vec3 bent = min(min(mantissa / 3.0, mantissa / 4.0 + 128.0), mantissa / 5.0 + 409.6);
    return vec3(ivec3(halves >> 10)) * 128.0 + bent / 16.0;
}

// One way to share out the bits of the endpoint mode: those of its a, b, c and d, and where its six
// extra bits come from, a digit each from the right, as places in `extra` below.
struct Submode {
    ivec4 bits;
    uint sources;
};

const Submode SUBMODES[8] = {
    Submode(ivec4(9, 7, 6, 7), 0xb9ca75u),
    Submode(ivec4(9, 8, 6, 6), 0xb98675u),
    Submode(ivec4(10, 6, 7, 7), 0xb9ca30u),
    Submode(ivec4(10, 7, 7, 6), 0xb93075u),
    Submode(ivec4(11, 8, 6, 5), 0x108675u),
    Submode(ivec4(11, 6, 8, 6), 0xb93410u),
    Submode(ivec4(12, 7, 7, 5), 0x103275u),
    Submode(ivec4(12, 6, 7, 6), 0xb93210u)
};

// Swaps red with the major component, or back.
vec3 major_first(vec3 color, uint major) {
    return major == 1u ? color.grb : major == 2u ? color.bgr : color;
}

// Rounds the ends to the finest submode that holds them, and gives their six bytes. `to` must have
// the greatest component of both.
uvec3 quantize_hdr(inout vec3 from, inout vec3 to) {
    uint major = uint(dot(largest(vec4(to, 0)), vec4(0, 1, 2, 0)));
    vec3 low = major_first(from, major), high = major_first(to, major);

    // Ends that are too far apart for every submode are stored directly.
    const vec3 GRAIN = vec3(16, 16, 32);
    uvec3 first = uvec3(ivec3(from / GRAIN + 0.5)), second = uvec3(ivec3(to / GRAIN + 0.5));
    from = vec3(first) * GRAIN;
    to = vec3(second) * GRAIN;
    uvec3 pairs = first | second << 8 | uvec3(0, 0, 0x8080u);

    [[unroll]] for (uint mode = 0u; mode < 8u; mode++) {
        ivec4 bits = SUBMODES[mode].bits;
        float grain = float(1 << 12 - bits.x);
        ivec3 top = ivec3(high / grain + 0.5), bottom = ivec3(low / grain + 0.5);
        int a = top.r, c = top.r - bottom.r;
        ivec2 b = top.r - top.gb, d = top.gb - bottom.gb - c;
        ivec2 excess = b >> bits.y | c >> bits.z | d + (1 << bits.w - 1) >> bits.w;
        if (excess == ivec2(0)) {
            int extra = a >> 9 | (c >> 6 & 3) << 3 | (b.x >> 6 & 3) << 5 | (b.y >> 6 & 3) << 7;
            extra |= (d.x >> 5 & 3) << 9 | (d.y >> 5 & 3) << 11;
            uvec3 sources = uvec3(SUBMODES[mode].sources) >> uvec3(0, 8, 16);
            uvec3 x = uvec3(extra) >> (sources & 15u) & 1u | (uvec3(extra) >> (sources >> 4 & 15u) & 1u) << 8;
            pairs.x = uint(a & 255 | (c & 63) << 8 | (a & 256) << 6) | (mode & 1u) << 15;
            pairs.y = uint(b.x & 63 | (b.y & 63) << 8) | x.x << 6 | (mode & 2u) << 6 | (mode & 4u) << 13;
            pairs.z = uint(d.x & 31 | (d.y & 31) << 8) | x.y << 6 | x.z << 5;
            pairs.z |= (major & 1u) << 7 | (major & 2u) << 14;
            from = major_first(vec3(bottom) * grain, major);
            to = major_first(vec3(top) * grain, major);
        }
    }
    return uvec3(pairs.x | pairs.y << 16, pairs.z, 0);
}

uvec4 transcode(uvec4 block) {
    begin(block);
    uvec2 in_all = uvec2(~0u), in_any = uvec2(0);
    vec3 texels[16], peaks = vec3(0);
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        uvec2 texel = texel_at(at);
        in_all &= texel;
        in_any |= texel;
        texels[at] = to_logarithm(uvec3(texel.x, texel.x >> 16, texel.y) & 0xffffu);
        peaks = max(peaks, texels[at]);
    }
    if (in_all == in_any) {
        return one_color(in_all, true);
    }

    // The logarithm of what is nearly black varies widely and is hardly seen. So each channel
    // counts by how bright it looks: at a gamma of 2.2, half as much for every 2.2 stops of 128.
    float peak = max(peaks.r, max(peaks.g, peaks.b));
    vec3 scale = max(exp2((peaks - peak) / (2.2 * 128.0)), 1.0 / 16.0);
    Moments moments = NO_TEXELS;
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        texels[at] = (texels[at] - peaks) * scale;
        add_texel(moments, vec4(texels[at], 0));
    }
    Line line = line_through(moments, vec4(1, 1, 1, 0));
    vec2 reach = vec2(0);
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        float along = dot(texels[at] - line.origin.rgb, line.axis.rgb);
        reach = vec2(min(reach.x, along), max(reach.y, along));
    }
    vec3 a = clamp((line.origin + reach.x * line.axis).rgb / scale + peaks, vec3(0), peaks);
    vec3 b = clamp((line.origin + reach.y * line.axis).rgb / scale + peaks, vec3(0), peaks);
    bool swaps = max(a.r, max(a.g, a.b)) > max(b.r, max(b.g, b.b));
    vec3 from = swaps ? b : a, to = swaps ? a : b;
    uvec3 endpoints = quantize_hdr(from, to);

    // A distance from the start, times the axis, is the number of steps between the eight weights.
    vec3 start = (from - peaks) * scale, segment = (to - from) * scale;
    vec3 axis = segment * (7.0 / max(dot(segment, segment), 1e-3));
    uvec2 halves = uvec2(0);
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        halves[at / 8u] |= uint(int(clamp(dot(texels[at] - start, axis) + 0.5, 0.0, 7.0))) << at % 8u * 3u;
    }
    return assemble(WEIGHTS_OF_8, 0u, HDR_RGB, endpoints, uvec3(join_weights(halves, 3u), 0));
}
