#version 460
// test: spirv1.6
layout(local_size_x_id = 0) in;
layout(binding = 0, rgba8) uniform image1D line;
layout(binding = 1, r32ui) uniform uimage1DArray counters;
layout(binding = 2, r32i) uniform iimage1D total;

void main() {
    int x = int(gl_GlobalInvocationID.x);
    imageStore(line, x, imageLoad(line, x + 1));
    imageAtomicAdd(counters, ivec2(x, 1), 1u);
    imageAtomicMax(total, x, imageSize(line));
}
