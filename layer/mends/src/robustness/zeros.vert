// Draws a point only if attributes past the end of their buffer read as `robustBufferAccess2` says.
// Element 1 has its first word bound, and any later one has nothing.
// After a change: glslang -V -g0 zeros.vert -o zeros.spv
#version 450

layout(location = 0) in uint vertex_word;
layout(location = 1) in vec4 straddling;
layout(location = 2) in vec4 two_floats;
layout(location = 3) in vec4 four_bytes;
layout(location = 4) in uvec4 two_shorts;
layout(location = 5) in uint instance_word;
layout(location = 6) in vec4 by_instance;
layout(location = 7) in vec4 without_stride;

void main() {
    uint word = gl_VertexIndex == 1 ? 0x3e3e3e3eu : 0u;
    bool is_right = vertex_word == word && instance_word == word
        && straddling == vec4(0) && four_bytes == vec4(0)
        && two_floats == vec4(0, 0, 0, 1) && two_shorts == uvec4(0, 0, 0, 1)
        && by_instance == vec4(0) && without_stride == vec4(0);
    gl_Position = vec4(is_right ? 0.0 : 9.0, 0.0, 0.5, 1.0);
    gl_PointSize = 1.0;
}
