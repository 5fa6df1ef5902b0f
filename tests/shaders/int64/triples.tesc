// Each vector leaves half of its second location to another variable, and keeps its vertices.
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
layout(vertices = 2) out;
layout(location = 0) in u64vec3 given[];
layout(location = 1, component = 2) in uint which[];
layout(location = 0) out u64vec3 rows[][2];
layout(location = 3, component = 3) out float beside[];
void main() { rows[gl_InvocationID][which[0]].z = given[1].y; }
