// The second block of the array would go to a fifth buffer.
// test: refused
#version 450

layout(location = 0, xfb_buffer = 3) out Block { layout(xfb_offset = 0) float value; } blocks[2];

void main() {
    blocks[1].value = 1.0;
}
