// The colours of BC1, BC2 and BC3, as packed R8G8B8A8.

uvec4 palette;
uint color_codes;

vec3 unpack565(uint color) {
    return vec3((uvec3(color) >> uvec3(11, 5, 0)) & uvec3(31, 63, 31)) * (1.0 / vec3(31, 63, 31));
}

// Only BC1 has a mode with three colours and black.
void begin_colors(uvec2 block, bool is_bc1, float alpha) {
    uvec2 colors = uvec2(block.x & 0xffffu, block.x >> 16);
    vec4 a = vec4(unpack565(colors.x), alpha), b = vec4(unpack565(colors.y), alpha);
    bool has_black = is_bc1 && colors.x <= colors.y;
    uint black = has(ONE_BIT_ALPHA) ? 0u : 0xff000000u, last = packUnorm4x8(mix(a, b, 2.0 / 3.0));
    palette.x = packUnorm4x8(a);
    palette.y = packUnorm4x8(b);
    palette.z = packUnorm4x8(mix(a, b, has_black ? 0.5 : 1.0 / 3.0));
    palette.w = has_black ? black : last;
    color_codes = block.y;
}

uvec4 color_row(uint y) {
    uvec4 codes = uvec4(color_codes >> 8u * y) >> uvec4(0, 2, 4, 6);
    bvec4 low = bvec4(codes & 1u), high = bvec4(codes & 2u);
    return mix(mix(palette.xxxx, palette.yyyy, low), mix(palette.zzzz, palette.wwww, low), high);
}
