#version 460
// test: unchanged
layout(points) in;
layout(line_strip, max_vertices = 2) out;
void main() { EmitVertex(); }
