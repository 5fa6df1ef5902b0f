// test: multisampled
in float gl_ClipDistance[2];
layout(location = 0) centroid in float shade;
layout(location = 0) out vec4 color;
void main() {
    color = vec4(shade, interpolateAtSample(gl_ClipDistance[1], 1), 0, 1);
}
