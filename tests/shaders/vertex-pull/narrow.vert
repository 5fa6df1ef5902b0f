// The inputs at 0 and 1 are pulled. That at 5 is left alone.
// test: spirv1.0
#version 450
layout(location = 0) in vec4 normal;
layout(location = 1, component = 3) in uint alpha;
layout(location = 5) in vec4 plain;
void main() { gl_Position = normal * alpha + plain; }
