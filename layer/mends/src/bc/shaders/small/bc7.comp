// BC7, to ASTC.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec4
#include "transcode.glsl"
#include "../bc7.glsl"
#include "astc.glsl"
#include "fit.glsl"

// For each of BC7's partitions into two subsets, then into three: ASTC's partition into two that
// parts one subset from the rest with the fewest texels astray, as `Source` has it.
const uint NEAREST_PARTITIONS[128] = {
    0x01cccccu, 0x0148888u, 0x0101111u, 0x01decc8u, 0x05b377fu, 0x009feecu, 0x06b0137u, 0x048137fu,
    0x095c800u, 0x0cc0013u, 0x032fe80u, 0x07217ffu, 0x1f00017u, 0x01100ffu, 0x04efff0u, 0x0270fffu,
    0x3e100efu, 0x0fcff71u, 0x33c8effu, 0x02b08ceu, 0x09c008cu, 0x0747310u, 0x0d2ceffu, 0x1dc7331u,
    0x111088cu, 0x2acceefu, 0x1676666u, 0x09fcd93u, 0x031e813u, 0x0f6f00fu, 0x125708eu, 0x0634666u,
    0x0c35555u, 0x2b60f0fu, 0x3c6ed81u, 0x00ec933u, 0x3aac3f1u, 0x223a245u, 0x382e868u, 0x2c9dbb7u,
    0x1558811u, 0x0ae1348u, 0x09fcd93u, 0x2da3ffcu, 0x32b4892u, 0x12e3c03u, 0x2d76489u, 0x0900240u,
    0x1460070u, 0x04c00ecu, 0x1a20ec0u, 0x28fdddfu, 0x20c36c9u, 0x3be836cu, 0x2d4c4f9u, 0x0739ceeu,
    0x1d7ecc9u, 0x0739ceeu, 0x0177ec1u, 0x0cf00f7u, 0x242310fu, 0x3c40fc8u, 0x019888bu, 0x0e711fdu,
    0x03d0133u, 0x0e2ffc8u, 0x089cc80u, 0x25100ceu, 0x01100ffu, 0x01cccccu, 0x01100ffu, 0x01cccccu,
    0x01100ffu, 0x0f6f00fu, 0x01100ffu, 0x01cccccu, 0x1676666u, 0x01cccccu, 0x3dc136cu, 0x0747310u,
    0x06b0137u, 0x02b08ceu, 0x04efff0u, 0x0270fffu, 0x13300eeu, 0x1df7700u, 0x0051137u, 0x03e7770u,
    0x0498ceeu, 0x045037fu, 0x0af980bu, 0x1db001fu, 0x0427773u, 0x2b8ffb9u, 0x170b113u, 0x3e100efu,
    0x252ff80u, 0x119ccceu, 0x31f1333u, 0x1676666u, 0x0f6f00fu, 0x3af8241u, 0x0460014u, 0x13a0cf0u,
    0x12e3c03u, 0x01100ffu, 0x01100ffu, 0x01cccccu, 0x01cccccu, 0x1676666u, 0x0f6f00fu, 0x04efff0u,
    0x0270fffu, 0x0101111u, 0x0148888u, 0x04efff0u, 0x0101111u, 0x0148888u, 0x0270fffu, 0x01100ffu,
    0x01100ffu, 0x01cccccu, 0x01cccccu, 0x0270fffu, 0x0148888u, 0x0101111u, 0x04efff0u, 0x02b08ceu
};

uvec4 transcode(uvec4 block) {
    begin(block);
    Source it;
    uint subset_count = of_mode(SUBSETS);
    bvec4 is_plane = equal(uvec4(of_mode(INDEX2_BITS) > 0u ? rotation : 4u), uvec4(1, 2, 3, 0));
    [[unroll]] for (uint subset = 0u; subset < 3u; subset++) {
        // A block that rotates has one subset.
        uvec2 ends = uvec2(endpoints[2u * subset], endpoints[2u * subset + 1u]);
        ends = subset == 0u ? uvec2(rotated(ends.x), rotated(ends.y)) : ends;
        it.starts[subset] = unpack_color(ends.x);
        it.steps[subset] = (unpack_color(ends.y) - it.starts[subset]) / 64.0;
    }
    it.plane = vec4(is_plane);
    it.plane_step = it.steps[0] * it.plane;
    it.steps[0] -= it.plane_step;
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        it.weights[at] = float(int(weight_of(color_indices, at)));
        it.plane_weights[at] = float(int(weight_of(alpha_indices, at)));
    }
    it.subsets = subsets;
    it.partitions = subset_count > 1u ? NEAREST_PARTITIONS[64u * (subset_count & 1u) + partition_number] : 0u;
    // Three subsets do not stay as they are.
    it.levels = subset_count > 2u ? vec2(0) : vec2(ivec2(1) << uvec2(color_indices.bits, alpha_indices.bits));
    return fit_astc(it);
}
