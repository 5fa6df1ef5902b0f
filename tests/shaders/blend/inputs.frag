// Only the position and the plain smooth inputs move back to the pixel's centre.
// test: multisampled spirv1.4
layout(location = 0) in float smooth_ones[2];
layout(location = 2) flat in float flat_one;
layout(location = 3) in vec2 by_hand;
layout(location = 0) out vec4 color;
void main() { color = vec4(smooth_ones[1], flat_one, interpolateAtCentroid(by_hand.x), gl_FragCoord.x); }
