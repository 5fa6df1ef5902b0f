// test: spirv1.5
layout(binding = 0) uniform sampler2D pictures[2];
layout(binding = 1, r32ui) uniform uimageBuffer texels;
layout(binding = 2) uniform samplerBuffer table;
vec4 corner(sampler2D picture) { return texelFetch(picture, ivec2(0), 0); }
void main() {
    int at = textureSize(table);
    imageAtomicAdd(texels, at, uint(corner(pictures[at]).x + texelFetch(table, 3).w));
}
