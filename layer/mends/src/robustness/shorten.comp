// Copies the arguments of indexed indirect draws, ending each at the last index that is bound.
// After a change: glslang -V -g0 shorten.comp -o shorten.spv
#version 450

layout(local_size_x = 64) in;
layout(set = 0, binding = 0) buffer Data { uint words[]; };
// The stride of the input, and the start of the output, are in words.
layout(push_constant) uniform Draws { uint draws, stride, output_start, bound; };

void main() {
    for (uint draw = gl_LocalInvocationIndex; draw < draws; draw += gl_WorkGroupSize.x) {
        uint from = draw * stride, to = output_start + draw * 5u;
        uint first = min(words[from + 2u], bound);
        words[to] = min(words[from], bound - first);
        words[to + 1u] = words[from + 1u];
        words[to + 2u] = first;
        words[to + 3u] = words[from + 3u];
        words[to + 4u] = words[from + 4u];
    }
}
