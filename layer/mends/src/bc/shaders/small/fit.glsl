// ASTC for a block that has no likeness there. Its own partitions and planes are carried over as
// far as ASTC has them, or else one line serves all its texels. The error of each such shape is
// foreseen from the texels' moments, so that only the best is encoded.
#include "lines.glsl"

// What a source block says of its texels.
struct Hints {
    // The seed of the nearest ASTC partition from bit 16, and a bit for each texel of its second
    // subset. It is zero for a block with one subset.
    uint partitions;
    // The channel that has weights of its own, or -1.
    int plane;
    // The steps between the endpoints of each subset or plane.
    float steps;
};

const Hints NO_HINTS = Hints(0u, -1, 0.0);

struct Shape {
    uint mode, endpoint_mode, weight_bits;
    Range range;
};

const Shape ONE_LINE = Shape(WEIGHTS_OF_16, RGB, 4u, RANGE_192);
const Shape ONE_LINE_ALPHA = Shape(WEIGHTS_OF_8, RGBA, 3u, RANGE_192);
const Shape LONG_LINE_ALPHA = Shape(WEIGHTS_OF_16, RGBA, 4u, RANGE_48);
const Shape PLANES = Shape(WEIGHTS_OF_4 | DUAL_PLANE, RGB, 2u, RANGE_160);
const Shape PLANES_ALPHA = Shape(WEIGHTS_OF_4 | DUAL_PLANE, RGBA, 2u, RANGE_48);
const Shape TWO_LINES = Shape(WEIGHTS_OF_4 | TWO_PARTITIONS, RGB, 2u, RANGE_40);
const Shape TWO_LONG_LINES = Shape(WEIGHTS_OF_8 | TWO_PARTITIONS, RGB, 3u, RANGE_16);
const Shape TWO_LINES_ALPHA = Shape(WEIGHTS_OF_4 | TWO_PARTITIONS, RGBA, 2u, RANGE_16);

struct Fit {
    Shape shape;
    // One for each partition. Of two planes, the first is the line, and the second one channel.
    Line lines[2];
    // The sum of the squared errors that is foreseen.
    float error;
};

float steps_of(Shape shape) {
    return float((1u << shape.weight_bits) - 1u);
}

float grain_of(Range range) {
    return 256.0 / float(range.radix << range.bits);
}

// `own_steps` are the source's, where the shape is like it: the same weights then lose little.
void consider(inout Fit best, Shape shape, Line first, Line second, float own_steps) {
    float steps = steps_of(shape), grain = grain_of(shape.range);
    // The factors are those that did best on games' textures.
    float share = (steps == own_steps ? 0.12 : 0.6) / (steps * steps);
    float of_weights = (first.along + second.along) * share, of_endpoints = 3.0 * grain * grain;
    float error = first.across + second.across + of_weights + of_endpoints;
    if (error < best.error) {
        best = Fit(shape, Line[](first, second), error);
    }
}

// `plane` becomes one in the channel that would have the second plane.
Fit choose_fit(vec4 texels[16], Hints hints, bool is_opaque, out vec4 plane) {
    const Line NO_LINE = Line(vec4(0), vec4(0), 0.0, 0.0);
    Moments whole = NO_TEXELS, second = NO_TEXELS;
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        add(whole, texels[at], 1.0);
        add(second, texels[at], float(hints.partitions >> at & 1u));
    }
    Fit best = Fit(ONE_LINE, Line[](NO_LINE, NO_LINE), 1e30);
    mat4 spread = scatter(whole);
    Line line = line_through(mean(whole), spread);
    float own_steps = hints.plane < 0 && hints.partitions == 0u ? hints.steps : 0.0;
    consider(best, is_opaque ? ONE_LINE : ONE_LINE_ALPHA, line, NO_LINE, own_steps);
    consider(best, is_opaque ? ONE_LINE : LONG_LINE_ALPHA, line, NO_LINE, own_steps);

    vec4 off_line = diagonal(spread) - line.along * line.axis * line.axis;
    plane = is_opaque ? largest(vec4(off_line.rgb, -1e30)) : vec4(0, 0, 0, 1);
    plane = hints.plane < 0 ? plane : vec4(equal(ivec4(hints.plane), ivec4(0, 1, 2, 3)));
    mat4 of_others = matrixCompMult(spread, outerProduct(1.0 - plane, 1.0 - plane));
    line = line_through(mean(whole), of_others);
    Line channel = Line(vec4(0), plane, dot(diagonal(spread), plane), 0.0);
    // Where alpha varies, most texels lie at its ends, and four weights lose as little as their own.
    own_steps = !is_opaque ? 3.0 : hints.plane < 0 ? 0.0 : hints.steps;
    consider(best, is_opaque ? PLANES : PLANES_ALPHA, line, channel, own_steps);

    if (hints.partitions != 0u) {
        Moments first = Moments(16.0 - second.count, whole.sum - second.sum, whole.products - second.products);
        Line a = line_through(mean(first), scatter(first));
        Line b = line_through(mean(second), scatter(second));
        consider(best, is_opaque ? TWO_LINES : TWO_LINES_ALPHA, a, b, hints.steps);
        consider(best, is_opaque ? TWO_LONG_LINES : TWO_LINES_ALPHA, a, b, hints.steps);
    }
    return best;
}

// The ends of a segment, which are rounded to what a block can hold, and the values stored for them.
struct Segment {
    vec4 from, to;
    uvec4 first, second;
};

