#version 450

layout(binding = 0) uniform sampler2D map;
layout(push_constant) uniform Format { bool is_hdr; };
layout(location = 0) out vec4 result;

void main() {
    result = texture(map, gl_FragCoord.xy / 8.0);
    if (is_hdr) result.rgb = log2(result.rgb + 1.0) / 16.0;
}
