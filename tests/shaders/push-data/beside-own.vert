layout(push_constant) uniform Own { float scale; layout(row_major) mat2 turn; };
layout(binding = 1) uniform First { ivec4 first[1]; };
layout(binding = 1) uniform Second { layout(offset = 16) ivec4 second[2]; };
void main() { gl_Position = vec4(turn[1] * scale, first[0].y, second[1].x); }
