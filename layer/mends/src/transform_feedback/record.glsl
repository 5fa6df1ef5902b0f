// The record of one drawing command. `vkmend::transform_feedback::record` describes the fields up to
// `shift` and those of a draw, and record.rs the others.

const uint NO_CORNER = 3u;
const uint FIRST_VERTEX = 0u, FIRST_INSTANCE = 1u, PRIMITIVES = 2u, FIRST_ENTRY = 3u;
const uint INSTANCES = 4u, WRITTEN = 5u, WRITTEN_BEFORE = 6u, DRAW_WORDS = 8u;

layout(set = 0, binding = 0) buffer Record {
    uint starts[4], room[4];
    uint bound, size, step, corners, order, centre, entries, shift;
    uint strides[4], sizes[4], streams[4], biases[4], counters[4], new_counters[4];
    uint draws, draw_count, condition, is_inverted, argument_words, last_indices, unused[2];
    uvec4 counts[4];
    // The fields of each draw, and then the arguments of each.
    uint words[];
} record;
layout(set = 0, binding = 1) coherent buffer Table { uint table[]; };

struct Draw { uint count, instances, first, vertex_offset, first_instance; };

// How many draws the command makes.
uint draws() {
    bool is_made = (record.condition != 0u) != (record.is_inverted != 0u);
    return is_made ? min(record.draws, record.draw_count) : 0u;
}

Draw arguments(uint index, bool is_indexed) {
    uint at = record.draws * DRAW_WORDS + index * record.argument_words;
    return Draw(
        record.words[at], record.words[at + 1u], record.words[at + 2u],
        record.words[at + (is_indexed ? 3u : 2u)], record.words[at + (is_indexed ? 4u : 3u)]);
}

void set(uint draw, uint field, uint value) { record.words[draw * DRAW_WORDS + field] = value; }

uint primitives(uint vertices) {
    return vertices < record.size ? 0u : (vertices - record.size) / record.step + 1u;
}

// Adds a product to a 64-bit number, whose low word is first.
uvec2 add_product(uvec2 sum, uint a, uint b) {
    uint high, low, carry;
    umulExtended(a, b, high, low);
    low = uaddCarry(sum.x, low, carry);
    return uvec2(low, sum.y + high + carry);
}

uint saturated(uvec2 number) { return number.y == 0u ? number.x : ~0u; }

// How many primitives of a stream all its buffers have room for.
uint room_of(uint stream) {
    uint room = ~0u;
    for (uint at = 0u; at < 4u; at++) {
        if (record.strides[at] != 0u && record.streams[at] == stream) {
            uint left = record.sizes[at] - min(record.counters[at], record.sizes[at]);
            room = min(room, left / (record.strides[at] * record.corners));
        }
    }
    return room;
}

// Writes all that follows from the number of primitives that a stream gets.
void finish(uint stream, uvec2 needed) {
    uint written = min(saturated(needed), room_of(stream));
    record.room[stream] = written;
    record.counts[stream] = uvec4(written, 0u, needed);
    for (uint at = 0u; at < 4u; at++) {
        if (record.streams[at] == stream) {
            record.starts[at] = record.biases[at] + record.counters[at] / 4u;
            record.new_counters[at] = record.counters[at] + written * record.corners * record.strides[at];
        }
    }
}
