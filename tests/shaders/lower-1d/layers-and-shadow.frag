#version 460
layout(binding = 0) uniform sampler1DArray layers;
layout(binding = 1) uniform sampler1DShadow shadow;
layout(binding = 2) uniform sampler1DArrayShadow shadows;
layout(location = 0) in vec4 p;
layout(location = 0) out vec4 color;

void main() {
    color = texture(layers, p.xy) + texelFetch(layers, ivec2(1, 2), 0)
          + vec4(texture(shadow, p.xyz), textureProj(shadow, p), texture(shadows, p.xyz),
                 textureGradOffset(shadows, p.xyz, p.w, p.w, 1));
}
