#version 460
// test: multisampled
layout(location = 0, index = 0) out vec4 color;
layout(location = 0, index = 1) out vec4 factor;

void main() { factor += color * gl_SampleID; }
