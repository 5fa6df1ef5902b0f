#version 460
// test: data
layout(points, invocations = 32) in;
layout(triangle_strip, max_vertices = 100) out;
void main() { EmitVertex(); }
