#version 460
// test: clamp
layout(depth_greater) out float gl_FragDepth;
void main() { gl_FragDepth = 2.0; }
