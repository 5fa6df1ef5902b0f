// test: assembly
#extension GL_EXT_null_initializer : require
layout(location = 1) flat out int tag;
int runs = {};
void main() {
    gl_Position = vec4(gl_VertexIndex);
    tag = gl_BaseVertex + runs++;
}
