layout(vertices = 3) out;
void main() {
    gl_out[gl_InvocationID].gl_PointSize = gl_in[gl_InvocationID].gl_PointSize;
    barrier();
    gl_TessLevelInner[0] = gl_out[2].gl_PointSize;
}
