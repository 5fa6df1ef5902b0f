#version 460
// A programmable blend: recolours what is already in the framebuffer.
#extension GL_GOOGLE_include_directive : require
#include "vkmend_fetch.glsl"

layout(binding = 0) uniform sampler1DArray ramps;
layout(location = 0) in vec2 from_centre;
layout(location = 1) flat in int ramp;
layout(location = 0) out vec4 color;

void main() {
    vec3 beneath = gl_LastFragData[0].rgb;
    float brightness = dot(beneath, vec3(0.35, 0.5, 0.15));
    vec3 through = textureLod(ramps, vec2(0.08 + brightness, ramp), 0.0).rgb;

    float radius = length(from_centre), pixel = fwidth(radius);
    float shadow = mix(0.7, 1.0, smoothstep(1.0, 1.15, radius));
    vec3 glass = mix(through, vec3(1.0), 0.85 * smoothstep(1.0 - 3.0 * pixel, 1.0 - 2.0 * pixel, radius));
    color = vec4(mix(glass, beneath * shadow, smoothstep(1.0, 1.0 + pixel, radius)), 1.0);
}
