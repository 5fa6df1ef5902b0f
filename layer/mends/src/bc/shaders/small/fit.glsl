// ASTC for a block that has no likeness there. Its own partitions and planes are carried over as
// far as ASTC has them, or else one line serves all its texels. The error of each such shape is
// foreseen from the texels' moments, so that only the best is encoded.
#include "source.glsl"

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
};

const Line NO_LINE = Line(vec4(0), vec4(0), 0.0, 0.0);

float steps_of(Shape shape) {
    return float((1u << shape.weight_bits) - 1u);
}

float grain_of(Range range) {
    return 256.0 / float(range.radix << range.bits);
}

// The sum of the squared errors that is foreseen. `own_levels` are the source's along each line,
// where the shape is like it: the same weights then lose little.
float error_of(Shape shape, Line first, Line second, vec2 own_levels) {
    float levels = steps_of(shape) + 1.0, grain = grain_of(shape.range);
    // The factors are those that did best on games' textures, where most alpha lies at its extremes.
    bool has_planes = (shape.mode & DUAL_PLANE) != 0u, has_partitions = (shape.mode & TWO_PARTITIONS) != 0u;
    float factor = has_partitions ? 0.6 : has_planes && shape.endpoint_mode == RGBA ? 0.4 : 0.9;
    vec2 shares = mix(vec2(factor), vec2(0.03), equal(own_levels, vec2(levels))) / (levels * levels);
    return first.across + second.across + dot(vec2(first.along, second.along), shares) + 3.0 * grain * grain;
}

Fit choose_fit(Source source, Moments whole, Moments second, bool is_opaque) {
    bool has_plane = source.plane != vec4(0);
    Line line = line_through(whole, vec4(1));
    vec2 own_levels = has_plane || source.partitions != 0u ? vec2(0) : source.levels;
    float short_line = error_of(ONE_LINE_ALPHA, line, NO_LINE, own_levels);
    float long_line = error_of(LONG_LINE_ALPHA, line, NO_LINE, own_levels);
    float least = is_opaque ? error_of(ONE_LINE, line, NO_LINE, own_levels) : min(short_line, long_line);
    Shape shape = is_opaque ? ONE_LINE : short_line < long_line ? ONE_LINE_ALPHA : LONG_LINE_ALPHA;
    Fit best = Fit(shape, Line[](line, NO_LINE));

    // The channel that the others foretell least gets the second plane.
    vec4 spreads = diagonal(scatter(whole, vec4(1))), shares = line.axis * line.axis;
    vec4 off_line = (spreads - line.along * shares) / (1.001 - shares);
    vec4 plane = has_plane ? source.plane : is_opaque ? largest(vec4(off_line.rgb, -1e30)) : vec4(0, 0, 0, 1);
    Line others = line_through(whole, 1.0 - plane), channel = Line(line.origin, plane, dot(spreads, plane), 0.0);
    own_levels = has_plane ? source.levels : vec2(0);
    float error = is_opaque ? error_of(PLANES, others, channel, own_levels)
                            : error_of(PLANES_ALPHA, others, channel, own_levels);
    if (error < least) {
        best = Fit(is_opaque ? PLANES : PLANES_ALPHA, Line[](others, channel));
        least = error;
    }

    Line a = line_through(without(whole, second), vec4(1)), b = line_through(second, vec4(1));
    float short_lines = error_of(TWO_LINES, a, b, source.levels);
    float long_lines = error_of(TWO_LONG_LINES, a, b, source.levels);
    error = is_opaque ? min(short_lines, long_lines) : error_of(TWO_LINES_ALPHA, a, b, source.levels);
    if (source.partitions != 0u && error < least) {
        shape = !is_opaque ? TWO_LINES_ALPHA : short_lines < long_lines ? TWO_LINES : TWO_LONG_LINES;
        best = Fit(shape, Line[](a, b));
    }
    return best;
}

// The weights of both lines, and how far along each its endpoints lie.
struct Weights {
    // Each half has eight texels.
    uvec2 halves;
    // The bits of the second partition's weights among those.
    uvec2 of_second;
    vec2 from, to;
};

