#version 460

layout(constant_id = 2) const bool WIRE = false;
layout(location = 0) in vec3 normal;
layout(location = 0) out vec4 color;

void main() {
    vec3 unit = normalize(normal);
    float light = 0.5 + 0.5 * dot(unit, normalize(vec3(-0.3, -0.6, -0.7)));
    vec3 solid = mix(vec3(0.12, 0.15, 0.25), vec3(0.8, 0.84, 0.92), light * light) + 0.25 * pow(light, 80.0);
    vec3 wire = mix(vec3(0.05, 0.08, 0.2), vec3(0.7, 0.72, 0.78), smoothstep(-0.3, 0.3, unit.z));
    color = vec4(WIRE ? wire : solid, 1.0);
}
