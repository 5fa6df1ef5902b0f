// From SPIR-V 1.5, a private variable may not hold a block.
// test: packed spirv1.5
layout(location = 0) out Element { float value; } elements[2];
void main() { elements[1].value = 1; }
