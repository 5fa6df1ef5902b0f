// test: refused
layout(binding = 1) uniform Data { ivec4 data[4]; };
void main() { gl_Position = data[gl_VertexIndex]; }