// Blue contraction stores red and green by their distance from blue, which halves their error. A
// block asks for it by storing the brighter end first, so the ends must differ in brightness.
Segment quantize_segment(Range range, vec4 from, vec4 to) {
    vec4 wide = 2.0 * vec4(from.rg, to.rg) - vec4(from.bb, to.bb);
    float difference = abs(dot(vec3(wide.xy - wide.zw, from.b - to.b), vec3(1)));
    // Rounding moves each of the six components by at most half a grain and one.
    bool contracts = wide == clamp(wide, 0.0, 255.0) && difference > 3.0 * grain_of(range) + 6.0;
    if (contracts) {
        from.rg = wide.xy;
        to.rg = wide.zw;
    }
    uvec4 first = quantize(range, from), second = quantize(range, to);
    bool swaps = brightness(from) > brightness(to);
    if (contracts) {
        from.rg = floor((from.rg + from.b) / 2.0);
        to.rg = floor((to.rg + to.b) / 2.0);
    }
    bvec4 ends = bvec4(swaps), codes = bvec4(swaps != contracts);
    return Segment(
        mix(from, to, ends), mix(to, from, ends), mix(first, second, codes), mix(second, first, codes));
}

uint pack_digits(Segment it) {
    uvec4 pairs = (it.first | it.second << 4) << uvec4(0, 8, 16, 24);
    return pairs.r | pairs.g | pairs.b | pairs.a;
}

// The texels are packed R8G8B8A8.
uvec4 fit_astc(uint packed[16], Hints hints) {
    uint in_all = ~0u, in_any = 0u;
    vec4 texels[16], plane;
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        in_all &= packed[at];
        in_any |= packed[at];
        texels[at] = vec4(ivec4(unpack_bytes(packed[at])));
    }
    if (in_all == in_any) {
        return one_color(in_all);
    }
    // BC7's shared lowest bits make many opaque texels 254.
    bool is_opaque = in_all >> 25 == 127u;
    Fit fit = choose_fit(texels, hints, is_opaque, plane);
    Shape shape = fit.shape;
    bool has_planes = (shape.mode & DUAL_PLANE) != 0u;
    bool has_partitions = (shape.mode & TWO_PARTITIONS) != 0u;
    uint seconds = has_partitions ? hints.partitions : 0u;
    plane = has_planes ? plane : vec4(0);

    // How far the texels reach along each line.
    vec2 least = vec2(1e9), most = vec2(-1e9);
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        bool is_second = bool(seconds >> at & 1u);
        vec2 reach = vec2(dot(texels[at], fit.lines[0].axis), dot(texels[at], fit.lines[1].axis));
        bvec2 counts = bvec2(!is_second, is_second || !has_partitions);
        least = mix(least, min(least, reach), counts);
        most = mix(most, max(most, reach), counts);
    }
    float steps = steps_of(shape);
    Segment segments[2];
    [[unroll]] for (uint at = 0u; at < 2u; at++) {
        Line line = fit.lines[at];
        vec2 reach = vec2(least[at], most[at]) - dot(line.origin, line.axis);
        // Ends a little within the reach suit the texels between them better. Alpha keeps its extremes.
        reach = mix(reach, reach.yx, steps == hints.steps || !is_opaque ? 0.0 : 0.2 / steps);
        vec4 from = mix(line.origin + reach.x * line.axis, vec4(least.y), plane);
        vec4 to = mix(line.origin + reach.y * line.axis, vec4(most.y), plane);
        segments[at] = quantize_segment(shape.range, from, to);
    }

    Segment a = segments[0], b = segments[1];
    vec4 channels = vec4(1, 1, 1, float(!is_opaque));
    vec4 first_axis = steps_along((a.to - a.from) * (1.0 - plane) * channels, steps);
    vec4 second_segment = has_planes ? (a.to - a.from) * plane : (b.to - b.from) * channels;
    vec4 second_axis = steps_along(second_segment, steps);
    vec2 starts = vec2(dot(a.from, first_axis), dot(has_planes ? a.from : b.from, second_axis));
    uint weight_bits = has_planes ? 4u : shape.weight_bits;
    uvec2 halves = uvec2(0);
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        uint first = nearest_weight(dot(texels[at], first_axis) - starts.x, steps);
        uint second = nearest_weight(dot(texels[at], second_axis) - starts.y, steps);
        uint weight = has_planes ? first | second << 2 : bool(seconds >> at & 1u) ? second : first;
        put_weight(halves, at, weight, weight_bits);
    }

    uvec4 values[3] = {
        uvec4(a.first.r, a.second.r, a.first.g, a.second.g),
        uvec4(a.first.b, a.second.b, is_opaque ? uvec2(0) : uvec2(a.first.a, a.second.a)),
        uvec4(0)
    };
    if (has_partitions) {
        values[1].zw = uvec2(b.first.r, b.second.r);
        values[2] = uvec4(b.first.g, b.second.g, b.first.b, b.second.b);
    }
    uvec3 endpoints = pack_sequence(shape.range, values[0], values[1], values[2]);
    if (has_partitions && !is_opaque) {
        // Sixteen values are too many for that, but these are plain digits of four bits.
        endpoints = uvec3(pack_digits(a), pack_digits(b), 0);
    }
    uvec3 weights = uvec3(join_weights(halves, weight_bits), dot(plane, vec4(0, 2, 1, 3)));
    return assemble(shape.mode, seconds >> 16, shape.endpoint_mode, endpoints, weights);
}
