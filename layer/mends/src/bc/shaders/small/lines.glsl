// The straight line in colour space that lies nearest to some texels.

struct Moments {
    float count;
    // The sums of the channels, and of their products with themselves and with the next round RGBA.
    vec4 sum, squares, neighbours;
    // Those of red times blue, and of green times alpha.
    vec2 opposites;
};

const Moments NO_TEXELS = Moments(0.0, vec4(0), vec4(0), vec4(0), vec2(0));

// The sum of all that are added must be symmetric.
void add_outer_product(inout Moments to, vec4 a, vec4 b) {
    to.squares = fma(a, b, to.squares);
    to.neighbours = fma(a, b.gbar, to.neighbours);
    to.opposites = fma(a.rg, b.ba, to.opposites);
}

void add_texel(inout Moments to, vec4 texel) {
    to.count++;
    to.sum += texel;
    add_outer_product(to, texel, texel);
}

Moments without(Moments whole, Moments part) {
    return Moments(
        whole.count - part.count, whole.sum - part.sum, whole.squares - part.squares,
        whole.neighbours - part.neighbours, whole.opposites - part.opposites);
}

vec4 mean(Moments it) {
    return it.sum * (1.0 / max(it.count, 1.0));
}

// The products of the texels' distances from their mean, in the channels where `channels` is one.
mat4 scatter(Moments it, vec4 channels) {
    vec4 back = -mean(it), s = fma(back, it.sum, it.squares) * channels;
    vec4 n = fma(back, it.sum.gbar, it.neighbours) * channels * channels.gbar;
    vec2 o = fma(back.rg, it.sum.ba, it.opposites) * channels.rg * channels.ba;
    return mat4(s.r, n.r, o.r, n.a, n.r, s.g, n.g, o.g, o.r, n.g, s.b, n.b, n.a, o.g, n.b, s.a);
}

// `start` plus the dot product.
float dot_from(float start, vec4 a, vec4 b) {
    return fma(a.x, b.x, fma(a.y, b.y, fma(a.z, b.z, fma(a.w, b.w, start))));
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

// The axis is zero for texels that are all alike in these channels.
Line line_through(Moments texels, vec4 channels) {
    mat4 spread = scatter(texels, channels);
    float total = dot(diagonal(spread), vec4(1));
    // Two rounds of the power iteration.
    vec4 rough = spread * largest(diagonal(spread)), axis = spread * rough;
    float square = dot_from(1e-12, axis, axis), along = square / max(dot_from(0.0, axis, rough), 1e-6);
    return Line(mean(texels), axis * inversesqrt(square), min(along, total), max(total - along, 0.0));
}
