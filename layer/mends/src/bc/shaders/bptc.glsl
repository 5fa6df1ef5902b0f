// What BC6H and BC7 share: reading bits, partitions, and weights.

// For each partition into two subsets: a bit for each texel's subset, and above those the anchor
// of the second subset.
const uint TWO_SUBSETS[64] = {
    0xfccccu, 0xf8888u, 0xfeeeeu, 0xfecc8u, 0xfc880u, 0xffeecu, 0xffec8u, 0xfec80u,
    0xfc800u, 0xfffecu, 0xffe80u, 0xfe800u, 0xfffe8u, 0xfff00u, 0xffff0u, 0xff000u,
    0xff710u, 0x2008eu, 0x87100u, 0x208ceu, 0x2008cu, 0x87310u, 0x83100u, 0xf8cceu,
    0x2088cu, 0x83110u, 0x26666u, 0x2366cu, 0x817e8u, 0x80ff0u, 0x2718eu, 0x2399cu,
    0xfaaaau, 0xff0f0u, 0x65a5au, 0x833ccu, 0x23c3cu, 0x855aau, 0xf9696u, 0xfa55au,
    0x273ceu, 0x813c8u, 0x2324cu, 0x23bdcu, 0x26996u, 0xfc33cu, 0xf9966u, 0x60660u,
    0x60272u, 0x204e4u, 0x64e40u, 0x82720u, 0xfc936u, 0xf936cu, 0x239c6u, 0x2639cu,
    0xf9336u, 0xf9cc6u, 0xf817eu, 0xfe718u, 0xfccf0u, 0x20fccu, 0x27744u, 0xfee22u
};

// The bits of the block that are still to be read, lowest first.
uvec4 bits;

// `count` is 0 to 31.
uint take(inout uvec4 from, uint count) {
    uint value = from.x & ((1u << count) - 1u);
    from = from >> count | uvec4(from.yzw, 0) << 1 << 31u - count;
    return value;
}

uint take(uint count) {
    return take(bits, count);
}

// The indices of the upper two rows, and of the lower two, with `bits` bits for each texel.
struct Indices {
    uvec2 halves;
    uint bits;
};

// An anchor's index lacks its highest bit, which is put back. `anchors` has a bit for each of up to three.
Indices read_indices(uvec2 stored, uint index_bits, uint anchors) {
    uvec4 rest = uvec4(stored, 0, 0);
    uint upper_rows = take(rest, 8u * index_bits - uint(bitCount(anchors & 255u)));
    uvec2 halves = uvec2(upper_rows, rest.x);
    [[unroll]] for (uint left = 3u; left > 0u; left--) {
        int texel = findLSB(anchors);
        uint later_bits = ~0u << uint(texel & 7) * index_bits + index_bits - 1u;
        halves += halves & mix(uvec2(0), uvec2(later_bits), equal(ivec2(texel >> 3), ivec2(0, 1)));
        anchors &= anchors - 1u;
    }
    return Indices(halves, index_bits);
}

// The specification's tables of weights are 64 * index / (2^bits - 1), rounded.
uint weight_of(Indices it, uint texel) {
    uint index = it.halves[texel / 8u] >> texel % 8u * it.bits & (1u << it.bits) - 1u;
    return (index * (it.bits == 2u ? 21845u : it.bits == 3u ? 9362u : 4369u) + 512u) >> 10;
}
