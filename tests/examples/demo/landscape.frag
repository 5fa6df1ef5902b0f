#version 460
// Works out one brightness for each pixel, and lets the 1D ramp colour it.

layout(binding = 0) uniform sampler1DArray ramps;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

const float SHORE = 0.72, PIXEL = 1.0 / 500.0;
const vec2 SUN = vec2(1.2, 0.36);

float random(float at) {
    uint bits = uint(int(at) + 4096) * 0x9e3779b9u;
    return float((bits ^ bits >> 15) * 0x85ebca6bu >> 16) / 65535.0;
}

float ridge(float x) {
    float height = 0.0;
    for (float scale = 1.0; scale < 40.0; scale *= 2.1) {
        float at = floor(x * scale);
        height += (mix(random(at), random(at + 1.0), fract(x * scale)) - 0.5) / scale;
    }
    return height;
}

float brightness(vec2 p) {
    float from_sun = distance(p, SUN);
    float value = 0.16 + p.y * 0.95 + 0.36 * exp(-2.6 * from_sun);
    value = mix(1.0, value, smoothstep(0.115, 0.115 + 1.5 * PIXEL, from_sun));
    for (float range = 0.0; range < 4.0; range++) {
        float valley = exp(-3.0 * (p.x - SUN.x) * (p.x - SUN.x));
        float top = 0.39 + 0.075 * range + 0.07 * valley + 0.11 * ridge(p.x * 3.3 + 17.0 * range);
        float haze = 0.52 - 0.15 * range + 0.1 * valley + 0.55 * (p.y - top);
        value = mix(value, haze, smoothstep(top, top + 1.5 * PIXEL, p.y));
    }
    return value;
}

void main() {
    vec2 p = uv * vec2(2.4, 1.0);
    float depth = max(p.y - SHORE, 0.0);
    // The lake mirrors the land, with ripples that widen towards the viewer.
    float ripple = sin(26.0 / (depth + 0.22) + 2.0 * sin(p.x * 7.0 + depth * 50.0));
    vec2 seen = vec2(p.x + 0.1 * depth * ripple, p.y - depth * (2.75 + 0.05 * ripple));
    float value = brightness(seen) * (depth > 0.0 ? 0.88 - 0.5 * depth : 1.0);
    color = texture(ramps, vec2(value, 0));
}
