// Finds the restarts among some indices, as `vkmend::polygon_mode::Assembly::restarts` has them.
// Each workgroup is one job. After a change: glslang -V -g0 runs.comp -o runs.spv
#version 450
#extension GL_EXT_control_flow_attributes : require

// Each invocation takes one stretch of the blocks, which have 32 indices each.
const uint STRETCHES = 128u, ROW_WORDS = 9u;
layout(local_size_x = STRETCHES) in;
layout(set = 0, binding = 0) buffer Jobs { uint words[]; };
layout(set = 0, binding = 1) readonly buffer Indices { uint indices[]; };
layout(push_constant) uniform Table { uint table; };

// The position after the last restart of each stretch, or zero.
shared uint last_run[STRETCHES];

// The byte at which the indices begin, how many there are, and the bytes of one.
uint start, count, width;

uint restarts_in(uint block) {
    uint mask = 0u;
    // Lavapipe ends an invocation after 65,535 turns of its loops.
    [[unroll]] for (uint bit = 0u; bit < 32u; bit++) {
        uint byte = start + min(block * 32u + bit, count - 1u) * width;
        int index = bitfieldExtract(int(indices[byte / 4u]), int(byte % 4u * 8u), int(width * 8u));
        mask |= uint(index == -1) << bit;
    }
    return mask;
}

// Where the run that leaves a block began, given the one that enters it.
uint run_after(uint block, uint restarts, uint run) {
    return restarts == 0u ? run : block * 32u + uint(findMSB(restarts)) + 1u;
}

void main() {
    uint row = table + gl_WorkGroupID.x * ROW_WORDS, self = gl_LocalInvocationIndex, to = words[row];
    start = words[row + 1u], count = words[row + 2u], width = words[row + 3u];
    uint blocks = count / 32u + 1u, each = (blocks + STRETCHES - 1u) / STRETCHES;
    uint begin = min(self * each, blocks), end = min(begin + each, blocks), run = 0u;
    for (uint block = end; block > begin && run == 0u; block--) {
        run = run_after(block - 1u, restarts_in(block - 1u), 0u);
    }
    last_run[self] = run;
    memoryBarrierShared();
    barrier();

    run = 0u;
    for (uint other = 0u; other < self; other++) run = max(run, last_run[other]);
    for (uint block = begin; block < end; block++) {
        uint restarts = restarts_in(block);
        words[to + 2u * block] = restarts;
        words[to + 2u * block + 1u] = run;
        run = run_after(block, restarts, run);
    }
}
