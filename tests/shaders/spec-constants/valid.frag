// test: unchanged
layout(constant_id = 0) const float gain = 1;
layout(location = 0) out vec4 color;
void main() { color = vec4(gain, gain, 0, 1) + vec4(1, 2, 3, 4); }
