#version 450

layout(push_constant) uniform Color { uint word; };
layout(location = 0) out vec4 result;

void main() { result = unpackUnorm4x8(word); }
