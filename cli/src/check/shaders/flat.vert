#version 450

layout(location = 0) in vec4 position;
layout(location = 1) in vec4 color;
layout(location = 0) out uint word;

void main() {
    gl_Position = position;
    word = packUnorm4x8(color);
}
