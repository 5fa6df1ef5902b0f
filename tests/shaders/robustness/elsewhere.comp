// test: unchanged
layout(set = 1, binding = 0) buffer Kept { uint count; };
void main() { count++; }
