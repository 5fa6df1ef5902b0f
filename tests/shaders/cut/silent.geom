#version 460
// test: select unchanged
layout(points) in;
layout(points, max_vertices = 1) out;

void main() {}
