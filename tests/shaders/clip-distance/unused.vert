#version 460
// test: drop unchanged
void main() { gl_Position = vec4(1); }
