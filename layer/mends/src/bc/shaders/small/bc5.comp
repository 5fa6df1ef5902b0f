// BC5, to EAC R11G11.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec4
#include "transcode.glsl"
#include "eac.glsl"

uvec4 transcode(uvec4 block) {
    return uvec4(channel_to_eac(block.xy), channel_to_eac(block.zw));
}
