// test: uncaptured
#version 450
layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out float value;
layout(xfb_buffer = 1) out gl_PerVertex { layout(xfb_offset = 0) vec4 gl_Position; };
void main() { gl_Position = vec4(value = 1); }
