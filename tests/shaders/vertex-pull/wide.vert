// test: spirv1.5
#version 450
layout(location = 2) in dvec3 wide;
void main() { gl_Position = vec4(wide, 1); }
