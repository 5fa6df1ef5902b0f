#version 460
// test: points spirv1.4
layout(points, invocations = 2) in;
layout(triangle_strip, max_vertices = 40) out;
void main() {
    gl_Position = vec4(gl_InvocationID);
    gl_CullDistance[0] = 1.0;
    EmitVertex();
}
