#version 450

layout(binding = 0) uniform sampler1D ramp;
layout(location = 0) out vec4 result;

void main() {
    vec4 sampled = texture(ramp, gl_FragCoord.x / textureSize(ramp, 0));
    result = gl_FragCoord.y < 4.0 ? texelFetch(ramp, int(gl_FragCoord.x), 0) : sampled;
}
