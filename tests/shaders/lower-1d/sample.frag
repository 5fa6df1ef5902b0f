#version 460
layout(binding = 0) uniform sampler1D line;
layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;

void main() {
    color = texture(line, p.x) + texture(line, p.x, 1.0) + textureLod(line, p.x, 2.0)
          + textureGrad(line, p.x, p.y, p.z) + textureProj(line, p.xy) + textureProj(line, p)
          + texelFetch(line, int(p.x), 1);
}
