#version 460
// test: multisampled spirv1.4
layout(location = 0) out vec4 color;
layout(location = 1) out uint count;

void main() {
    color *= 0.5;
    count++;
}
