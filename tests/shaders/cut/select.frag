#version 460
// test: select spirv1.6
#extension GL_EXT_fragment_shader_barycentric : require
layout(location = 0) out vec3 color;

void main() { color = gl_FrontFacing && gl_FragCoord.x > 1 ? gl_BaryCoordEXT : vec3(0); }
