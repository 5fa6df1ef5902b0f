#version 460
layout(early_fragment_tests) in;
layout(location = 0) out float color;
void main() { color = gl_ClipDistance[0]; }
