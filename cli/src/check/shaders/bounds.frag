#version 450

layout(binding = 0) readonly buffer Half { uint words[]; };
layout(binding = 1) uniform Null { vec4 nothing; };
layout(binding = 2) uniform sampler2D no_map;
layout(location = 0) out vec4 result;

void main() {
    result = unpackUnorm4x8(words[int(gl_FragCoord.y) * 8 + int(gl_FragCoord.x)]) + nothing;
    // The alpha of a null texture may be 0 or 1.
    result.rgb += texture(no_map, vec2(0.5)).rgb;
}
