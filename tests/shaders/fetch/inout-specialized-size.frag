#version 460
// test: refused
layout(constant_id = 0) const int count = 1;
layout(location = 0) out vec4 colors[count];

void main() { colors[0] *= 0.5; }
