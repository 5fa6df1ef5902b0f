// A block as its own format has it: lines in colour space, and a weight along one for each texel.
// No texel's colour is worked out, since all that a fit needs is linear in those weights.
#include "lines.glsl"

struct Source {
    // A texel is its subset's start, plus its weight times that subset's step, plus its plane
    // weight times the plane's step. Colours are of 0 to 255.
    vec4 starts[3], steps[3], plane_step;
    float weights[16], plane_weights[16];
    // Two bits for each texel.
    uint subsets;
    // The seed of the nearest ASTC partition from bit 16, and a bit for each texel of its second
    // subset. It is zero where there is none, as beside a plane.
    uint partitions;
    // One in the channel that has the plane weights, if any has.
    vec4 plane;
    // How many evenly spaced values the weights and the plane weights can have, or zero.
    vec2 levels;
};

// A block with one line between two colours, with `levels` weights. Its texels' weights are left to set.
Source one_line(vec4 from, vec4 to, float levels) {
    Source it;
    it.starts = vec4[](from, vec4(0), vec4(0));
    it.steps = vec4[]((to - from) / (levels - 1.0), vec4(0), vec4(0));
    it.plane = it.plane_step = vec4(0);
    it.subsets = it.partitions = 0u;
    it.levels = vec2(levels, 0);
    return it;
}

float bit_of(uint bits, uint at) {
    return (bits & 1u << at) != 0u ? 1.0 : 0.0;
}

// Whether a texel is in the second subset, and whether in the third.
vec2 later_subsets(Source it, uint at) {
    return vec2(bit_of(it.subsets, 2u * at), bit_of(it.subsets, 2u * at + 1u));
}

// The moments of the texels on some lines. Each `vec3` is a sum over all of them, over those of
// the second subset, and over those of the third.
Moments on_lines(Source it, vec3 counts, vec3 weights, vec3 squares) {
    Moments moments = NO_TEXELS;
    moments.count = counts.x;
    mat3 of_subsets = transpose(mat3(counts, weights, squares));
    of_subsets[0] -= of_subsets[1] + of_subsets[2];
    [[unroll]] for (uint subset = 0u; subset < 3u; subset++) {
        vec3 own = of_subsets[subset];
        vec4 start = it.starts[subset], step = it.steps[subset];
        vec4 sum = fma(start, own.xxxx, step * own.y);
        moments.sum += sum;
        add_outer_product(moments, start, sum);
        add_outer_product(moments, step, fma(start, own.yyyy, step * own.z));
    }
    return moments;
}

// The moments of all texels, and of those in the second ASTC partition.
void find_moments(Source it, out Moments whole, out Moments second) {
    vec3 weights = vec3(0), squares = vec3(0), of_plane = vec3(0);
    vec3 second_counts = vec3(0), second_weights = vec3(0), second_squares = vec3(0);
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        float weight = it.weights[at], plane_weight = it.plane_weights[at], is_second = bit_of(it.partitions, at);
        vec3 is_in = vec3(1, later_subsets(it, at)), shares = is_in * weight;
        weights += shares;
        squares = fma(shares, vec3(weight), squares);
        second_counts = fma(is_in, vec3(is_second), second_counts);
        second_weights = fma(shares, vec3(is_second), second_weights);
        second_squares = fma(shares, vec3(weight * is_second), second_squares);
        of_plane = fma(vec3(1, weight, plane_weight), vec3(plane_weight), of_plane);
    }
    vec3 counts = vec3(16, bitCount(uvec2(it.subsets) & uvec2(0x55555555u, 0xaaaaaaaau)));
    second = on_lines(it, second_counts, second_weights, second_squares);
    whole = on_lines(it, counts, weights, squares);
    vec4 line_by_plane = fma(it.starts[0], of_plane.xxxx, it.steps[0] * of_plane.y);
    whole.sum = fma(it.plane_step, of_plane.xxxx, whole.sum);
    add_outer_product(whole, line_by_plane, it.plane_step);
    add_outer_product(whole, it.plane_step, fma(it.plane_step, of_plane.zzzz, line_by_plane));
}

// How far along a line each texel lies from its origin.
void project(Source it, Line line, out float places[16]) {
    // Those of the later subsets are differences from the first's.
    vec3 starts, steps;
    [[unroll]] for (uint subset = 0u; subset < 3u; subset++) {
        starts[subset] = dot_from(0.0, it.starts[subset], line.axis);
        steps[subset] = dot_from(0.0, it.steps[subset], line.axis);
    }
    starts -= vec3(dot_from(0.0, line.origin, line.axis), starts.xx);
    steps.yz -= steps.x;
    float plane_step = dot_from(0.0, it.plane_step, line.axis);
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        vec3 terms = fma(steps, vec3(it.weights[at]), starts);
        vec2 is_in = later_subsets(it, at);
        places[at] = fma(is_in.x, terms.y, fma(is_in.y, terms.z, fma(it.plane_weights[at], plane_step, terms.x)));
    }
}
