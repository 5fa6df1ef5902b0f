// test: spirv1.6
#extension GL_EXT_integer_dot_product : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer Values { uint a, b; int c; };
void main() {
    a = dotPacked4x8EXT(a, b);
    c = dotAccSatEXT(i16vec2(c), u16vec2(b), c);
    b = dotAccSatEXT(u8vec4(a), u8vec4(b), b);
}
