// test: stand-in spirv1.4
layout(location = 0, index = 0) out vec4 color;
layout(location = 0, index = 1) out vec4 weights[1];
void main() { color = vec4(0.25); weights[0].y = 0.5; }
