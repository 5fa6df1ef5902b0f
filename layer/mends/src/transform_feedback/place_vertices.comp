// Fills the record for a vertex shader that captures, and for indexed draws its hash table.
// After a change: glslang -V -g0 place_vertices.comp -o place_vertices.spv
#version 450
#extension GL_GOOGLE_include_directive : require

#include "record.glsl"

const uint NODE_WORDS = 3u, DRAW_HASH = 0x9e3779b9u;

layout(set = 0, binding = 2) readonly buffer Indices { uint indices[]; };
// Without indices, `bits` is zero. The `available` ones begin at `first_index`, and any later one reads as zero.
layout(push_constant) uniform Command { uint bits, first_index, available, restarts, nodes; };

uint draw_index, first_node;
Draw draw;

uint index_at(uint position) {
    if (position >= available - min(draw.first, available)) return 0u;
    uint at = first_index + draw.first + position, each = 32u / bits;
    uint word = at / each < (first_index + available) / each ? indices[at / each] : record.last_indices;
    return bitfieldExtract(word, int(at % each * bits), int(bits));
}

bool is_restart(uint position) {
    return restarts != 0u && index_at(position) == ~0u >> (32u - bits);
}

#include "../restarts.glsl"

void add_node(uint primitive, uint corner, uint position) {
    uint node = first_node + primitive * record.corners + corner;
    if (corner == NO_CORNER || node >= nodes) return;
    uint index = index_at(position), at = record.entries + node * NODE_WORDS;
    uint head = (index + draw_index * DRAW_HASH) & (record.entries - 1u);
    table[at] = index;
    table[at + 1u] = atomicExchange(table[head], node + 1u);
    table[at + 2u] = 0u;
}

// Adds the nodes of those primitives that end in the stretch and are below `kept`.
void add_nodes(Stretch own, uint kept) {
    for (uint at = own.begin; at < own.end && own.next < kept; at++) {
        if (is_restart(at)) own.start = at + 1u;
        uint vertices = at + 1u - own.start;
        if (vertices < record.size || (vertices - record.size) % record.step != 0u) continue;
        uint first = at + 1u - record.size, order = record.order >> (primitives(vertices) - 1u) % 2u * 16u;
        // Corners are not a loop, since lavapipe would count its turns too.
        add_node(own.next, record.centre, own.start);
        add_node(own.next, order & 3u, first);
        add_node(own.next, order >> 2u & 3u, first + 1u);
        add_node(own.next, order >> 4u & 3u, first + 2u);
        add_node(own.next, order >> 8u & 3u, first + 4u);
        own.next++;
    }
}

void main() {
    for (uint at = gl_LocalInvocationIndex; at < record.entries; at += STRETCHES) table[at] = 0u;
    uint room = room_of(0u);
    uvec2 needed = uvec2(0u);
    first_node = 0u;
    for (draw_index = 0u; draw_index < draws(); draw_index++) {
        draw = arguments(draw_index, bits != 0u);
        Stretch own = Stretch(0u, 0u, 0u, 0u, primitives(draw.count));
        if (bits != 0u) {
            memoryBarrierBuffer();
            barrier();
            own = own_stretch(draw.count);
        }
        uint before = min(saturated(needed), room);
        needed = add_product(needed, own.total, draw.instances);
        uint written = min(saturated(needed), room) - before, kept = min(own.total, written);
        if (gl_LocalInvocationIndex == 0u) {
            set(draw_index, FIRST_VERTEX, draw.vertex_offset);
            set(draw_index, FIRST_INSTANCE, draw.first_instance);
            set(draw_index, PRIMITIVES, own.total);
            set(draw_index, FIRST_ENTRY, first_node);
            set(draw_index, INSTANCES, written == 0u ? 0u : (written - 1u) / own.total + 1u);
            set(draw_index, WRITTEN, written);
            set(draw_index, WRITTEN_BEFORE, before);
        }
        add_nodes(own, kept);
        first_node += kept * record.corners;
    }
    if (gl_LocalInvocationIndex == 0u) finish(0u, needed);
}
