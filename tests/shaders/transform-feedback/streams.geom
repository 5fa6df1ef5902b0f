// Two invocations emit lines to two streams.
// test: spirv1.5
#version 450

layout(points, invocations = 2) in;
layout(line_strip, max_vertices = 4) out;
layout(location = 0, stream = 2, xfb_buffer = 1, xfb_offset = 0) out int number;

void main() {
    number = gl_InvocationID;
    EmitStreamVertex(2);
    EndStreamPrimitive(2);
    EmitVertex();
}
