#version 460
// test: clip
void main() {}
