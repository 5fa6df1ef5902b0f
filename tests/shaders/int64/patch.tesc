// test: -gVS
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(vertices = 2) out;
layout(location = 0) in u64vec2 given[];
layout(location = 0) patch out u64vec3 three;
void main() { three[gl_InvocationID] = given[gl_InvocationID].y; }
