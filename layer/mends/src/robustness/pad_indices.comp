// Makes two lists of the arguments of indexed indirect draws. The first has the draws up to the
// first that runs past the end of the index buffer. The second has that one and the rest, and draws
// them from a copy of their indices in the spill area, with zeros after it. A workgroup does one job.
// After a change: glslang -V -g0 pad_indices.comp -o pad_indices.spv
#version 450

const uint INVOCATIONS = 128u, ARGUMENT_WORDS = 5u;
layout(local_size_x = INVOCATIONS) in;
// For each job: its arguments; the word in which its indices end, and its number of draws; and its lists.
layout(set = 0, binding = 0) buffer Data { uint words[]; };
layout(set = 0, binding = 1) readonly buffer Indices { uint indices[]; };
// Its first word counts those after it that are taken.
layout(set = 0, binding = 2) buffer Spill { uint spill[]; };
// Where in `words` a table begins, with nine for each job: its own place there, and its constants.
layout(push_constant) uniform Jobs { uint table; };

uint constant(uint index) { return words[table + gl_WorkGroupID.x * 9u + index]; }

// The place and the stride of the arguments, and the place of the lists, are in words.
uint arguments = constant(0u), most = constant(1u), stride = constant(2u);
uint lists = arguments + constant(3u), is_counted = constant(4u);
// How many indices are bound, the bytes of one, and the byte of the first.
uint bound = constant(5u), width = constant(6u), start = constant(7u);
uint spill_words = constant(8u);

// The first draw of the second list. Of that list's draws: the most indices that one has before the
// end, and past it.
shared uint first_padded, most_kept, most_past;
// The part of the spill area that holds the copy, in words. It is empty if there was no room.
shared uint copy_start, copy_length;

uint argument(uint draw, uint index) { return words[arguments + draw * stride + index]; }

uint index_count(uint draw) { return argument(draw, 1u) == 0u ? 0u : argument(draw, 0u); }

// The indices that are bound from a draw's first on.
uint left(uint draw) { return bound - min(argument(draw, 2u), bound); }

uint words_for(uint count) { return count / (4u / width) + min(count % (4u / width), 1u); }

// Takes room for at least `least` words, and `wanted` if it can.
void take_room(uint least, uint wanted) {
    uint taken = 0u;
    while (spill_words > taken + 1u && spill_words - taken - 1u >= least) {
        uint size = min(wanted, spill_words - taken - 1u);
        uint found = atomicCompSwap(spill[0], taken, taken + size);
        if (found == taken) {
            copy_start = taken + 1u, copy_length = size;
            return;
        }
        taken = found;
    }
}

void write(uint list, uint draw, uint count, uint first) {
    uint to = lists + (list * most + draw) * ARGUMENT_WORDS;
    words[to] = count;
    words[to + 1u] = count == 0u ? 0u : argument(draw, 1u);
    words[to + 2u] = count == 0u ? 0u : first;
    words[to + 3u] = argument(draw, 3u);
    words[to + 4u] = argument(draw, 4u);
}

void main() {
    uint self = gl_LocalInvocationIndex;
    uint draws = is_counted != 0u ? min(words[lists - 1u], most) : most;
    if (self == 0u) first_padded = draws, most_kept = most_past = copy_start = copy_length = 0u;
    barrier();
    for (uint draw = self; draw < draws; draw += INVOCATIONS)
        if (index_count(draw) > left(draw)) atomicMin(first_padded, draw);
    barrier();
    for (uint draw = first_padded + self; draw < draws; draw += INVOCATIONS) {
        uint count = index_count(draw);
        if (count > 0u) atomicMax(most_kept, left(draw));
        atomicMax(most_past, count - min(count, left(draw)));
    }
    barrier();

    // The copy begins with a whole word of the index buffer.
    uint end = start + bound * width, first_word = (end - most_kept * width) / 4u;
    uint kept_bytes = end - first_word * 4u, kept_words = (kept_bytes + 3u) / 4u;
    if (self == 0u && first_padded < draws)
        take_room(kept_words + 1u, kept_words + min(words_for(most_past), spill_words));
    barrier();
    for (uint word = self; word < copy_length; word += INVOCATIONS) {
        uint value = 0u;
        if (word < kept_bytes / 4u) value = indices[first_word + word];
        else if (word < kept_words) value = bitfieldExtract(words[lists - 2u], 0, int(end % 4u * 8u));
        spill[copy_start + word] = value;
    }

    uint copy_end = (copy_start * 4u + kept_bytes) / width;
    uint zeros = (copy_length * 4u - min(kept_bytes, copy_length * 4u)) / width;
    for (uint draw = self; draw < draws; draw += INVOCATIONS) {
        uint count = index_count(draw), before = left(draw);
        bool is_padded = draw >= first_padded && copy_length > 0u;
        write(0u, draw, is_padded ? 0u : min(count, before), bound - before);
        write(1u, draw, is_padded ? min(count, before + zeros) : 0u, copy_end - before);
    }
}
