// One channel between two endpoints: BC4, each half of BC5, and the alpha of BC3.

struct Channel {
    float first, second, least;
    // It has six values and both extremes, rather than eight values.
    bool has_extremes;
    // Those of the upper two rows, and of the lower two.
    uvec2 codes;
};

Channel read_channel(uvec2 block, bool is_signed) {
    ivec2 signed_ends = (ivec2(block.x) << ivec2(24, 16)) >> 24;
    ivec2 ends = mix(signed_ends & 255, signed_ends, bvec2(is_signed));
    vec2 values = vec2(max(ends, -127)) * (is_signed ? 1.0 / 127.0 : 1.0 / 255.0);
    uvec2 codes = uvec2(block.x >> 16 | block.y << 16, block.y >> 8);
    return Channel(values.x, values.y, is_signed ? -1.0 : 0.0, ends.x <= ends.y, codes);
}

vec4 channel_row(Channel it, uint y) {
    uvec4 codes = uvec4(it.codes[y / 2u] >> 12u * (y % 2u)) >> uvec4(0, 3, 6, 9) & 7u;
    vec4 steps = vec4(max(ivec4(codes) - 1, 0));
    vec4 weights = steps * (it.has_extremes ? 1.0 / 5.0 : 1.0 / 7.0);
    vec4 values = it.first + weights * (it.second - it.first);
    values = mix(values, vec4(it.second), equal(codes, uvec4(1)));
    uvec4 extremes = codes * uint(it.has_extremes);
    values = mix(values, vec4(it.least), equal(extremes, uvec4(6)));
    return mix(values, vec4(1), equal(extremes, uvec4(7)));
}

uvec4 pack16(vec4 values) {
    if (has(HALF_FLOATS)) {
        uint left = packHalf2x16(values.xy), right = packHalf2x16(values.zw);
        return uvec4(left, left >> 16, right, right >> 16) & 0xffffu;
    }
    return uvec4(ivec4(roundEven(values * (has(SIGNED) ? 32767.0 : 65535.0)))) & 0xffffu;
}
