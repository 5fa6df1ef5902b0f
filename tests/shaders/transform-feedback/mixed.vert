// A built-in, a block's members and a structure with a double, in three buffers.
// test: spirv1.0
#version 450

struct Mixed { float narrow; double wide; };
out gl_PerVertex { vec4 gl_Position; layout(xfb_buffer = 0, xfb_offset = 4) float gl_PointSize; };
layout(location = 0, xfb_buffer = 1, xfb_stride = 16) out Block {
    float left_out;
    layout(xfb_offset = 8) ivec2 pair;
} block;
layout(location = 2, xfb_buffer = 3, xfb_offset = 0) out Mixed mixed;

void main() {
    gl_PointSize = 1.0;
    block.pair = ivec2(gl_VertexIndex);
    mixed = Mixed(1.0, 2.0);
}
