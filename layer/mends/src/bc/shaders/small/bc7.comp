// BC7, to ASTC.
#version 450
#extension GL_GOOGLE_include_directive : require
#define BLOCK uvec4
#include "transcode.glsl"
#include "../bc7.glsl"
#include "astc.glsl"
#include "fit.glsl"

// For each of BC7's partitions into two subsets, then into three: ASTC's partition into two that
// parts one subset from the rest with the fewest texels astray, as `Hints` has it.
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
    uint texels[16];
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        texels[at] = next_texel(at);
    }
    uint number = block.x >> mode + 1 & (1u << of_mode(PARTITION_BITS)) - 1u;
    uint partitions = NEAREST_PARTITIONS[of_mode(SUBSETS) == 3u ? 64u + number : number];
    // Three subsets do not stay as they are, nor two planes with different steps.
    bool keeps_steps = of_mode(SUBSETS) < 3u && of_mode(INDEX2_BITS) < 3u;
    return fit_astc(texels, Hints(
        of_mode(SUBSETS) > 1u ? partitions : 0u,
        of_mode(INDEX2_BITS) > 0u ? int((rotation + 3u) % 4u) : -1,
        keeps_steps ? float((1u << of_mode(INDEX_BITS)) - 1u) : 0.0));
}
