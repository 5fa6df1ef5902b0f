#version 460
layout(constant_id = 0) const int specialized = 2;
layout(binding = 0) uniform sampler1D line;
layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;

void main() {
    color = textureOffset(line, p.x, -3, 1.0) + textureGradOffset(line, p.x, p.y, p.z, -3)
          + textureLodOffset(line, p.x, 1.0, specialized) + texelFetchOffset(line, 1, 0, specialized + 1);
}
