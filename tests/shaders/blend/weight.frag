// test: weight
layout(location = 0, index = 0) out vec4 color;
layout(location = 0, index = 1) out vec4 second;
void main() { color = vec4(0.25), second = vec4(0.5); }
