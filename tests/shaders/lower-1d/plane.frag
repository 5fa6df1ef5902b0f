#version 460
// test: unchanged
layout(binding = 0) uniform sampler2D plane;
layout(location = 0) out vec4 color;

void main() { color = texture(plane, vec2(0.5)); }
