// Draws a point only if uniforms past the range of their buffer read as `robustBufferAccess2` says.
// Each binding has nine words. A compiler may keep a short array in registers, or find an index to be
// constant, so those are tried too.
// After a change: glslang -V -g0 uniforms.vert -o uniforms.spv
#version 450

layout(binding = 0) uniform Short { uvec4 short_rows[8]; };
layout(binding = 1) uniform Long { uvec4 long_rows[1024]; };
layout(binding = 2) uniform MovedShort { uvec4 moved_short_rows[8]; };
layout(binding = 3) uniform MovedLong { uvec4 moved_long_rows[1024]; };

uvec4 row(int at) { return short_rows[at] | long_rows[at] | moved_short_rows[at] | moved_long_rows[at]; }

uint word(int at, int part) {
    return short_rows[at][part] & long_rows[at][part] & moved_short_rows[at][part] & moved_long_rows[at][part];
}

void main() {
    // It is 2, the last row with a word in the range; and then far past every array, as Direct3D allows.
    int at = gl_VertexIndex;
    uvec4 past = row(3) | row(at + 1) | row(at + 2) | row(at + 5);
    past |= at == 2 ? long_rows[at + 1021] | moved_long_rows[at + 1021] : row(-at) | row((1 << 20) - 1 - at);
    bool is_right = past == uvec4(0) && word(at, at & 1) == (at == 2 ? 0x3e3e3e3eu : 0u);
    gl_Position = vec4(is_right ? 0.0 : 9.0, 0.0, 0.5, 1.0);
    gl_PointSize = 1.0;
}
