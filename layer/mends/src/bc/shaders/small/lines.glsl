// The straight line in colour space that lies nearest to some texels.

struct Moments {
    float count;
    vec4 sum;
    mat4 products;
};

const Moments NO_TEXELS = Moments(0.0, vec4(0), mat4(0));

// `share` is 1, or 0 to leave the texel out.
void add(inout Moments to, vec4 texel, float share) {
    to.count += share;
    to.sum += texel * share;
    to.products += outerProduct(texel * share, texel);
}

struct Line {
    vec4 origin, axis;
    // The sums of the texels' squared distances from the origin along the line, and from the line.
    float along, across;
};

vec4 diagonal(mat4 it) {
    return vec4(it[0][0], it[1][1], it[2][2], it[3][3]);
}

// One in the place of a largest component, and zero elsewhere.
vec4 largest(vec4 it) {
    vec2 pairs = max(it.xz, it.yw), ones = vec2(greaterThanEqual(it.xz, it.yw));
    return pairs.x >= pairs.y ? vec4(ones.x, 1.0 - ones.x, 0, 0) : vec4(0, 0, ones.y, 1.0 - ones.y);
}

// `scatter` has the products of the texels' distances from `origin`.
Line line_through(vec4 origin, mat4 scatter) {
    float total = dot(diagonal(scatter), vec4(1));
    // The power iteration. A little is added for texels that are all alike, which any axis suits.
    vec4 axis = scatter * largest(diagonal(scatter)) / max(total, 1.0);
    axis = normalize(scatter * (scatter * axis) + 1e-6);
    float along = dot(axis, scatter * axis);
    return Line(origin, axis, along, total - along);
}

vec4 mean(Moments it) {
    return it.sum / max(it.count, 1.0);
}

mat4 scatter(Moments it) {
    return it.products - outerProduct(mean(it), it.sum);
}

// The nearest of `steps` + 1 evenly spaced weights.
uint nearest_weight(float position, float steps) {
    return uint(int(clamp(position + 0.5, 0.0, steps)));
}

// A distance from a segment's start, times this, is the number of steps along the segment.
vec4 steps_along(vec4 segment, float steps) {
    return segment * (steps / max(dot(segment, segment), 1e-3));
}
