#version 460
// test: select spirv1.6
layout(points, invocations = 2) in;
layout(triangle_strip, max_vertices = 4) out;

void main() {
    for (int n = 0; n < 4; n++) {
        gl_Position = vec4(n, gl_PrimitiveIDIn, 0, 1);
        EmitVertex();
    }
    EndPrimitive();
}
