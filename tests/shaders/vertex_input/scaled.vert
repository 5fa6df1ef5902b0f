// The inputs at 0 and 1 are converted. That at 12 is left alone.
#version 450
layout(location = 0) in vec4 a;
layout(location = 1) in mediump vec2 b;
layout(location = 12) in vec4 plain;
void main() { gl_Position = a + b.yxyx + plain; }
