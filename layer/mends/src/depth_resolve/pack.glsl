// Packs a band of rows as vkCmdCopyBufferToImage reads them. Each invocation writes one word.
// The including shader defines `source`, and `texel`, which gives the bits of sample 0.

layout(local_size_x = 64) in;
layout(binding = 1) writeonly buffer Packed { uint words[]; };
layout(push_constant) uniform Band {
    ivec2 origin;
    uint width;
    uint words_in_row;
    // 8 for stencil; 16, 24 or 32 for depth.
    uint bits;
};

uint texel(ivec2 at);

void main() {
    uvec2 id = gl_GlobalInvocationID.xy;
    if (id.x >= words_in_row) return;
    uint in_word = 32 / bits, word = 0;
    for (uint index = 0; index < in_word; index++) {
        uint x = min(id.x * in_word + index, width - 1);
        word |= texel(origin + ivec2(x, id.y)) << (index * bits);
    }
    words[id.y * words_in_row + id.x] = word;
}
