layout(location = 0) in vec2 pair;
layout(location = 1) centroid in float single;
// The rest of this location is taken, and location 3 already matches.
layout(location = 2) in vec2 first;
layout(location = 2, component = 2) in vec2 second;
layout(location = 3) in vec4 whole;
layout(location = 0) out vec4 color;
void main() {
    color = vec4(pair, pair[int(single)], interpolateAtSample(pair.y, 1)) + vec4(first, second) + whole;
}
