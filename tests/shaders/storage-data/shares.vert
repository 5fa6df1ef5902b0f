// test: spirv1.0
layout(binding = 0) uniform Own { vec4 own; };
layout(binding = 1) uniform First { vec4 first; };
layout(binding = 1) uniform Second { layout(offset = 16) vec4 second[2]; };
void main() { gl_Position = own + first + second[gl_VertexIndex]; }
