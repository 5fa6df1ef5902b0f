#version 460
// test: refused
layout(early_fragment_tests) in;
layout(binding = 0) buffer Block { uint count; };
void main() { count = 1; }
