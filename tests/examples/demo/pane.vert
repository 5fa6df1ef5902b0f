#version 460
// One triangle around each pane, with `from_centre` of length 1 on its rim.

layout(location = 0) out vec2 from_centre;
layout(location = 1) flat out vec3 tint;

const vec2 CENTRES[] = {{-0.42, -0.1}, {-0.06, 0.1}, {0.34, -0.08}};
const vec3 TINTS[] = {{0.45, 0.88, 0.98}, {1.0, 0.88, 0.4}, {0.98, 0.55, 0.78}};
const vec2 CORNERS[] = {{0.0, -2.4}, {2.1, 1.2}, {-2.1, 1.2}};

void main() {
    from_centre = CORNERS[gl_VertexIndex];
    tint = TINTS[gl_InstanceIndex];
    gl_Position = vec4((CENTRES[gl_InstanceIndex] + 0.33 * from_centre) / vec2(1.2, 0.5), 0.0, 1.0);
}
