#version 460
layout(early_fragment_tests) in;
layout(binding = 0) buffer Block { uint count; };
void main() { count = 1; }
