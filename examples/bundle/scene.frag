#version 460
#extension GL_GOOGLE_include_directive : require
#include "vkmend_fetch.glsl"

layout(binding = 0) uniform sampler1DShadow shadow;
layout(location = 0) out vec4 color;

// Rotates the channels of what is already there, which no blend state can, and halves them in shadow.
void main() {
    float lit = texture(shadow, vec3(gl_FragCoord.x / 4, 0, 0.5));
    color = vec4(gl_LastFragData[0].gbr * mix(0.5, 1.0, lit), 1);
}
