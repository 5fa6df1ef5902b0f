#version 460
// test: first
layout(location = 0) out int color;
void main() { color = gl_ViewportIndex; }
