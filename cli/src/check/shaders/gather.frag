#version 450

layout(binding = 0) uniform sampler2D map;
layout(push_constant) uniform Limits { ivec2 least_and_most; };
layout(location = 0) out vec4 result;

const ivec2 OFFSETS[4] = {ivec2(-8, 7), ivec2(7, -8), ivec2(3, 0), ivec2(0, -5)};

void main() {
    // The corner between this pixel's texel and the next three.
    vec2 corner = (gl_FragCoord.xy + 0.5) / textureSize(map, 0);
    ivec2 offset = int(gl_FragCoord.x) % 2 == 0 ? least_and_most : least_and_most.yx;
    result = gl_FragCoord.y < 4.0 ? textureGatherOffset(map, corner, offset)
                                  : textureGatherOffsets(map, corner, OFFSETS);
}
