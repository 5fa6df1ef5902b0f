#version 450

layout(binding = 0) uniform sampler2D map;
layout(location = 0) out vec4 result;

// The alpha of a texel out of bounds may be 0 or 1.
void main() { result = vec4(texelFetch(map, ivec2(gl_FragCoord.xy) - 2, 0).rgb, 1); }
