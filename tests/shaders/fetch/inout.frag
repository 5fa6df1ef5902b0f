#version 460
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(location = 0) out mediump vec4 color;
layout(location = 1) out ivec2 counts[2];
layout(location = 3, component = 1) out f16vec2 narrow;
layout(location = 4) out vec4 plain;

void main() {
    plain = color + vec2(narrow).x;
    counts[0].x++;
}
