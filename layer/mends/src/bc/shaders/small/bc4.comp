// BC4, to EAC R11.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec2
#define TRANSCODED uvec2
#include "transcode.glsl"
#include "eac.glsl"

uvec2 transcode(uvec2 block) {
    return channel_to_eac(block);
}
