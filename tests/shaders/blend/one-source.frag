// test: stand-in unchanged
layout(location = 0, index = 0) out vec4 color;
void main() { color = vec4(0.25); }
