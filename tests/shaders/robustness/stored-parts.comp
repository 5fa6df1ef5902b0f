// `Modf` stores the whole number through a pointer.
#version 450
#extension GL_EXT_spirv_intrinsics : require
spirv_instruction(set = "GLSL.std.450", id = 35) float split(float, spirv_by_reference float);
layout(binding = 0) buffer Parts { float fraction, whole; };
void main() { fraction = split(1.5, whole); }
