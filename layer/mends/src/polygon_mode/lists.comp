// Makes the arguments of indirect draws into those of lists, as `vkmend::polygon_mode::DRAW_WORDS` has them.
// After a change: glslang -V -g0 lists.comp -o lists.spv
#version 450

const uint INVOCATIONS = 128u, DRAW_WORDS = 6u;
layout(local_size_x = INVOCATIONS) in;
layout(set = 0, binding = 0) buffer Data { uint words[]; };
layout(push_constant) uniform Command {
    // The place of the output and the stride of the arguments are in words.
    uint lists, draws, stride, is_indexed;
    // The vertices in a slot, from the start of one to the start of the next, and in the list of one.
    uint size, step, vertices;
    // The position that the shader has for the first index that is bound.
    uint shift;
};

void main() {
    for (uint draw = gl_LocalInvocationIndex; draw < draws; draw += INVOCATIONS) {
        uint from = draw * stride, to = lists + draw * DRAW_WORDS, count = words[from];
        uint slots = count < size ? 0u : (count - size) / step + 1u;
        words[to] = min(slots, ~0u / vertices) * vertices;
        words[to + 1u] = words[from + 1u];
        words[to + 2u] = 0u;
        words[to + 3u] = words[from + 3u + is_indexed];
        words[to + 4u] = (min(words[from + 2u], ~shift) + shift) * is_indexed;
        words[to + 5u] = words[from + 2u + is_indexed];
    }
}
