// The alpha that the shader lacks gets an output of its own.
// test: second-alpha
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(location = 0, index = 0) out f16vec3 color;
layout(location = 0, index = 1) out f16vec4 weight;
void main() { color = f16vec3(gl_FragCoord); weight = f16vec4(gl_FragCoord) * 0.5hf; }
