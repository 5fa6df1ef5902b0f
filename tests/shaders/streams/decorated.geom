// test: unchanged
#version 450
layout(points) in;
layout(points, max_vertices = 1) out;
layout(location = 0, stream = 2) out float value;
void main() { value = 1; EmitStreamVertex(0); }
