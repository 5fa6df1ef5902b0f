#version 460
layout(constant_id = 0) const int count = 1;
layout(location = 0) out vec4 colors[count];
layout(location = 2) out uint next;

void main() {
    colors[0] *= 0.5;
    next = 1;
}
