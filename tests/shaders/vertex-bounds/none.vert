// test: unchanged
void main() { gl_Position = vec4(gl_VertexIndex); }
