#version 460
// One triangle around each lens, with `from_centre` of length 1 on its rim.

layout(location = 0) out vec2 from_centre;
layout(location = 1) flat out int ramp;

const vec2 CENTRES[] = {{0.41, 0.44}, {0.78, 0.57}, {1.9, 0.48}};
const float RADII[] = {0.32, 0.28, 0.36};
const vec2 CORNERS[] = {{0.0, -2.4}, {2.1, 1.2}, {-2.1, 1.2}};

void main() {
    from_centre = CORNERS[gl_VertexIndex];
    ramp = 1 + gl_InstanceIndex;
    vec2 position = CENTRES[gl_InstanceIndex] + from_centre * RADII[gl_InstanceIndex];
    gl_Position = vec4(position / vec2(1.2, 0.5) - 1.0, 0.0, 1.0);
}
