// test: spirv1.0
struct Pair { float first; vec2 last; };
layout(binding = 0) uniform Given { uint at; layout(row_major) mat2 turn; Pair pairs[2]; };
layout(binding = 1) buffer Kept { uint count; vec2 points[]; };
void main() {
    points[at] = turn[1] + pairs[at].last;
    atomicAdd(count, points.length());
}
