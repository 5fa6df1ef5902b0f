// test: hands-on
#version 450

void main() {}
