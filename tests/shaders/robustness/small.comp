#extension GL_EXT_shader_16bit_storage : require
layout(binding = 0) buffer Kept { f16vec2 halves; vec2 floats; };
void main() { floats = vec2(halves); }
