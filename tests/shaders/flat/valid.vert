// test: unchanged
layout(location = 0) in int index;
layout(location = 0) flat out int flat_index;
layout(location = 1) out int plain_index;
void main() { flat_index = plain_index = index + gl_VertexIndex; }
