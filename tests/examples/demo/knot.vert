#version 460
// A tube around a knot, of which the clip plane leaves one half.

layout(constant_id = 0) const int ALONG = 1;
layout(constant_id = 1) const int AROUND = 1;
layout(constant_id = 2) const bool WIRE = false;
layout(location = 0) out vec3 normal;
out gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[1]; };

const float TURN = 6.2831853;
const ivec2 CORNERS[] = {{0, 0}, {1, 0}, {0, 1}, {0, 1}, {1, 0}, {1, 1}};

vec3 knot(float t) {
    return vec3(0.98 * cos(t), 0.33 * sin(3.0 * t), 0.3 * sin(2.0 * t + 0.5) + 0.2 * sin(t));
}

void main() {
    int quad = gl_VertexIndex / 6;
    ivec2 corner = ivec2(quad / AROUND, quad % AROUND) + CORNERS[gl_VertexIndex % 6];
    vec2 angle = TURN * vec2(corner) / vec2(ALONG, AROUND);
    vec3 ahead = normalize(knot(angle.x + 0.01) - knot(angle.x - 0.01));
    vec3 side = normalize(cross(ahead, vec3(0.0, 0.0, 1.0)));
    normal = side * cos(angle.y) + cross(ahead, side) * sin(angle.y);
    vec3 position = knot(angle.x) + 0.095 * normal;
    gl_Position = vec4(position.xy / vec2(1.2, 0.5), 0.5 + 0.5 * position.z, 1.0);
    gl_ClipDistance[0] = dot(vec4(position, 1.0), vec4(1.0, 0.45, 0.5, -0.05)) * (WIRE ? 1.0 : -1.0);
}
