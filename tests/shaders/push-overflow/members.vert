// `low` stays. The array lies across the address, and so is read from memory as the rest is.
#extension GL_EXT_shader_16bit_storage : require
layout(push_constant) uniform Pushed {
    layout(row_major) mat4 low;
    vec4 across[5];
    float16_t small;
    layout(offset = 192) mat4 high;
};
void main() { gl_Position = low * high * across[gl_VertexIndex] + float(small); }
