#version 450
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_samplerless_texture_functions : require
#include "pack.glsl"

layout(binding = 0) uniform utexture2DMS source;

uint texel(ivec2 at) {
    return texelFetch(source, at, 0).r & 0xff;
}
