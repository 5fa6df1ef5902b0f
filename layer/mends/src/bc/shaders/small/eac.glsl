// One channel of BC4 or BC5 in EAC. Both have eight values, so a block keeps its codes under new names.
#include "../rgtc.glsl"

// One of EAC's tables of modifiers. Each modifier m has a twin, -1 - m.
struct Table {
    uint index;
    vec4 modifiers;
    // The distance between the modifiers that a block's least and greatest values are to get.
    float span;
};

// Those that come nearest to even steps, then those whose inner modifiers suit a short range.
const Table TABLES[] = {
    Table(11u, vec4(1, 4, 6, 9), 19.0),
    Table(7u, vec4(2, 4, 7, 10), 21.0),
    Table(1u, vec4(2, 6, 9, 12), 25.0),
    Table(14u, vec4(3, 5, 7, 8), 17.0),
    Table(3u, vec4(1, 3, 5, 12), 11.0),
    Table(13u, vec4(0, 1, 2, 9), 5.0)
};

// The texels with a code, each as the lowest of its three bits, in both halves of a block.
uvec2 texels_with(uvec2 codes, uint code) {
    const uint LOW_BITS = 0x249249u;
    uvec2 differences = codes ^ code * LOW_BITS;
    return ~(differences | differences >> 1 | differences >> 2) & LOW_BITS;
}

uint swap_bytes(uint word) {
    return word << 24 | (word & 0xff00u) << 8 | word >> 8 & 0xff00u | word >> 24;
}

uvec2 channel_to_eac(uvec2 block) {
    Channel channel = read_channel(block, has(SIGNED));
    uvec2 codes = channel.codes;
    // The value of each code, in EAC's eleven bits and from where its base counts.
    channel.codes = uvec2(076543210u);
    vec2 scale = has(SIGNED) ? vec2(1023, 0) : vec2(2047, -4);
    vec4 values[2], uses[2];
    float least = 1e9, most = -1e9;
    [[unroll]] for (uint code = 0u; code < 8u; code++) {
        float value = channel_row(channel, code / 4u)[code % 4u] * scale.x + scale.y;
        uvec2 texels = texels_with(codes, code);
        int used = bitCount(texels.x | texels.y << 1);
        least = used > 0 ? min(least, value) : least;
        most = used > 0 ? max(most, value) : most;
        values[code / 4u][code % 4u] = value;
        uses[code / 4u][code % 4u] = float(used);
    }

    float best = 1e30, best_center;
    vec4 best_distances;
    uint header;
    [[unroll]] for (int at = 0; at < TABLES.length(); at++) {
        Table table = TABLES[at];
        // A multiplier of zero stands for an eighth.
        float multiplier = min(floor((most - least) / (8.0 * table.span) + 0.5), 15.0);
        multiplier = most - least > 1.5 * table.span ? max(multiplier, 1.0) : multiplier;
        float unit = max(8.0 * multiplier, 1.0);
        float base = floor((least + most + unit) / 16.0 + 0.5);
        base = has(SIGNED) ? clamp(base, -127.0, 127.0) : clamp(base, 0.0, 255.0);
        // The eight values lie at four distances on each side of a centre.
        float center = 8.0 * base - 0.5 * unit, error = 0.0;
        vec4 distances = (table.modifiers + 0.5) * unit;
        [[unroll]] for (uint row = 0u; row < 2u; row++) {
            vec4 wanted = abs(values[row] - center);
            vec4 inner = min(abs(wanted - distances.x), abs(wanted - distances.y));
            vec4 miss = min(inner, min(abs(wanted - distances.z), abs(wanted - distances.w)));
            error += dot(miss * miss, uses[row]);
        }
        if (error < best) {
            best = error;
            best_center = center;
            best_distances = distances;
            header = (uint(int(base)) & 255u) << 8 | uint(int(multiplier)) << 4 | table.index;
        }
    }

    // Three bits for each code: the index that takes its place.
    uint indices = 0u;
    vec3 bounds = (best_distances.xyz + best_distances.yzw) / 2.0;
    [[unroll]] for (uint code = 0u; code < 8u; code++) {
        float wanted = values[code / 4u][code % 4u] - best_center;
        uvec3 beyond = uvec3(greaterThan(vec3(abs(wanted)), bounds));
        indices |= (wanted > 0.0 ? 4u : 0u) + beyond.x + beyond.y + beyond.z << 3u * code;
    }
    // EAC goes down each column, and begins at the highest bit of a big-endian word.
    uvec2 halves = uvec2(0);
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        uint texel = at % 4u * 4u + at / 4u, code = codes[texel / 8u] >> texel % 8u * 3u & 7u;
        halves[at / 8u] = halves[at / 8u] << 3 | indices >> 3u * code & 7u;
    }
    return uvec2(swap_bytes(header << 16 | halves.x >> 8), swap_bytes(halves.x << 24 | halves.y));
}
