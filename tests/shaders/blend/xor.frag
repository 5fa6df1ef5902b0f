// Locations 1 and 2 are in an array that specialization sizes.
// test: xor multisampled spirv1.4
layout(constant_id = 3) const int COUNT = 1;
layout(location = 0) out vec4 color;
layout(location = 1) out int numbers[COUNT];
void main() { color = vec4(0.25); for (int at = 0; at < COUNT; at++) numbers[at] = at; }
