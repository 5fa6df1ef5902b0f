#version 450

layout(location = 0) in vec4 position;
layout(location = 1) in vec4 color;
layout(location = 0) out vec4 passed;

void main() {
    gl_Position = position + vec4(gl_InstanceIndex * 0.25, 0, 0, 0);
    passed = color;
}
