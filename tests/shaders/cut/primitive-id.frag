#version 460
// test: select -gVS
layout(location = 0) out int id;

void main() {
    int local = gl_PrimitiveID;
    id = local;
}
