// Two variables share a location whose format has blue first.
// test: spirv1.5
#version 450
layout(location = 2, component = 0) in float first;
layout(location = 2, component = 1) in vec2 middle;
void main() { gl_Position = vec4(first, middle, 1); }
