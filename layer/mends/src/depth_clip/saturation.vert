// A triangle over the one pixel of a trial, where its depth is 1/2 and its slope 1/4.
// After a change: glslang -V -g0 saturation.vert -o saturation.spv
#version 450

void main() {
    vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4.0 - 1.0;
    gl_Position = vec4(corner, 0.5 + corner.x / 8.0, 1.0);
}
