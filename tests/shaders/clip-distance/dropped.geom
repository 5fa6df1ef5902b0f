#version 460
// test: drop spirv1.5
layout(points) in;
layout(points, max_vertices = 1) out;
void main() {
    gl_ClipDistance[0] = gl_in[0].gl_ClipDistance[0];
    EmitVertex();
}
