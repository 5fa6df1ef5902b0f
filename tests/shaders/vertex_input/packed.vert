#version 450
layout(location = 3) in vec4 normal;
layout(location = 4) in vec3 color;
void main() { gl_Position = normal + color.rgbr; }
