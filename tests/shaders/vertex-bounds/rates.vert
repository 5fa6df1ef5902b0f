// test: spirv1.0
layout(location = 0) in vec2 by_vertex;
layout(location = 1) in uvec4 opaque;
layout(location = 2) in mat2 divided;
void main() { gl_Position = vec4(divided * by_vertex, opaque.zw); }
