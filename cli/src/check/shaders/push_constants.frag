#version 450

layout(push_constant) uniform Pixels { uint words[64]; };
layout(location = 0) out vec4 result;

void main() {
    // An index into push constants must be the same in all invocations.
    int own = int(gl_FragCoord.y) * 8 + int(gl_FragCoord.x);
    uint word = 0;
    for (int index = 0; index < 64; index++) word |= words[index] * uint(index == own);
    result = unpackUnorm4x8(word);
}
