// test: repeated
#version 450
layout(binding = 0) buffer Data { uint count, stored; };
void main() { atomicAdd(count, 1); stored = 2; }
