#version 460
// test: refused packed
layout(location = 127) out mat2 far;
void main() {
    far = mat2(1.0);
}
