// test: unchanged
layout(push_constant) uniform Pushed { layout(offset = 112) vec2 last; };
layout(location = 0) out vec2 color;
void main() { color = last; }
