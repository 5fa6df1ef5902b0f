#version 460
// test: multisampled
layout(location = 0) out float color;
void main() { color = gl_FragCoord.z; }
