// test: repeated unchanged
#version 450
layout(binding = 0) buffer Data { uint count, list[]; };
void main() { list[atomicAdd(count, 1)] = 2; }
