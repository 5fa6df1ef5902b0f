// Numbers the primitives of an indexed draw that may have restarts, with one workgroup.
// The shader that includes this must first declare `is_restart(position)` and `primitives(vertices)`.

// Each invocation takes one stretch of the indices: lavapipe ends an invocation after 65,535 turns of
// its loops.
const uint STRETCHES = 128u;
layout(local_size_x = STRETCHES) in;

// Of each stretch: where its first restart is, where its last run begins (0 if it has no restart),
// and the primitives of the runs that lie wholly inside it.
shared uint first_restart[STRETCHES], last_start[STRETCHES], inner[STRETCHES];

struct Stretch {
    uint begin, end;
    // Where the run that reaches the stretch began.
    uint start;
    // The number of the first primitive that ends in the stretch, and the primitives of the draw.
    uint next, total;
};

// This invocation's share of `count` indices. The whole workgroup must call it.
Stretch own_stretch(uint count) {
    uint self = gl_LocalInvocationIndex, each = (count + STRETCHES - 1u) / STRETCHES;
    uint begin = min(self * each, count), end = min(begin + each, count);

    uint first = 0u, start = 0u, whole = 0u;
    for (uint at = begin; at < end; at++) {
        if (is_restart(at)) {
            if (start == 0u) first = at; else whole += primitives(at - start);
            start = at + 1u;
        }
    }
    first_restart[self] = first, last_start[self] = start, inner[self] = whole;
    memoryBarrierShared();
    barrier();

    uint run = 0u, total = 0u, before = 0u;
    for (uint other = 0u; other < STRETCHES; other++) {
        if (other == self) start = run, before = total;
        if (last_start[other] != 0u) {
            total += primitives(first_restart[other] - run) + inner[other];
            run = last_start[other];
        }
    }
    uint next = before + primitives(begin - min(start, begin));
    return Stretch(begin, end, start, next, total + primitives(count - run));
}
