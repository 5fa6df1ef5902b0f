#version 450

layout(binding = 0) uniform sampler2DArray layers;
layout(binding = 1) uniform sampler2DMS samples;
layout(binding = 2, rgba8) uniform imageCubeArray cubes;
layout(binding = 3, r32ui) uniform uimage1D counts;
layout(binding = 4) uniform samplerBuffer texels;

void main() {
    ivec3 at = ivec3(gl_GlobalInvocationID);
    vec4 sum = texelFetchOffset(layers, at, at.x, ivec2(1, -1)) + texelFetch(samples, at.xy, at.z);
    imageStore(cubes, at, sum + texelFetch(texels, at.x));
    imageAtomicAdd(counts, at.x, 1u);
}
