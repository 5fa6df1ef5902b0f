#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform mediump sampler1DArray lines[];
layout(binding = 1, r32ui) uniform uimage1D counters[];
layout(location = 0) flat in int i;
layout(location = 1) in mediump vec2 p;
layout(location = 0) out mediump vec4 color;

void main() {
    color = texture(lines[nonuniformEXT(i)], p) + textureSize(lines[nonuniformEXT(i)], 0).x;
    imageAtomicAdd(counters[nonuniformEXT(i)], nonuniformEXT(i), 1u);
}
