#version 450

layout(constant_id = 0) const float RED = 0.0;
const vec4 COLOR = vec4(RED, 0.0, 0.0, 1.0);
layout(location = 0) out vec4 result;

void main() { result = COLOR; }
