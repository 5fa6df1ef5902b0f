#version 460
// test: multisampled spirv1.4
layout(binding = 0) buffer Block { uint count; };
layout(binding = 1, r32f) uniform image2D image;
void main() {
    if (!gl_HelperInvocation)
        imageStore(image, ivec2(atomicAdd(count, 1)), dFdx(gl_FragCoord));
}
