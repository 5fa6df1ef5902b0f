#version 460
// test: first
layout(vertices = 2) out;
void main() {
    gl_out[gl_InvocationID].gl_ClipDistance[1] = 1.0;
    barrier();
    gl_TessLevelOuter[0] = gl_out[0].gl_ClipDistance[1];
}