// Each texel gets one of evenly spaced weights. The endpoints are then those that suit these
// weights best, by least squares. Each `vec2` here has a value for each of the two lines.
Weights weigh(Source source, Fit fit, bool has_planes, uint seconds) {
    float along_first[16], along_second[16];
    project(source, fit.lines[0], along_first);
    project(source, fit.lines[1], along_second);
    // A texel that is not on a line is taken to be at its origin, which is the mean of those that are.
    vec2 places[16], is_on[16], least = vec2(0), most = vec2(0);
    [[unroll]] for (uint at = 0u; at < 16u; at++) {
        bool is_second = (seconds & 1u << at) != 0u;
        is_on[at] = is_second ? vec2(0, 1) : vec2(1, has_planes);
        places[at] = vec2(along_first[at], along_second[at]) * is_on[at];
        least = min(least, places[at]);
        most = max(most, places[at]);
    }

    // The outermost texels lie this share of a step beyond the first and the last weight.
    float steps = steps_of(fit.shape), overhang = 0.8 / steps;
    vec2 scale = (steps + 2.0 * overhang) / max(most - least, 1e-2), bias = -least * scale - overhang;
    uint bits = has_planes ? 4u : fit.shape.weight_bits;
    float radix = float(1 << bits), second_unit = has_planes ? 4.0 : 1.0;
    // A float holds the weights of four texels.
    vec4 quarters = vec4(0), of_second = vec4(0);
    vec2 sum = vec2(0), squares = vec2(0), products = vec2(0);
    [[unroll]] for (int at = 15; at >= 0; at--) {
        vec2 weights = roundEven(fma(places[at], scale, bias)) * is_on[at];
        sum += weights;
        squares = fma(weights, weights, squares);
        products = fma(weights, places[at], products);
        quarters[at / 4] = fma(quarters[at / 4], radix, fma(weights.y, second_unit, weights.x));
        of_second[at / 4] = fma(of_second[at / 4], radix, is_on[at].y);
    }
    float count = float(bitCount(seconds));
    vec2 middle = sum / vec2(16.0 - count, has_planes ? 16.0 : max(count, 1.0));
    vec2 step = products / max(squares - sum * middle, 0.5);
    vec2 from = -middle * step, to = (steps - middle) * step;
    // A plane of alpha keeps texels that are wholly transparent or opaque so.
    Line second = fit.lines[1];
    bool is_alpha = has_planes && second.axis.a == 1.0;
    from.y = is_alpha && second.origin.a + least.y < 0.5 ? least.y : from.y;
    to.y = is_alpha && second.origin.a + most.y > 254.5 ? most.y : to.y;
    uvec4 weights = uvec4(ivec4(quarters)), mask = uvec4(ivec4(of_second * (has_planes ? 0.0 : steps)));
    return Weights(weights.xz | weights.yw << 4u * bits, mask.xz | mask.yw << 4u * bits, from, to);
}

// The values that a block stores for the ends of a line.
struct Segment {
    uvec4 pairs;
    // Whether its weights must count from the other end.
    bool is_reversed;
};

// Blue contraction stores red and green by their distance from blue, which halves their error. A
// block asks for it by storing the brighter end first, so the ends must differ in brightness.
Segment quantize_segment(Range range, vec4 from, vec4 to) {
    from = clamp(from, 0.0, 255.0);
    to = clamp(to, 0.0, 255.0);
    vec4 wide = 2.0 * vec4(from.rg, to.rg) - vec4(from.bb, to.bb) + 0.5;
    float difference = abs(dot(vec3(wide.xy - wide.zw, from.b - to.b), vec3(1)));
    // Rounding moves each of the six components by at most half a grain and one.
    bool contracts = wide == clamp(wide, 0.0, 255.0) && difference > 3.0 * grain_of(range) + 6.0;
    if (contracts) {
        from.rg = wide.xy;
        to.rg = wide.zw;
    }
    uvec4 values, pairs = quantize(range, from, to, values);
    uint brightnesses = values.r + values.g + values.b;
    bool is_reversed = (brightnesses & 0xffffu) > brightnesses >> 16;
    return Segment(is_reversed != contracts ? pairs << 16 | pairs >> 16 : pairs, is_reversed);
}

// The codes of a segment that have four plain bits each.
uint pack_nibbles(Segment it) {
    uvec4 bytes = (it.pairs & 15u | it.pairs >> 12) << uvec4(0, 8, 16, 24);
    return bytes.r | bytes.g | bytes.b | bytes.a;
}

uvec4 fit_astc(Source source) {
    Moments whole, in_second;
    find_moments(source, whole, in_second);
    // Texels that all round to one value lie within a half of it.
    bvec4 is_even = lessThan(diagonal(scatter(whole, vec4(1))), vec4(4.5));
    uvec4 average = uvec4(ivec4(mean(whole) + 0.5));
    // BC7's shared lowest bits make many opaque texels 254.
    bool is_opaque = is_even.a && average.a >= 254u;
    Fit fit = choose_fit(source, whole, in_second, is_opaque);
    Shape shape = fit.shape;
    bool has_planes = (shape.mode & DUAL_PLANE) != 0u;
    bool has_partitions = (shape.mode & TWO_PARTITIONS) != 0u;
    uint seconds = has_partitions ? source.partitions : 0u;
    Weights weights = weigh(source, fit, has_planes, seconds & 0xffffu);

    Line first = fit.lines[0], second = fit.lines[1];
    vec4 plane = has_planes ? second.axis : vec4(0);
    vec4 from = first.origin + weights.from.x * first.axis + weights.from.y * plane;
    vec4 to = first.origin + weights.to.x * first.axis + weights.to.y * plane;
    Segment a = quantize_segment(shape.range, from, to);
    Segment b = quantize_segment(
        shape.range, second.origin + weights.from.y * second.axis, second.origin + weights.to.y * second.axis);
    uint weight_bits = has_planes ? 4u : shape.weight_bits;
    uvec2 of_first = ~weights.of_second & ~0u >> 32u - 8u * weight_bits;
    uvec2 halves = weights.halves ^ of_first * uint(a.is_reversed) ^ weights.of_second * uint(b.is_reversed);

    uvec3 others = has_partitions ? b.pairs.rgb : uvec3(is_opaque ? 0u : a.pairs.a, 0, 0);
    uvec3 endpoints = pack_sequence(shape.range, uint[](a.pairs.r, a.pairs.g, a.pairs.b, others.r, others.g, others.b));
    // Sixteen values are too many for that.
    endpoints = has_partitions && !is_opaque ? uvec3(pack_nibbles(a), pack_nibbles(b), 0) : endpoints;
    uvec3 ending = uvec3(join_weights(halves, weight_bits), dot(plane, vec4(0, 2, 1, 3)));
    uvec4 block = assemble(shape.mode, seconds >> 16, shape.endpoint_mode, endpoints, ending);
    return all(is_even) ? one_color(average) : block;
}
