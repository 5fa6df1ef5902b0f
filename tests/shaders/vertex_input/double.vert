// test: refused
#version 450
layout(location = 0) in dvec2 wide;
void main() { gl_Position = vec4(wide, 0, 1); }
