// test: spirv1.5
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_quad : require
layout(binding = 0) buffer Values { vec2 value; uint from; };
void main() {
    value = subgroupBroadcast(value, from) + subgroupBroadcast(value, 1) + subgroupQuadBroadcast(value, from);
}
