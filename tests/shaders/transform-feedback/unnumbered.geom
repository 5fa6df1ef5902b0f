// test: no-input
#version 450

layout(points) in;
layout(points, max_vertices = 1) out;
layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out int number;

void main() {
    number = 7;
    EmitVertex();
}
