#version 460
// Blended as sheen + destination * transmitted.

layout(location = 0) in vec2 from_centre;
layout(location = 1) flat in vec3 tint;
layout(location = 0, index = 0) out vec4 sheen;
layout(location = 0, index = 1) out vec4 transmitted;

void main() {
    float radius = length(from_centre);
    float inside = 1.0 - smoothstep(1.0, 1.0 + fwidth(radius), radius);
    sheen = vec4(vec3(0.16 * inside * smoothstep(0.0, 1.0, -from_centre.y - 0.4 * from_centre.x)), 0.0);
    transmitted = vec4(mix(vec3(1.0), tint * (1.0 - 0.25 * pow(min(radius, 1.0), 40.0)), inside), 1.0);
}
