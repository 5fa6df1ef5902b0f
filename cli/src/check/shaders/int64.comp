#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require

layout(local_size_x = 16) in;
layout(binding = 0) buffer Numbers { uint64_t numbers[]; };

void main() {
    uint at = 2 * gl_LocalInvocationIndex;
    uint64_t a = numbers[at], b = numbers[at + 1];
    numbers[at] = a * b + uint64_t(int64_t(a) >> (b & 63));
    numbers[at + 1] = a / (b >> 20 | 1);
}
