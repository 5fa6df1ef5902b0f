// test: xor
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(location = 0) out float16_t color;
void main() { color = 0.5hf; }
