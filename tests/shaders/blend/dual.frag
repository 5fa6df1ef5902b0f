// The output loses its low precision, and the constants come with the draw.
// test: data
layout(location = 0, index = 0) out mediump vec4 color;
layout(location = 0, index = 1) out vec4 weight;
void main() { color = vec4(0.25); weight = gl_FragCoord; }
