#version 460
layout(binding = 0) uniform sampler1D line;
layout(binding = 1) uniform mediump sampler1DArray layers;
layout(binding = 2, r32f) uniform image1DArray storage;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(textureSize(line, 1), textureSize(layers, 0), textureQueryLevels(line))
          + vec4(textureQueryLod(layers, gl_FragCoord.x), imageSize(storage));
}
