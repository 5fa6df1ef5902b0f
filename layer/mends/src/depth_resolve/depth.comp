#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_samplerless_texture_functions : require
#include "pack.glsl"

layout(binding = 0) uniform texture2DMS source;

uint texel(ivec2 at) {
    float depth = texelFetch(source, at, 0).r;
    return bits == 32 ? floatBitsToUint(depth) : uint(roundEven(depth * float((1 << bits) - 1)));
}
