// test: unchanged
#version 450
layout(location = 5) in vec4 plain;
void main() { gl_Position = plain; }
