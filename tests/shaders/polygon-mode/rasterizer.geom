#version 460
// test: data
layout(points) in;
layout(triangle_strip, max_vertices = 3) out;
void main() {
    gl_Position = vec4(1);
    gl_ViewportIndex = 1;
    EmitVertex();
}
