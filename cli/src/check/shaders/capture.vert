#version 450

layout(location = 0) in vec4 position;
layout(location = 1) in vec4 color;
layout(location = 0, xfb_buffer = 0, xfb_offset = 0, xfb_stride = 4) out uint captured;

void main() {
    gl_Position = position;
    gl_PointSize = 1.0;
    captured = uint(color.r) + 100 * gl_InstanceIndex;
}
