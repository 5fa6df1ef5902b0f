#version 450

layout(points) in;
layout(points, max_vertices = 3) out;
layout(location = 0) in vec4 color[];
layout(location = 0, stream = 0, xfb_buffer = 0, xfb_offset = 0, xfb_stride = 4) out uint first;
layout(location = 1, stream = 1, xfb_buffer = 1, xfb_offset = 0, xfb_stride = 4) out uint second;

void main() {
    uint number = uint(color[0].r);
    first = number;
    EmitStreamVertex(0);
    for (uint copy = 0; copy < number % 2 * 2; copy++) {
        second = 10 * number + copy;
        EmitStreamVertex(1);
    }
}
