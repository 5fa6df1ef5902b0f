// test: spirv1.0
layout(binding = 1) uniform Data { ivec4 data[1]; };
void main() { gl_Position = data[0]; }
